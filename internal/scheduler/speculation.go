package scheduler

import (
	"maps"
	"slices"
	"time"
)

// recordRunTime updates the stage's moving average, and the recent samples that speculation uses.
func (st *stage) recordRunTime(runTime time.Duration) {
	runTime = max(runTime, time.Microsecond)
	if st.meanRunTime == 0 {
		st.meanRunTime = runTime
	}
	st.meanRunTime += (runTime - st.meanRunTime) / 8
	// Killing the slower copy would kill its persistent command, and so discard all that the command has answered.
	if st.Speculate && !st.HasPersistent {
		st.runTimes = append(st.runTimes[max(len(st.runTimes)+1-runTimeSamples, 0):], runTime)
	}
}

// findStragglers lists the tasks of a running stage that are slow enough to get a speculative copy.
func (s *Scheduler) findStragglers(st *stage) {
	st.stragglers = nil
	finished := st.attempt.tasks - st.attempt.left
	if len(st.runTimes) == 0 || st.queue.Len() > 0 || finished < max(int(speculationQuantile*float64(st.attempt.tasks)), 1) {
		return
	}
	median := slices.Sorted(slices.Values(st.runTimes))[len(st.runTimes)/2]
	threshold := max(speculationMultiplier*median, minStraggle)
	for _, p := range slices.Sorted(maps.Keys(st.tasks)) {
		t := st.tasks[p][0]
		if !t.noCopy && !t.alone && !t.started.IsZero() && s.now.Sub(t.started) > threshold {
			st.stragglers = append(st.stragglers, t)
		}
	}
}

// launchCopy launches on e a copy of a straggler that runs on another executor. The first of the two to
// succeed counts. Each task is copied at most once.
func (s *Scheduler) launchCopy(st *stage, e *executor) bool {
	i := slices.IndexFunc(st.stragglers, func(t *task) bool { return s.tasks[t.ID] == t && !t.killed && t.executor != e })
	if i < 0 || !s.inputReady(st, st.stragglers[i].Partition) {
		return false
	}
	straggler := st.stragglers[i]
	straggler.noCopy, st.stragglers = true, slices.Delete(st.stragglers, i, i+1)
	s.launch(&task{stage: st, executor: e, speculative: true, noCopy: true}, straggler.Partition)
	return true
}
