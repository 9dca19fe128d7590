package scheduler

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

// submitWaitingStages brings every stage's state in line with the facts.
func (s *Scheduler) submitWaitingStages() {
	s.effects.Changed = true
	for _, st := range s.order {
		s.reshape(st)
		s.checkInheritance(st)
		if st.state == running && st.attempt.left == 0 && st.shaped() {
			s.closeAttempt(st, events.Succeeded, "")
		}
		if !st.succeeded && st.job == nil && st.complete() {
			st.succeeded, s.resubmit = true, true
		}
	}
	s.advanceJobs()
	if s.resubmit {
		return
	}
	s.markNeeded()
	todo := s.missingParentStages()
	for _, p := range s.pools {
		p.running = p.running[:0]
	}
	for _, st := range s.stages {
		s.submitStage(st, todo[st.ID])
		s.restIdleStage(st)
	}
	for _, p := range s.pools {
		// Chores go first: they are short, and other stages wait for them.
		firstChore := slices.IndexFunc(p.running, func(st *stage) bool { return st.Role.Chore() })
		if firstChore > 0 {
			p.running = slices.Concat(p.running[firstChore:], p.running[:firstChore])
		}
	}
}

// work is what the active jobs ask of one stage.
type work struct {
	// missing holds the wanted partitions that are not done; queued, those without a task as well.
	// Both are nil while the stage has no shape.
	missing, queued *bitset.BitSet
	blocked         bool
}

// missingParentStages passes the jobs' wants up the lineage, children first, and stops wherever
// the wanted partitions exist. It returns, by stage, what is left to do, or nil.
func (s *Scheduler) missingParentStages() []*work {
	for _, st := range s.stages {
		st.wanted, st.wantAll = nil, false
	}
	for _, j := range s.jobs {
		if j.state == jobActive && !s.suspended() {
			s.nextStage(j).wantAll = true
		}
	}
	todo := make([]*work, len(s.stages))
	for _, st := range slices.Backward(s.order) {
		if st.wantAll || st.wanted != nil {
			todo[st.ID] = s.passOnWants(st)
		}
	}
	return todo
}

func (s *Scheduler) passOnWants(st *stage) *work {
	w := &work{blocked: !st.mayStart() || !st.shaped()}
	if st.shaped() {
		if st.wantAll {
			st.wanted = st.all()
		}
		if w.missing = st.wanted.Difference(st.done); w.missing.None() {
			return nil
		}
		// A task that is out may have all its input already. If not, it will say so.
		w.queued = w.missing.Clone()
		for p := range st.tasks {
			w.queued.Clear(uint(p))
		}
	}
	for _, other := range st.after {
		other.wantAll = other.wantAll || !other.succeeded && other.job == nil
	}
	for _, parent := range st.parents {
		switch {
		case st.shape == nil, parent.shape == nil, parent.blocks == nil:
			w.blocked = parent.want(nil) || w.blocked
		case st.outdated && !parent.settled():
			parent.want(parent.blocks.Unsettled())
		}
	}
	if st.shaped() {
		w.blocked = s.wantInputs(st, w.queued) || w.blocked
	}
	return w
}

// wantInputs asks for the blocks that the partitions read, and reports whether any is missing.
func (s *Scheduler) wantInputs(st *stage, partitions *bitset.BitSet) (blocked bool) {
	if st.Input != dag.NoStage && partitions.Any() {
		blocked = s.stages[st.Input].want(nil)
	}
	st.legs(func(leg *dag.Leg, lo, hi int) {
		first, found := partitions.NextSet(uint(lo))
		if found = found && first < uint(hi); found {
			for _, id := range leg.Whole() {
				blocked = s.stages[id].want(nil) || blocked
			}
		}
		if leg.Cached == dag.NoStage || s.stages[leg.Cached].complete() {
			return
		}
		// A seal from the ledger can be checked only once every partition is known again.
		parent := s.stages[leg.Cached]
		wanted := bitset.New(uint(parent.width))
		if found || st.inherited != nil {
			wanted = parent.blocks.Unsettled()
		}
		for p, ok := first, found; ok && p < uint(hi); p, ok = partitions.NextSet(p + 1) {
			wanted.Set(p - uint(lo))
		}
		blocked = parent.want(wanted) || blocked
	})
	return blocked
}

// want asks for some partitions, or with nil for all, and reports whether any is missing.
func (st *stage) want(partitions *bitset.BitSet) (missing bool) {
	if partitions == nil {
		st.wantAll = true
		return !st.complete()
	}
	missing = partitions.DifferenceCardinality(st.done) > 0 || len(st.unrested) > 0 && partitions.Any()
	if st.wanted != nil {
		partitions.InPlaceUnion(st.wanted)
	}
	st.wanted = partitions
	return missing
}

func (s *Scheduler) submitStage(st *stage, w *work) {
	switch {
	case w == nil:
		if st.Role != dag.RoleCommit && (st.state == running || !st.needed || s.suspended()) {
			s.killTasks(st, nil)
		}
		s.closeAttempt(st, events.Killed, "no job needs it now")
		st.state = idle
	case !w.blocked:
		s.submitMissingTasks(st, w)
	case st.state == running:
		s.closeAttempt(st, events.Failed, "some of its input was lost, and is being recomputed")
		st.state = failed
	case st.state == idle:
		st.state = waiting
	}
}

func (s *Scheduler) submitMissingTasks(st *stage, w *work) {
	st.attempt.missing, st.attempt.left = w.missing, int(w.missing.Count())
	if st.state != running {
		st.state, st.ended, st.released = running, "", false
		st.attempt.tasks, st.attempt.totals = st.attempt.left, events.StageCompleted{}
		s.announceJobOf(st)
		s.post(events.StageSubmitted{Time: s.now, Stage: st.ID, Attempt: st.attempts, Partitions: st.width, Tasks: st.attempt.left})
		st.attempts++
		for p := range w.queued.EachSet() {
			if holder := s.preferredHolder(st, int(p)); holder > 0 {
				st.queue.Prefer(int(p), protocol.ExecutorID(holder))
			}
		}
		s.announceAdopted(st)
	}
	st.queue.Refill(w.queued, s.now)
	s.pools[st.Pool].running = append(s.pools[st.Pool].running, st)
}

// preferredHolder is where the bulk of a partition's input lies, if in one place.
func (s *Scheduler) preferredHolder(st *stage, partition int) protocol.Holder {
	if len(st.Legs) == 0 {
		return protocol.Nowhere
	}
	l, index := st.layout.Locate(partition)
	switch leg, streamed := &st.Legs[l], st.layout.Legs[l].Streamed; {
	case leg.Cached != dag.NoStage:
		return s.stages[leg.Cached].blocks.Source(index).Holder
	case streamed != dag.NoSide:
		return s.stages[leg.Maps[streamed]].blocks.Source(index).Holder
	default:
		return protocol.Nowhere
	}
}

// closeAttempt ends the open attempt, if there is one. Its tasks run on.
func (s *Scheduler) closeAttempt(st *stage, result events.Result, message string) {
	if st.state != running {
		return
	}
	st.state, st.stragglers = idle, nil
	st.queue.Clear()
	p := s.pools[st.Pool]
	p.running = slices.DeleteFunc(p.running, func(other *stage) bool { return other == st })
	if result == events.Killed && !st.needed && !st.succeeded {
		st.ended = Cancelled
	}
	s.postBlocks(st)
	event := st.attempt.totals
	event.Time, event.Stage, event.Attempt, event.Result, event.Message = s.now, st.ID, st.attempts-1, result, message
	s.post(event)
}

// claim is the strongest hold that any job has on a stage of its lineage.
type claim uint8

const (
	unclaimed claim = iota
	claimedByEnded
	claimedByOpen
)

// markNeeded finds the blocks worth keeping, and releases those outside every job's lineage.
// It walks the stages once, however many jobs share them.
func (s *Scheduler) markNeeded() {
	claims := make([]claim, len(s.stages))
	for _, st := range s.stages {
		st.needed = st == s.survey
	}
	for _, p := range s.pools {
		p.hasWork = false
	}
	for _, j := range s.jobs {
		j.final.needed = !j.over() || s.keepsForRetry(j)
		if !j.over() {
			claims[j.Final] = claimedByOpen
		} else if j.final.needed || j.endedAt > s.persisted {
			// Until a job's end is stored, a later scheduler would ask for its blocks.
			claims[j.Final] = claimedByEnded
		}
		if j.preflight != nil {
			j.preflight.needed, claims[j.Preflight] = !j.over(), claims[j.Final]
		}
	}
	for _, st := range slices.Backward(s.order) {
		held, unfinished := claims[st.ID], st.needed && !st.complete()
		for _, other := range st.parents {
			other.needed, claims[other.ID] = other.needed || unfinished, max(claims[other.ID], held)
		}
		for _, other := range st.after {
			if other.job == nil {
				other.needed, claims[other.ID] = other.needed || unfinished && !other.succeeded, max(claims[other.ID], held)
			}
		}
		if held == claimedByOpen && !st.succeeded {
			s.pools[st.Pool].hasWork = true
		}
		if held == unclaimed && !st.released && st.shape != nil && st != s.survey {
			s.release(st)
		}
	}
}

func (s *Scheduler) release(st *stage) {
	st.released, st.inputs = true, nil
	for _, e := range s.executors {
		if e.inputs[st.ID] != nil || st.holds(e) {
			delete(e.inputs, st.ID)
			orders := s.orders(e)
			orders.Release = append(orders.Release, st.ID)
		}
	}
	if st.blocks != nil {
		st.blocks.Release()
		s.blocksChanged(st)
		s.postBlocks(st)
	}
}
