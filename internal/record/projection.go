package record

import (
	"bytes"

	"dagjob.dev/dagjob/internal/dag"
)

// Projection is a reader of JSON records that uses nothing of them but some fields. A source that
// holds its columns apart can pass just those, and spare both sides the JSON.
type Projection interface {
	// Fields lists what is used. Of a zero Field, the whole record, only its presence counts.
	Fields() []dag.Field
	// WriteColumns stands for that many records. It takes a Column for each field, which is zero
	// for the whole record and is valid only during the call.
	WriteColumns(columns []Column, rows int) error
	// Settle must follow the last WriteColumns with the same dictionaries.
	Settle() error
}

// NullPick is the pick of a row that has null.
const NullPick = -1

// Column is one member of a run of records, as a list of values and each row's pick from it.
type Column struct {
	Picks []int32
	// Text gives a pick, NullPick too, as compact JSON. It is valid until a call with another pick.
	Text func(pick int32) []byte
	// Dictionary is the length of the list if every run until Settle that has one has the same, else 0.
	Dictionary int
	// Integers, unless nil, is the list too: as numbers, times ten to the power of Scale.
	Integers []int64
	Scale    int
	// Strings and Offsets, unless that is nil, are the list too: string i lies from Offsets[i] up to the next.
	Strings []byte
	Offsets []uint32
}

// ExtractRow returns the values of the first fields in a row of their columns, as Extract does
// but without Raw.
func (e *Extractor) ExtractRow(columns []Column, row int) []Value {
	e.scratch = e.scratch[:0]
	for i := range columns {
		switch c, v := &columns[i], &e.values[i]; {
		case c.Picks == nil:
			v.Kind, v.Text = String, nil
		case c.Offsets != nil && c.Picks[row] != NullPick:
			pick := c.Picks[row]
			v.Kind, v.Text = String, c.Strings[c.Offsets[pick]:c.Offsets[pick+1]]
		default:
			v.Raw = c.Text(c.Picks[row])
			e.interpret(v, v.Raw[0] == '"' && bytes.IndexByte(v.Raw, '\\') >= 0)
		}
	}
	return e.values[:len(columns)]
}

// Assemble writes out the record that a row of columns stands for.
func Assemble(fields []dag.Field, columns []Column, row int) []byte {
	var members [][]byte
	for i, field := range fields {
		if field.Path != "" {
			members = append(members, append(append(AppendString(nil, []byte(field.Path)), ':'), columns[i].Text(columns[i].Picks[row])...))
		}
	}
	return append(append([]byte{'{'}, bytes.Join(members, []byte{','})...), '}')
}
