// Package packed holds millions of short records at little more than their own size.
package packed

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
)

// pageBits is how many low bits of a key are looked for within a page, by a scan.
const pageBits = 6

// Map holds records under numbers that mostly come in runs, as task ids do. The zero value is empty.
//
// Neighbouring keys share a page, in which each record is the key's low bits, a length and the bytes. No byte
// of a page is ever overwritten, so a record that was handed out stays valid.
type Map[K ~uint64] struct {
	pages map[K][]byte
	count int
}

func lowBits[K ~uint64](key K) byte { return byte(key) & (1<<pageBits - 1) }

// first splits the first record off a page.
func first(page []byte) (record, rest []byte) {
	length, n := binary.Uvarint(page[1:])
	end := 1 + n + int(length)
	return page[1+n : end : end], page[end:]
}

// find returns a key's record, and the parts of its page before and after it.
func (m *Map[K]) find(key K) (record, before, after []byte, found bool) {
	page := m.pages[key>>pageBits]
	for rest := page; len(rest) > 0; rest = after {
		if record, after = first(rest); rest[0] == lowBits(key) {
			return record, page[:len(page)-len(rest)], after, true
		}
	}
	return nil, nil, nil, false
}

// Get returns a record, which the caller must not change.
func (m *Map[K]) Get(key K) ([]byte, bool) {
	record, _, _, found := m.find(key)
	return record, found
}

// Put stores a copy of the record, in place of any that the key had.
func (m *Map[K]) Put(key K, record []byte) {
	m.Delete(key)
	if m.pages == nil {
		m.pages = map[K][]byte{}
	}
	page := append(m.pages[key>>pageBits], lowBits(key))
	page = append(binary.AppendUvarint(page, uint64(len(record))), record...)
	if lowBits(key+1) == 0 {
		page = slices.Clone(page) // The page is probably full, and needs no room to grow.
	}
	m.pages[key>>pageBits] = page
	m.count++
}

// Delete removes a key's record, and returns it.
func (m *Map[K]) Delete(key K) ([]byte, bool) {
	record, before, after, found := m.find(key)
	switch {
	case !found:
		return nil, false
	case len(before) > 0:
		m.pages[key>>pageBits] = slices.Concat(before, after)
	case len(after) > 0:
		m.pages[key>>pageBits] = after
	default:
		delete(m.pages, key>>pageBits)
	}
	m.count--
	return record, true
}

// Len counts the records.
func (m *Map[K]) Len() int { return m.count }

// Snapshot returns a Map to read from, which later changes do not affect. It copies no record.
func (m *Map[K]) Snapshot() Map[K] { return Map[K]{pages: maps.Clone(m.pages), count: m.count} }

// All visits the pages by ascending key, and the records of each in the order put. The record that is being
// visited may be deleted.
func (m *Map[K]) All() iter.Seq2[K, []byte] {
	return func(yield func(K, []byte) bool) {
		for _, number := range slices.Sorted(maps.Keys(m.pages)) {
			for page := m.pages[number]; len(page) > 0; {
				record, rest := first(page)
				if !yield(number<<pageBits|K(page[0]), record) {
					return
				}
				page = rest
			}
		}
	}
}
