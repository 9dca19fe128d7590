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
	// WriteFields stands for a record whose members have these compact JSON texts, one for each field.
	WriteFields(texts [][]byte) error
}

// Interpret returns the values of a Projection's texts, in a slice that the next call reuses.
func (e *Extractor) Interpret(texts [][]byte) []Value {
	e.scratch = e.scratch[:0]
	for i, text := range texts {
		v := &e.values[i]
		if v.Raw, v.Text, v.Kind = text, nil, String; text != nil {
			e.interpret(v, text[0] == '"' && bytes.IndexByte(text, '\\') >= 0)
		}
	}
	return e.values
}

// Assemble writes out the record that a Projection's texts stand for.
func Assemble(fields []dag.Field, texts [][]byte) []byte {
	var members [][]byte
	for i, field := range fields {
		if field.Path != "" {
			members = append(members, append(append(AppendString(nil, []byte(field.Path)), ':'), texts[i]...))
		}
	}
	return append(append([]byte{'{'}, bytes.Join(members, []byte{','})...), '}')
}
