package transform

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

const (
	// wordBytes holds a short key, zeros, and in the last byte its length plus one.
	wordBytes = 16
	// tallySlotBytes covers a slot and the arrays that it outgrew.
	tallySlotBytes = 48
	// firstTallySlots keeps a tiny task's table tiny; past maxTallySlots, few keys repeat.
	firstTallySlots = 2 * tallyBatch
	maxTallySlots   = 1 << 21
	// tallyBatch is how many words are looked up together, so that their cache misses overlap.
	tallyBatch = 256
)

type word struct{ low, high uint64 }

type tallySlot struct {
	word  word
	count uint64
}

var tallyPool keyed.Pool[tallySlot]

// tallyMapper is the map side of counting by the first column, as in a word count, where records
// are so short that the general path would spend most of its time between them. It counts short
// keys as pairs of integers and leaves the other records to the general path.
type tallyMapper struct {
	*fieldMapper
	general *combiningSink
	slots   []tallySlot
	keys    int
	limit   int
	batch   [tallyBatch]word
	// warmth keeps the loads that warm the cache from being optimized away.
	warmth uint64
}

func countsFirstColumn(step *dag.Step) bool {
	return step.Kind == dag.KindAggregate && len(step.Key) == 1 && step.Key[0].Column == 1 &&
		len(step.Compute) == 1 && step.Compute[0].Op == dag.OpCount && step.Compute[0].Field == dag.Field{}
}

func newTallyMapper(t *Task, out block.Writer) *tallyMapper {
	limit := firstTallySlots
	for limit < maxTallySlots && int64(2*limit*tallySlotBytes) <= t.Memory*3/4 {
		limit *= 2
	}
	general := newCombiningSink(t, t.Memory-int64(limit*tallySlotBytes), out)
	m := &tallyMapper{fieldMapper: newFieldMapper(t, 0, general), general: general, limit: limit}
	m.resize(firstTallySlots)
	return m
}

func (m *tallyMapper) Write(batch []byte) (int, error) {
	for rest := batch; len(rest) > 0; {
		var n int
		var err error
		if n, rest, err = m.gather(rest); err != nil {
			return 0, err
		}
		m.count(m.batch[:n])
		// The table stays under two thirds full, with room for a whole batch and a free slot.
		if m.keys < len(m.slots)*2/3 && m.keys+tallyBatch < len(m.slots) {
			continue
		}
		if len(m.slots) < m.limit {
			m.resize(2 * len(m.slots))
		} else if err := m.drain(); err != nil {
			return 0, err
		}
	}
	return len(batch), nil
}

// gather fills the batch with the short keys at the start of data.
func (m *tallyMapper) gather(data []byte) (n int, rest []byte, err error) {
	for n < tallyBatch && len(data) > 0 {
		if len(data) >= wordBytes {
			w, length := cutWord(binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:]))
			if length < wordBytes && data[length] == '\n' {
				m.batch[n], n, data = w, n+1, data[length+1:]
				continue
			}
			if length < wordBytes && data[length] == '\t' {
				m.batch[n], n = w, n+1
				_, data, _ = bytes.Cut(data[length:], []byte{'\n'})
				continue
			}
		}
		var rec []byte
		rec, data = record.Next(data)
		if err := m.add(rec); err != nil {
			return 0, nil, err
		}
	}
	return n, data, nil
}

// cutWord keeps the bytes before the first that is at most '\n', as a tab is. It has no branch,
// since the lengths of words cannot be predicted.
func cutWord(low, high uint64) (w word, length int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	inLow, inHigh := (low-('\n'+1)*ones)&^low&tops, (high-('\n'+1)*ones)&^high&tops
	lowMask := (inLow&-inLow)>>7 - 1
	highMask := ((inHigh&-inHigh)>>7 - 1) & uint64(int64(lowMask)>>63)
	length = (bits.Len64(lowMask) + bits.Len64(highMask)) / 8
	return word{low & lowMask, high&highMask | uint64(length+1)<<56}, length
}

func (w word) hash() uint64 {
	high, low := bits.Mul64(w.low^golden, w.high^0x2d358dccaa6c78a5)
	return (high ^ low) * golden >> 32
}

func (m *tallyMapper) count(words []word) {
	slots, mask := m.slots, uint64(len(m.slots)-1)
	var places [tallyBatch]uint32
	for i, w := range words {
		places[i] = uint32(w.hash() & mask)
	}
	var warmth uint64
	for _, place := range places[:len(words)] {
		warmth += slots[place].word.low + slots[place].count
	}
	for i, w := range words {
		place := uint64(places[i])
		for slots[place].word != w {
			if slots[place].count == 0 {
				slots[place].word = w
				m.keys++
				break
			}
			place = (place + 1) & mask
		}
		slots[place].count++
	}
	m.warmth = warmth
	m.records += int64(len(words))
}

func (m *tallyMapper) resize(size int) {
	old, mask := m.slots, uint64(size-1)
	m.slots = tallyPool.Get(size)
	clear(m.slots)
	for _, slot := range old {
		if slot.count == 0 {
			continue
		}
		place := slot.word.hash() & mask
		for m.slots[place].count != 0 {
			place = (place + 1) & mask
		}
		m.slots[place] = slot
	}
	tallyPool.Put(old)
}

// drain writes the counts as the entries that the general path would have made.
func (m *tallyMapper) drain() error {
	var text [wordBytes]byte
	var state [countBytes]byte
	values, sink := make([]record.Value, 1), m.general
	for _, slot := range m.slots {
		if slot.count == 0 {
			continue
		}
		binary.LittleEndian.PutUint64(text[:], slot.word.low)
		binary.LittleEndian.PutUint64(text[8:], slot.word.high)
		binary.LittleEndian.PutUint64(state[:], slot.count)
		values[0].Kind, values[0].Text = record.String, text[:text[wordBytes-1]-1]
		if len(values[0].Text) == 0 {
			values[0].Kind = record.Null
		}
		key := sink.codec.encodeKey(values)
		hash := keyed.Hash(key)
		sink.sketch.add(hash, weigh(key, state[:]))
		if err := sink.scatter.Add(keyed.Bucket(hash, sink.buckets), key, state[:]); err != nil {
			return err
		}
		m.seen = m.named
	}
	clear(m.slots)
	m.keys = 0
	return nil
}

func (m *tallyMapper) Finish() (dag.Totals, error) {
	if err := m.drain(); err != nil {
		return dag.Totals{}, err
	}
	return m.fieldMapper.Finish()
}

func (m *tallyMapper) Close() {
	tallyPool.Put(m.slots)
	m.slots = nil
	m.fieldMapper.Close()
}
