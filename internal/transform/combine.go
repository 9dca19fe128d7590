package transform

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"dagjob.dev/dagjob/internal/transform/keyed"
)

// accumulator keeps one running value for each of many groups, which are numbered from 0.
// States combine associatively, so that it does not matter when a task flushes them.
type accumulator interface {
	// resize adds empty groups, or with 0 drops all. release also frees their memory.
	resize(groups int)
	release()
	// add takes each record of a map's input into the group that groups names for it.
	add(in *input, groups []int32) error
	appendState(dst []byte, group int) []byte
	// absorb takes in a state of later records, and returns the bytes that follow it.
	absorb(group int, state []byte) (rest []byte)
	// bytes is the memory that the groups take.
	bytes() int
}

// grown lengthens a slice with zeros, or empties it.
func grown[T any](s []T, n int) []T {
	if n < len(s) {
		return s[:n]
	}
	return append(s, make([]T, n-len(s))...)
}

// appendPart and nextPart frame bytes with their length.
func appendPart(dst, part []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func nextPart(data []byte) (part, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size+int(length):]
}

// combiner holds one entry for each key. Its value is a payload from the key's first record, as a
// part, and then the state of each accumulator.
type combiner struct {
	table        keyed.Table
	firsts       keyed.List
	accumulators []accumulator
	groups       []int32
	drained      []byte
}

// find gives each key its group, and calls appendFirst with the index of each key that is new.
func (c *combiner) find(keys *keyed.List, appendFirst func(dst []byte, i int) []byte) []int32 {
	c.groups = c.table.Find(c.groups[:0], keys)
	for i := 0; c.firsts.Len() < c.table.Keys.Len(); i++ {
		if int(c.groups[i]) == c.firsts.Len() {
			c.firsts.End(appendFirst(c.firsts.Data, i))
		}
	}
	for _, a := range c.accumulators {
		a.resize(c.firsts.Len())
	}
	return c.groups
}

func (c *combiner) add(in *input, groups []int32) error {
	for _, a := range c.accumulators {
		if err := a.add(in, groups); err != nil {
			return err
		}
	}
	return nil
}

// absorb takes in entries that other combiners wrote.
func (c *combiner) absorb(keys, values *keyed.List) {
	groups := c.find(keys, func(dst []byte, i int) []byte {
		first, _ := nextPart(values.At(i))
		return append(dst, first...)
	})
	for i, group := range groups {
		_, state := nextPart(values.At(i))
		for _, a := range c.accumulators {
			state = a.absorb(int(group), state)
		}
	}
}

// maxCombinerBytes keeps offsets within 32 bits. More would only miss the cache more.
const maxCombinerBytes = 256 << 20

// over reports whether the entries take more than a budget.
func (c *combiner) over(memory int64) bool {
	used := c.table.Bytes() + c.firsts.Bytes()
	for _, a := range c.accumulators {
		used += a.bytes()
	}
	return int64(used) > min(memory, maxCombinerBytes)
}

// drain passes on the entries, in the order that their keys first came, and drops them.
func (c *combiner) drain(visit keyed.Visit) error {
	for group := range c.firsts.Len() {
		c.drained = appendPart(c.drained[:0], c.firsts.At(group))
		for _, a := range c.accumulators {
			c.drained = a.appendState(c.drained, group)
		}
		if err := visit(c.table.Keys.At(group), c.drained); err != nil {
			return err
		}
	}
	c.reset()
	return nil
}

func (c *combiner) reset() {
	c.table.Reset()
	c.firsts.Reset()
	for _, a := range c.accumulators {
		a.resize(0)
	}
}

func (c *combiner) release() {
	c.table.Reset()
	for _, a := range c.accumulators {
		a.release()
	}
}

// absorbEntries is how many entries a reducer looks up together.
const absorbEntries = 256

// combinedSort is the reduce side of a combiner. It combines entries while they fit in memory, sorts
// them, and combines again those of one key that were spilled apart.
type combinedSort struct {
	combiner
	sorter       *keyed.Sorter
	memory       int64
	keys, values keyed.List
}

func (r *reducer) newCombinedSort(accumulators []accumulator) *combinedSort {
	return &combinedSort{combiner: combiner{accumulators: accumulators}, sorter: r.newSorter(r.Memory / 2), memory: r.Memory / 2}
}

func (s *combinedSort) add(key, value []byte) error {
	s.keys.Add(key)
	if s.values.Add(value); s.keys.Len() < absorbEntries && len(s.keys.Data)+len(s.values.Data) < chunkBytes {
		return nil
	}
	if s.absorbWaiting(); s.over(s.memory) {
		return s.drain(s.sorter.Add)
	}
	return nil
}

// endKeys says that no key which has come so far will come again, so that the table can start small.
func (s *combinedSort) endKeys() error {
	s.absorbWaiting()
	return s.drain(s.sorter.Add)
}

func (s *combinedSort) absorbWaiting() {
	s.absorb(&s.keys, &s.values)
	s.keys.Reset()
	s.values.Reset()
}

// keyVisitor takes the keys of a combinedSort in order.
type keyVisitor struct {
	// end gets each key and its first payload, while the accumulators hold the key as group 0.
	end keyed.Visit
	// extension, if set, comes before that for each entry that was given to the sorter itself. Its key
	// must extend one of the combiner's, of which none may be a prefix of another. It gets the rest of that key.
	extension keyed.Visit
}

func (s *combinedSort) each(visitor keyVisitor) error {
	if err := s.endKeys(); err != nil {
		return err
	}
	var current, first []byte
	open := false
	err := s.sorter.Each(func(key, value []byte) error {
		extends := open && bytes.HasPrefix(key, current)
		if extends && len(key) > len(current) && visitor.extension != nil {
			return visitor.extension(key[len(current):], value)
		}
		payload, state := nextPart(value)
		if !extends || len(key) > len(current) {
			if open {
				if err := visitor.end(current, first); err != nil {
					return err
				}
			}
			current, first, open = append(current[:0], key...), append(first[:0], payload...), true
			for _, a := range s.accumulators {
				a.resize(0)
				a.resize(1)
			}
		}
		for _, a := range s.accumulators {
			state = a.absorb(0, state)
		}
		return nil
	})
	if err != nil || !open {
		return err
	}
	return visitor.end(current, first)
}

func (s *combinedSort) close() {
	s.release()
	s.sorter.Close()
}

// sketchKeys gives estimates within about 6%.
const sketchKeys = 256

// weightSketch estimates the weight of one entry for each key, from the keys with the least hashes.
// Adding a key again changes nothing, so early flushes do not show in it.
type weightSketch struct {
	least []weighedKey
}

type weighedKey struct {
	hash   uint64
	weight int64
}

// add takes a key's hash and the weight of its entry, which must not depend on when that is flushed.
func (s *weightSketch) add(hash uint64, weight int64) {
	if len(s.least) == sketchKeys && hash >= s.least[sketchKeys-1].hash {
		return
	}
	i, found := slices.BinarySearchFunc(s.least, hash, func(k weighedKey, hash uint64) int { return cmp.Compare(k.hash, hash) })
	if !found {
		s.least = slices.Insert(s.least[:min(len(s.least), sketchKeys-1)], i, weighedKey{hash, weight})
	}
}

func (s *weightSketch) estimate() int64 {
	var sum int64
	for _, key := range s.least {
		sum += key.weight
	}
	if len(s.least) < sketchKeys {
		return sum
	}
	return int64(float64(sum) * (math.MaxUint64 / float64(s.least[sketchKeys-1].hash)))
}
