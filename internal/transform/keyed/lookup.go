package keyed

import (
	"encoding/binary"
	"math"
	"slices"
)

// A stored value follows a link: the ref of the key's next entry, then a byte that is the caller's mark.
const (
	markAt    = 4
	linkBytes = markAt + 1
	noEntry   = ref(math.MaxUint32)
	// usualEntry is how far into an entry it pays to fetch before its size is known.
	usualEntry = 32
)

// Lookup is the table of a hash join: Add everything, Seal, then Probe.
// It never spills, so the caller bounds what it adds.
type Lookup struct {
	buffer  buffer
	index   index
	scratch []byte
	// waiting holds the entries of a Probe that are looked up together, so that their cache misses overlap.
	waiting [warmItems]struct{ key, value []byte }
	hashes  [warmItems]uint64
}

// Add copies an entry.
func (l *Lookup) Add(key, value []byte) {
	l.scratch = append(append(l.scratch[:0], make([]byte, linkBytes)...), value...)
	l.buffer.push(Hash(key), key, l.scratch)
}

// Seal links the entries of each key, last to first so that they are found first to last.
func (l *Lookup) Seal() {
	b := &l.buffer
	l.index = newIndex(len(b.items))
	for _, it := range slices.Backward(b.items) {
		key, value := b.entry(it.at)
		s, _ := l.index.find(&b.arena, it.prefix, key)
		next := s.at
		if s.empty() {
			next = noEntry
		}
		binary.LittleEndian.PutUint32(value, uint32(next))
		*s = newSlot(it.prefix, it.at)
	}
}

// Matches steps through the values of one key.
type Matches struct {
	arena  *arena
	linked []byte
}

// Probe visits each entry of a segment with the values of its key.
func (l *Lookup) Probe(segment []byte, visit func(key, value []byte, matches Matches) error) error {
	n := 0
	lookUp := func() error {
		l.warmSlots(l.hashes[:n])
		for i, e := range l.waiting[:n] {
			_, linked := l.index.find(&l.buffer.arena, l.hashes[i], e.key)
			if err := visit(e.key, e.value, Matches{&l.buffer.arena, linked}); err != nil {
				return err
			}
		}
		n = 0
		return nil
	}
	err := ReadSegment(segment, func(key, value []byte) error {
		l.hashes[n], l.waiting[n].key, l.waiting[n].value = Hash(key), key, value
		if n++; n < warmItems {
			return nil
		}
		return lookUp()
	})
	if err != nil {
		return err
	}
	return lookUp()
}

// warmSlots touches the first slot of each hash, then the entry in it.
func (l *Lookup) warmSlots(hashes []uint64) {
	b := &l.buffer
	if len(b.items) == 0 {
		return
	}
	var first [warmItems]slot
	mask := uint64(len(l.index.slots) - 1)
	for i, hash := range hashes {
		first[i] = l.index.slots[hash&mask]
	}
	var sum byte
	for _, s := range first[:len(hashes)] {
		// An empty slot leads to the first entry, which is harmless.
		chunk, start := b.chunks[s.at>>slabBits], int(s.at&(slabBytes-1))
		sum += chunk[start] + chunk[min(start+usualEntry, len(chunk)-1)]
	}
	b.warmth = sum
}

// More reports whether a value is left.
func (m *Matches) More() bool { return m.linked != nil }

// Next takes a value, and its mark, which starts as 0 and is the caller's to set.
func (m *Matches) Next() (value []byte, mark *byte) {
	linked := m.linked
	m.linked = nil
	if next := ref(binary.LittleEndian.Uint32(linked)); next != noEntry {
		_, m.linked = m.arena.entry(next)
	}
	return linked[linkBytes:], &linked[markAt]
}

// Each visits the values in the order added, and says whether each was marked.
func (l *Lookup) Each(visit func(value []byte, marked bool) error) error {
	for _, it := range l.buffer.items {
		_, linked := l.buffer.entry(it.at)
		if err := visit(linked[linkBytes:], linked[markAt] != 0); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the memory.
func (l *Lookup) Close() {
	l.buffer.close()
	slotPool.Put(l.index.slots)
	l.index.slots = nil
}
