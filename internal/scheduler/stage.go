package scheduler

import (
	"slices"
	"time"

	"github.com/bits-and-blooms/bitset"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
	"dagjob.dev/dagjob/internal/scheduler/taskset"
)

// stageState puts a stage in at most one of Spark's three sets.
type stageState uint8

const (
	idle stageState = iota
	// waiting stages lack input, or wait for the steps that they come after.
	waiting
	// running stages have an open attempt.
	running
	// failed stages wait like waiting ones, having lost an attempt for lack of input.
	failed
)

type stage struct {
	*dag.Stage
	parents, readers, after []*stage
	// job is set for a job's final stage; action, for each stage that serves an action's step.
	job, action *job

	// shape is nil until the width is known.
	*shape
	// outdated means that the shape must be worked out again once the parents have settled.
	outdated bool
	// succeeded stays set when outputs are lost or released.
	succeeded bool
	// ended is Failed or Cancelled when the last attempt was.
	ended Phase

	state stageState
	// wanted holds the partitions that readers or a job need now; wantAll stands for all of them.
	wanted  *bitset.BitSet
	wantAll bool
	// needed means that an unfinished reader, or a job, has yet to use its output.
	needed bool
	// released means that executors have been told to drop it.
	released bool

	attempts, failures int
	attempt            attempt
	// tasks holds, by partition, the tasks that are out and not doomed: one, or two in a race.
	tasks  map[int][]*task
	active int
	// unrested holds the executors whose persistent commands have not been seen to exit.
	unrested map[protocol.ExecutorID]restState
	// inputs is nil when it must be built again.
	inputs *inputs

	// gate is the revision that must be stored before a task starts.
	gate int64
	// floor is the lowest task id whose result a later scheduler may take on trust.
	floor protocol.TaskID
	// distrusted is the task id below which no block of the stage may be taken up again.
	distrusted protocol.TaskID
	// inherited is set while blocks and tasks from before a take-over await checking.
	inherited *inheritance

	runTimes    []time.Duration
	meanRunTime time.Duration
	stragglers  []*task
	highWater   int
	blocksMoved bool
	lastFailure string
}

// shape is the part of a stage that depends on its width.
type shape struct {
	layout dag.Layout
	width  int
	queue  *taskset.Set

	// blocks tracks a stage that makes blocks, and is nil for any other.
	blocks *outputs.Tracker
	// seal is set once the stage has been complete. It may come from the ledger, and then stands in
	// for the tracker until every partition is known again.
	seal *ledger.Seal
	// sealStale means that such a seal covers data computed from something that has changed.
	sealStale bool

	// done holds the partitions that need no task now.
	done *bitset.BitSet
	// doneCount and records sum it, for a stage that makes no blocks.
	doneCount int
	records   int64
	taken     []string
}

// attempt is the open attempt of a running stage.
type attempt struct {
	// tasks is how many partitions it began with; missing, how many it still lacks.
	tasks   int
	missing *bitset.BitSet
	left    int
	totals  events.StageCompleted
}

func (s *Scheduler) makeStages() {
	for id := range s.plan.Stages {
		s.stages = append(s.stages, &stage{Stage: &s.plan.Stages[id], tasks: map[int][]*task{}, unrested: map[protocol.ExecutorID]restState{}})
	}
	for _, id := range s.plan.Order {
		st := s.stages[id]
		s.order = append(s.order, st)
		for _, parent := range st.Parents {
			st.parents = append(st.parents, s.stages[parent])
			s.stages[parent].readers = append(s.stages[parent].readers, st)
		}
		for _, other := range st.After {
			st.after = append(st.after, s.stages[other])
		}
	}
}

func newShape(role dag.Role, layout dag.Layout) *shape {
	sh := &shape{layout: layout, width: layout.Partitions()}
	sh.queue = taskset.New(sh.width)
	if role.MakesBlocks() {
		sh.blocks = outputs.New(sh.width)
		sh.done = sh.blocks.Available()
	} else {
		sh.done = bitset.New(uint(sh.width))
	}
	if sh.width == 0 {
		sh.seal = &ledger.Seal{}
	}
	return sh
}

func (st *stage) shaped() bool { return st.shape != nil && !st.outdated }

// complete reports whether every partition can be read, or is done, right now.
func (st *stage) complete() bool { return st.shaped() && st.done.All() && len(st.unrested) == 0 }

// settled reports whether readers can rely on the stage's digest and summary,
// though blocks may have been lost.
func (st *stage) settled() bool {
	if !st.shaped() || st.blocks == nil {
		return st.complete()
	}
	return st.seal != nil && !st.sealStale && !st.blocks.AnyStale()
}

func (st *stage) summary() dag.Summary {
	summary := dag.Summary{Partitions: st.width}
	if st.seal != nil {
		summary.Totals = st.seal.Totals
	}
	return summary
}

func (st *stage) all() *bitset.BitSet { return bitset.New(uint(st.width)).SetAll() }

func (st *stage) parentsAre(state func(*stage) bool) bool {
	return !slices.ContainsFunc(st.parents, func(parent *stage) bool { return !state(parent) })
}

// mayStart reports whether all that the stage comes after has succeeded.
func (st *stage) mayStart() bool {
	return !slices.ContainsFunc(st.after, func(other *stage) bool { return !other.succeeded })
}

// legs visits each leg with the half-open range of the stage's partitions that it has.
func (st *stage) legs(visit func(leg *dag.Leg, lo, hi int)) {
	lo := 0
	for i := range st.Legs {
		hi := lo + st.layout.Legs[i].Partitions
		visit(&st.Legs[i], lo, hi)
		lo = hi
	}
}

// holds reports whether an executor has any of the stage's blocks.
func (st *stage) holds(e *executor) bool {
	return st.shape != nil && st.blocks != nil && st.blocks.Holding(protocol.Holder(e.ID)).Blocks > 0
}

// has reports whether a partition's current block is the given one, in that place.
func (st *stage) has(partition int, block protocol.Block) bool {
	return st.shape != nil && partition >= 0 && st.blocks.Has(partition) && st.blocks.Block(partition) == block
}

// reshape works out a stage's layout once its parents have settled.
func (s *Scheduler) reshape(st *stage) {
	if st.shaped() || !st.parentsAre((*stage).settled) {
		return
	}
	layout := s.plan.Layout(st.ID, func(id int) dag.Summary { return s.stages[id].summary() })
	width := layout.Partitions()
	if width == 0 && !st.mayStart() {
		return // It would be complete at once, ahead of its turn.
	}
	if width > dag.MaxPartitions {
		s.refuseWidth(st, width)
		return
	}
	if st.shape == nil || !slices.Equal(layout.Legs, st.layout.Legs) {
		if st.shape != nil {
			s.undo(st, st.all())
			s.rollBack(st, st.all())
			s.closeAttempt(st, events.Failed, "its input changed")
		}
		st.shape = newShape(st.Role, layout)
	}
	st.outdated, st.inputs = false, nil
	if revision := s.revise(); st.blocks == nil && len(st.parents) > 0 {
		st.gate = revision
	}
}

// blocksChanged notes that a block of the stage appeared, moved or went.
func (s *Scheduler) blocksChanged(st *stage) {
	st.blocksMoved, s.progressed = true, true
	for _, reader := range st.readers {
		reader.inputs = nil
	}
}

func (s *Scheduler) postBlocks(st *stage) {
	if !st.blocksMoved {
		return
	}
	st.blocksMoved = false
	event := events.BlockUpdated{Time: s.now, Stage: st.ID}
	for _, holder := range st.blocks.Holders() {
		if holder == protocol.Nowhere {
			continue
		}
		// The folders of the store come first, and count as one place.
		place := max(int(holder), 0)
		if place > 0 || len(event.Holdings) == 0 {
			event.Holdings = append(event.Holdings, events.Holding{Executor: place})
		}
		last, holding := &event.Holdings[len(event.Holdings)-1], st.blocks.Holding(holder)
		last.Blocks += holding.Blocks
		last.Bytes += holding.Bytes
	}
	s.post(event)
}
