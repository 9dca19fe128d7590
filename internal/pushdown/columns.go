package pushdown

import (
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
)

var noColumns = dag.Needs{Some: true}

func union(a, b dag.Needs) dag.Needs {
	if !a.Some || !b.Some {
		return dag.Needs{}
	}
	return with(a, b.Names...)
}

func with(needs dag.Needs, names ...string) dag.Needs {
	if !needs.Some {
		return needs
	}
	all := slices.Clone(needs.Names)
	for _, name := range names {
		all = append(all, strings.ToLower(name))
	}
	slices.Sort(all)
	return dag.Needs{Some: true, Names: slices.Compact(all)}
}

// withFields adds the columns that fields may lie in. A column number or a whole record needs them all.
func withFields(needs dag.Needs, fields ...dag.Field) dag.Needs {
	var names []string
	for _, field := range fields {
		if field.Path == "" {
			return dag.Needs{}
		}
		first, _, _ := strings.Cut(field.Path, ".")
		names = append(names, field.Path, first)
	}
	return with(needs, names...)
}

// neededBy is what some of a step's readers use of it.
func (p *planner) neededBy(step int, edges []edge) dag.Needs {
	if p.whole[step] || len(edges) == 0 {
		return dag.Needs{}
	}
	needs := noColumns
	for _, e := range edges {
		needs = union(needs, p.needed(e))
	}
	return needs
}

// needed is what a reader uses of one input.
func (p *planner) needed(e edge) dag.Needs {
	step := &p.steps[e.reader]
	if step.Tolerate.Enabled {
		return dag.Needs{} // A reject shows the whole record.
	}
	switch step.Kind {
	case dag.KindSelect:
		return p.neededBySelect(e.reader)
	case dag.KindJoin:
		return withFields(step.InputNeeds[e.side], [][]dag.Field{step.Key, step.Join.RightKey}[e.side]...)
	case dag.KindSort, dag.KindDistinct:
		if len(step.Key)+len(step.Order) == 0 {
			return dag.Needs{} // It compares whole records.
		}
		return withFields(step.InputNeeds[0], ownFields(step)...)
	case dag.KindAggregate, dag.KindWindow, dag.KindGroup, dag.KindRepartition:
		return withFields(step.InputNeeds[0], ownFields(step)...)
	case dag.KindSave:
		fields := slices.Clone(step.PartitionBy)
		for _, column := range step.Format.Columns {
			fields = append(fields, dag.Field{Path: column.Name})
		}
		if len(step.Format.Columns) > 0 {
			return withFields(noColumns, fields...)
		}
	case dag.KindCount:
		return noColumns
	case dag.KindRead, dag.KindList, dag.KindGroupFiles, dag.KindItems, dag.KindRange, dag.KindRejects, dag.KindRun, dag.KindTake:
	}
	return dag.Needs{}
}

// ownFields lists the fields of a shuffle's key, order and computes.
func ownFields(step *dag.Step) []dag.Field {
	fields := slices.Clone(step.Key)
	for _, order := range step.Order {
		fields = append(fields, order.Field)
	}
	for _, compute := range step.Compute {
		if compute.Field != (dag.Field{}) {
			fields = append(fields, compute.Field)
		}
	}
	return fields
}

func (p *planner) neededBySelect(step int) dag.Needs {
	needs, expressions := noColumns, slices.Clone(p.conditions[step])
	if len(p.fields[step]) == 0 {
		needs = p.steps[step].Needs
	}
	for _, field := range p.fields[step] {
		if field.Star {
			needs = with(union(needs, p.steps[step].Needs), field.Exclude...)
		} else {
			expressions = append(expressions, field.Expr)
		}
	}
	return withFields(needs, expr.ReadsOf(expressions)...)
}

// carried is what a shuffle's reducers use of the records of one side.
func (p *planner) carried(shuffle, side int) dag.Needs {
	step := &p.steps[shuffle]
	if step.Kind == dag.KindAggregate {
		return noColumns
	}
	if step.Join == nil {
		return step.Needs
	}
	needs := step.Needs
	if slices.ContainsFunc(step.Key, func(f dag.Field) bool { return f.Path == "" }) {
		needs = dag.Needs{} // The reducers find the key's columns by their numbers.
	}
	if side == 1 && !step.Join.Type.Pairs() {
		needs = noColumns
	}
	needs = withFields(needs, expr.ReadsOf(p.conditions[shuffle])...)
	// A right column may have been renamed. Both sides keep all that decides its name.
	var originals []string
	for _, name := range needs.Names {
		for renamed := true; renamed; name, renamed = strings.CutSuffix(name, dag.RightSuffix) {
			originals = append(originals, name, strings.TrimPrefix(name, strings.ToLower(step.Join.RightPrefix)))
		}
	}
	return with(needs, originals...)
}
