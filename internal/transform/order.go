package transform

import (
	"bytes"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/transform/key"
)

// appendOrder encodes the step's order fields, and notes what they held.
func (m *Mapper) appendOrder(dst []byte, orders []dag.Order, in *input, row int) ([]byte, error) {
	for i := range orders {
		order, field := &orders[i], len(m.task.Step.Key)+i
		v, start, whole := in.fields[field], len(dst), order.Field == dag.Field{}
		switch {
		case v.IsNull(row) || whole && order.Numeric && len(v.At(row)) == 0:
			dst = append(dst, key.Null)
			continue
		case order.Numeric && (v.Type.Kind.InBytes() || v.Type.Kind.Nested()):
			number, err := m.number(in, field, row)
			if err != nil {
				return nil, err
			}
			dst = key.AppendNumber(dst, number)
		case whole:
			dst = key.AppendBytes(dst, v.At(row))
		default:
			var class key.Class
			dst, class = m.keys.Append(dst, v, row, key.Apart)
			f := &m.notes.Fields[field]
			if class == key.OtherText && f.Classes&key.OtherText == 0 && untyped(v.Type) {
				class, m.keys.Text = looseClass(m.keys.Text)
			}
			if f.Classes |= class; class == key.NumericText && f.Classes == class && untyped(v.Type) && !order.AsText {
				f.Spellings.add(m.keys.Text)
			}
		}
		if order.Descending {
			key.Invert(dst[start:])
		}
	}
	return dst, nil
}

// looseClass looks again at a text that a key does not read as a number. Padding, or another tool's
// way to write NaN or infinity, must not hide that a field holds only numbers.
func looseClass(text []byte) (key.Class, []byte) {
	text = bytes.Trim(text, " ")
	if len(text) == 0 {
		return 0, text
	}
	if _, err := decimal.Parse(text); err != nil {
		return key.OtherText, text
	}
	return key.NumericText, text
}
