package scheduler

import (
	"fmt"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// setbacks is the budget for lost infrastructure, which is apart from any task's retries.
type setbacks struct {
	count int
	// inPool counts them by pool; last tells of the latest.
	inPool map[int]int
	last   string
	// Executors and tasks below these were already out at the last setback, and share its round.
	executor protocol.ExecutorID
	task     protocol.TaskID
	// replaceAt holds back new executors.
	replaceAt time.Time
}

func (s *Scheduler) setBack(pool int, what string) {
	b := &s.setbacks
	b.count, b.executor, b.task = min(b.count+1, MaxSetbacks), s.nextExecutor, s.nextTask
	if b.inPool == nil {
		b.inPool = map[int]int{}
	}
	b.inPool[pool], b.last = b.inPool[pool]+1, what
	if b.count > 1 {
		b.replaceAt = s.now.Add(min(firstReplacementDelay<<b.count, maxReplacementDelay))
	}
}

// failIfSetBack acts on a spent budget. It fails the stages that wait for a slot in the pool that
// lost most, or in one that the losses keep from its room. While there are none, the losses hold
// nothing up, and the budget stays spent.
func (s *Scheduler) failIfSetBack() {
	b := &s.setbacks
	if b.count < MaxSetbacks {
		return
	}
	waits := func(st *stage) bool { return st.queue.Len() > 0 }
	var worst *pool
	for _, p := range s.pools {
		hit := b.inPool[p.index] > 0 || p.starved()
		if hit && slices.ContainsFunc(p.running, waits) && (worst == nil || b.inPool[p.index] > b.inPool[worst.index]) {
			worst = p
		}
	}
	if worst == nil {
		return
	}
	why := failure(fault.TooManyLosses, "work was lost %d times with no progress between; the last time, %s", MaxSetbacks, b.last)
	for _, st := range slices.Clone(worst.running) {
		if waits(st) {
			s.abortStage(st, why)
		}
	}
	s.setbacks = setbacks{}
}

// advance refills the budget when a stage has got further than ever before.
func (s *Scheduler) advance(st *stage, finished int) {
	if finished > st.highWater {
		st.highWater, s.setbacks = finished, setbacks{}
	}
}

func (ev ExecutorLost) apply(s *Scheduler) {
	e := s.byID[ev.Executor]
	if e == nil {
		return
	}
	what := fmt.Sprintf("executor %d was lost: %s", e.ID, ev.Message)
	why := &protocol.Failure{Reason: ev.Blame, Message: what}
	// An idle executor's loss costs nothing, but one that dies unprovoked may do so for ever.
	costly := len(e.tasks) > 0 || !e.added || ev.Blame != "" || s.holdsNeeded(e)
	// An unexplained death may be anyone's doing, so it takes a second one to convict a task.
	alone := len(e.tasks) == 1 && (ev.Blame != fault.ExecutorKilled || e.tasks[0].alone || s.pools[e.Pool].SingleUse)
	for _, t := range slices.Clone(e.tasks) {
		live := s.endTask(t, events.ExecutorLost, why, &events.TaskMetrics{})
		switch {
		case !live || ev.Blame == "" || t.stage.inherited != nil:
			s.requeue(t, live)
		case alone:
			costly = false
			t.stage.queue.Suspect(t.Partition)
			s.taskFailed(t, why)
		default:
			t.stage.queue.Suspect(t.Partition)
			s.requeue(t, live)
		}
	}
	s.removeExecutor(e, true, ev.Message)
	if costly && e.ID >= s.setbacks.executor {
		s.setBack(e.Pool, what)
	}
}

// loseBlocks forgets an executor's blocks in every stage, and reports whether it had any.
func (s *Scheduler) loseBlocks(e *executor) (had bool) {
	for _, st := range s.stages {
		if st.inherited.holds(e) {
			delete(st.inherited.blocks, protocol.Holder(e.ID))
		}
		if st.holds(e) {
			had = true
			s.loseAt(st, protocol.Holder(e.ID))
		}
	}
	return had
}

func (s *Scheduler) loseAt(st *stage, holder protocol.Holder) {
	s.resubmit = st.blocks.Lose(holder) || s.resubmit
	s.blocksChanged(st)
}

// fetchFailed forgets what a task could not read, unless that is old news, and queues it again.
func (s *Scheduler) fetchFailed(t *task, why *protocol.Failure) {
	missing := why.Missing
	if i := slices.IndexFunc(t.stage.parents, func(parent *stage) bool { return parent.ID == missing.Stage }); i >= 0 {
		s.loseInput(t.stage.parents[i], missing)
	}
	s.requeue(t, true)
	if t.ID >= s.setbacks.task {
		s.setBack(t.stage.Pool, fmt.Sprintf("%s could not read its input: %s", s.describe(t, why), why.Message))
	}
}

func (s *Scheduler) loseInput(source *stage, missing *protocol.Missing) {
	holder := missing.Block.Holder
	switch {
	case source.shape == nil:
	case source.blocks == nil:
		// A commit found staged files missing.
		source.done.ClearAll()
		source.doneCount, source.floor, source.gate = 0, s.nextTask, s.revise()
		source.action.final.outdated, s.resubmit = true, true
	case !source.has(missing.Partition, missing.Block):
	case holder > 0:
		// One bad block casts doubt on the rest, and finding out one by one would be slow.
		e := s.byID[protocol.ExecutorID(holder)]
		s.loseBlocks(e)
		if e.fetchStrikes++; e.fetchStrikes >= MaxStrikes {
			s.retire(e, "its blocks could not be fetched", false)
		}
	default:
		s.loseAt(source, holder)
	}
}
