package transform

import (
	"dagjob.dev/dagjob/internal/dag"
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
			if f.Classes |= class; f.Classes == key.NumericText && untyped(v.Type) && !order.AsText {
				f.Spellings.add(m.keys.Text)
			}
		}
		if order.Descending {
			key.Invert(dst[start:])
		}
	}
	return dst, nil
}
