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
}

// Interpret returns the values of the first fields from their JSON texts, in a slice that the next
// call reuses. The text of the whole record is nil.
func (e *Extractor) Interpret(texts [][]byte) []Value {
	e.scratch = e.scratch[:0]
	for i, text := range texts {
		v := &e.values[i]
		if v.Raw, v.Text, v.Kind = text, nil, String; text != nil {
			e.interpret(v, text[0] == '"' && bytes.IndexByte(text, '\\') >= 0)
		}
	}
	return e.values[:len(texts)]
}

// Assemble writes out the record that has these JSON texts as its fields.
func Assemble(fields []dag.Field, texts [][]byte) []byte {
	var members [][]byte
	for i, field := range fields {
		if field.Path != "" {
			members = append(members, append(append(AppendString(nil, []byte(field.Path)), ':'), texts[i]...))
		}
	}
	return append(append([]byte{'{'}, bytes.Join(members, []byte{','})...), '}')
}
