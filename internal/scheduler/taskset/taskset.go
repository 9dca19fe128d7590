// Package taskset orders the partitions of one stage that wait for a slot, and remembers how each
// has fared. Unlike Spark's, it outlives stage attempts, so a new attempt brings no fresh retries.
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
	// maxTroubled pauses fresh partitions, so that a broken step fails before it has tried a
	// million of them, and the gaps among finished partitions stay few.
	maxTroubled = 1024
)

// Set is the queue of a stage.
type Set struct {
	// fresh holds the queued partitions without a Trouble; none lies below cursor.
	fresh      *bitset.BitSet
	freshCount int
	cursor     uint
	// local hints at the partitions whose input an executor holds. Entries may be out of date.
	local map[protocol.ExecutorID][]int32

	troubles map[int]*Trouble
	// backingOff and ready hold the queued partitions that have a Trouble.
	backingOff, ready []*Trouble
	launches          []uint16
}

// Trouble is the record of a partition that has failed, or is suspected of killing an executor.
type Trouble struct {
	Partition int
	Failures  []Place
	// LastChance means that one more failure would use up its retries.
	LastChance bool
	// Suspect partitions run alone, so that the next death has one possible cause.
	Suspect bool
	// ReadyAt ends the back-off.
	ReadyAt time.Time
}

// Place is where a task ran.
type Place struct {
	Executor protocol.ExecutorID
	Node     string
}

// New makes an empty queue for a stage of the given width.
func New(width int) *Set {
	return &Set{fresh: bitset.New(uint(width)), troubles: map[int]*Trouble{}, launches: make([]uint16, width)}
}

// Refill replaces the queue with todo, which it keeps.
func (s *Set) Refill(todo *bitset.BitSet, now time.Time) {
	s.backingOff, s.ready = nil, nil
	for p, trouble := range s.troubles {
		if todo.Test(uint(p)) {
			todo.Clear(uint(p))
			s.backingOff = append(s.backingOff, trouble)
		}
	}
	slices.SortFunc(s.backingOff, func(a, b *Trouble) int { return a.Partition - b.Partition })
	s.fresh, s.freshCount, s.cursor = todo, int(todo.Count()), 0
	s.Wake(now)
}

// Clear empties the queue.
func (s *Set) Clear() {
	s.fresh.ClearAll()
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
	switch trouble := s.troubles[partition]; {
	case trouble == nil:
		s.fresh.Set(uint(partition))
		s.freshCount++
		s.cursor = min(s.cursor, uint(partition))
	case trouble.ReadyAt.After(now):
		s.backingOff = append(s.backingOff, trouble)
	default:
		s.ready = append(s.ready, trouble)
	}
}

// Wake ends the back-offs that are over.
func (s *Set) Wake(now time.Time) {
	s.backingOff = slices.DeleteFunc(s.backingOff, func(t *Trouble) bool {
		due := !t.ReadyAt.After(now)
		if due {
			s.ready = append(s.ready, t)
		}
		return due
	})
}

// TakeRetry removes the first troubled partition that is due and acceptable.
func (s *Set) TakeRetry(accept func(*Trouble) bool) *Trouble {
	i := slices.IndexFunc(s.ready, accept)
	if i < 0 {
		return nil
	}
	trouble := s.ready[i]
	s.ready = slices.Delete(s.ready, i, i+1)
	return trouble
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

func (s *Set) paused() bool { return s.Troubled() >= maxTroubled }

// Len counts the queued partitions, due or not.
func (s *Set) Len() int { return s.freshCount + s.Troubled() }

// Troubled counts the queued partitions that have a Trouble.
func (s *Set) Troubled() int { return len(s.backingOff) + len(s.ready) }

// Launched numbers an attempt at a partition, from 0.
func (s *Set) Launched(partition int) int {
	attempt := s.launches[partition]
	if attempt < math.MaxUint16 {
		s.launches[partition]++
	}
	return int(attempt)
}

// Unlaunched gives back the number of an attempt that never started.
func (s *Set) Unlaunched(partition, attempt int) {
	if int(s.launches[partition]) == attempt+1 {
		s.launches[partition]--
	}
}

// Failed charges a partition, starts its back-off and returns how often it has failed.
func (s *Set) Failed(partition int, at Place, retries int, now time.Time) int {
	trouble := s.trouble(partition)
	trouble.ReadyAt = now.Add(min(FirstBackoff<<min(len(trouble.Failures), 16), MaxBackoff))
	trouble.Failures = append(trouble.Failures, at)
	trouble.LastChance = len(trouble.Failures) >= retries
	return len(trouble.Failures)
}

// Suspect makes a partition run alone until it succeeds.
func (s *Set) Suspect(partition int) { s.trouble(partition).Suspect = true }

func (s *Set) trouble(partition int) *Trouble {
	if s.troubles[partition] == nil {
		s.troubles[partition] = &Trouble{Partition: partition}
	}
	return s.troubles[partition]
}

// Succeeded clears a partition's record, and returns where it had failed.
func (s *Set) Succeeded(partition int) []Place {
	trouble := s.troubles[partition]
	if trouble == nil {
		return nil
	}
	delete(s.troubles, partition)
	return trouble.Failures
}
