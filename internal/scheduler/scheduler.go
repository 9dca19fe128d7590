// Package scheduler decides what a DAGJob does next. It is pure: events and the time go in,
// effects come out, and equal inputs give equal outputs.
//
// Events only record facts. After each batch the scheduler works out afresh what follows from
// them, so no order of events can leave a stage forgotten:
//
//  1. submitWaitingStages walks from the active jobs up the lineage, as far as data is missing.
//  2. offerSlots gives the queued partitions to executors.
//  3. allocate asks for executors and lets them go.
//
// Three invariants keep results right:
//
//   - A partition counts once. A task that is no longer in the table, or is doomed, changes nothing.
//   - Whatever is available, done or running was computed from the current digests of its inputs.
//     rollBack restores this when a recomputed block differs.
//   - A stage whose work cannot be lost starts only when the ledger holds the digests that it reads.
package scheduler

import (
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// Config starts a scheduler.
type Config struct {
	Plan     *dag.Plan
	Epoch    int64
	Settings Settings
	// Ledger is the last one stored or, with Inherited, that of the DAGJob that this one resumes.
	Ledger    []byte
	Inherited bool
	// Existing lists the executors that an earlier scheduler left.
	Existing []Executor
}

// Scheduler runs one DAGJob. It is not safe for concurrent use.
type Scheduler struct {
	plan     *dag.Plan
	settings Settings
	now      time.Time
	effects  Effects

	stages []*stage
	// order holds the stages with parents first.
	order []*stage
	jobs  []*job
	// ended lists the ended jobs, in the order that they ended.
	ended []*job
	// stop is set once the whole DAGJob has been stopped.
	stop   *ledger.Failure
	ending ending
	// begun is set once any executor has been up.
	begun bool
	// survey is the stage that must find the store's blocks before any other starts, or nil.
	survey *stage
	// changed is the stage whose output last came out different.
	changed *stage

	pools     []*pool
	executors []*executor
	byID      map[protocol.ExecutorID]*executor
	tasks     map[protocol.TaskID]*task
	setbacks  setbacks
	// retired holds, by node, when executors there were retired as bad.
	retired map[string][]time.Time

	nextTask     protocol.TaskID
	nextExecutor protocol.ExecutorID
	nextMove     int64
	// revision counts the changes that matter to the ledger; persisted is the last one stored.
	revision, persisted int64

	// recoverBy is set while inventories are awaited.
	recoverBy time.Time
	lastTick  time.Time
	// resubmit, reoffer and reallocate ask for the three steps in full; freed, for an offer of
	// just these executors' slots.
	resubmit, reoffer, reallocate bool
	freed                         []*executor
	// progressed is set when the snapshot has changed in a way that is not pressing.
	progressed   bool
	lastProgress time.Time
}

// Effects is what the caller of Handle must do.
type Effects struct {
	// Orders are to be sent in sequence. Those for an executor without a stream are dropped.
	Orders []Dispatch
	Events []events.Event
	// Changed says that the host should look at the Snapshot.
	Changed bool
}

// Dispatch is a batch of orders for one executor.
type Dispatch struct {
	Executor protocol.ExecutorID
	Orders   *protocol.Orders
}

// New prepares a run, which starts with the first call to Handle.
func New(config Config, now time.Time) (*Scheduler, error) {
	s := &Scheduler{
		plan:         config.Plan,
		settings:     config.Settings,
		now:          now,
		lastTick:     now,
		byID:         map[protocol.ExecutorID]*executor{},
		tasks:        map[protocol.TaskID]*task{},
		retired:      map[string][]time.Time{},
		nextTask:     protocol.FirstTaskID(config.Epoch),
		nextExecutor: 1,
		resubmit:     true,
	}
	for i := range config.Plan.Pools {
		s.pools = append(s.pools, &pool{Pool: &config.Plan.Pools[i], index: i})
	}
	s.makeStages()
	s.makeJobs()
	return s, s.restore(config)
}

// Handle applies the events in order, and then all that follows from them.
func (s *Scheduler) Handle(now time.Time, batch ...Event) Effects {
	s.now = now
	for _, event := range batch {
		if _, stored := event.(Persisted); stored || !s.ending.over {
			event.apply(s)
		}
	}
	if !s.ending.over && s.recovered() {
		s.settle()
	}
	for _, dispatch := range s.effects.Orders {
		if e := s.byID[dispatch.Executor]; e != nil {
			e.outbox = nil
		}
	}
	effects := s.effects
	s.effects = Effects{}
	return effects
}

func (s *Scheduler) settle() {
	for again := true; again && !s.ending.over; again = s.resubmit || s.reoffer {
		for s.resubmit {
			s.resubmit, s.reoffer, s.reallocate = false, true, true
			s.submitWaitingStages()
		}
		if s.failIfSetBack(); s.resubmit {
			continue
		}
		s.offerSlots()
		if s.reallocate {
			s.reallocate = false
			s.allocate()
		}
		s.finish()
	}
}

func (s *Scheduler) post(event events.Event) { s.effects.Events = append(s.effects.Events, event) }

// revise marks a change that the ledger must hold, and returns the first revision that will.
func (s *Scheduler) revise() int64 {
	s.revision++
	s.progressed = true
	return s.revision
}

func (s *Scheduler) suspended() bool { return s.settings.Suspend && s.stop == nil }

func (Tick) apply(s *Scheduler) {
	if gap := s.now.Sub(s.lastTick); gap > stallGap {
		s.extendDeadlines(gap)
	}
	s.lastTick = s.now
	s.expireExecutors()
	for _, p := range s.pools {
		for _, st := range p.running {
			st.queue.Wake(s.now)
			s.findStragglers(st)
		}
		s.recallQueued(p)
	}
	s.reoffer, s.reallocate = true, true
	if s.progressed && s.now.Sub(s.lastProgress) >= progressInterval {
		s.progressed, s.lastProgress, s.effects.Changed = false, s.now, true
		for _, st := range s.stages {
			s.postBlocks(st)
		}
	}
}

func (ev Reconfigured) apply(s *Scheduler) {
	s.resubmit = s.resubmit || ev.Settings.Suspend != s.settings.Suspend
	s.settings, s.reallocate = ev.Settings, true
}

func (ev Persisted) apply(s *Scheduler) {
	if ev.Revision <= s.persisted {
		return
	}
	s.resubmit = s.resubmit || len(s.ended) > 0 && s.ended[len(s.ended)-1].endedAt > s.persisted
	s.persisted, s.reoffer, s.reallocate = ev.Revision, true, true
	for _, e := range s.executors {
		if s.finished() {
			s.orders(e).Exit = true
		}
		for len(e.unrecorded) > 0 && e.unrecorded[0].revision <= s.persisted {
			s.forget(e, e.unrecorded[0].task)
			e.unrecorded = e.unrecorded[1:]
		}
	}
}
