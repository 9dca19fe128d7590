package scheduler

import (
	"fmt"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// This file decides which steps are skipped.
//
// The plan turns a when.from into a job of its own, which counts the records that pass. The step comes after
// that job. A job asks for nothing until all the conditions behind it are decided. A skipped action then ends
// without a task. Where a step with allowSkipped reads a skipped one, the skipped legs have no partitions.

// verdict says whether a step runs.
type verdict uint8

const (
	undecided verdict = iota
	runs
	skipped
)

// storedOutcomes lists the ended jobs that a stored ledger includes.
func (s *Scheduler) storedOutcomes() (stored []ledger.Job) {
	for _, j := range s.ended {
		if j.endedAt <= s.persisted {
			stored = append(stored, j.outcome)
		}
	}
	return stored
}

// decideSteps gives a verdict to each step whose conditions have all been counted. It takes only outcomes that
// are stored, so that a later scheduler cannot come to another verdict.
func (s *Scheduler) decideSteps(stored []ledger.Job) {
	met := map[int]verdict{}
	for _, j := range s.jobs {
		if !s.isCondition(j) {
			continue
		}
		if i := slices.IndexFunc(stored, func(ended ledger.Job) bool { return ended.Fingerprint == j.Fingerprint }); i >= 0 && stored[i].Failure == nil {
			if met[j.Step] = skipped; stored[i].Count > 0 {
				met[j.Step] = runs
			}
		}
	}
	for i := range s.plan.Steps {
		if s.verdicts[i] == undecided {
			s.verdicts[i] = s.verdictOf(&s.plan.Steps[i], met)
		}
	}
	for _, st := range s.stages {
		st.verdict = runs
		// Map stages leave out their shuffle's `after`, but not its condition.
		if st.Step >= 0 {
			st.verdict = s.verdicts[st.Step]
		}
	}
}

func (s *Scheduler) verdictOf(step *dag.Step, met map[int]verdict) verdict {
	skip := step.Never
	for _, other := range slices.Concat(step.From, step.Broadcast, step.RejectsOf, step.After) {
		its, condition := s.verdicts[other], s.plan.Steps[other].Condition
		if condition {
			its = met[other]
		}
		if its == undecided {
			return undecided
		}
		skip = skip || its == skipped && (condition || !step.AllowSkipped)
	}
	if skip {
		return skipped
	}
	return runs
}

func (s *Scheduler) isCondition(j *job) bool { return s.plan.Steps[j.Step].Condition }

// legSkipped reports whether any of the steps that a leg's records pass through is skipped.
func (s *Scheduler) legSkipped(leg dag.Leg) bool {
	return s.verdicts[leg.Step] == skipped || slices.ContainsFunc(leg.Ops, func(op dag.LegOp) bool { return s.verdicts[op.Step] == skipped })
}

// layOutSkipped gives a skipped stage no partitions, which makes it complete whatever became of its parents.
func (s *Scheduler) layOutSkipped(st *stage) {
	layout := dag.Layout{Legs: slices.Repeat([]dag.LegLayout{{Streamed: dag.NoSide}}, len(st.Legs))}
	st.partitioning, st.layoutOutdated, st.unverified = newPartitioning(st.Role, layout, 0), false, nil
	s.newRevision()
}

// whySkipped names the step whose own condition made a step be skipped.
func (s *Scheduler) whySkipped(index int) string {
	for {
		step := &s.plan.Steps[index]
		named := slices.Concat(step.From, step.Broadcast, step.RejectsOf, step.After)
		i := slices.IndexFunc(named, func(other int) bool { return s.verdicts[other] == skipped && !s.plan.Steps[other].Condition })
		if i < 0 || step.AllowSkipped {
			return fmt.Sprintf("the condition of step %q was not met", step.Name)
		}
		index = named[i]
	}
}
