package savetypes

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// Join adapts a save's own schema to that of the result which it joins, unless that is nil. A column
// without a declared type takes the result's. If the records name the columns, the result's come first,
// in its order and whether or not the records have them.
func Join(step *dag.Step, own, result *table.Schema) *table.Schema {
	if result == nil || len(own.Columns) == 0 {
		return own
	}
	listed := step.Format.Columns
	joined := &table.Schema{Columns: slices.Clone(own.Columns), Positional: own.Positional}
	if len(listed) == 0 && !own.Positional {
		joined.Columns = withRest(result.Columns, own.Columns)
		return joined
	}
	for i, j := range cast.MatchColumns(own.Columns, result.Columns, false) {
		if j >= 0 && !declared(listed, i) {
			joined.Columns[i].Type = result.Columns[j].Type
		}
	}
	return joined
}

// withRest gives the first columns, followed by those of the others that they lack.
func withRest(first, others []table.Column) []table.Column {
	all := slices.Clone(first)
	for i, j := range cast.MatchColumns(others, first, false) {
		if j < 0 {
			all = append(all, others[i])
		}
	}
	return all
}

// Joined gives the schema of a result once new parts have joined it. It fails if a reader could not take
// old and new parts as one table. Other tools read the columns of CSV by position.
func Joined(format dag.FileType, parts, result *table.Schema) (*table.Schema, error) {
	const advice = "match it in columns, or save to another path"
	for i, j := range cast.MatchColumns(parts.Columns, result.Columns, false) {
		switch column := parts.Columns[i]; {
		case format == dag.CSV && i < len(result.Columns) && j != i:
			return nil, fault.Finalf(fault.OutputExists, "column %d is %q, but %q in the result that this save joins: %s", i+1, column.Name, result.Columns[i].Name, advice)
		case j >= 0 && !column.Type.Equal(result.Columns[j].Type):
			return nil, fault.Finalf(fault.OutputExists, "the column %q is %.80s, but %.80s in the result that this save joins: %s", column.Name, column.Type, result.Columns[j].Type, advice)
		}
	}
	return &table.Schema{Columns: withRest(result.Columns, parts.Columns)}, nil
}

// Storable gives the schema that a save would give to the rows of a file, with no look at their values.
func Storable(format dag.FileType, file *table.Schema) (*table.Schema, error) {
	step := &dag.Step{Format: dag.Format{Type: format}}
	return FromFirst(step, func(out table.Stream) error { return table.NewBuilder(file).Flush(out) })
}

// FromFirst gives the schema of a save that one batch decides, which write passes on.
func FromFirst(step *dag.Step, write func(table.Stream) error) (*table.Schema, error) {
	observer, merger := NewObserver(step), NewMerger(step)
	if err := write(observer); err != nil {
		return nil, err
	}
	merger.summary = observer.summary
	return merger.Schema()
}
