package scheduler

import (
	"github.com/dustin/go-humanize"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	// A stage of wideStage partitions or more waits while its pool has maxWideStages of them with partitions
	// left to launch. It would get no slot anyway, and an open attempt takes memory for each partition.
	wideStage, maxWideStages = 1 << 16, 8

	// These estimate a run's memory in its host. A partition takes bytesPerBlock if it makes a block, and
	// otherwise two bits, and a byte more while its stage has an open attempt.
	bytesPerRun, bytesPerStage, bytesPerBlock = 128 << 10, 4 << 10, 128
)

// Memory estimates the most bytes that a run takes, given the widths of its stages.
func Memory(plan *dag.Plan, widths []int) int64 {
	bytes, wide := int64(bytesPerRun), map[int]int{}
	for id, width := range widths {
		st := &plan.Stages[id]
		if bytes += bytesPerStage; st.Role.MakesBlocks() {
			bytes += int64(width) * bytesPerBlock
			continue
		}
		if bytes += int64(width) / 4; width >= wideStage {
			wide[st.Pool]++
		}
		if width < wideStage || wide[st.Pool] <= maxWideStages {
			bytes += int64(width)
		}
	}
	return bytes
}

// PlannedWidths returns each stage's width as far as the plan tells it. The data can make a stage wider.
func PlannedWidths(plan *dag.Plan) []int {
	widths := make([]int, len(plan.Stages))
	summary := func(id int) dag.Summary {
		known := dag.Summary{Partitions: widths[id]}
		if step := plan.Stages[id].Step; step >= 0 {
			known.Totals.Width = int32(plan.Steps[step].Partitions)
		}
		return known
	}
	for _, id := range plan.Order {
		widths[id] = min(plan.Layout(id, summary).Partitions(), dag.MaxPartitions)
	}
	return widths
}

// CheckMemory refuses a run that would take more than limit bytes. A limit of 0 is none.
func CheckMemory(bytes, limit int64) error {
	if limit == 0 || bytes <= limit {
		return nil
	}
	return fault.Finalf(fault.LimitExceeded, "the DAGJob's partitions would take %s in the operator, which gives one DAGJob at most %s; "+
		"use fewer partitions, or raise the operator's memory limit", humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(limit)))
}

// refusesMemory fails the jobs that need a stage if the run has no memory for it at this width.
func (s *Scheduler) refusesMemory(st *stage, width int) bool {
	if s.settings.Memory == 0 {
		return false
	}
	widths := make([]int, len(s.stages))
	for id, other := range s.stages {
		if other.partitioning != nil {
			widths[id] = other.width
		}
	}
	if width <= max(widths[st.ID], 1) {
		return false
	}
	widths[st.ID] = width
	err := CheckMemory(Memory(s.plan, widths), s.settings.Memory)
	if err != nil {
		st.endPhase = Failed
		s.failJobAndIndependentStages(st, failure(fault.LimitExceeded, "step %q has %d partitions: %v", s.plan.Steps[st.Step].Name, width, err))
	}
	return err != nil
}

// wideStages counts, by pool, the wide stages that have partitions left to launch.
type wideStages map[int]int

func (s *Scheduler) countWideStages() wideStages {
	open := wideStages{}
	for _, st := range s.stages {
		if st.state == running && st.width >= wideStage && st.queue.Len() > 0 {
			open[st.Pool]++
		}
	}
	return open
}

// postpones reports whether a wanted stage that could start must wait for other wide stages. The end of any
// of those brings another walk.
func (open wideStages) postpones(st *stage) bool {
	if st.state == running || !st.wantAll || !st.laidOut() || st.width < wideStage || st.active > 0 || st.done.All() ||
		!st.mayStart() || !st.parentsAre((*stage).complete) {
		return false
	}
	if open[st.Pool] < maxWideStages {
		open[st.Pool]++
		return false
	}
	for _, parent := range st.parents {
		parent.want(nil)
	}
	return true
}
