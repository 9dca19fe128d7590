package scheduler

import (
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// recovered reports whether the wait for the existing executors is over, and ends it when it can.
func (s *Scheduler) recovered() bool {
	if s.recoverBy.IsZero() {
		return true
	}
	absent := func(e *executor) bool {
		return e.awaited && !e.added && (e.blocked.Reason == "" || e.blocked.Reason == fault.OperatorUnreachable)
	}
	// A pod's status lags, so one that seems to be starting may have been at work for seconds.
	mayHoldWork := func(e *executor) bool { return absent(e) || e.awaited && !e.added && !e.stuck() }
	if s.now.Before(s.recoverBy) && slices.ContainsFunc(s.executors, mayHoldWork) {
		return false
	}
	s.recoverBy = time.Time{}
	for _, e := range slices.Clone(s.executors) {
		switch {
		case absent(e):
			ExecutorLost{Executor: e.ID, Message: "it did not return after the operator restarted"}.apply(s)
		case e.inventory != nil:
			s.takeResults(e)
		}
	}
	for _, e := range s.executors {
		if e.inventory != nil {
			s.takeTasks(e)
		}
	}
	return true
}

// amendInventory keeps up with the tasks that end while other inventories are awaited.
func (s *Scheduler) amendInventory(ev TaskEnd) {
	e := s.byID[ev.Executor]
	if e == nil || e.inventory == nil {
		return
	}
	if i := slices.IndexFunc(e.inventory.Tasks, func(t protocol.Task) bool { return t.ID == ev.Report.Output.Task }); i >= 0 {
		e.inventory.Tasks = slices.Delete(e.inventory.Tasks, i, i+1)
		if ev.Report.Outcome == protocol.Succeeded {
			e.inventory.Held = append(e.inventory.Held, ev.Report.Output)
		}
	}
}

// heirOf returns the stage that may use an earlier scheduler's task, or nil.
// A stage that makes no blocks checks it at once: thanks to the gate, a task at or above the floor
// read just what the ledger says.
func (s *Scheduler) heirOf(id protocol.TaskID, stageID, partition int) *stage {
	if stageID < 0 || stageID >= len(s.stages) || partition < 0 || id >= s.nextTask {
		return nil
	}
	st := s.stages[stageID]
	if st.Role.MakesBlocks() {
		if s.mainJobsOver() || id < st.distrusted {
			return nil
		}
		return st
	}
	if st.Role == dag.RoleSurvey || st.action.over() || !st.shaped() || id < st.floor || partition >= st.width || st.done.Test(uint(partition)) {
		return nil
	}
	return st
}

func (s *Scheduler) takeResults(e *executor) {
	for _, st := range s.stages {
		if st.Pool == e.Pool && e.inventory.Used {
			st.noteAwake(e)
		}
	}
	for i := range e.inventory.Held {
		out := &e.inventory.Held[i]
		switch st := s.heirOf(out.Task, out.Stage, out.Partition); {
		case st == nil:
			s.forget(e, out.Task)
		case st.Role.MakesBlocks():
			s.inherit(out, e)
		default:
			s.registerResult(st, out, e)
		}
	}
}

func (s *Scheduler) takeTasks(e *executor) {
	for _, spec := range e.inventory.Tasks {
		st := s.heirOf(spec.ID, spec.Stage, spec.Partition)
		if st == nil || s.tasks[spec.ID] != nil {
			orders := s.orders(e)
			orders.Kill = append(orders.Kill, spec.ID)
			continue
		}
		if st.Role.MakesBlocks() && st.inherited == nil {
			st.inherited = newInheritance()
		}
		s.addTask(&task{Task: spec, stage: st, executor: e, adopted: true, raced: true})
	}
	e.inventory = nil
}

// announceAdopted tells listeners of the tasks that a new attempt finds already running.
func (s *Scheduler) announceAdopted(st *stage) {
	for _, p := range slices.Sorted(maps.Keys(st.tasks)) {
		for _, t := range st.tasks[p] {
			if t.adopted {
				if t.adopted, t.stageAttempt = false, st.attempts-1; !t.started.IsZero() {
					s.post(events.TaskStart{Task: t.event()})
				}
			}
		}
	}
}

func (s *Scheduler) surveyed(found []protocol.Output) {
	s.closeAttempt(s.survey, events.Succeeded, "")
	s.survey = nil
	for i := range found {
		out := &found[i]
		st := s.heirOf(out.Task, out.Stage, out.Partition)
		// A resumed DAGJob lists files afresh, since they may have been mended.
		if st != nil && st.Role.MakesBlocks() && out.Stored < 0 && (st.Role != dag.RoleList || out.Stored == protocol.InStore) {
			s.inherit(out, nil)
		}
	}
}
