package local

import (
	"slices"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// Peek narrows a DAGJob whose only action is a take to the partitions from first up to end. It must come before Run.
func (h *Host) Peek(first, end int) { h.plan.Peek = h.plan.NewPeek(first, end) }

// PeekRunsCommands reports whether Peek can spare commands. Built-in steps stop by themselves once a take has enough.
func (h *Host) PeekRunsCommands() bool {
	return slices.ContainsFunc(h.plan.NewPeek(0, 0).Stages, func(id int) bool { return h.plan.Stages[id].HasCommand })
}

// PeekedWidth is the number of partitions that the take had to choose from. It is known after Run.
func (h *Host) PeekedWidth() int {
	stages := h.job.Status.Stages
	return int(stages[slices.IndexFunc(stages, func(s v1alpha1.StageStatus) bool { return int(s.ID) == h.plan.Peek.Stages[0] })].Partitions)
}
