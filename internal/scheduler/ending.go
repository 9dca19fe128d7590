package scheduler

import (
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// ending follows a DAGJob from the end of its main jobs to its terminal phase.
type ending struct {
	// stowBy is set while the blocks that a retry could use are copied to the store.
	stowBy time.Time
	over   bool
}

// finished reports whether the terminal phase is stored. Until then executors hold the results.
func (s *Scheduler) finished() bool { return s.ending.over && s.persisted >= s.revision }

func (s *Scheduler) mainJobsOver() bool {
	return !slices.ContainsFunc(s.jobs, func(j *job) bool { return !j.Finally && !j.over() })
}

// keepsForRetry reports whether a failed job's blocks are to outlive the DAGJob.
func (s *Scheduler) keepsForRetry(j *job) bool {
	f := j.outcome.Failure
	return s.plan.Store != "" && f != nil && f.Reason != fault.Cancelled
}

// finish runs the finally steps once all else has stopped, and then ends the DAGJob.
func (s *Scheduler) finish() {
	if s.resubmit || !s.mainJobsOver() {
		return
	}
	if len(s.ended) < len(s.jobs) {
		s.submitFinally()
		return
	}
	if slices.ContainsFunc(s.executors, s.holdsNeeded) {
		if s.ending.stowBy.IsZero() {
			s.ending.stowBy, s.resubmit = s.now.Add(StowTimeout), true
		}
		if s.now.Before(s.ending.stowBy) {
			return
		}
	}
	for _, e := range s.executors {
		for len(e.tasks) > 0 {
			s.endTask(e.tasks[len(e.tasks)-1], events.Killed, nil, &events.TaskMetrics{})
		}
		s.postRemoval(e, false, "the DAGJob ended")
	}
	s.ending.over, s.effects.Changed = true, true
	s.revise()
	phase, why := s.outcome(true)
	s.post(events.ApplicationEnd{Time: s.now, Phase: string(phase), Reason: string(why.Reason), Message: why.Message})
}

func (s *Scheduler) submitFinally() {
	for _, t := range s.tasks {
		if j := t.stage.action; j == nil || !j.Finally {
			return
		}
	}
	for _, j := range s.jobs {
		if j.state == jobHeld {
			// The outcome that the step is told must not change after a restart.
			j.final.gate, s.setbacks = s.revise(), setbacks{}
			JobSubmitted{Job: j.ID}.apply(s)
		}
	}
}

// outcome is how the jobs that have ended went: by the stop, or else by the first failure.
func (s *Scheduler) outcome(withFinally bool) (Phase, ledger.Failure) {
	for _, j := range s.ended {
		f := j.outcome.Failure
		switch {
		case f == nil || j.Finally && !withFinally:
		case s.stop == nil:
			return Failed, *f
		case s.stop.Reason == fault.Cancelled:
			return Cancelled, *s.stop
		case *f != *s.stop:
			return Failed, ledger.Failure{Reason: s.stop.Reason, Message: s.stop.Message + "; before that, " + f.Message}
		default:
			return Failed, *s.stop
		}
	}
	return Succeeded, ledger.Failure{}
}

func (s *Scheduler) finallyEnv() []string {
	phase, why := s.outcome(false)
	return []string{"DAGJOB_PHASE=" + string(phase), "DAGJOB_REASON=" + string(why.Reason), "DAGJOB_MESSAGE=" + why.Message}
}
