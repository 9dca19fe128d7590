package scheduler

import (
	"errors"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// restore loads a stored ledger, and starts the wait for the executors that an earlier scheduler left.
// Entries are matched to stages by fingerprint, so a resumed DAGJob reuses only the stages that are
// unchanged.
func (s *Scheduler) restore(config Config) error {
	l, err := ledger.Decode(config.Ledger)
	if err != nil {
		return err
	}
	if !config.Inherited {
		s.stop, s.anyExecutorStarted, s.nextExecutor = l.Stop, l.AnyExecutorStarted, max(l.NextExecutor, 1)
	}
	entries := map[uint64]*ledger.Stage{}
	for i := range l.Stages {
		entries[l.Stages[i].Fingerprint] = &l.Stages[i]
	}
	for _, st := range s.order {
		// A resumed DAGJob checks its save paths again, and runs its own finally steps.
		afresh := config.Inherited && (st.Role == dag.RolePreflight || st.action != nil && st.action.Finally)
		if entry := entries[st.Fingerprint]; entry != nil && !afresh {
			if err := st.restore(entry, config.Inherited); err != nil {
				return err
			}
		} else if len(st.parents) == 0 {
			s.layOut(st)
		}
	}
	s.restoreJobs(l.Jobs, config.Inherited)
	if config.Epoch > 1 && !s.mainJobsOver() {
		if i := slices.IndexFunc(s.stages, func(st *stage) bool { return st.Role == dag.RoleSurvey }); i >= 0 {
			s.survey = s.stages[i]
		}
	}
	existing := slices.SortedFunc(slices.Values(config.Existing), func(a, b Executor) int { return int(a.ID - b.ID) })
	for _, spec := range existing {
		if spec.Pool >= 0 && spec.Pool < len(s.pools) && s.byID[spec.ID] == nil {
			s.addExecutor(spec).awaited = true
			s.recoveryDeadline = s.now.Add(RecoveryWait)
		}
	}
	return nil
}

// restore loads the stage's ledger entry. Its parents must have been restored first.
func (st *stage) restore(entry *ledger.Stage, resumed bool) error {
	var layout dag.Layout
	for _, leg := range entry.Legs {
		if leg.Partitions < 0 || leg.Partitions > dag.MaxPartitions {
			return errors.New("the recorded progress is damaged: a stage has an impossible width")
		}
		layout.Legs = append(layout.Legs, dag.LegLayout{Partitions: leg.Partitions, Streamed: leg.Streamed})
	}
	if len(layout.Legs) != len(st.Legs) || layout.Partitions() > dag.MaxPartitions {
		return errors.New("the recorded progress is damaged: a stage does not match the plan")
	}
	st.partitioning = newPartitioning(st.Role, layout)
	st.layoutOutdated = !st.parentsAre((*stage).outputKnown)
	if !resumed {
		st.attempts, st.failures, st.endPhase = entry.Attempts, entry.Failures, Phase(entry.Ended)
	}
	if st.blocks != nil {
		st.output, st.outputStale, st.succeeded = entry.Output, entry.Stale, entry.Output != nil
		st.minBlockTask = entry.MinBlockTask
		if !entry.ListsChecked {
			st.checked = st.all()
			return nil
		}
		var err error
		st.checked, err = ledger.UnpackRanges(entry.Checked, st.width)
		return err
	}
	st.minResultTask = entry.MinResultTask
	if st.Role == dag.RoleCollect {
		return nil // A take's records are stored with its job, so this stage runs again unless the job has ended.
	}
	done, err := ledger.UnpackRanges(entry.Done, st.width)
	if err == nil {
		st.done, st.doneCount, st.records = done, int(done.Count()), entry.Records
	}
	return err
}

// restoreJobs ends the jobs that the ledger lists as ended. A resumed DAGJob runs the failed jobs and the
// finally steps again, except for a save that may have committed outdated data.
func (s *Scheduler) restoreJobs(ended []ledger.Job, resumed bool) {
	for _, outcome := range ended {
		i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.Fingerprint == outcome.Fingerprint })
		if i < 0 || s.jobs[i].over() || resumed && (outcome.Failure != nil && !outcome.InputChanged || s.jobs[i].Finally) {
			continue
		}
		j := s.jobs[i]
		if resumed && outcome.InputChanged {
			outcome.Failure = failure(fault.NonDeterministic, "step %q may have saved a result from data that then changed, "+
				"so it cannot be resumed; submit the manifest without resumeFrom", j.name)
		}
		j.state, j.announced = jobEnded, !resumed
		s.endJob(j, outcome)
	}
}
