package table

import (
	"fmt"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/spelling"
)

// MaxColumns bounds a schema. JSON whose names are data would otherwise make every row as wide as
// the whole input.
const MaxColumns = 10_000

// Schema describes rows. It never changes, and a producer keeps to one pointer for as long as the
// schema stays the same, so that readers can tell a change cheaply. The CBOR keys are a stored format.
type Schema struct {
	Columns []Column `cbor:"1,keyasint,omitempty"`
	// Positional marks rows that came from tab-separated lines. Their columns have no names.
	Positional bool `cbor:"2,keyasint,omitempty"`
}

// Equal reports whether two schemas are the same in every detail.
func (s *Schema) Equal(o *Schema) bool {
	return s == o || s != nil && o != nil && s.Positional == o.Positional && equalColumns(s.Columns, o.Columns)
}

// IndexOf finds a name as it is spelled, or else the one name that differs only in letter case.
// It is -1 if there is neither.
func IndexOf(columns []Column, name string) int {
	found, matches := -1, 0
	for i := range columns {
		if columns[i].Name == name {
			return i
		}
		if strings.EqualFold(columns[i].Name, name) {
			found, matches = i, matches+1
		}
	}
	if matches > 1 {
		return -1
	}
	return found
}

// Needed gives the columns that are needed, and their indexes. Columns without names all are.
func (s *Schema) Needed(needs dag.Needs) (needed *Schema, indexes []int) {
	needed = &Schema{Positional: s.Positional}
	for i, column := range s.Columns {
		if s.Positional || needs.Has(column.Name) {
			needed.Columns, indexes = append(needed.Columns, column), append(indexes, i)
		}
	}
	return needed, indexes
}

// Ref leads from a row to one of its fields.
type Ref struct {
	Column int
	// Members leads on through structs.
	Members []int
	// Path is what is left of a dotted path once it has reached JSON, or empty.
	Path string
	Type Type
}

// Find resolves a column number or a dotted path. A name with a dot in it wins over a step into a struct.
func (s *Schema) Find(field dag.Field) (ref Ref, ok bool) {
	if field.Path == "" {
		if ok = field.Column >= 1 && field.Column <= len(s.Columns); ok {
			ref = Ref{Column: field.Column - 1, Type: s.Columns[field.Column-1].Type}
		}
		return ref, ok
	}
	var indexes []int
	for columns, path := s.Columns, field.Path; path != ""; columns = ref.Type.Members {
		i, rest := IndexOf(columns, path), ""
		if first, after, dotted := strings.Cut(path, "."); i < 0 && dotted {
			i, rest = IndexOf(columns, first), after
		}
		if i < 0 {
			return ref, false
		}
		indexes, ref.Type, path = append(indexes, i), columns[i].Type, rest
		if path != "" && ref.Type.Kind == JSON {
			ref.Path, path = path, ""
		} else if path != "" && ref.Type.Kind != Struct {
			return ref, false
		}
	}
	ref.Column, ref.Members = indexes[0], indexes[1:]
	return ref, true
}

// MayHave reports whether a column has the name that a path has or starts with, in any letter case.
func (s *Schema) MayHave(field dag.Field) bool {
	return slices.ContainsFunc(s.Columns, func(c Column) bool { return field.MayLieIn(c.Name) })
}

// namesShown keeps a message about a wide table short.
const namesShown = 12

// Hint says what a user who named a missing field may have meant.
func (s *Schema) Hint(field dag.Field) string {
	if field.Path == "" {
		return fmt.Sprintf("the rows have %d columns", len(s.Columns))
	}
	if s.Positional {
		return "the records are tab-separated, so their columns have numbers and no names"
	}
	names := make([]string, len(s.Columns))
	for i := range names {
		names[i] = s.Columns[i].Name
	}
	if near := spelling.Likely(field.Path, names); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(names) > namesShown {
		names = append(slices.Clip(names[:namesShown]), "...")
	}
	return "the columns are " + strings.Join(names, ", ")
}
