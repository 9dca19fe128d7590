package transform

import (
	"encoding/binary"
	"math/bits"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

const (
	// wordBytes is the size of a keyed.Word, which holds a key that is shorter.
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

type tallySlot struct {
	word  keyed.Word
	count uint64
}

var tallyPool keyed.Pool[tallySlot]

// tallySink is the map side of counting by the first column, as in a word count, where records
// are so short that the general path would spend most of its time between them. It counts short
// keys as pairs of integers and leaves the other records to the general path.
type tallySink struct {
	*aggregateSink
	slots []tallySlot
	words int
	limit int
	batch [tallyBatch]keyed.Word
	// others holds the lines of a batch that are left to the general path.
	others   []byte
	keyValue []byte
	// warmth keeps the loads that warm the cache from being optimized away.
	warmth uint64
}

func countsFirstColumn(step *dag.Step) bool {
	return step.Kind == dag.KindAggregate && len(step.Key) == 1 && step.Key[0].Column == 1 &&
		len(step.Compute) == 1 && step.Compute[0].Op == dag.OpCount && step.Compute[0].Field == dag.Field{}
}

func newTallySink(m *Mapper) sink {
	limit := firstTallySlots
	for limit < maxTallySlots && int64(2*limit*tallySlotBytes) <= m.task.Memory/2 {
		limit *= 2
	}
	s := &tallySink{aggregateSink: newAggregateSinkWithin(m, m.task.Memory-int64(limit*tallySlotBytes)), limit: limit}
	s.resize(firstTallySlots)
	return s
}

func (s *tallySink) takeLines(batch []byte) ([]byte, error) {
	s.others = s.others[:0]
	for rest := batch; len(rest) > 0; {
		var n int
		n, rest = s.gather(rest)
		s.count(s.batch[:n])
		// The table stays under two thirds full, with room for a whole batch and a free slot.
		if s.words < len(s.slots)*2/3 && s.words+tallyBatch < len(s.slots) {
			continue
		}
		if len(s.slots) < s.limit {
			s.resize(2 * len(s.slots))
		} else if err := s.drainWords(); err != nil {
			return nil, err
		}
	}
	return s.others, nil
}

// gather fills the batch with the short keys at the start of data.
func (s *tallySink) gather(data []byte) (n int, rest []byte) {
	for n+windowBytes <= tallyBatch && len(data) > 0 {
		if len(data) >= windowBytes+wordBytes {
			words, size := cutWords(s.batch[n:], data)
			if n, data = n+words, data[size:]; words > 0 {
				continue
			}
		}
		var rec []byte
		rec, data = record.Next(data)
		s.others = append(append(s.others, rec...), '\n')
	}
	return n, data
}

// cutWords takes the short keys that end in the first windowBytes of data, and says how much of
// data their records take. Finding all the ends first lets the work on the words overlap.
func cutWords(words []keyed.Word, data []byte) (n, size int) {
	window := (*[windowBytes + wordBytes]byte)(data)
	for ends := separators(window); ends != 0; ends &= ends - 1 {
		end := bits.TrailingZeros64(ends)
		length := end - size
		if length >= wordBytes || window[end] < '\t' {
			break
		}
		words[n] = keyed.WordOf((*[wordBytes]byte)(window[size:]), length)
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

func (s *tallySink) count(words []keyed.Word) {
	slots, mask := s.slots, uint64(len(s.slots)-1)
	var places [tallyBatch]uint32
	for i, w := range words {
		places[i] = uint32(w.Hash() & mask)
	}
	var warmth uint64
	for _, place := range places[:len(words)] {
		warmth += slots[place].word.Low + slots[place].count
	}
	for i, w := range words {
		place := uint64(places[i])
		for slots[place].word != w {
			if slots[place].count == 0 {
				slots[place].word = w
				s.words++
				break
			}
			place = (place + 1) & mask
		}
		slots[place].count++
	}
	s.warmth = warmth
	s.records += int64(len(words))
}

func (s *tallySink) resize(size int) {
	old, mask := s.slots, uint64(size-1)
	s.slots = tallyPool.Get(size)
	clear(s.slots)
	for _, slot := range old {
		if slot.count == 0 {
			continue
		}
		place := slot.word.Hash() & mask
		for s.slots[place].count != 0 {
			place = (place + 1) & mask
		}
		s.slots[place] = slot
	}
	tallyPool.Put(old)
}

// drainWords writes the counts as the entries that the general path would have made.
func (s *tallySink) drainWords() error {
	word, text := table.Vector{}, table.Type{Kind: table.Text}
	in := input{len: 1, fields: []*table.Vector{&word}}
	for _, slot := range s.slots {
		if slot.count == 0 {
			continue
		}
		word.Reset(text)
		if word.EndBytes(slot.word.Append(word.Bytes)); len(word.Bytes) == 0 {
			word.SetNull(0)
		}
		s.key, s.keyValue = s.appendKey(s.key[:0], &in, 0), s.keyValue[:0]
		if !keyShowsValues(in.fields, 0) {
			s.keyValues.load(&s.notes, &word)
			s.keyValue = s.keyValues.append(s.keyValue, 0)
		}
		s.value = binary.AppendUvarint(appendPart(s.value[:0], s.keyValue), slot.count)
		if err := s.putCombined(s.key, s.value); err != nil {
			return err
		}
	}
	if s.words > 0 {
		s.picker.Seen[0] = true
		s.notes.Fields[0].addType(text)
	}
	clear(s.slots)
	s.words = 0
	return nil
}

func (s *tallySink) finish() (int64, error) {
	if err := s.drainWords(); err != nil {
		return 0, err
	}
	return s.aggregateSink.finish()
}

func (s *tallySink) close() {
	tallyPool.Put(s.slots)
	s.slots = nil
	s.aggregateSink.close()
}
