package plan

import (
	"math"
	"slices"
	"strings"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

func (b *builder) items(at place, s *v1alpha1.Step, step *dag.Step) {
	items := s.Items
	at.atMost(len(items), dag.MaxPartitions, "items")
	records := make([]string, len(items))
	for i, item := range items {
		records[i], _ = b.params.expand(at.index(i), item)
		if strings.Contains(records[i], "\n") {
			at.index(i).refuse("holds a line break, but an item is one record and a record is one line")
		}
	}
	step.Items = records
}

func (b *builder) bounds(at place, s *v1alpha1.Step, step *dag.Step) {
	r := s.Range
	if r.End == nil {
		at.field("end").refuse("is required")
	}
	step.Start = b.params.integer(at.field("start"), r.Start, math.MinInt64, math.MaxInt64)
	step.End = b.params.integer(at.field("end"), r.End, math.MinInt64, math.MaxInt64)
}

func (b *builder) run(at place, s *v1alpha1.Step, step *dag.Step) {
	r := s.Run
	run := &dag.Run{
		Script:     r.Script,
		Command:    slices.Clone(r.Command),
		Persistent: r.Persistent,
		Files:      r.Files,
		Arrow:      oneOf(at.field("format"), r.Format, "Lines", "Lines", "Arrow") == "Arrow",
		Batch:      int(optional(at.field("batch"), r.Batch, 0, 1, math.MaxInt32)),
	}
	if (r.Script != "") == (len(r.Command) > 0) {
		at.refuse("needs exactly one of script and command")
	}
	at.field("script").noNUL(r.Script)
	b.checkReferences(at, r)
	b.applyUses(at, r, run)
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
	step.Run = run
}

func (b *builder) take(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Limit = optional(at.field("limit"), s.Take.Limit, v1alpha1.DefaultTakeLimit, 1, math.MaxInt64)
}
