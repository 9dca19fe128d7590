package scheduler

import (
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// Phase is the state of a DAGJob or of a stage.
type Phase string

// The phases. Only a DAGJob is Suspended; only a stage is Skipped, when its job ended without it.
const (
	Pending   Phase = "Pending"
	Running   Phase = "Running"
	Suspended Phase = "Suspended"
	Succeeded Phase = "Succeeded"
	Failed    Phase = "Failed"
	Cancelled Phase = "Cancelled"
	Skipped   Phase = "Skipped"
)

// Terminal reports whether a DAGJob in this phase has ended.
func (p Phase) Terminal() bool { return p == Succeeded || p == Failed || p == Cancelled }

// Snapshot is what the host acts on and records. It shares no memory that later changes.
type Snapshot struct {
	Phase   Phase
	Reason  fault.Reason
	Message string
	// Stages leaves out the chores.
	Stages  []StageProgress
	Results []Result

	// Executors lists, by ascending id, exactly those that should exist. An id that leaves the
	// list never returns. In a terminal phase the host removes the rest once it has recorded that.
	Executors []Executor
	// Connected counts the executors that are up.
	Connected int
	// AvoidNodes lists the nodes on which new executors should not be placed.
	AvoidNodes []string

	// Ledger is what a later scheduler needs to go on from here: opaque, versioned and bounded.
	Ledger []byte
	// Revision is to be passed back in Persisted once the Ledger is safely stored.
	Revision int64
	// Urgent means that work waits for that.
	Urgent bool
}

// StageProgress counts a stage's partitions. Failed counts failed attempts.
type StageProgress struct {
	ID    int
	Steps []string
	Phase Phase
	// Partitions is 0 until the width is known.
	Attempts, Partitions, Succeeded, Running, Failed int
}

// Result is the outcome of a count or a take. A take's Count is its number of Records.
type Result struct {
	Step    string
	Count   int64
	Records []string
}

// Executor is a pod, or a local process, that the scheduler wants.
type Executor struct {
	ID protocol.ExecutorID
	// Pool indexes the plan's pools.
	Pool int
	// Keeper has no slots and only holds blocks, so it needs few resources and none of the mounts.
	Keeper bool
}

// Settings holds what may change during a run.
type Settings struct {
	// Pools matches the plan's pools.
	Pools   []PoolSize
	Suspend bool
}

// PoolSize bounds a pool. A new Slots applies to executors not yet started.
type PoolSize struct {
	Slots, Min, Max int
}
