package scheduler

import (
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/scheduler/taskset"
)

// acceptsRetry reports whether a failed partition should be retried on e now. It should not if the pool has
// a usable executor with a lower retryPenalty, unless it has waited RetryPatience and this is not its last
// attempt.
func (s *Scheduler) acceptsRetry(record *taskset.FailureRecord, e *executor) bool {
	mine := retryPenalty(record, e)
	if mine == 0 || !record.LastAttempt && s.now.Sub(record.ReadyAt) >= RetryPatience {
		return true
	}
	return !slices.ContainsFunc(s.executors, func(other *executor) bool {
		return other.Pool == e.Pool && other.usable() && retryPenalty(record, other) < mine
	})
}

// retryPenalty ranks an executor for a retry, and lower is better. Each earlier failure of the partition
// adds one if it was on the executor's node, and one more if it was on the executor itself.
func retryPenalty(record *taskset.FailureRecord, e *executor) int {
	rank := 0
	for _, place := range record.Failures {
		if place.Executor == e.ID {
			rank++
		}
		if place.Node == e.node {
			rank++
		}
	}
	return rank
}

// countStrikes gives a strike to each executor on which a partition failed, now that the partition has
// succeeded on winner. Only such failures count, so a command that fails everywhere gets no executor
// replaced.
func (s *Scheduler) countStrikes(winner *executor, failures []taskset.Place) {
	winner.strikes = 0
	for i, place := range failures {
		e := s.byID[place.Executor]
		if e == nil || e == winner || slices.Index(failures, place) < i {
			continue
		}
		if e.strikes++; e.strikes == MaxStrikes {
			s.replaceExecutor(e, "tasks failed on it that succeeded elsewhere", e.node != winner.node)
		}
	}
}

// replaceExecutor decommissions a faulty executor. If blameNode is set, the fault also counts against the
// executor's node.
func (s *Scheduler) replaceExecutor(e *executor, reason string, blameNode bool) {
	if e.leaving == "" && blameNode && e.node != "" {
		s.replacedOnNode[e.node] = append(s.replacedOnNode[e.node], s.now)
	}
	s.decommission(e, reason)
}

// avoidedNodes lists the nodes on which too many executors were recently replaced.
func (s *Scheduler) avoidedNodes() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.replacedOnNode)), func(node string) bool {
		recent := slices.DeleteFunc(slices.Clone(s.replacedOnNode[node]), func(at time.Time) bool { return s.now.Sub(at) >= NodeAvoidance })
		return len(recent) < MaxReplacedPerNode
	})
}
