package scheduler

import (
	"maps"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// A persistent command's answers are matched to its input by counting, and only its exit shows that
// it wrote no surplus line, which would have shifted them. So a stage's output is not used, and an
// executor that ran it does not leave, until that executor has put its commands to rest.

// restState says how far that has come on one executor.
type restState uint8

const (
	awake restState = iota + 1
	toldToRest
)

func (st *stage) noteAwake(e *executor) {
	if st.HasPersistent {
		st.unrested[e.ID] = awake
	}
}

func (s *Scheduler) tellToRest(st *stage, e *executor) {
	if st.unrested[e.ID] == awake && e.connected {
		st.unrested[e.ID] = toldToRest
		orders := s.orders(e)
		orders.Rest = append(orders.Rest, st.ID)
	}
}

// restIdleStage leaves the commands of a stage that only waits for input running.
func (s *Scheduler) restIdleStage(st *stage) {
	if st.state != idle || len(st.unrested) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(st.unrested)) {
		s.tellToRest(st, s.byID[id])
	}
}

// restLeaving reports whether a leaving executor has yet to answer.
func (s *Scheduler) restLeaving(e *executor) (pending bool) {
	for _, st := range s.stages {
		s.tellToRest(st, e)
		pending = pending || st.unrested[e.ID] != 0
	}
	return pending
}

// repeatRests makes up for the orders and answers that a broken stream swallowed.
func (s *Scheduler) repeatRests(e *executor) {
	for _, st := range s.stages {
		if st.unrested[e.ID] != 0 {
			st.unrested[e.ID], s.resubmit = awake, true
		}
	}
}

func (s *Scheduler) endRest(st *stage, e protocol.ExecutorID) {
	if st.unrested[e] != 0 {
		delete(st.unrested, e)
		s.resubmit = s.resubmit || len(st.unrested) == 0
	}
}

func (ev CommandsRested) apply(s *Scheduler) {
	if ev.Rested.Stage < 0 || ev.Rested.Stage >= len(s.stages) {
		return
	}
	st, message := s.stages[ev.Rested.Stage], ev.Rested.Error
	switch state := st.unrested[ev.Executor]; {
	case state == 0, state == awake && message == "":
		return
	case message != "":
		s.distrust(st)
		s.abortStage(st, failure(fault.ProtocolViolation, "%s", strings.ToValidUTF8(message[:min(len(message), protocol.MaxFailureBytes)], "\uFFFD")))
	}
	s.endRest(st, ev.Executor)
	s.reallocate = true
}

// distrust gives up all of a stage's output, for a retry too, as any of it may be shifted.
func (s *Scheduler) distrust(st *stage) {
	switch {
	case st.shape == nil:
	case st.blocks == nil:
		s.discard(st, st.all())
	default:
		// The blocks count as lost, so that readers of an earlier run are rolled back if the next differs.
		st.blocks.Drop(st.all(), s.forgetBlock)
		st.inherited, st.distrusted = nil, s.nextTask
		s.blocksChanged(st)
		s.revise()
	}
}
