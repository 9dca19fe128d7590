package dag

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Form is what the planner is sure of about a step's records.
type Form uint8

// The forms.
const (
	FormLines Form = iota
	// FormMixed may be lines, rows or both.
	FormMixed
	// FormRows is rows, whose schema may differ between partitions.
	FormRows
	// FormOneSchema is rows of one schema, which every partition gives even if it is empty.
	FormOneSchema
)

// AllRows reports whether there are no lines.
func (f Form) AllRows() bool { return f >= FormRows }

// Expression is SQL text, with the values of the params that it names.
type Expression struct {
	Text   string            `cbor:"Text,omitempty"`
	Params map[string]string `cbor:"Params,omitempty"`
}

// Select is a select step. Either of its expressions may be empty.
type Select struct {
	Where  Expression `cbor:"Where,omitempty"`
	Fields Expression `cbor:"Fields,omitempty"`
	// Reads lists the fields that the two name, each once.
	Reads []Field `cbor:"Reads,omitempty" fingerprint:"-"`
}

// Needs says which columns of some rows are used further on. The zero Needs is all of them.
type Needs struct {
	// Some is false when every column is needed.
	Some bool `cbor:"Some,omitempty"`
	// Names is in lower case, and sorted. It may hold names that the rows lack.
	Names []string `cbor:"Names,omitempty"`
}

// Has reports whether a column is needed.
func (n Needs) Has(name string) bool {
	_, found := slices.BinarySearch(n.Names, strings.ToLower(name))
	return found || !n.Some
}

// Scan is what a reader wants of a read step.
type Scan struct {
	// Reader is the step that takes the rows, or AllReaders.
	Reader int `cbor:"Reader,omitempty" fingerprint:"-"`
	// Needs lists the only columns that will be asked for.
	Needs Needs `cbor:"Needs,omitempty"`
	// Filters are conditions that later steps apply. A row for which one is not true may be left out.
	Filters []Filter `cbor:"Filters,omitempty"`
}

// AllReaders is the Reader of a Scan that serves them all.
const AllReaders = -1

// Filter is a condition in the names of a read's columns. It holds only if the read has all of them.
type Filter struct {
	Where Expression `cbor:"Where,omitempty"`
	// Early means that a shuffle lies between the read and the select, so that it pays to apply the
	// condition to the rows, and not only to folders and row groups.
	Early bool `cbor:"Early,omitempty"`
	// Unless lists read steps on the left side of a join. If one of them has a column that the
	// condition names, the name is that column's, and the filter does not hold.
	Unless []int `cbor:"Unless,omitempty"`
}

// SelectedField is a field that a select step names.
type SelectedField struct {
	Step  int
	Field Field
}

// SelectedFields lists the fields that the bits of a stage's Totals.Sought and Totals.Found stand
// for. Fields beyond the 64 bits are not checked.
func (p *Plan) SelectedFields(stage *Stage) (fields []SelectedField) {
	for _, step := range stage.Steps {
		if selection := p.Steps[step].Select; selection != nil {
			for _, field := range selection.Reads {
				fields = append(fields, SelectedField{step, field})
			}
		}
	}
	return fields[:min(len(fields), 64)]
}

// CheckSelects takes the merged totals of a whole stage. It refuses a field that a select names and
// no record had, which is nearly always a mistake in the manifest, and gives that step. No single
// task can tell, since a partition of lines may well lack an optional field.
func (p *Plan) CheckSelects(stage *Stage, totals Totals) (step int, err error) {
	missing := totals.Sought &^ totals.Found
	if missing == 0 {
		return 0, nil
	}
	selected := p.SelectedFields(stage)[bits.TrailingZeros64(missing)]
	return selected.Step, fmt.Errorf("no record of the input has %s (%s)", selected.Field, selected.Field.LineHint())
}

// String names a field in a message.
func (f Field) String() string {
	switch {
	case f.Path != "":
		return fmt.Sprintf("field %q", f.Path)
	case f.Column > 0:
		return fmt.Sprintf("column %d", f.Column)
	default:
		return "the whole record"
	}
}

// MayLieIn reports whether the field may be a column of that name, or a part of one.
func (f Field) MayLieIn(column string) bool {
	first, _, _ := strings.Cut(f.Path, ".")
	return strings.EqualFold(f.Path, column) || strings.EqualFold(first, column)
}

// LineHint says why lines may lack a field.
func (f Field) LineHint() string {
	if f.Path != "" {
		return "names are case-sensitive"
	}
	return "columns are separated by tabs"
}
