package scheduler

import (
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/scheduler/taskset"
)

// suits reports whether a retry should take an executor, or wait for one that it has not failed on.
func (s *Scheduler) suits(trouble *taskset.Trouble, e *executor) bool {
	mine := distaste(trouble, e)
	if mine == 0 || !trouble.LastChance && s.now.Sub(trouble.ReadyAt) >= RetryPatience {
		return true
	}
	return !slices.ContainsFunc(s.executors, func(other *executor) bool {
		return other.Pool == e.Pool && other.usable() && distaste(trouble, other) < mine
	})
}

// distaste ranks an executor for a retry: a failure on it weighs more than one on its node.
func distaste(trouble *taskset.Trouble, e *executor) int {
	rank := 0
	for _, place := range trouble.Failures {
		if place.Executor == e.ID {
			rank++
		}
		if place.Node == e.node {
			rank++
		}
	}
	return rank
}

// judge weighs the executors on which a partition failed, now that it has succeeded on winner.
// Only such failures count, so that a broken command does not condemn the cluster.
func (s *Scheduler) judge(winner *executor, failures []taskset.Place) {
	winner.strikes = 0
	for i, place := range failures {
		e := s.byID[place.Executor]
		if e == nil || e == winner || slices.Index(failures, place) < i {
			continue
		}
		if e.strikes++; e.strikes == MaxStrikes {
			s.retire(e, "tasks failed on it that succeeded elsewhere", e.node != winner.node)
		}
	}
}

// retire replaces a bad executor. The fault may be its node's when another node did better.
func (s *Scheduler) retire(e *executor, reason string, blameNode bool) {
	if e.leaving == "" && blameNode && e.node != "" {
		s.retired[e.node] = append(s.retired[e.node], s.now)
	}
	s.sendAway(e, reason)
}

func (s *Scheduler) avoidedNodes() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.retired)), func(node string) bool {
		recent := slices.DeleteFunc(slices.Clone(s.retired[node]), func(at time.Time) bool { return s.now.Sub(at) >= NodeAvoidance })
		return len(recent) < MaxRetiredPerNode
	})
}
