package scheduler

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// departure is the state of an executor that is on its way out, or takes blocks from one.
type departure struct {
	// leaving says why it goes. It is empty while it stays.
	leaving string
	// evicted means that Kubernetes is taking it, so that it no longer counts toward the pool's max.
	evicted bool
	// move is the hand-over of its blocks that is under way.
	move         *move
	moveFailures int
	// receiving counts the hand-overs to it.
	receiving int
	// Tasks of these stages with ids below readBefore may still fetch its blocks from it.
	readers    []*stage
	readBefore protocol.TaskID
	// freeAt is the revision from which a later scheduler, too, would not need its blocks.
	freeAt int64
}

type move struct {
	id int64
	// to is the source itself when the blocks go to the store.
	to      *executor
	outputs []protocol.Output
}

const (
	singleUseDone = "it ran its one task"
	unneeded      = "it was no longer needed"
	// maxMoveBlocks bounds a message, and what an interrupted hand-over loses.
	maxMoveBlocks = 4096
)

// sendAway stops giving an executor tasks. It goes once they have ended and its blocks are safe.
func (s *Scheduler) sendAway(e *executor, reason string) {
	if e.leaving != "" {
		return
	}
	if !e.Keeper {
		s.pools[e.Pool].demand.Executors--
	}
	e.leaving, s.reallocate = reason, true
	s.recall(e)
}

// callBack keeps an executor that was let go for idleness, if its pool now has work and no other.
// It may be waiting for a keeper that cannot start, and holding the room that its successor needs.
func (s *Scheduler) callBack(p *pool) {
	backlog := slices.ContainsFunc(p.running, func(st *stage) bool { return st.queue.Len() > 0 })
	if !backlog || slices.ContainsFunc(s.executors, func(e *executor) bool { return e.Pool == p.index && e.usable() }) {
		return
	}
	for _, e := range s.executors {
		if e.Pool == p.index && e.leaving == unneeded && e.connected && !e.evicted && e.move == nil {
			// Its idleness starts anew, or it would be let go again at once.
			e.leaving, e.freeAt, e.idleSince, s.reoffer = "", 0, s.now, true
			return
		}
	}
}

func (ev ExecutorLeaving) apply(s *Scheduler) {
	if e := s.byID[ev.Executor]; e != nil && !e.evicted {
		e.evicted, s.reallocate = true, true
		s.sendAway(e, "its pod was evicted or deleted")
	}
}

// worthKeeping reports whether a stage's blocks should outlive their executors. A retry lists
// files afresh, since they may have been mended.
func (s *Scheduler) worthKeeping(st *stage) bool {
	return st.needed && (st.Role != dag.RoleList || len(s.ended) < len(s.jobs))
}

func (s *Scheduler) holdsNeeded(e *executor) bool {
	return slices.ContainsFunc(s.stages, func(st *stage) bool { return s.worthKeeping(st) && (st.holds(e) || st.inherited.holds(e)) })
}

// mustHandOver reports whether a leaving executor has blocks that can be, and should be, saved.
func (s *Scheduler) mustHandOver(e *executor) bool {
	return e.leaving != "" && e.moveFailures < maxMoveFailures && (s.plan.Store != "" || !s.suspended()) && s.holdsNeeded(e)
}

// seeksKeeper reports whether an executor's blocks must go to another.
func (s *Scheduler) seeksKeeper(e *executor) bool { return s.plan.Store == "" && s.mustHandOver(e) }

// handOver moves the leaving executors on.
func (s *Scheduler) handOver() {
	var gone []*executor
	for _, e := range s.executors {
		switch {
		case e.leaving == "" || e.move != nil || e.added && !e.connected:
		case s.mustHandOver(e):
			e.freeAt = 0
			s.startMove(e)
		case len(e.tasks) > 0 || len(e.unrecorded) > 0 || e.receiving > 0 || e.stillRead():
		case s.restLeaving(e):
		case e.freeAt == 0 && slices.ContainsFunc(s.stages, func(st *stage) bool { return st.holds(e) || st.inherited.holds(e) }):
			e.freeAt = s.revise()
		case e.freeAt <= s.persisted:
			gone = append(gone, e)
		}
	}
	for _, e := range gone {
		if e.moveFailures >= maxMoveFailures && s.holdsNeeded(e) {
			ExecutorLost{Executor: e.ID, Message: "its blocks could not be handed over"}.apply(s)
		} else {
			s.removeExecutor(e, false, e.leaving)
		}
	}
}

func (e *executor) stillRead() bool {
	for _, reader := range e.readers {
		for _, copies := range reader.tasks {
			if copies[0].ID < e.readBefore {
				return true
			}
		}
	}
	return false
}

func (s *Scheduler) startMove(from *executor) {
	to := from
	if s.plan.Store == "" {
		if to = s.chooseKeeper(from); to == nil {
			return
		}
	}
	s.nextMove++
	m := &move{id: s.nextMove, to: to}
	for _, st := range s.stages {
		if s.worthKeeping(st) {
			m.outputs = append(m.outputs, st.outputsOn(from, maxMoveBlocks-len(m.outputs))...)
		}
	}
	from.move = m
	to.receiving++
	to.outbox = nil // A new batch keeps an earlier Forget or Release ahead of the move.
	orders := s.orders(to)
	orders.Peers = []protocol.Peer{from.peer()}
	orders.Moves = []protocol.Move{{ID: m.id, From: from.ID, Outputs: m.outputs}}
	to.outbox = nil
}

// outputsOn lists up to limit of the stage's blocks on an executor, checked or not.
func (st *stage) outputsOn(e *executor, limit int) []protocol.Output {
	var found []protocol.Output
	if st.holds(e) {
		partitions := st.blocks.At(protocol.Holder(e.ID))
		for _, p := range partitions[:min(len(partitions), limit)] {
			found = append(found, st.blocks.Output(st.ID, p))
		}
	}
	if st.inherited.holds(e) {
		blocks := st.inherited.blocks[protocol.Holder(e.ID)]
		found = append(found, blocks[:min(len(blocks), limit-len(found))]...)
	}
	return found
}

// chooseKeeper picks the executor to take another's blocks. With none up, it sees that one comes.
func (s *Scheduler) chooseKeeper(from *executor) *executor {
	var best, starting *executor
	rank := func(e *executor) int {
		rank := e.receiving
		if e.node == from.node {
			rank += len(s.executors) // The whole node may be going.
		}
		if len(e.tasks) == 0 && !e.Keeper {
			rank++ // It may be the next to go.
		}
		return rank
	}
	for _, e := range s.executors {
		switch {
		case e.leaving != "" || !e.Keeper && s.pools[e.Pool].SingleUse:
		case e.connected && (best == nil || rank(e) < rank(best)):
			best = e
		case !e.connected && (e.Keeper || starting == nil && !e.stuck()):
			starting = e
		}
	}
	switch {
	case best != nil:
	case starting == nil:
		s.addExecutor(Executor{ID: s.nextExecutor, Pool: from.Pool, Keeper: true})
	case (starting.blocked.Hopeless || starting.blocked.Reason == fault.QuotaExceeded) && !from.evicted &&
		s.now.Sub(starting.blocked.since) >= BlockedGrace && s.stop == nil && s.gridlocked():
		s.abort(failure(fault.StoreNeeded, "executor %d of pool %q must make way, but no pod can start to keep its data (%s); "+
			"set spec.store, or raise the quota", from.ID, s.pools[from.Pool].Name, starting.blocked.Message))
	}
	return best
}

// gridlocked reports whether some pool has tasks, and no executor up or on its way.
func (s *Scheduler) gridlocked() bool {
	return slices.ContainsFunc(s.pools, func(p *pool) bool {
		d := &p.demand
		return d.Tasks > 0 && d.Up == 0 && (d.Max <= 0 || p.stuck != nil) && s.now.Sub(p.servedAt) >= BlockedGrace
	})
}

func (ev BlocksMoved) apply(s *Scheduler) {
	i := slices.IndexFunc(s.executors, func(e *executor) bool {
		return e.move != nil && e.move.id == ev.Moved.ID && e.move.to.ID == ev.Executor
	})
	if i < 0 {
		return
	}
	from := s.executors[i]
	m := s.endMove(from)
	if ev.Moved.Error != "" {
		from.moveFailures++
		return
	}
	holder := protocol.Holder(m.to.ID)
	if m.to == from {
		holder = protocol.InStore
	}
	for _, out := range m.outputs {
		st := s.stages[out.Stage]
		was := protocol.Block{Task: out.Task, Holder: protocol.Holder(from.ID)}
		if st.inherited.relocate(was, holder) || !st.has(out.Partition, was) {
			continue
		}
		st.blocks.Relocate(out.Partition, holder)
		s.blocksChanged(st)
		for _, reader := range st.readers {
			if !slices.Contains(from.readers, reader) {
				from.readers = append(from.readers, reader)
			}
		}
	}
	from.readBefore, m.to.idleSince = s.nextTask, s.now
}

func (s *Scheduler) endMove(from *executor) *move {
	m := from.move
	from.move, s.reallocate = nil, true
	m.to.receiving--
	return m
}

// cancelMoves gives up the hand-overs whose answer can no longer come through an executor.
func (s *Scheduler) cancelMoves(e *executor) {
	if e.move != nil && !e.connected {
		s.endMove(e)
	}
	for _, from := range s.executors {
		if from.move != nil && from.move.to == e {
			s.endMove(from)
		}
	}
}
