package savetypes

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// rowPicker takes out of rows a vector for each column of a save, and then for each partitionBy field.
type rowPicker struct {
	// columns is for a step that lists none.
	listed  []dag.Column
	columns []table.Column
	keys    []dag.Field

	schema *table.Schema
	picker *table.Picker
	// named has the fields as a message names them, and seen says whether some row had each.
	named []dag.Field
	seen  []bool
}

func (p *rowPicker) pick(batch *table.Batch) ([]*table.Vector, error) {
	if batch.Schema != p.schema {
		if err := p.bind(batch.Schema); err != nil {
			return nil, err
		}
	}
	vectors, err := p.picker.FromRows(batch)
	for i, seen := range p.picker.Seen {
		p.seen[i] = p.seen[i] || seen
	}
	return vectors, err
}

func (p *rowPicker) bind(schema *table.Schema) error {
	fields, keys := pathsOf(p.listed), p.keys
	width := max(len(p.listed), len(p.columns))
	switch {
	case schema.Positional:
		if len(schema.Columns) > width {
			return tooWide(len(schema.Columns), width)
		}
		fields, keys = make([]dag.Field, width), byPosition(keys, p.columns)
		for i := range fields {
			fields[i].Column = i + 1
		}
	case len(p.listed) == 0:
		sources := cast.MatchColumns(p.columns, schema.Columns, false)
		for j, column := range schema.Columns {
			if !slices.Contains(sources, j) {
				return unknownField(column.Name)
			}
		}
		for _, source := range sources {
			if source < 0 {
				// A column past the last one is all nulls.
				source = len(schema.Columns)
			}
			fields = append(fields, dag.Field{Column: source + 1})
		}
	}
	p.named = append(fields, keys...)
	p.schema, p.picker = schema, table.NewPicker(p.named)
	if p.seen == nil {
		p.seen = make([]bool, len(p.named))
	}
	return nil
}
