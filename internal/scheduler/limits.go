package scheduler

import "time"

// These are the limits and waiting times that users can notice. docs/failures.md lists them.
const (
	// TickInterval is how often the scheduler checks its deadlines.
	TickInterval = 100 * time.Millisecond
	// RecoveryWait is the longest that a new scheduler waits for existing executors to reconnect.
	RecoveryWait = 15 * time.Second
	// SilentGrace is how long an executor has to reconnect after protocol.HeartbeatTimeout has passed. With
	// both, the work of a dead node moves elsewhere within 15 seconds.
	SilentGrace = 3 * time.Second
	// ClosedGrace is how long an executor has to reconnect after its stream was closed. It leaves time for
	// the pod's status to show the cause.
	ClosedGrace = 12 * time.Second
	// StartTimeout is how long an executor may take to start when nothing is known to block it. After that
	// it is replaced, because its node may have died. It leaves time to pull a large image.
	StartTimeout = 10 * time.Minute
	// BlockedGrace is how long a person has to fix whatever keeps a pool's only executors from starting.
	BlockedGrace = time.Minute
	// MaxSetbacks limits how often executors may be lost, or fetches fail, while no stage makes progress.
	// Losses at the same moment count once.
	MaxSetbacks = 15

	// IdleTimeout is how long an executor waits for more tasks.
	IdleTimeout = 10 * time.Second
	// HolderIdleTimeout replaces IdleTimeout for an executor whose blocks would have to be copied first.
	HolderIdleTimeout = 30 * time.Second
	// finishedIdleTimeout replaces IdleTimeout when the pool has no work left. It is not zero, because the
	// DAGJob may be about to end and remove the executor anyway.
	finishedIdleTimeout = 2 * time.Second
	// CopyToStoreTimeout bounds how long a failed DAGJob copies blocks to the store for a retry.
	CopyToStoreTimeout = 5 * time.Minute
	// maxMoveFailures is how often copying an executor's blocks may fail before they are recomputed instead.
	maxMoveFailures = 3

	// MaxStrikes is how many strikes get an executor replaced. It applies to tasks in a row that failed on
	// the executor and then succeeded elsewhere, and separately to failed fetches of its blocks.
	MaxStrikes = 3
	// MaxReplacedPerNode is how many executors must be replaced on one node, within NodeAvoidance, before new
	// executors avoid that node.
	MaxReplacedPerNode = 2
	// NodeAvoidance is how long a replaced executor counts against its node.
	NodeAvoidance = time.Hour
	// RetryPatience is how long a retry waits for another executor before it runs on one where it has
	// failed. A last attempt waits for as long as the pool has another executor.
	RetryPatience = 5 * time.Second
)

// A task is a straggler when nine tenths of its stage have finished and it has run three times as
// long as their median, as in Spark. Below a second, a copy would gain nothing.
const (
	speculationQuantile   = 0.9
	speculationMultiplier = 3
	minStraggle           = time.Second
	runTimeSamples        = 64
)

const (
	// LeadBytes is how much of a pipelined stage's output may wait on each of its executors. An executor may
	// always have two blocks for each slot.
	LeadBytes = 256 << 20
	// leastLeadBlockBytes is what a block counts for at least, which bounds the number of small ones.
	leastLeadBlockBytes = 64 << 10
)

// Short tasks are queued at the executor, so that a slot never waits for a round trip.
const (
	prefetchWork       = 20 * time.Millisecond
	maxPrefetchPerSlot = 128
	longestPrefetched  = 250 * time.Millisecond
)

const (
	// stallGap is the gap between two ticks from which the driver counts as having been paused. It could not
	// hear executors during the gap, so their deadlines are extended.
	stallGap = 2 * time.Second
	// progressInterval is the least time between two notices to the host that report only progress.
	progressInterval = 250 * time.Millisecond
	// After the first setback a lost executor is replaced at once. The delay then doubles with each setback.
	firstReplacementDelay = 100 * time.Millisecond
	maxReplacementDelay   = 5 * time.Second
	// maxRangeBytes caps the finished ranges in a ledger: about 5,000 gaps.
	maxRangeBytes = 16 << 10
	// maxRecordedMessages is how many jobs keep the text of their failure in a ledger.
	maxRecordedMessages = 4
)
