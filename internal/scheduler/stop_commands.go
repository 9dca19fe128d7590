package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// This file stops persistent commands, which are processes that serve many tasks of a stage.
//
// An executor matches a persistent command's output lines to its input lines by counting. One surplus line
// would shift every later answer to the wrong record, and only the command's exit proves that it wrote none.
// So the scheduler does not use a stage's output, or remove an executor that ran the stage, until the
// executor reports that the commands have exited.

// commandState is the state of a stage's persistent commands on one executor. The zero value means that none
// is running.
type commandState uint8

const (
	commandsRunning commandState = iota + 1
	commandsStopping
)

// noteCommandsRunning records that an executor may be running the stage's persistent commands.
func (st *stage) noteCommandsRunning(e *executor) {
	if st.HasPersistent {
		st.liveCommands[e.ID] = commandsRunning
	}
}

// stopCommands orders an executor to stop a stage's persistent commands, unless it has been told already.
func (s *Scheduler) stopCommands(st *stage, e *executor) {
	if st.liveCommands[e.ID] == commandsRunning && e.connected {
		st.liveCommands[e.ID] = commandsStopping
		st.unansweredStops[e.ID]++
		orders := s.orders(e)
		orders.StopCommands = append(orders.StopCommands, st.ID)
	}
}

// stopIdleCommands stops the persistent commands of an idle stage on all executors. A stage that only waits
// for input keeps its commands, since it will use them again.
func (s *Scheduler) stopIdleCommands(st *stage) {
	if st.state != idle || len(st.liveCommands) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(st.liveCommands)) {
		s.stopCommands(st, s.byID[id])
	}
}

// stopCommandsOn stops all persistent commands on a leaving executor, and reports whether any has yet to
// exit.
func (s *Scheduler) stopCommandsOn(e *executor) (pending bool) {
	for _, st := range s.stages {
		s.stopCommands(st, e)
		pending = pending || st.liveCommands[e.ID] != 0
	}
	return pending
}

// repeatCommandStops makes the scheduler order a reconnected executor's commands to stop again, because the
// order or its answer may have been lost when the stream broke.
func (s *Scheduler) repeatCommandStops(e *executor) {
	for _, st := range s.stages {
		delete(st.unansweredStops, e.ID)
		if st.liveCommands[e.ID] != 0 {
			st.liveCommands[e.ID], s.resubmit = commandsRunning, true
		}
	}
}

// noteCommandsStopped records that a stage has no persistent commands left on an executor.
func (s *Scheduler) noteCommandsStopped(st *stage, e protocol.ExecutorID) {
	if st.liveCommands[e] != 0 {
		delete(st.liveCommands, e)
		delete(st.unansweredStops, e)
		s.resubmit = s.resubmit || len(st.liveCommands) == 0 || st.pipe != nil
	}
}

func (ev CommandsStopped) apply(s *Scheduler) {
	if ev.Report.Stage < 0 || ev.Report.Stage >= len(s.stages) {
		return
	}
	st, e, report := s.stages[ev.Report.Stage], s.byID[ev.Executor], &ev.Report
	if st.liveCommands[ev.Executor] == 0 {
		return
	}
	st.unansweredStops[e.ID] = max(st.unansweredStops[e.ID]-1, 0)
	if report.Error != "" {
		s.discardUnchecked(st, e, st.uncheckedOn(e))
		s.invalidateOutput(st)
		message := strings.ToValidUTF8(report.Error[:min(len(report.Error), protocol.MaxFailureBytes)], "\uFFFD")
		s.abortStage(st, failure(cmp.Or(report.Reason, fault.ProtocolViolation), "%s", message))
	} else {
		s.rerunUnchecked(st, e, report.Unchecked)
		if st.liveCommands[e.ID] == commandsRunning || st.unansweredStops[e.ID] > 0 {
			// The executor has run another task since the order that this answers, so a later answer decides.
			return
		}
		s.confirmUnchecked(st, e)
		if st.pipe != nil {
			s.checkEarlierAnswers(st, e, report.Unchecked)
		}
	}
	s.noteCommandsStopped(st, e.ID)
	s.reallocate = true
}

// invalidateOutput discards all of a stage's output after a command wrote a surplus line or failed at its
// end, because any of its answers may belong to the wrong record.
// The ledger records this, so that a resumed DAGJob does not reuse the output.
func (s *Scheduler) invalidateOutput(st *stage) {
	if st.pipe != nil {
		s.dropChain(st)
	}
	switch {
	case st.partitioning == nil:
	case st.blocks == nil:
		s.discard(st, st.all())
	default:
		// The blocks are treated as lost, which keeps their digests. If the recomputed blocks differ,
		// whatever read the old ones is then rolled back.
		st.blocks.Drop(st.all(), s.forgetBlock)
		st.unverified, st.minBlockTask = nil, s.nextTask
		s.forgetChecks(st, st.all())
		s.blocksChanged(st)
		s.newRevision()
	}
}
