package keyed

import (
	"cmp"
	"slices"
)

const (
	// cachedItems is the size up to which a table stays in the cache, so that waiting gains nothing.
	cachedItems = 4096
	// maxWaitingEntry bounds the copy that waiting takes.
	maxWaitingEntry = 1024
)

// Combine merges two values of one key. It must be associative. It may change older and return
// it; any other result need only stay valid until the next call.
type Combine func(older, newer []byte) []byte

// queue holds entries that wait to be merged together, so that their cache misses overlap.
type queue struct {
	entries []waitingEntry
	data    []byte
}

type waitingEntry struct {
	prefix, hash     uint64
	keyEnd, valueEnd int
}

// merge combines an entry with the earlier one of its key, now or by the next settle.
// It returns true only if there is known to be one.
func (b *buffer) merge(prefix, hash uint64, key, value []byte) bool {
	q := &b.queue
	if len(b.items) < cachedItems || len(key)+len(value) > maxWaitingEntry {
		if len(q.entries) > 0 {
			b.settle()
		}
		b.index.reserve(len(b.items) + 1)
		return b.mergeNow(prefix, hash, key, value)
	}
	q.data = append(append(q.data, key...), value...)
	if q.entries = append(q.entries, waitingEntry{prefix, hash, len(q.data) - len(value), len(q.data)}); len(q.entries) == warmItems {
		b.settle()
	}
	return false
}

func (b *buffer) settle() {
	q := &b.queue
	b.index.reserve(len(b.items) + len(q.entries))
	var homes [warmItems]slot
	slots, mask := b.index.slots, uint64(len(b.index.slots)-1)
	for i := range q.entries {
		homes[i] = slots[q.entries[i].hash&mask]
	}
	var sum byte
	for _, home := range homes[:len(q.entries)] {
		// An empty slot leads to the first entry, which is harmless.
		sum += b.chunks[home.at>>slabBits][home.at&(slabBytes-1)]
	}
	b.warmth = sum
	start := 0
	for _, e := range q.entries {
		b.mergeNow(e.prefix, e.hash, q.data[start:e.keyEnd], q.data[e.keyEnd:e.valueEnd])
		start = e.valueEnd
	}
	q.entries, q.data = q.entries[:0], q.data[:0]
}

func (b *buffer) mergeNow(prefix, hash uint64, key, value []byte) bool {
	s, older := b.index.find(&b.arena, hash, key)
	if s.empty() {
		*s = newSlot(hash, b.push(prefix, key, value))
		return false
	}
	merged := b.combine(older, value)
	if len(merged) == len(older) {
		if len(merged) > 0 && &merged[0] != &older[0] {
			copy(older, merged)
		}
		return true
	}
	i, _ := slices.BinarySearchFunc(b.items, s.at, func(it item, at ref) int { return cmp.Compare(it.at, at) })
	b.items[i].size, b.stale = 0, true
	s.at = b.push(prefix, key, merged)
	return true
}
