package table

import (
	"bytes"
	"encoding/base64"
	"io"
	"math"
	"strconv"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// AppendText appends a value as a CSV cell or a tab-separated column shows it: a string without
// quotes, a nested value as JSON, and a null as nothing.
func (v *Vector) AppendText(dst []byte, row int) []byte {
	if v.IsNull(row) {
		return dst
	}
	switch t := &v.Type; t.Kind {
	case Boolean:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case Int, Decimal, Number:
		return v.Decimal(row).Append(dst)
	case Float:
		return decimal.AppendFloat(dst, v.Floats[row], int(t.Bits))
	case Date:
		return AppendDate(dst, v.Ints[row])
	case Time:
		return AppendTime(dst, v.Ints[row], t.Scale)
	case Timestamp:
		if dst = AppendTimestamp(dst, v.Ints[row], t.Scale); t.Zoned {
			return append(dst, 'Z')
		}
		return dst
	case String, Text:
		return append(dst, v.At(row)...)
	case Binary:
		return base64.StdEncoding.AppendEncode(dst, v.At(row))
	case JSON:
		return record.AppendText(dst, v.At(row))
	default:
		return v.AppendJSON(dst, row)
	}
}

// AppendJSON appends a value as compact JSON.
func (v *Vector) AppendJSON(dst []byte, row int) []byte {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind == String || kind == Text:
		return record.AppendString(dst, v.At(row))
	case kind == JSON:
		return record.AppendCompact(dst, v.At(row))
	case kind.Nested():
		return v.appendNested(dst, row)
	case kind == Boolean || kind.Numeric() && v.finite(row):
		return v.AppendText(dst, row)
	default:
		return append(v.AppendText(append(dst, '"'), row), '"')
	}
}

func (v *Vector) finite(row int) bool {
	if v.Type.Kind == Float {
		return math.Abs(v.Floats[row]) <= math.MaxFloat64
	}
	return v.Type.Kind != Number || v.Scales[row] != decimal.NotFinite
}

func (v *Vector) appendNested(dst []byte, row int) []byte {
	brackets := "{}"
	if v.Type.Kind == List {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	if v.Type.Kind == Struct {
		for i, member := range v.Children {
			dst = append(record.AppendString(dst, []byte(v.Type.Members[i].Name)), ':')
			dst = append(member.AppendJSON(dst, row), ',')
		}
	} else {
		for element := int(v.Spans[row].Start); element < int(v.Spans[row].End); element++ {
			if v.Type.Kind == Map {
				dst = append(record.AppendString(dst, v.Children[0].AppendText(nil, element)), ':')
			}
			dst = append(v.Children[len(v.Children)-1].AppendJSON(dst, element), ',')
		}
	}
	return append(bytes.TrimSuffix(dst, []byte{','}), brackets[1])
}

// Renderer writes the rows of one schema as lines.
type Renderer struct {
	schema *Schema
	// labels holds what precedes each value of a JSON object.
	labels [][]byte
}

// NewRenderer makes a Renderer.
func NewRenderer(schema *Schema) *Renderer {
	r := &Renderer{schema: schema}
	separator := byte('{')
	for _, column := range schema.Columns {
		r.labels = append(r.labels, append(record.AppendString([]byte{separator}, []byte(column.Name)), ':'))
		separator = ','
	}
	return r
}

// Append appends a row without a line end.
func (r *Renderer) Append(dst []byte, vectors []*Vector, row int) []byte {
	if r.schema.Positional {
		for i, v := range vectors {
			if i > 0 {
				dst = append(dst, '\t')
			}
			dst = v.AppendText(dst, row)
		}
		return dst
	}
	if len(vectors) == 0 {
		return append(dst, "{}"...)
	}
	for i, v := range vectors {
		dst = v.AppendJSON(append(dst, r.labels[i]...), row)
	}
	return append(dst, '}')
}

// AsLines is a Stream into a reader of lines. It holds nothing back between calls.
func AsLines(out io.Writer) Stream { return &lineWriter{Writer: out, batcher: record.NewBatcher(out)} }

type lineWriter struct {
	io.Writer
	batcher  *record.Batcher
	renderer *Renderer
}

func (w *lineWriter) WriteRows(batch *Batch) error {
	vectors, err := batch.Columns()
	if err != nil {
		return err
	}
	if w.renderer == nil || w.renderer.schema != batch.Schema {
		w.renderer = NewRenderer(batch.Schema)
	}
	for row := range batch.Len {
		before := w.batcher.Begin()
		after := w.renderer.Append(before, vectors, row)
		if batch.Schema.Positional && bytes.IndexByte(after[len(before):], '\n') >= 0 {
			return batch.Blame(row, fault.Finalf(fault.BadInput, "a tab-separated column holds a line break: name the fields with `as`, which makes JSON"))
		}
		if err := w.batcher.End(after); err != nil {
			return err
		}
	}
	return w.batcher.Flush()
}
