package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/listener/runstate"
)

// CriticalPath is the chain of stages that decided how long the run took. It is found backwards: from the
// stage that ended last to the one that it waited for longest, and so on.
type CriticalPath struct {
	// Stages is in order of running, without the chores.
	Stages   []int  `json:"stageIds"`
	Evidence string `json:"evidence"`
	Field    string `json:"field"`
	Advice   string `json:"advice"`
}

// FindCriticalPath returns nil until a stage has run.
func FindCriticalPath(s *runstate.State) *CriticalPath {
	all := make([]int, len(s.Stages))
	for id := range all {
		all[id] = id
	}
	var path CriticalPath
	var longest *runstate.Stage
	var spans []runstate.Span
	length := func(stage *runstate.Stage) time.Duration { return stage.Busy(s.Now) }
	seen := map[*runstate.Stage]bool{}
	for stage := lastToEnd(s, all); stage != nil && !seen[stage]; stage = lastToEnd(s, awaited(s, stage)) {
		seen[stage] = true
		if stage.Chore {
			continue
		}
		path.Stages = append(path.Stages, stage.ID)
		for i := range stage.Attempts {
			spans = append(spans, stage.Attempts[i].Span)
		}
		if longest == nil || length(stage) > length(longest) {
			longest = stage
		}
	}
	if longest == nil {
		return nil
	}
	slices.Reverse(path.Stages)
	path.Evidence = fmt.Sprintf("These stages took %s of the run's %s. The longest is stage %d (%s), at %s.",
		runstate.FormatDuration(covered(spans, s.Now)), runstate.FormatDuration(s.Application.Duration(s.Now)),
		longest.ID, longest.Name(), runstate.FormatDuration(length(longest)))
	path.Field, path.Advice = advise(s, longest, length(longest))
	return &path
}

// awaited lists the stages that had to end before this one could run. The stages of a finally step wait for
// all other jobs.
func awaited(s *runstate.State, stage *runstate.Stage) []int {
	ids := slices.Concat(stage.Parents, stage.After)
	if slices.ContainsFunc(s.Jobs, func(j runstate.Job) bool { return j.Finally && slices.Contains(j.Stages, stage.ID) }) {
		for i := range s.Jobs {
			if !s.Jobs[i].Finally {
				ids = append(ids, s.Jobs[i].Stages...)
			}
		}
	}
	return ids
}

// covered is the length of the union of the spans. They overlap where a stage was recomputed.
func covered(spans []runstate.Span, now time.Time) (sum time.Duration) {
	slices.SortFunc(spans, func(a, b runstate.Span) int { return a.Start.Compare(b.Start) })
	var reached time.Time
	for _, span := range spans {
		if span.Start.Before(reached) {
			span.Start = reached
		}
		if length := span.Duration(now); length > 0 {
			sum, reached = sum+length, span.Until(now)
		}
	}
	return sum
}

// advise says what would shorten a stage.
func advise(s *runstate.State, stage *runstate.Stage, length time.Duration) (field, advice string) {
	attempt, totals := stage.Latest(), stage.Totals()
	slots, firstReady := poolAt(s, stage.Pool, attempt.Until(s.Now))
	field = fmt.Sprintf("steps[%s]", busiestStep(s.Graph.ByName(), &stage.Stage))
	most := func(part time.Duration) bool { return part > length/2 }
	switch {
	case slots == 0 && firstReady.IsZero() && s.Forgotten.Executors == 0:
		return fmt.Sprintf("pools[%s]", stage.Pool), "The pool has had no executor, so all of that was waiting, not work."
	case most(firstReady.Sub(stage.Span().Start)):
		return fmt.Sprintf("pools[%s].min", stage.Pool), "Most of that was the wait for the pool's first executor, not the work."
	case attempt.Partitions == 1 || most(longestTask(stage, s.Now)):
		return field, "One task took most of that, so more executors would not help: split its work or make it faster."
	case totals.Failed > 0 && !most(totals.Metrics.RunTime):
		return field, "Most of that went on failed tasks and the waits between their attempts: mend what makes them fail."
	case attempt.Partitions > slots:
		return fmt.Sprintf("pools[%s].max", stage.Pool), "Its tasks took turns on the slots, so more executors would shorten it."
	default:
		return field, "Each of its tasks had a slot, so only more partitions or faster tasks would shorten it."
	}
}

// poolAt counts a pool's slots at a moment. firstReady is when it first had any, or zero if unknown.
func poolAt(s *runstate.State, pool string, moment time.Time) (slots int, firstReady time.Time) {
	for i := range s.Executors {
		x := &s.Executors[i]
		if x.Pool != pool || x.Time.After(moment) {
			continue
		}
		if s.Forgotten.Executors == 0 && (firstReady.IsZero() || x.Time.Before(firstReady)) {
			firstReady = x.Time
		}
		if !x.Span().Until(s.Now).Before(moment) {
			slots += x.Slots
		}
	}
	return slots, firstReady
}

// longestTask is the duration of the longest task that succeeded, in any attempt, or that still runs.
func longestTask(s *runstate.Stage, now time.Time) (longest time.Duration) {
	for _, attempt := range s.Attempts {
		if slowest := attempt.Tasks.Slowest; slowest != nil {
			longest = max(longest, slowest.Duration(now))
		}
		for i := range attempt.Active {
			longest = max(longest, attempt.Active[i].Duration(now))
		}
	}
	return longest
}

func lastToEnd(s *runstate.State, ids []int) (last *runstate.Stage) {
	for _, id := range ids {
		stage := s.Stage(id)
		if stage == nil || len(stage.Attempts) == 0 {
			continue
		}
		if last == nil || !stage.Span().Until(s.Now).Before(last.Span().Until(s.Now)) {
			last = stage
		}
	}
	return last
}
