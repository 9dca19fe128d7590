package plan

import (
	"math"
	"slices"
	"strings"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

func (b *builder) items(at place, items []string) []string {
	at.atMost(len(items), dag.MaxPartitions, "items")
	records := make([]string, len(items))
	for i, item := range items {
		records[i], _ = b.params.expand(at.index(i), item)
		if strings.Contains(records[i], "\n") {
			at.index(i).refuse("holds a line break, but an item is one record and a record is one line")
		}
	}
	return records
}

func (b *builder) bounds(at place, r *v1alpha1.Range) (start, end int64) {
	if r.End == nil {
		at.field("end").refuse("is required")
	}
	return b.params.integer(at.field("start"), r.Start, math.MinInt64, math.MaxInt64),
		b.params.integer(at.field("end"), r.End, math.MinInt64, math.MaxInt64)
}

func (b *builder) run(at place, r *v1alpha1.Run) *dag.Run {
	run := &dag.Run{
		Script:     r.Script,
		Command:    slices.Clone(r.Command),
		Env:        slices.Clip(b.variables),
		Persistent: r.Persistent,
		Batch:      int(optional(at.field("batch"), r.Batch, 0, 1, math.MaxInt32)),
	}
	if (r.Script != "") == (len(r.Command) > 0) {
		at.refuse("needs exactly one of script and command")
	}
	at.field("script").noNUL(r.Script)
	for i, argument := range r.Command {
		if i == 0 || argument != "" {
			at.field("command").index(i).text(argument, maxVariableBytes)
		}
	}
	if r.Batch != nil && !r.Persistent {
		at.field("batch").refuse("needs persistent: true")
	}
	at.field("env").atMost(len(r.Env), maxVariables, "variables")
	for i, v := range r.Env {
		run.Env = append(run.Env, variable(at.field("env").index(i), v.Name, v.Value))
	}
	return run
}
