package keyed

import (
	"cmp"
	"slices"
)

const (
	// cachedItems is the size up to which a table stays in the cache, so that waiting gains nothing.
	cachedItems = 4096
	// usualEntry is how far into an entry it pays to fetch before its size is known.
	usualEntry = 32
	// maxWaitingEntry bounds the copy that waiting takes.
	maxWaitingEntry = 1024
)

// Combine merges two values of one key. It must be associative. It may change older and return
// it; any other result need only stay valid until the next call.
type Combine func(older, newer []byte) []byte

// queue holds entries that wait to be merged together, so that their cache misses overlap.
type queue struct {
	entries []waitingEntry
	hashes  []uint64
	data    []byte
}

func (q *queue) clear() { q.entries, q.hashes, q.data = q.entries[:0], q.hashes[:0], q.data[:0] }

type waitingEntry struct {
	prefix           uint64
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
	q.data, q.hashes = append(append(q.data, key...), value...), append(q.hashes, hash)
	if q.entries = append(q.entries, waitingEntry{prefix, len(q.data) - len(value), len(q.data)}); len(q.entries) == warmItems {
		b.settle()
	}
	return false
}

func (b *buffer) settle() {
	q := &b.queue
	b.index.reserve(len(b.items) + len(q.entries))
	b.warmHomes(q.hashes)
	start := 0
	for i, e := range q.entries {
		b.mergeNow(e.prefix, q.hashes[i], q.data[start:e.keyEnd], q.data[e.keyEnd:e.valueEnd])
		start = e.valueEnd
	}
	q.clear()
}

// warmHomes touches the first slot of each of at most warmItems hashes, then the entry in it.
func (b *buffer) warmHomes(hashes []uint64) {
	if len(b.items) == 0 {
		return
	}
	var homes [warmItems]slot
	slots, mask := b.index.slots, uint64(len(b.index.slots)-1)
	for i, hash := range hashes {
		homes[i] = slots[hash&mask]
	}
	var sum byte
	for _, home := range homes[:len(hashes)] {
		// An empty slot leads to the first entry, which is harmless.
		chunk, start := b.chunks[home.at>>slabBits], int(home.at&(slabBytes-1))
		sum += chunk[start] + chunk[min(start+usualEntry, len(chunk)-1)]
	}
	b.warmth = sum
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
