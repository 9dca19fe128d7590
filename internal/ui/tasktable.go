package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/history/spark"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// figure reads one number off a task.
type figure func(t *runstate.Task, now time.Time) int64

// figures are what tasks can be sorted by and summarised in. Times are nanoseconds.
var figures = map[string]figure{
	"id":                  func(t *runstate.Task, _ time.Time) int64 { return t.ID },
	"partition":           func(t *runstate.Task, _ time.Time) int64 { return int64(t.Partition) },
	"attempt":             func(t *runstate.Task, _ time.Time) int64 { return int64(t.Attempt) },
	"executor":            func(t *runstate.Task, _ time.Time) int64 { return int64(t.Executor) },
	"status":              func(t *runstate.Task, _ time.Time) int64 { return int64(slices.Index(taskStatuses, t.Status())) },
	"start":               func(t *runstate.Task, _ time.Time) int64 { return t.Start },
	"runtime":             func(t *runstate.Task, now time.Time) int64 { return int64(t.Duration(now)) },
	"delay":               func(t *runstate.Task, _ time.Time) int64 { return int64(schedulerDelay(t)) },
	"cpu":                 func(t *runstate.Task, _ time.Time) int64 { return int64(t.Metrics.CPUTime) },
	"fetchWait":           func(t *runstate.Task, _ time.Time) int64 { return int64(t.Metrics.FetchWaitTime) },
	"input":               func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.InputBytes },
	"inputRecords":        func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.InputRecords },
	"output":              func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.OutputBytes },
	"outputRecords":       func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.OutputRecords },
	"shuffleRead":         func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.ShuffleReadBytes },
	"shuffleReadRecords":  func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.ShuffleReadRecords },
	"shuffleRemote":       func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.ShuffleRemoteBytes },
	"shuffleWrite":        func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.ShuffleWriteBytes },
	"shuffleWriteRecords": func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.ShuffleWriteRecords },
	"spill":               func(t *runstate.Task, _ time.Time) int64 { return t.Metrics.SpilledBytes },
}

// taskStatuses is in the order of interest.
var taskStatuses = []runstate.Status{runstate.Failed, runstate.Running, runstate.Killed, runstate.Succeeded}

var sparkTaskStatus = map[runstate.Status]string{
	runstate.Running: "RUNNING", runstate.Succeeded: "SUCCESS", runstate.Failed: "FAILED", runstate.Killed: "KILLED",
}

// schedulerDelay is the part of an ended task's time that it did not spend in its slot.
func schedulerDelay(t *runstate.Task) time.Duration {
	return max(0, time.Duration(t.End-t.Start)*time.Microsecond-t.Metrics.RunTime)
}

// taskQuery selects and orders tasks.
type taskQuery struct {
	status     func(string) bool
	sortBy     string
	descending bool
}

func (p *params) taskQuery(statusName, unsorted string) taskQuery {
	q := taskQuery{status: p.oneOf(statusName, choices(sparkTaskStatus)...)}
	order := cmp.Or(p.text("sortBy"), unsorted)
	sparkNames := map[string]string{"ID": "id", "INCREASING_RUNTIME": "runtime", "DECREASING_RUNTIME": "-runtime"}
	q.sortBy, q.descending = strings.CutPrefix(cmp.Or(sparkNames[strings.ToUpper(order)], order), "-")
	if figures[q.sortBy] == nil {
		p.reject("sortBy", "one of "+strings.Join(slices.Sorted(maps.Keys(figures)), ", ")+", with a leading - to reverse it")
	}
	return q
}

// apply breaks ties by id, so that pages neither repeat nor miss a task.
func (q taskQuery) apply(a *runstate.Attempt, now time.Time) []*runstate.Task {
	unwanted := slices.DeleteFunc(slices.Clone(taskStatuses), func(s runstate.Status) bool { return q.status(sparkTaskStatus[s]) })
	rows := slices.DeleteFunc(a.Rows(), func(t *runstate.Task) bool { return slices.Contains(unwanted, t.Status()) })
	of := figures[q.sortBy]
	sortTasks(rows, func(t *runstate.Task) int64 {
		if q.descending {
			return -of(t, now)
		}
		return of(t, now)
	})
	return rows
}

// sortTasks reads each key once, which spares the sort a cache miss per comparison.
func sortTasks(rows []*runstate.Task, key func(*runstate.Task) int64) {
	type keyed struct {
		key, id int64
		task    *runstate.Task
	}
	list := make([]keyed, len(rows))
	for i, t := range rows {
		list[i] = keyed{key(t), t.ID, t}
	}
	slices.SortFunc(list, func(a, b keyed) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Compare(a.id, b.id)
	})
	for i := range list {
		rows[i] = list[i].task
	}
}

func window[T any](list []T, offset, length int) []T {
	list = list[min(offset, len(list)):]
	return list[:min(length, len(list))]
}

// quantiles gives, for each named figure, its value at each of qs over the tasks that succeeded:
// as in Spark, that at index ⌊q·n⌋ when sorted. It is nil until a task has succeeded.
func quantiles(a *runstate.Attempt, names []string, qs []float64) map[string][]int64 {
	rows := a.Rows()
	readers, values := make([]figure, len(names)), make([][]int64, len(names))
	for i, name := range names {
		readers[i], values[i] = figures[name], make([]int64, 0, len(rows))
	}
	// The rows are too many for the processor's cache, so they are read once for all figures.
	for _, t := range rows {
		if t.End != 0 && t.Failure == nil {
			for i, of := range readers {
				values[i] = append(values[i], of(t, time.Time{}))
			}
		}
	}
	n := len(values[0])
	if n == 0 {
		return nil
	}
	ranks := make([]int, len(qs))
	for i, q := range qs {
		ranks[i] = min(int(q*float64(n)), n-1)
	}
	found := map[string][]int64{}
	for i, name := range names {
		settle(values[i], slices.Compact(slices.Sorted(slices.Values(ranks))), 0)
		found[name] = make([]int64, len(ranks))
		for k, rank := range ranks {
			found[name][k] = values[i][rank]
		}
	}
	return found
}

// settle puts at each of the ascending ranks the value that sorting would. values starts at rank first.
func settle(values []int64, ranks []int, first int) {
	if len(ranks) == 0 {
		return
	}
	middle := len(ranks) / 2
	n := ranks[middle] - first
	partition(values, n)
	settle(values[:n], ranks[:middle], first)
	settle(values[n+1:], ranks[middle+1:], ranks[middle]+1)
}

// partition leaves no greater value before index n and no smaller one after it, in linear time.
func partition(values []int64, n int) {
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[n], low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < n {
			low = i
		}
		if n < i {
			high = j
		}
	}
}

// executorTotals sums the kept tasks by executor.
func executorTotals(a *runstate.Attempt) map[int]*runstate.Totals {
	totals := map[int]*runstate.Totals{}
	for _, t := range a.Rows() {
		sum := totals[int(t.Executor)]
		if sum == nil {
			sum = &runstate.Totals{}
			totals[int(t.Executor)] = sum
		}
		sum.Count(t.Result(), &t.Metrics)
	}
	return totals
}

// hosts names the machine of each executor that is still listed.
func hosts(s *runstate.State) map[int]string {
	names := map[int]string{}
	for i := range s.Executors {
		names[s.Executors[i].Executor] = spark.Host(&s.Executors[i].ExecutorAdded)
	}
	return names
}
