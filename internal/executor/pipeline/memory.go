package pipeline

import (
	"slices"

	"golang.org/x/sync/semaphore"

	"dagjob.dev/dagjob/internal/dag"
)

const (
	// reservedBytes is the executor's own: its code and the runtime.
	reservedBytes = 32 << 20
	// bytesPerBlock covers what the executor remembers of each block that it holds, and what a reducer needs
	// to read it.
	bytesPerBlock = 120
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
	if t.runner.config.Memory > 0 {
		budget = (t.builtInMemory()-t.blockListBytes())/int64(max(t.Job.Slots, 1)) - slotBufferBytes
	}
	if t.sharesMemory {
		budget /= 2
	}
	return max(budget, minBudget)
}

// blockListBytes is the memory that the executor's blocks take, beyond what reservedBytes has room for.
func (t *task) blockListBytes() int64 {
	return max(int64(t.runner.config.Blocks.Count())*bytesPerBlock-reservedBytes/4, 0)
}

// builtInMemory is what all the slots share, on an executor with a limit.
func (t *task) builtInMemory() int64 {
	percent := int64(builtInPercent)
	// Commands of other stages may run in the other slots.
	if slices.ContainsFunc(t.plan.Stages, func(s dag.Stage) bool { return s.HasCommand && s.Pool == t.stage.Pool }) {
		percent = besideCommandsPercent
	}
	return max((t.runner.config.Memory-reservedBytes)/100*percent, minBudget)
}

// reserve makes tasks that cannot spill down to their budget take turns, so that together they
// stay within builtInMemory. One that needs more than all of it runs alone.
func (t *task) reserve(need int64) (release func(), err error) {
	r := t.runner
	if r.config.Memory == 0 || need <= t.memory() {
		return func() {}, nil
	}
	shared := t.builtInMemory()
	r.turnsOnce.Do(func() { r.turns = semaphore.NewWeighted(shared) })
	need = min(need, shared)
	if err := r.turns.Acquire(t.ctx, need); err != nil {
		return nil, err
	}
	return func() { r.turns.Release(need) }, nil
}

// bothEndsHoldMemory reports whether a reduce side feeds a sink that gathers records too.
func bothEndsHoldMemory(leg *dag.Leg, role dag.Role, step *dag.Step) bool {
	gathers := role == dag.RoleMap || role == dag.RoleSave && (step.Format.Type == dag.Parquet || len(step.PartitionBy) > 0)
	return len(leg.Maps) > 0 && gathers
}
