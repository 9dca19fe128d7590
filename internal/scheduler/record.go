package scheduler

import (
	"errors"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// record writes down what a later scheduler needs.
func (s *Scheduler) record() *ledger.Ledger {
	l := &ledger.Ledger{NextExecutor: s.nextExecutor, Stop: s.stop, Begun: s.begun}
	messages := 0
	for _, j := range s.ended {
		outcome := j.outcome
		if outcome.Failure != nil {
			if messages++; messages > maxRecordedMessages {
				outcome.Failure = &ledger.Failure{Reason: outcome.Failure.Reason}
			}
		}
		l.Jobs = append(l.Jobs, outcome)
	}
	room := maxRangeBytes
	for _, st := range s.stages {
		if st.shape == nil || st.Role == dag.RoleSurvey {
			continue
		}
		entry := ledger.Stage{Fingerprint: st.Fingerprint, Attempts: st.attempts, Failures: st.failures, Ended: string(st.ended)}
		for _, leg := range st.layout.Legs {
			entry.Legs = append(entry.Legs, ledger.Leg{Partitions: leg.Partitions, Streamed: leg.Streamed})
		}
		if st.blocks != nil {
			entry.Seal, entry.Stale, entry.Distrusted = st.seal, st.sealStale || st.blocks.AnyStale(), st.distrusted
		} else {
			room -= st.recordDone(&entry, room)
		}
		l.Stages = append(l.Stages, entry)
	}
	return l
}

// recordDone writes as many finished partitions as fit, and returns the bytes that they take.
// Any left out would run again after a restart.
func (st *stage) recordDone(entry *ledger.Stage, room int) int {
	// A finished stage is one short run, and must never be left out.
	const oneRun = 8
	done, whole := ledger.PackRanges(st.done, max(room, oneRun))
	entry.Floor = st.floor
	if whole || st.Role != dag.RoleCount {
		entry.Done, entry.Records = done, st.records
	}
	return len(entry.Done)
}

// restore takes up a stored ledger, and starts the wait for the executors that were left.
func (s *Scheduler) restore(config Config) error {
	l, err := ledger.Decode(config.Ledger)
	if err != nil {
		return err
	}
	if !config.Inherited {
		s.stop, s.begun, s.nextExecutor = l.Stop, l.Begun, max(l.NextExecutor, 1)
	}
	entries := map[uint64]*ledger.Stage{}
	for i := range l.Stages {
		entries[l.Stages[i].Fingerprint] = &l.Stages[i]
	}
	for _, st := range s.order {
		// A new DAGJob checks its destinations anew, and has its own ending.
		afresh := config.Inherited && (st.Role == dag.RolePreflight || st.action != nil && st.action.Finally)
		if entry := entries[st.Fingerprint]; entry != nil && !afresh {
			if err := st.restore(entry, config.Inherited); err != nil {
				return err
			}
		} else if len(st.parents) == 0 {
			s.reshape(st)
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
			s.recoverBy = s.now.Add(RecoveryWait)
		}
	}
	return nil
}

func (st *stage) restore(entry *ledger.Stage, inherited bool) error {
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
	st.shape = newShape(st.Role, layout)
	st.outdated = !st.parentsAre((*stage).settled)
	if !inherited {
		st.attempts, st.failures, st.ended = entry.Attempts, entry.Failures, Phase(entry.Ended)
	}
	if st.blocks != nil {
		st.seal, st.sealStale, st.succeeded = entry.Seal, entry.Stale, entry.Seal != nil
		st.distrusted = entry.Distrusted
		return nil
	}
	st.floor = entry.Floor
	if st.Role == dag.RoleCollect {
		return nil // Its records are in the job's entry.
	}
	done, err := ledger.UnpackRanges(entry.Done, st.width)
	if err == nil {
		st.done, st.doneCount, st.records = done, int(done.Count()), entry.Records
	}
	return err
}

func (s *Scheduler) restoreJobs(ended []ledger.Job, inherited bool) {
	for _, outcome := range ended {
		i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.Fingerprint == outcome.Fingerprint })
		if i < 0 || s.jobs[i].over() || inherited && (outcome.Failure != nil && !outcome.Tainted || s.jobs[i].Finally) {
			continue
		}
		j := s.jobs[i]
		if inherited && outcome.Tainted {
			outcome.Failure = failure(fault.NonDeterministic, "step %q may have saved a result from data that then changed, "+
				"so it cannot be resumed; submit the manifest without resumeFrom", j.name)
		}
		j.state, j.announced = jobEnded, !inherited
		s.endJob(j, outcome)
	}
}
