package scheduler

import (
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// Event is something that happened, to be passed to Handle. Repeats do no harm.
type Event interface{ apply(s *Scheduler) }

// JobSubmitted starts an action's job. The scheduler submits the plan's jobs itself.
type JobSubmitted struct{ Job int }

// JobCancelled kills a job, but not the stages that another job needs.
type JobCancelled struct{ Job int }

// StageCancelled kills every job that still needs a stage.
type StageCancelled struct{ Stage int }

// Stopped ends every job for good, after which the finally steps run.
// With reason Cancelled the DAGJob ends Cancelled, otherwise Failed.
// One that comes during the finally steps ends those, unless it repeats the first one's reason.
type Stopped struct {
	Reason  fault.Reason
	Message string
}

// Reconfigured replaces the Settings.
type Reconfigured struct{ Settings Settings }

// Persisted says that the Ledger of a Snapshot is stored.
type Persisted struct{ Revision int64 }

// Tick lets time pass. It should come about every TickInterval.
type Tick struct{}

// ExecutorAdded says that an executor has connected, for the first time or again.
type ExecutorAdded struct {
	Executor  protocol.ExecutorID
	Inventory *protocol.Inventory
}

// ExecutorDisconnected says that an executor's stream broke. It gets no tasks until it is back.
type ExecutorDisconnected struct {
	Executor protocol.ExecutorID
	// Silent means that its heartbeats stopped, and not that it hung up.
	Silent bool
}

// ExecutorBlocked says why an executor is not up yet. An empty Reason withdraws that.
type ExecutorBlocked struct {
	Executor protocol.ExecutorID
	Reason   fault.Reason
	Message  string
	// Hopeless means that only a person can mend it. A pool with no other executor then fails
	// its jobs after BlockedGrace.
	Hopeless bool
}

// ExecutorLeaving says that an executor is about to be taken away.
type ExecutorLeaving struct{ Executor protocol.ExecutorID }

// ExecutorLost says that an executor is gone, with its tasks and blocks.
type ExecutorLost struct {
	Executor protocol.ExecutorID
	// Blame is set when its tasks may be the cause: OutOfMemory, DiskFull or ExecutorKilled.
	// It is empty for a deleted, evicted or preempted pod and for a lost node.
	Blame   fault.Reason
	Message string
}

// TaskEnd carries an executor's report.
type TaskEnd struct {
	Executor protocol.ExecutorID
	Report   *protocol.Report
}

// TaskLogged carries a piece of a task's log.
type TaskLogged struct {
	Executor protocol.ExecutorID
	Log      protocol.Log
}

// BlocksMoved ends a hand-over.
type BlocksMoved struct {
	Executor protocol.ExecutorID
	Moved    protocol.Moved
}

// CommandsRested answers an order to stop a stage's persistent commands.
type CommandsRested struct {
	Executor protocol.ExecutorID
	Rested   protocol.Rested
}

// HealthReported carries an executor's state of the moment.
type HealthReported struct {
	Executor protocol.ExecutorID
	Health   protocol.Health
}
