package scheduler

import (
	"fmt"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// Snapshot describes the run as it stands.
func (s *Scheduler) Snapshot() Snapshot {
	snapshot := Snapshot{AvoidNodes: s.avoidedNodes(), Ledger: s.record().Encode(), Revision: s.revision}
	for _, e := range s.executors {
		snapshot.Executors = append(snapshot.Executors, e.Executor)
		if e.connected && !s.ending.over {
			snapshot.Connected++
		}
	}
	for _, st := range s.stages {
		if !st.Role.Chore() {
			snapshot.Stages = append(snapshot.Stages, s.progress(st))
		}
		snapshot.Urgent = snapshot.Urgent || st.state == running && st.gate > s.persisted
	}
	for _, j := range s.jobs {
		if j.succeeded() && (j.final.Role == dag.RoleCount || j.final.Role == dag.RoleCollect) {
			snapshot.Results = append(snapshot.Results, Result{Step: j.name, Count: j.outcome.Count, Records: j.outcome.Records})
		}
	}
	snapshot.Phase = s.phase()
	if s.ending.over {
		_, why := s.outcome(true)
		snapshot.Reason, snapshot.Message = why.Reason, why.Message
		snapshot.Urgent = s.revision > s.persisted
	} else if snapshot.Phase != Suspended {
		snapshot.Reason, snapshot.Message = s.concern()
	}
	return snapshot
}

func (s *Scheduler) phase() Phase {
	switch {
	case s.ending.over:
		phase, _ := s.outcome(true)
		return phase
	case s.suspended() && len(s.executors) == 0:
		return Suspended
	case s.begun:
		return Running
	default:
		return Pending
	}
}

// concern is the most pressing reason why the run is not simply going on.
func (s *Scheduler) concern() (fault.Reason, string) {
	for _, e := range s.executors {
		if e.stuck() {
			return s.explainWait(e)
		}
	}
	if !s.recoverBy.IsZero() {
		return fault.Recovering, "waiting for the executors to reconnect"
	}
	for _, e := range s.executors {
		if e.stall != "" {
			return fault.CommandStalled, e.stall
		}
	}
	if phase, why := s.outcome(true); phase != Succeeded {
		return why.Reason, why.Message
	}
	for _, e := range s.executors {
		// Such as a volume that cannot be attached, which may pass and so is not stuck.
		if e.blocked.Reason == fault.StartingExecutors {
			return s.explainWait(e)
		}
	}
	for _, p := range s.pools {
		for _, st := range p.running {
			if st.queue.Troubled() > 0 && st.lastFailure != "" {
				return fault.Retrying, st.lastFailure
			}
		}
		if p.demand.Tasks > 0 && p.demand.Up == 0 {
			return fault.StartingExecutors, fmt.Sprintf("waiting for the first executor of pool %q", p.Name)
		}
	}
	return "", ""
}

func (s *Scheduler) progress(st *stage) StageProgress {
	progress := StageProgress{ID: st.ID, Steps: s.plan.StepNames(st.ID), Attempts: st.attempts, Failed: st.failures}
	for _, copies := range st.tasks {
		if !copies[0].started.IsZero() {
			progress.Running++
		}
	}
	if st.shape != nil {
		progress.Partitions, progress.Succeeded = st.width, int(st.done.Count())
	}
	switch {
	case st.state == running:
		progress.Phase = Running
	case st.state == idle && st.ended != Failed && (st.settled() || st.job != nil && st.job.succeeded()):
		progress.Phase, progress.Succeeded = Succeeded, progress.Partitions
	case st.ended != "":
		progress.Phase = st.ended
	case st.needed && !s.ending.over, !s.recoverBy.IsZero():
		progress.Phase = Pending
	case st.attempts > 0 && !st.succeeded:
		progress.Phase = Cancelled // It did run, but had no open attempt when its job ended.
	default:
		progress.Phase = Skipped
	}
	return progress
}

func (s *Scheduler) explainWait(e *executor) (fault.Reason, string) {
	p := s.pools[e.Pool]
	return e.blocked.Reason, fmt.Sprintf("pool %q has %d of %d executors: %s", p.Name, p.demand.Up, max(p.demand.Executors, 1), e.blocked.Message)
}
