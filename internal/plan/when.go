package plan

import (
	"slices"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/table"
)

// addConditions turns each `when` of a linked graph into steps. A condition on params is decided here. One on
// records becomes a count of those that pass, and the step comes after that count.
func (b *builder) addConditions(g graph) graph {
	var added graph
	for _, n := range g {
		n.step.AllowSkipped = n.spec.AllowSkipped
		switch when, at := n.spec.When, n.at.field("when"); {
		case when == nil:
		case when.From == "" && when.Where == "":
			at.refuse("needs from, where or both")
		case when.From == "":
			n.step.Never = !b.holdsForParams(at.field("where"), when.Where)
		case n.step.Finally:
			at.field("from").refuse("a finally step takes no records, so its condition sees only params")
		default:
			added = append(added, b.countPassing(g, n)...)
		}
	}
	return append(g, added...)
}

// countPassing returns the steps that decide a step's when.from. No step of a manifest can have their names.
func (b *builder) countPassing(g graph, guarded *node) (added graph) {
	when, at := guarded.spec.When, guarded.at.field("when")
	i := slices.IndexFunc(g, func(n *node) bool { return n.step.Name == when.From && !n.step.Finally })
	if i < 0 {
		var known []string
		for _, n := range g {
			known = append(known, n.step.Name)
		}
		at.field("from").refuseName("unknown step %.63q", when.From, known)
		return nil
	}
	last := g[i]
	add := func(suffix string, step dag.Step) {
		step.Name, step.Pool, step.Retries = guarded.step.Name+suffix, dag.AnyPool, v1alpha1.DefaultRetries
		n := &node{spec: &v1alpha1.Step{}, at: at.field("from"), step: step, from: []*node{last}}
		last.readers = append(last.readers, n)
		last, added = n, append(added, n)
	}
	if when.Where != "" {
		where, parsed := b.expressions(at.field("where"), when.Where, parseCondition)
		add(".where", dag.Step{Kind: dag.KindSelect, Select: &dag.Select{Where: where, Reads: expr.ReadsOf(parsed)}})
	}
	add(".when", dag.Step{Kind: dag.KindCount, Condition: true})
	guarded.after = append(guarded.after, last)
	return added
}

func (b *builder) holdsForParams(at place, text string) bool {
	_, parsed := b.expressions(at, text, parseCondition)
	if len(parsed) == 0 {
		return false
	}
	if fields := parsed[0].Reads(); len(fields) > 0 {
		at.refuse("reads %s, but without when.from it sees only params; write a param as $(NAME), and text in single quotes", fields[0])
		return false
	}
	holds, err := holdsAlone(parsed[0])
	if err != nil {
		at.refuse("%v", err)
	}
	return holds
}

// holdsAlone evaluates a condition that reads no field.
func holdsAlone(condition *expr.Expr) (bool, error) {
	var row table.Batch
	row.Set(&table.Schema{}, 1, nil, nil)
	evaluator, err := condition.Bind(row.Schema)
	if err != nil {
		return false, err
	}
	passed, err := evaluator.Select(&row)
	return len(passed) > 0, err
}
