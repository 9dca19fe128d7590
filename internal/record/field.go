package record

import (
	"bytes"
	"cmp"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
)

// Kind is the type of a field's value.
type Kind uint8

// The kinds of value. A column is Absent, Null (empty) or a String.
const (
	Absent Kind = iota
	Null
	String
	Number
	Boolean
	// Nested is a JSON object or array.
	Nested
)

// Value is one field of one record. Its bytes are a part of the record.
type Value struct {
	// Raw is the value as written in a JSON record, or the column.
	Raw  []byte
	Kind Kind
	// depth is that of the member that gave the value; the shallowest wins.
	depth int32
}

// IsNull reports whether the field is absent, JSON null or an empty column.
func (v *Value) IsNull() bool { return v.Kind <= Null }

// Extractor takes a fixed list of fields out of records, in one pass over each.
// It is not safe for concurrent use.
type Extractor struct {
	values  []Value
	whole   []int
	columns []wantedColumn
	paths   *pathNode
	// scratch holds unescaped names.
	scratch []byte
	visits  uint64
}

type wantedColumn struct{ column, value int }

// NewExtractor prepares to extract fields. The zero Field is the whole record, which is never null.
func NewExtractor(fields []dag.Field) *Extractor {
	e := &Extractor{values: make([]Value, len(fields))}
	for i, field := range fields {
		switch {
		case field.Path != "":
			if e.paths == nil {
				e.paths = &pathNode{}
			}
			e.paths.add(field.Path, i)
		case field.Column > 0:
			e.columns = append(e.columns, wantedColumn{field.Column, i})
		default:
			e.whole = append(e.whole, i)
		}
	}
	slices.SortFunc(e.columns, func(a, b wantedColumn) int { return cmp.Compare(a.column, b.column) })
	return e
}

// JSON reports whether any field is a path, so that records must be JSON objects.
func (e *Extractor) JSON() bool { return e.paths != nil }

// Extract returns a value for each field, in a slice that the next call reuses. Where a field is
// a path, it fails unless all of the record is one valid JSON object.
func (e *Extractor) Extract(record []byte) ([]Value, error) {
	if e.paths != nil {
		if err := e.extractPaths(record); err != nil {
			return nil, err
		}
	}
	for _, i := range e.whole {
		v := &e.values[i]
		v.Raw, v.Kind = record, String
	}
	column, start, end := 0, 0, -1
	for _, wanted := range e.columns {
		for column < wanted.column && end < len(record) {
			column, start = column+1, end+1
			end = ColumnEnd(record, start)
		}
		v := &e.values[wanted.value]
		switch {
		case column < wanted.column:
			*v = Value{}
		case start == end:
			*v = Value{Kind: Null}
		default:
			v.Raw, v.Kind = record[start:end], String
		}
	}
	return e.values, nil
}

// ColumnEnd is the offset just past the column that begins at start.
func ColumnEnd(record []byte, start int) int {
	if n := bytes.IndexByte(record[start:], '\t'); n >= 0 {
		return start + n
	}
	return len(record)
}

// Columns is the number of tab-separated columns in a record.
func Columns(record []byte) int { return bytes.Count(record, []byte{'\t'}) + 1 }

// Blank reports whether a record holds only white space. Steps that read JSON pass over such records.
func Blank(record []byte) bool { return skipSpace(record, 0) == len(record) }
