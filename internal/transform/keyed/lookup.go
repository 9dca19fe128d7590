package keyed

import (
	"encoding/binary"
	"math"
	"slices"
)

// A stored value follows a link: the ref of the key's next entry, then a byte that marks it found.
const (
	foundAt   = 4
	linkBytes = foundAt + 1
	noEntry   = ref(math.MaxUint32)
)

// Lookup is the table of a hash join: Add everything, Seal, then Probe.
// It never spills, so the caller bounds what it adds.
type Lookup struct {
	buffer  buffer
	scratch []byte
}

// Add copies an entry.
func (l *Lookup) Add(key, value []byte) {
	l.scratch = append(append(l.scratch[:0], make([]byte, linkBytes)...), value...)
	l.buffer.push(Hash(key), key, l.scratch)
}

// Seal links the entries of each key, last to first so that they are found first to last.
func (l *Lookup) Seal() {
	b := &l.buffer
	b.index.reserve(len(b.items) + 1)
	for _, it := range slices.Backward(b.items) {
		key, value := b.entry(it.at)
		s, _ := b.index.find(&b.arena, it.prefix, key)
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

// Probe visits each entry of a segment with the values of its key, and marks that key as found.
func (l *Lookup) Probe(segment []byte, visit func(key, value []byte, matches Matches) error) error {
	b := &l.buffer
	var hashes [warmItems]uint64
	var entries [warmItems]struct{ key, value []byte }
	n := 0
	settle := func() error {
		b.warmHomes(hashes[:n])
		for i, e := range entries[:n] {
			_, linked := b.index.find(&b.arena, hashes[i], e.key)
			if linked != nil && linked[foundAt] == 0 {
				linked[foundAt] = 1
			}
			if err := visit(e.key, e.value, Matches{&b.arena, linked}); err != nil {
				return err
			}
		}
		n = 0
		return nil
	}
	err := ReadSegment(segment, func(key, value []byte) error {
		hashes[n], entries[n].key, entries[n].value = Hash(key), key, value
		if n++; n < warmItems {
			return nil
		}
		return settle()
	})
	if err != nil {
		return err
	}
	return settle()
}

// More reports whether a value is left.
func (m *Matches) More() bool { return m.linked != nil }

// Next takes a value.
func (m *Matches) Next() []byte {
	value, next := m.linked[linkBytes:], ref(binary.LittleEndian.Uint32(m.linked))
	m.linked = nil
	if next != noEntry {
		_, m.linked = m.arena.entry(next)
	}
	return value
}

// Each visits the entries in the order added, saying whether Probe met their key.
func (l *Lookup) Each(visit func(key, value []byte, found bool) error) error {
	b := &l.buffer
	for _, it := range b.items {
		key, linked := b.entry(it.at)
		_, first := b.index.find(&b.arena, it.prefix, key)
		if err := visit(key, linked[linkBytes:], first[foundAt] != 0); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the memory.
func (l *Lookup) Close() { l.buffer.close() }
