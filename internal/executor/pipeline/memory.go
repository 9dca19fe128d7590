package pipeline

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
)

const (
	// reservedBytes is the executor's own: its code, the runtime, and the list of its blocks.
	reservedBytes = 32 << 20
	// slotBufferBytes covers a task's pipes, batches and read-ahead.
	slotBufferBytes = 4 << 20
	// Built-in steps get this percentage of what remains. The rest is for garbage not yet
	// collected, for the page cache, and for commands.
	builtInPercent, besideCommandsPercent = 50, 30
	// heapPercent of the limit is where Go collects harder instead of growing.
	heapPercent = 70
	// minBudget keeps spills from becoming too many to merge.
	minBudget = 4 << 20
	// unlimitedBudget is a task's share on an executor with no limit, which is still a guest on its node.
	unlimitedBudget = 512 << 20
)

// HeapLimit is the Go runtime's soft limit for an executor with the given memory limit.
func HeapLimit(memory int64) int64 { return memory / 100 * heapPercent }

// memory is the budget of each of the task's built-in steps: its source and its sink.
func (t *task) memory() int64 {
	budget := int64(unlimitedBudget)
	if limit := t.runner.config.Memory; limit > 0 {
		percent := int64(builtInPercent)
		// Commands of other stages may run in the other slots.
		if slices.ContainsFunc(t.plan.Stages, func(s dag.Stage) bool { return s.HasCommand && s.Pool == t.stage.Pool }) {
			percent = besideCommandsPercent
		}
		budget = (limit-reservedBytes)/100*percent/int64(max(t.Job.Slots, 1)) - slotBufferBytes
	}
	if t.sharesMemory {
		budget /= 2
	}
	return max(budget, minBudget)
}

// bothEndsHoldMemory reports whether a reduce side feeds a sink that gathers records too.
func bothEndsHoldMemory(leg *dag.Leg, role dag.Role, step *dag.Step) bool {
	gathers := role == dag.RoleMap || role == dag.RoleSave && (step.Format.Type == dag.Parquet || len(step.PartitionBy) > 0)
	return len(leg.Maps) > 0 && gathers
}
