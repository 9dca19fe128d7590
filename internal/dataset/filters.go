package dataset

import (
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

// ruleOutFolder rules out nothing until expressions can be evaluated.
func (c conditions) ruleOutFolder([]folderValue, []table.Column) bool { return false }

// ruleOutRanges rules out nothing until expressions can be evaluated.
func (c conditions) ruleOutRanges(*table.Schema, func(column int) table.Range) bool { return false }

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
