package transform

import (
	"math/bits"

	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// maxKeyCodes is the most combinations of dictionary entries that get a place each.
const maxKeyCodes = 1 << 18

// combiningSink is what aggregate and distinct share on the map side: one entry for each key.
type combiningSink struct {
	hashedSink
	combiner
	memory int64
	// valueWeight is what an entry weighs beyond its key.
	valueWeight int
	sketch      weightSketch

	// encodeKey is Mapper.appendKey, unless whole records are the keys.
	encodeKey func(dst []byte, in *input, row int) []byte
	// lookups holds the keys of the rows in lookupRows, and rowGroups each row's group.
	lookups    keyed.List
	lookupRows []int32
	rowGroups  []int32
	// lookedUp counts the lookups, and the rows found by their codes, since the last flush.
	lookedUp int

	// places has one more than the group of each combination of the dictionaries' entries, or 0.
	// codes has each row's combination.
	dictionaries            []*table.Vector
	places, codes, integers []int32
}

// newCombiningSink gives most of the memory to the table, and the rest to filing what it drains.
func newCombiningSink(m *Mapper, memory int64) combiningSink {
	return combiningSink{hashedSink: newHashedSink(m, memory/4), memory: memory * 3 / 4, encodeKey: m.appendKey}
}

// findGroups gives the group of each record. appendFirst gets the first record of each new group.
// Where it can, it spares most rows the encoding and hashing of their key.
func (s *combiningSink) findGroups(in *input, appendFirst func(dst []byte, row int) []byte) []int32 {
	keys := in.fields[:len(s.task.Step.Key)]
	s.lookupRows = s.lookupRows[:0]
	switch {
	case len(keys) == 0 && len(s.task.Step.Compute) == 0:
	case s.encodeRows(keys, in.len):
		return s.findByCodes(in, appendFirst)
	case len(keys) == 1 && keys[0].Type.Kind.InInts() && keys[0].Type.Kind != table.Number && !keys[0].MayHaveNulls() && len(keys[0].Bigs) == 0:
		return s.findByRuns(in, keys[0].Ints, appendFirst)
	}
	s.lookupRows = append(s.lookupRows, table.FirstRows(in.len)...)
	return s.lookUp(in, appendFirst)
}

func (s *combiningSink) lookUp(in *input, appendFirst func(dst []byte, row int) []byte) []int32 {
	s.lookups.Reset()
	s.lookedUp += len(s.lookupRows)
	for _, row := range s.lookupRows {
		s.lookups.End(s.encodeKey(s.lookups.Data, in, int(row)))
	}
	return s.find(&s.lookups, func(dst []byte, i int) []byte { return appendFirst(dst, int(s.lookupRows[i])) })
}

// findByRuns looks up only the rows that differ from the one before, as files are often sorted.
func (s *combiningSink) findByRuns(in *input, values []int64, appendFirst func(dst []byte, row int) []byte) []int32 {
	s.rowGroups = table.Sized(s.rowGroups, in.len)
	for row := range s.rowGroups {
		if row == 0 || values[row] != values[row-1] {
			s.lookupRows = append(s.lookupRows, int32(row))
		}
		s.rowGroups[row] = int32(len(s.lookupRows) - 1)
	}
	found := s.lookUp(in, appendFirst)
	for row, run := range s.rowGroups {
		s.rowGroups[row] = found[run]
	}
	return s.rowGroups
}

// smallIntegers stand in as dictionaries for integers from 0 up to a power of two, which are their own codes.
var smallIntegers = func() (sizes [17]table.Vector) {
	for i := range sizes {
		sizes[i].Len = 1 << i
	}
	return sizes
}()

// dictionaryOf gives a field's dictionary, or nil if it has no codes. before is the one that it had last.
func dictionaryOf(v, before *table.Vector) *table.Vector {
	if v.Dictionary != nil || v.Type.Kind != table.Int || len(v.Bigs) > 0 {
		return v.Dictionary
	}
	var all uint64
	for _, value := range v.Ints {
		all |= uint64(value)
	}
	for size := bits.Len64(all); size < len(smallIntegers); size++ {
		if before == &smallIntegers[size] {
			return before
		}
	}
	if size := bits.Len64(all); size < len(smallIntegers) {
		return &smallIntegers[size]
	}
	return nil
}

// encodeRows fills s.codes, if every key field has a dictionary and there are few enough combinations.
// With no key there is one.
func (s *combiningSink) encodeRows(keys []*table.Vector, rows int) bool {
	combinations := 1
	s.dictionaries = grown(s.dictionaries, len(keys))
	for i, v := range keys {
		dictionary := dictionaryOf(v, s.dictionaries[i])
		if dictionary != s.dictionaries[i] {
			s.dictionaries[i], s.places = dictionary, s.places[:0]
		}
		if dictionary == nil {
			return false
		}
		// The last code of each field stands for null.
		if combinations *= dictionary.Len + 1; combinations > maxKeyCodes {
			return false
		}
	}
	s.places = grown(s.places, combinations)
	s.codes = grown(s.codes[:0], rows)
	for i, v := range keys {
		codes, null, own := s.codes, int32(s.dictionaries[i].Len), v.Codes
		if v.Dictionary == nil {
			s.integers = table.Sized(s.integers, rows)
			for row, value := range v.Ints {
				s.integers[row] = int32(value)
			}
			own = s.integers
		}
		for row, code := range own[:rows] {
			codes[row] = codes[row]*(null+1) + code
		}
		for row, isNull := range v.Nulls {
			if isNull {
				codes[row] += null - own[row]
			}
		}
	}
	return true
}

// findByCodes looks up only the first row of each combination.
func (s *combiningSink) findByCodes(in *input, appendFirst func(dst []byte, row int) []byte) []int32 {
	const pending = -1
	places := s.places
	s.lookedUp += len(s.codes)
	for row, code := range s.codes {
		if places[code] == 0 {
			places[code], s.lookupRows = pending, append(s.lookupRows, int32(row))
		}
	}
	for i, group := range s.lookUp(in, appendFirst) {
		places[s.codes[s.lookupRows[i]]] = group + 1
	}
	for row, code := range s.codes {
		s.codes[row] = places[code] - 1
	}
	return s.codes
}

// hash gives the hash that decides an entry's bucket. Without fields in the key, an aggregate has one
// bucket, and a distinct's keys are whole records.
func (s *combiningSink) hash(key []byte) uint64 {
	if fields := len(s.task.Step.Key); fields > 0 {
		return s.keys.Hash(key, fields)
	}
	return keyed.Hash(key)
}

func (s *combiningSink) putCombined(key, value []byte) error {
	s.sketch.add(keyed.Hash(key), weigh(key, nil)+int64(s.valueWeight))
	return s.put(s.hash(key), key, value)
}

// cachedKeys is how many keys a table can have and stay in a core's cache. Beyond that it must earn
// its cache misses, by finding at least one key in five.
const cachedKeys = 16 << 10

func (s *combiningSink) flushIfOver() error {
	if keys := s.firsts.Len(); !s.over(s.memory) && (keys < cachedKeys || 4*s.lookedUp >= 5*keys) {
		return nil
	}
	s.places, s.lookedUp = s.places[:0], 0
	return s.drain(s.putCombined)
}

func (s *combiningSink) finish() (int64, error) {
	if err := s.drain(s.putCombined); err != nil {
		return 0, err
	}
	s.weight += s.sketch.estimate()
	return s.hashedSink.finish()
}

func (s *combiningSink) close() {
	s.release()
	s.hashedSink.close()
}
