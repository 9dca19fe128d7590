// Package selection is the select step: it filters records and computes fields, on lines and on rows.
package selection

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// Operator is a table.Stream that holds nothing back between calls.
type Operator struct {
	step *dag.Step
	out  table.Stream
	// where is nil, and fields empty, if the step has none.
	where  *expr.Expr
	fields []expr.Field

	sought bool
	found  []bool
	lines  *lineSelector
	rows   *rowSelector
}

// New makes the operator of a select step.
func New(step *dag.Step, out table.Stream) (_ *Operator, err error) {
	o := &Operator{step: step, out: out, found: make([]bool, len(step.Select.Reads))}
	if step.Select.Where.Text != "" {
		o.where, err = expr.Parse(step.Select.Where)
	}
	if step.Select.Fields.Text != "" && err == nil {
		o.fields, err = expr.ParseFields(step.Select.Fields)
	}
	if err != nil {
		return nil, fault.Finalf(fault.BadInput, "%w", err)
	}
	if len(o.fields) == 1 && o.fields[0].Star && len(o.fields[0].Exclude) == 0 {
		o.fields = nil
	}
	return o, nil
}

// Found reports whether any record came and, for each of the step's Reads, whether some record had it.
func (o *Operator) Found() (sought bool, found []bool) { return o.sought, o.found }

// noteFound takes what a picker has seen of some fields.
func (o *Operator) noteFound(fields []dag.Field, seen []bool) {
	for i, field := range fields {
		if at := slices.Index(o.step.Select.Reads, field); at >= 0 && seen[i] {
			o.found[at] = true
		}
	}
}

// Write takes whole lines.
func (o *Operator) Write(lines []byte) (_ int, err error) {
	if o.lines == nil {
		o.lines = newLineSelector(o)
	}
	for rest := lines; len(rest) > 0; {
		if rest, err = o.lines.write(rest); err != nil {
			return 0, err
		}
	}
	return len(lines), nil
}

// WriteRows takes rows.
func (o *Operator) WriteRows(batch *table.Batch) (err error) {
	if o.rows == nil || !o.rows.schema.Equal(batch.Schema) {
		if o.rows, err = newRowSelector(o, batch.Schema); err != nil {
			return err
		}
	}
	return o.rows.write(batch)
}

// namesFields reports whether the select list gives its fields names, whatever the input.
func (o *Operator) namesFields() bool {
	return slices.ContainsFunc(o.fields, func(field expr.Field) bool {
		return field.Renamed || len(field.Exclude) > 0 ||
			!field.Star && slices.ContainsFunc(field.Expr.Reads(), func(read dag.Field) bool { return read.Path != "" })
	})
}

// filter is a step's where, bound to one schema.
type filter struct {
	// condition is nil if all rows pass.
	condition *expr.Evaluator
	view      table.View
}

func (f *filter) apply(batch *table.Batch) (*table.Batch, error) {
	if f.condition == nil || batch.Len == 0 {
		return batch, nil
	}
	rows, err := f.condition.Select(batch)
	return f.view.Rows(batch, rows), err
}
