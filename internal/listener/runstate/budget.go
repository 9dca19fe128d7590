package runstate

import "sync/atomic"

// Retention: what one run may keep, what all open runs together may keep,
// and what a run may keep however many others there are.
const (
	// A row takes about 170 bytes. One run's rows hold a stage of 100,000 tasks whole.
	runTasks, allTasks, leastTasks = 120_000, 240_000, 200
	// Logs are counted in bytes.
	runLogs, allLogs, leastLogs = 8 << 20, 24 << 20, 64 << 10
)

// Budget bounds the memory of the runs that share it. The zero value is ready for use.
type Budget struct {
	tasks, logs atomic.Int64
}

// share is one run's part in one of a Budget's sums.
type share struct {
	total           *atomic.Int64
	run, all, least int
	used            int
}

func (b *Budget) taskShare() share {
	return share{total: &b.tasks, run: runTasks, all: allTasks, least: leastTasks}
}

func (b *Budget) logShare() share {
	return share{total: &b.logs, run: runLogs, all: allLogs, least: leastLogs}
}

func (s *share) add(n int) {
	s.used += n
	s.total.Add(int64(n))
}

func (s *share) exceeded() bool {
	return s.used > s.run || s.used > s.least && s.total.Load() > int64(s.all)
}

// target is what to shrink to once exceeded. The slack spreads the cost of shrinking.
func (s *share) target() int { return min(s.used, s.run) * 3 / 4 }

// release stops counting this run against the others.
func (s *share) release() {
	s.total.Add(-int64(s.used))
	s.total = new(atomic.Int64)
	s.total.Store(int64(s.used))
}
