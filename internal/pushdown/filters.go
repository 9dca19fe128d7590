package pushdown

import (
	"maps"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
)

// These bound what the plan holds, whatever the shape of the graph. Leaving a filter out is always right.
const (
	maxFilters     = 32
	maxFilterBytes = 4 << 10
)

// filter is a dag.Filter on its way to a read, in the names of the step that it has reached.
type filter struct {
	where  *expr.Expr
	early  bool
	unless []int
}

func wire(filters []filter) (wired []dag.Filter) {
	for _, f := range filters {
		wired = append(wired, dag.Filter{Where: f.where.Expression(), Early: f.early, Unless: f.unless})
	}
	return wired
}

// appliedBy gives conditions that a row of a step must meet to be of use to any of some readers.
func (p *planner) appliedBy(step int, edges []edge) []filter {
	switch {
	case p.whole[step] || len(edges) == 0:
		return nil
	case len(edges) == 1:
		filters := p.applied(edges[0])
		return filters[:min(len(filters), maxFilters)]
	}
	either := dag.Expression{Params: map[string]string{}}
	var alternatives []string
	for _, e := range edges {
		var all []string
		for _, f := range p.applied(e) {
			if where := f.where.Expression(); len(f.unless) == 0 {
				all = append(all, "("+where.Text+")")
				maps.Copy(either.Params, where.Params)
			}
		}
		if len(all) == 0 {
			return nil
		}
		alternatives = append(alternatives, strings.Join(all, " and "))
	}
	if either.Text = strings.Join(alternatives, " or "); len(either.Text) > maxFilterBytes {
		return nil
	}
	where, err := expr.Parse(either)
	if err != nil {
		return nil // It is nested too deeply.
	}
	return []filter{{where: where, early: true}}
}

// applied gives the conditions that a row of one input must meet to be of use to a reader.
func (p *planner) applied(e edge) []filter {
	step, later := &p.steps[e.reader], p.filters[e.reader]
	switch {
	case step.Tolerate.Enabled:
		return nil
	case step.Kind == dag.KindSelect:
		return append(p.own(e.reader), p.throughSelect(e.reader)...)
	case step.Kind == dag.KindJoin:
		return p.throughJoin(e)
	case len(step.From) == 1 && (step.Kind == dag.KindGroup || step.Kind == dag.KindSort && step.Limit == 0):
		return early(later)
	default:
		return nil
	}
}

// own gives those of a step's conditions that name fields, and only by name.
func (p *planner) own(step int) (filters []filter) {
	for _, where := range p.conditions[step] {
		if reads := where.Reads(); len(reads) > 0 && !slices.ContainsFunc(reads, func(f dag.Field) bool { return f.Path == "" }) {
			filters = append(filters, filter{where: where})
		}
	}
	return filters
}

func early(filters []filter) []filter {
	filters = slices.Clone(filters)
	for i := range filters {
		filters[i].early = true
	}
	return filters
}

func (p *planner) throughSelect(step int) (filters []filter) {
	for _, f := range p.filters[step] {
		if f.early && len(p.steps[step].From) > 1 {
			continue // A shuffle gives a union's columns one type, in which a value may compare otherwise.
		}
		where, ok := f.where.Rename(func(field dag.Field) (dag.Field, bool) {
			source, passes := p.sourceOf(step, field)
			// Unless is about the names that the filter had at the join.
			return source, passes && source.Path != "" && (len(f.unless) == 0 || strings.EqualFold(source.Path, field.Path))
		})
		if ok {
			filters = append(filters, filter{where, f.early, f.unless})
		}
	}
	return filters
}

// sourceOf finds the field of a select's input that a field of its output is an unchanged copy of.
func (p *planner) sourceOf(step int, field dag.Field) (source dag.Field, passes bool) {
	source, passes = field, len(p.fields[step]) == 0
	named, hasStar := 0, slices.ContainsFunc(p.fields[step], func(f expr.Field) bool { return f.Star })
	for _, f := range p.fields[step] {
		switch {
		case f.Star && !slices.ContainsFunc(f.Exclude, field.MayLieIn):
			source, passes = field, named == 0
		case !f.Star && field.MayLieIn(f.Name):
			named++
			source, passes = f.Expr.Field()
			passes = passes && named == 1 && !f.Unnest && strings.EqualFold(field.Path, f.Name)
			// A star may bring a column that is spelled just as the field is, and that one would win.
			passes = passes && (!hasStar || field.Path == f.Name)
		}
	}
	return source, passes
}

// throughJoin passes filters to a side for which the join never writes nulls in place of a record.
func (p *planner) throughJoin(e edge) (filters []filter) {
	step := &p.steps[e.reader]
	joinType, candidates := step.Join.Type, p.filters[e.reader]
	switch {
	case joinType == dag.JoinInner || joinType == dag.JoinCross:
		candidates = append(p.own(e.reader), candidates...)
	case joinType == dag.JoinFull, (joinType == dag.JoinRight) != (e.side == 1):
		return nil
	}
	if e.side == 0 {
		return early(candidates)
	}
	for _, f := range early(candidates) {
		// A name is the right side's only if the left lacks it.
		f.unless = slices.Clone(f.unless)
		if step.Join.RightPrefix == "" && !slices.ContainsFunc(f.where.Reads(), func(field dag.Field) bool { return !p.lacks(step.From[0], field, &f.unless, map[int]bool{}) }) {
			slices.Sort(f.unless)
			f.unless = slices.Compact(f.unless)
			filters = append(filters, f)
		}
	}
	return filters
}

// lacks reports whether a step's rows are sure to lack a field, provided that the reads which it adds
// to unless lack it.
func (p *planner) lacks(i int, field dag.Field, unless *[]int, seen map[int]bool) bool {
	if seen[i] {
		return true // It was found so, or the search would have ended.
	}
	seen[i] = true
	step, passesInput := &p.steps[i], true
	var added []string
	for _, compute := range step.Compute {
		added = append(added, compute.As)
	}
	switch step.Kind {
	case dag.KindRead:
		*unless = append(*unless, i)
		return step.Format.Type.GivesRows()
	case dag.KindSelect:
		passesInput = len(p.fields[i]) == 0
		for _, f := range p.fields[i] {
			passesInput, added = passesInput || f.Star, append(added, f.Name)
		}
	case dag.KindAggregate:
		for _, key := range step.Key {
			added = append(added, key.Path)
		}
		passesInput = false
	case dag.KindJoin:
		if step.Join.RightPrefix != "" {
			return false
		}
	case dag.KindWindow, dag.KindGroup, dag.KindSort, dag.KindDistinct, dag.KindRepartition:
	case dag.KindList, dag.KindGroupFiles, dag.KindItems, dag.KindRange, dag.KindRejects, dag.KindRun, dag.KindSave, dag.KindCount, dag.KindTake:
		return false
	}
	// A join makes up names that end in its suffix, and others for columns that have none.
	if first, _, _ := strings.Cut(strings.ToLower(field.Path), "."); strings.HasSuffix(first, dag.RightSuffix) || strings.HasPrefix(first, "_c") {
		return false
	}
	return !slices.ContainsFunc(added, field.MayLieIn) &&
		(!passesInput || !slices.ContainsFunc(step.From, func(from int) bool { return !p.lacks(from, field, unless, seen) }))
}
