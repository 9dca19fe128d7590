package savetypes

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// Visitor takes rows of a save, and their partitionBy fields as they came. The vectors of a CSV save keep
// the types that they came with, since only their text counts.
type Visitor func(rows *table.Batch, keys []*table.Vector) error

// Fitter is a table.Stream that turns one partition's records into batches of a save's schema.
type Fitter struct {
	schema *table.Schema
	listed []dag.Column
	visit  Visitor
	lines  lineSplitter
	rows   rowPicker
	// converters is nil for CSV.
	converters []*converter
	vectors    []*table.Vector
	batch      table.Batch
	// Rows counts the rows that were passed on.
	Rows int64
}

// NewFitter makes a Fitter for a schema that a Merger, and perhaps Join, made for the step.
func NewFitter(step *dag.Step, schema *table.Schema, visit Visitor) *Fitter {
	listed := step.Format.Columns
	f := &Fitter{
		schema: schema, listed: listed, visit: visit,
		lines: lineSplitter{schema: schema, keys: step.PartitionBy, listed: len(listed) > 0},
		rows:  rowPicker{listed: listed, columns: schema.Columns, keys: step.PartitionBy},
	}
	if step.Format.Type == dag.Parquet {
		for i, column := range schema.Columns {
			f.converters = append(f.converters, newConverter(column.Type, declared(listed, i)))
		}
	}
	return f
}

func (f *Fitter) Write(batch []byte) (int, error) { return len(batch), f.writeLines(batch, false) }

// Finish passes on the rows of a partition that has nothing but empty lines.
func (f *Fitter) Finish() error { return f.writeLines(nil, true) }

func (f *Fitter) writeLines(batch []byte, last bool) (err error) {
	for err == nil {
		if batch, err = f.lines.split(batch, last); err != nil || len(f.lines.lines) == 0 {
			break
		}
		err = f.pass(f.lines.vectors, len(f.lines.lines), nil, func(row int, err error) error { return blameLine(f.lines.lines[row], err) })
	}
	return err
}

// WriteRows implements table.Stream.
func (f *Fitter) WriteRows(batch *table.Batch) error {
	vectors, err := f.rows.pick(batch)
	if err != nil || batch.Len == 0 {
		return err
	}
	return f.pass(vectors, batch.Len, batch, batch.Blame)
}

func (f *Fitter) pass(vectors []*table.Vector, rows int, places table.Source, blame func(row int, err error) error) error {
	width := len(f.schema.Columns)
	if width == 0 {
		return fault.Finalf(fault.BadInput, "the records have no fields, and a file needs a column")
	}
	f.vectors = append(f.vectors[:0], vectors[:width]...)
	for i, c := range f.converters {
		var row int
		if f.vectors[i], row = c.convert(vectors[i]); f.vectors[i] == nil {
			return blame(row, f.refusal(i))
		}
	}
	f.Rows += int64(rows)
	f.batch.Set(f.schema, rows, f.vectors, places)
	return f.visit(&f.batch, vectors[width:])
}

func (f *Fitter) refusal(i int) error {
	column, advice := f.schema.Columns[i], ""
	if !declared(f.listed, i) {
		advice = "; it has that type from the other records, or from the result that this save joins"
	}
	return fault.Finalf(fault.BadInput, "the %.80s column %q gets a value that is not %s%s", column.Type, column.Name, f.converters[i].wanted, advice)
}

// Unseen describes the fields that the step names and that no record has had, not even as a null.
func (f *Fitter) Unseen() (names []string) {
	fields := f.lines.fields
	if f.rows.named != nil {
		fields = f.rows.named
	}
	for i, field := range fields {
		seen := f.lines.seen != nil && f.lines.seen[i] || f.rows.seen != nil && f.rows.seen[i]
		// A line is its own first column, even if it is empty.
		if !seen && field.Column != 1 && (len(f.listed) > 0 || i >= len(f.schema.Columns)) {
			names = append(names, field.String())
		}
	}
	return names
}
