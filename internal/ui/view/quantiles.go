package view

import (
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/listener/runstate"
)

// Quantiles returns, for each named figure, its value at each of qs among the tasks that succeeded. As in
// Spark, the value at q is the one at index ⌊q·n⌋ of the sorted list. The result is nil until a task has
// succeeded.
func Quantiles(a *runstate.Attempt, names []string, qs []float64) map[string][]int64 {
	rows := a.Rows()
	readers, values := make([]Figure, len(names)), make([][]int64, len(names))
	for i, name := range names {
		readers[i], values[i] = Figures[name], make([]int64, 0, len(rows))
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
		selectRanks(values[i], slices.Compact(slices.Sorted(slices.Values(ranks))), 0)
		found[name] = make([]int64, len(ranks))
		for k, rank := range ranks {
			found[name][k] = values[i][rank]
		}
	}
	return found
}

// selectRanks reorders values so that each of the ranks holds the value that a full sort would put there.
// ranks must ascend, and values[0] has rank first.
func selectRanks(values []int64, ranks []int, first int) {
	if len(ranks) == 0 {
		return
	}
	middle := len(ranks) / 2
	n := ranks[middle] - first
	partition(values, n)
	selectRanks(values[:n], ranks[:middle], first)
	selectRanks(values[n+1:], ranks[middle+1:], ranks[middle]+1)
}

// partition reorders values, in linear time on average, so that no greater value is before index n and no
// smaller one is after it.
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
