// Package taskset queues the partitions of one stage that wait for a slot, and records their failures.
// Unlike Spark's TaskSet, a Set outlives stage attempts, so a new attempt does not reset the retries.
package taskset

import (
	"math"
	"slices"
	"time"

	"github.com/bits-and-blooms/bitset"

	"dagjob.dev/dagjob/internal/protocol"
)

const (
	// FirstBackoff is the wait before a first retry. It doubles with each failure.
	FirstBackoff = 500 * time.Millisecond
	// MaxBackoff caps the wait before a retry.
	MaxBackoff = 30 * time.Second
	// maxRetrying is the number of queued retries at which no fresh partition is launched. A broken step
	// then fails before it has tried a million partitions, and the ledger's finished ranges have few gaps.
	maxRetrying = 1024
)

// Set is the queue of a stage.
type Set struct {
	// fresh holds the queued partitions that have no FailureRecord. None of them is below cursor.
	fresh      *bitset.BitSet
	freshCount int
	cursor     uint
	// local lists, by executor, the partitions whose input it holds. Some may have left the queue since.
	local map[protocol.ExecutorID][]int32

	records map[int]*FailureRecord
	// backingOff and ready hold the queued partitions that have a FailureRecord, before and after their
	// back-off ends.
	backingOff, ready []*FailureRecord
	// launched holds the partitions that have had a task, and relaunches counts their further ones. Both grow
	// with use, so a stage that has not run takes no memory.
	launched   bitset.BitSet
	relaunches []uint16
	width      int
}

// FailureRecord describes a partition that has failed, or whose task may have killed an executor.
type FailureRecord struct {
	Partition int
	Failures  []Place
	// LastAttempt means that the partition has no retry left after its next attempt.
	LastAttempt bool
	// RunAlone means that the partition's task must have an executor to itself. If that executor dies too,
	// the task is known to be the cause.
	RunAlone bool
	// ReadyAt is when the back-off ends.
	ReadyAt time.Time
}

// Place is where a task ran.
type Place struct {
	Executor protocol.ExecutorID
	Node     string
}

// New makes an empty queue for a stage of the given width.
func New(width int) *Set {
	return &Set{fresh: bitset.New(0), records: map[int]*FailureRecord{}, width: width}
}

// Refill replaces the queue with the partitions in todo. The caller must not use todo afterwards.
func (s *Set) Refill(todo *bitset.BitSet, now time.Time) {
	s.backingOff, s.ready = nil, nil
	for p, record := range s.records {
		if todo.Test(uint(p)) {
			todo.Clear(uint(p))
			s.backingOff = append(s.backingOff, record)
		}
	}
	slices.SortFunc(s.backingOff, func(a, b *FailureRecord) int { return a.Partition - b.Partition })
	s.fresh, s.freshCount, s.cursor = todo, int(todo.Count()), 0
	s.EndBackoffs(now)
}

// Clear empties the queue.
func (s *Set) Clear() {
	s.fresh = bitset.New(0)
	s.freshCount, s.backingOff, s.ready, s.local = 0, nil, nil, nil
}

// Prefer notes that a partition is best run on an executor.
func (s *Set) Prefer(partition int, executor protocol.ExecutorID) {
	if s.local == nil {
		s.local = map[protocol.ExecutorID][]int32{}
	}
	s.local[executor] = append(s.local[executor], int32(partition))
}

// Requeue puts back a partition that is neither queued nor running.
func (s *Set) Requeue(partition int, now time.Time) {
	switch record := s.records[partition]; {
	case record == nil:
		s.fresh.Set(uint(partition))
		s.freshCount++
		s.cursor = min(s.cursor, uint(partition))
	case record.ReadyAt.After(now):
		s.backingOff = append(s.backingOff, record)
	default:
		s.ready = append(s.ready, record)
	}
}

// EndBackoffs makes the retries whose back-off has passed ready to launch.
func (s *Set) EndBackoffs(now time.Time) {
	s.backingOff = slices.DeleteFunc(s.backingOff, func(t *FailureRecord) bool {
		due := !t.ReadyAt.After(now)
		if due {
			s.ready = append(s.ready, t)
		}
		return due
	})
}

// TakeRetry removes and returns the first ready retry that accept allows. It returns nil if there is none.
func (s *Set) TakeRetry(accept func(*FailureRecord) bool) *FailureRecord {
	i := slices.IndexFunc(s.ready, accept)
	if i < 0 {
		return nil
	}
	record := s.ready[i]
	s.ready = slices.Delete(s.ready, i, i+1)
	return record
}

// TakeLocal removes a fresh partition that prefers the executor.
func (s *Set) TakeLocal(executor protocol.ExecutorID) (partition int, ok bool) {
	hints := s.local[executor]
	if len(hints) == 0 || s.paused() {
		return 0, false
	}
	for len(hints) > 0 && !ok {
		partition, hints = int(hints[0]), hints[1:]
		ok = s.fresh.Test(uint(partition))
	}
	s.local[executor] = hints
	if ok {
		s.take(uint(partition))
	}
	return partition, ok
}

// TakeFresh removes the lowest fresh partition.
func (s *Set) TakeFresh() (partition int, ok bool) {
	if s.freshCount == 0 || s.paused() {
		return 0, false
	}
	s.cursor, _ = s.fresh.NextSet(s.cursor)
	s.take(s.cursor)
	return int(s.cursor), true
}

func (s *Set) take(p uint) {
	s.fresh.Clear(p)
	s.freshCount--
}

func (s *Set) paused() bool { return s.Retrying() >= maxRetrying }

// Len counts the queued partitions, including those in back-off.
func (s *Set) Len() int { return s.freshCount + s.Retrying() }

// Retrying counts the queued partitions that have a FailureRecord.
func (s *Set) Retrying() int { return len(s.backingOff) + len(s.ready) }

// Launched counts a launch of a partition, and returns its attempt number. The first is 0.
func (s *Set) Launched(partition int) int {
	if !s.launched.Test(uint(partition)) {
		s.launched.Set(uint(partition))
		return 0
	}
	if s.relaunches == nil {
		s.relaunches = make([]uint16, s.width)
	}
	if s.relaunches[partition] < math.MaxUint16 {
		s.relaunches[partition]++
	}
	return int(s.relaunches[partition])
}

// Unlaunched undoes Launched for a task that never started, so that the next task gets the same number.
func (s *Set) Unlaunched(partition, attempt int) {
	switch last := s.relaunches != nil && int(s.relaunches[partition]) == attempt; {
	case attempt == 0 && (last || s.relaunches == nil):
		s.launched.Clear(uint(partition))
	case last:
		s.relaunches[partition]--
	}
}

// Failed records a partition's failure, starts its back-off, and returns how often it has failed.
func (s *Set) Failed(partition int, at Place, retries int, now time.Time) int {
	record := s.recordOf(partition)
	record.ReadyAt = now.Add(min(FirstBackoff<<min(len(record.Failures), 16), MaxBackoff))
	record.Failures = append(record.Failures, at)
	record.LastAttempt = len(record.Failures) >= retries
	return len(record.Failures)
}

// RunAlone makes a partition's tasks run alone on their executor, until one succeeds.
func (s *Set) RunAlone(partition int) { s.recordOf(partition).RunAlone = true }

func (s *Set) recordOf(partition int) *FailureRecord {
	if s.records[partition] == nil {
		s.records[partition] = &FailureRecord{Partition: partition}
	}
	return s.records[partition]
}

// Succeeded clears a partition's record, and returns where it had failed.
func (s *Set) Succeeded(partition int) []Place {
	record := s.records[partition]
	if record == nil {
		return nil
	}
	delete(s.records, partition)
	return record.Failures
}
