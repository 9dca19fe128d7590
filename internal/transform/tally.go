package transform

import (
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
	// windowBytes is what one bit mask covers.
	windowBytes = 64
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
	for n+windowBytes <= tallyBatch && len(data) > 0 {
		if len(data) >= windowBytes+wordBytes {
			words, size := cutWords(m.batch[n:], data)
			if n, data = n+words, data[size:]; words > 0 {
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

// wordMasks keeps, for each length, that many bytes of a word.
var wordMasks = func() (masks [wordBytes]word) {
	for length := range masks {
		masks[length] = word{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

// cutWords takes the short keys that end in the first windowBytes of data, and says how much of
// data their records take. Finding all the ends first lets the work on the words overlap.
func cutWords(words []word, data []byte) (n, size int) {
	window := (*[windowBytes + wordBytes]byte)(data)
	for ends := separators(window); ends != 0; ends &= ends - 1 {
		end := bits.TrailingZeros64(ends)
		length := end - size
		if length >= wordBytes || window[end] < '\t' {
			break
		}
		text, mask := window[size:size+wordBytes], &wordMasks[length]
		words[n] = word{binary.LittleEndian.Uint64(text) & mask.low, binary.LittleEndian.Uint64(text[8:])&mask.high | uint64(length+1)<<56}
		if n, size = n+1, end+1; window[end] == '\t' {
			_, rest := record.Next(data[size:])
			return n, len(data) - len(rest)
		}
	}
	return n, size
}

// separators has a bit for each byte that is at most '\n', as a tab is.
func separators(window *[windowBytes + wordBytes]byte) (found uint64) {
	const ones, tops, packTops = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	for i := 0; i < windowBytes; i += 8 {
		eight := binary.LittleEndian.Uint64(window[i:])
		above := (eight&^tops + (0x7f-'\n')*ones) | eight
		found = found>>8 | (tops&^above)*packTops&(0xff<<56)
	}
	return found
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
