package dataset

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// conditions are what a reader asks of every row that it keeps.
type conditions []*expr.Expr

func parseFilters(filters []dag.Filter) (all conditions, err error) {
	for _, filter := range filters {
		parsed, err := expr.Parse(filter.Where)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed.Conjuncts()...)
	}
	return all, nil
}

// ruleOutFolder reports whether the values of a folder fail a condition that names only the given
// columns. A condition that cannot be evaluated rules out nothing: the step that has it reports that.
func (c conditions) ruleOutFolder(values []folderValue, columns []table.Column) bool {
	if len(c) == 0 {
		return false
	}
	schema, vectors := &table.Schema{}, []*table.Vector{}
	for _, column := range columns {
		value, found := valueOf(values, column.Name)
		if !found {
			continue
		}
		if vector, err := value.vector(column.Type); err == nil {
			schema.Columns, vectors = append(schema.Columns, column), append(vectors, vector)
		}
	}
	var row table.Batch
	row.Set(schema, 1, vectors, nil)
	unknown := func(field dag.Field) bool { return table.IndexOf(schema.Columns, field.Path) < 0 }
	return len(vectors) > 0 && slices.ContainsFunc(c, func(condition *expr.Expr) bool {
		if slices.ContainsFunc(condition.Reads(), unknown) {
			return false
		}
		evaluator, err := condition.Bind(schema)
		if err != nil {
			return false
		}
		kept, err := evaluator.Select(&row)
		return err == nil && len(kept) == 0
	})
}

// withoutNulls drops the values that are not certain in a save's result, where the folder for nulls also
// holds the empty string.
func withoutNulls(values []folderValue) []folderValue {
	return slices.DeleteFunc(values, func(v folderValue) bool { return v.text == "" })
}

// ruleOutRanges reports whether no row of a schema can pass, given what is known of its columns.
func (c conditions) ruleOutRanges(schema *table.Schema, rangeOf func(column int) table.Range) bool {
	return slices.ContainsFunc(c, func(condition *expr.Expr) bool { return !condition.CanBeTrue(schema, rangeOf) })
}

// widenRange gives a range of one file's column in the type that the column has among all the files.
func widenRange(known table.Range, to table.Type) table.Range {
	ends := known.Ends
	if ends == nil || ends.Type.Equal(to) {
		return known
	}
	known.Ends = new(table.Vector)
	// These casts keep the order of values.
	temporal := func(k table.Kind) bool { return k == table.Date || k == table.Timestamp }
	ordered := ends.Type.Kind.Numeric() && to.Kind.Numeric() || temporal(ends.Type.Kind) && temporal(to.Kind)
	if !ordered || cast.To(known.Ends, ends, to) != nil {
		known.Ends = nil
	}
	return known
}
