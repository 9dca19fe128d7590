package scheduler

import "time"

// Budgets and grace periods that users can meet.
const (
	// TickInterval is the finest time that the scheduler can tell.
	TickInterval = 100 * time.Millisecond
	// RecoveryWait bounds the wait for existing executors after a take-over.
	RecoveryWait = 15 * time.Second
	// SilentGrace follows protocol.HeartbeatTimeout, so a dead node's work moves within 15 seconds.
	SilentGrace = 3 * time.Second
	// ClosedGrace applies when the stream was closed instead: the pod's status will soon say why.
	ClosedGrace = 12 * time.Second
	// StartTimeout replaces an executor that has not come up, for no known reason: its node may have
	// died. It leaves time to pull a large image.
	StartTimeout = 10 * time.Minute
	// BlockedGrace is how long a person has to mend what keeps a pool's only executors from starting.
	BlockedGrace = time.Minute
	// MaxSetbacks bounds the rounds of lost executors and failed fetches between two partitions
	// that finish for the first time. Losses at the same moment are one round.
	MaxSetbacks = 15

	// IdleTimeout is how long an executor waits for more tasks.
	IdleTimeout = 10 * time.Second
	// HolderIdleTimeout applies when its blocks would have to be handed over first.
	HolderIdleTimeout = 30 * time.Second
	// finishedIdleTimeout applies when its pool has no work left. The DAGJob may be about to end.
	finishedIdleTimeout = 2 * time.Second
	// StowTimeout bounds how long a failed DAGJob copies blocks to the store for a retry.
	StowTimeout = 5 * time.Minute
	// maxMoveFailures is when a hand-over is given up, and the blocks are recomputed instead.
	maxMoveFailures = 3

	// MaxStrikes retires an executor on which so many tasks in a row failed that then succeeded
	// elsewhere, or whose blocks so often could not be fetched.
	MaxStrikes = 3
	// MaxRetiredPerNode makes new executors avoid a node, for NodeAvoidance.
	MaxRetiredPerNode = 2
	// NodeAvoidance is how long a retired executor counts against its node.
	NodeAvoidance = time.Hour
	// RetryPatience is how long a retry waits for another executor before it takes the one that
	// it failed on. A last attempt waits for as long as there is another.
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

// Short tasks are queued at the executor, so that a slot never waits for a round trip.
const (
	prefetchWork       = 20 * time.Millisecond
	maxPrefetchPerSlot = 128
	longestPrefetched  = 250 * time.Millisecond
)

const (
	// stallGap between ticks means that the driver itself was held up, and heard nobody.
	stallGap = 2 * time.Second
	// progressInterval paces the news of mere progress.
	progressInterval = 250 * time.Millisecond
	// A lost executor is replaced at once; further setbacks wait longer each time.
	firstReplacementDelay = 100 * time.Millisecond
	maxReplacementDelay   = 5 * time.Second
	// maxRangeBytes caps the finished ranges in a ledger: about 5,000 gaps.
	maxRangeBytes = 16 << 10
	// maxRecordedMessages is how many jobs keep the text of their failure in a ledger.
	maxRecordedMessages = 4
)
