package keyed

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// wordBytes holds a short key, zeros, and in the last byte its length plus one.
	wordBytes = 16
	// longKey is the upper half of the Word of a longer key, whose lower half is its hash.
	longKey = 0xff << 56
	// lookups is how many keys are looked up together, so that their cache misses overlap.
	lookups = 256
	// tableSlotBytes covers a slot and the arrays that it outgrew.
	tableSlotBytes = 48
)

// Word is a key of under 16 bytes as two integers, which compare and hash without a loop.
type Word struct{ Low, High uint64 }

// wordMasks keeps, for each length, that many bytes of a word.
var wordMasks = func() (masks [wordBytes]Word) {
	for length := range masks {
		masks[length] = Word{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

// WordOf takes the first length bytes of data, which must be followed by enough others to fill a Word.
func WordOf(data *[wordBytes]byte, length int) Word {
	mask := &wordMasks[length]
	return Word{binary.LittleEndian.Uint64(data[:]) & mask.Low, binary.LittleEndian.Uint64(data[8:])&mask.High | uint64(length+1)<<56}
}

// Append appends the bytes that the Word was made of.
func (w Word) Append(dst []byte) []byte {
	end := len(dst) + int(w.High>>56) - 1
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, w.Low), w.High)[:end]
}

// Hash gives 32 well-mixed bits.
func (w Word) Hash() uint64 {
	high, low := bits.Mul64(w.Low^Golden, w.High^0x2d358dccaa6c78a5)
	return (high ^ low) * Golden >> 32
}

// Golden is 2^64 over the golden ratio. Its multiples spread evenly, and in step with no period.
const Golden = 0x9e3779b97f4a7c15

// List holds byte strings one after another.
type List struct {
	// Data may be appended to. End then closes the string.
	Data []byte
	ends []uint32
}

// End closes the string that was appended to Data, and takes the result of that append.
func (l *List) End(data []byte) { l.Data, l.ends = data, append(l.ends, uint32(len(data))) }

// Add copies a string.
func (l *List) Add(s []byte) { l.End(append(l.Data, s...)) }

// Len counts the strings.
func (l *List) Len() int { return len(l.ends) }

// At gives a string.
func (l *List) At(i int) []byte {
	if i == 0 {
		return l.Data[:l.ends[0]]
	}
	return l.Data[l.ends[i-1]:l.ends[i]]
}

// Reset drops the strings.
func (l *List) Reset() { l.Data, l.ends = l.Data[:0], l.ends[:0] }

// Bytes is the memory that the strings take, with the room that growing leaves.
func (l *List) Bytes() int { return 2 * (len(l.Data) + 4*len(l.ends)) }

type tableSlot struct {
	word Word
	// number is one more than the key's, and 0 in a free slot.
	number int32
}

var tablePool Pool[tableSlot]

// Table numbers distinct keys from 0, in the order that they first come.
type Table struct {
	// Keys holds the keys by number. Callers only read it.
	Keys  List
	slots []tableSlot
	// lastSlots is the size before the last Reset, as the next keys are likely to be as many.
	lastSlots int
	// warmth keeps the loads that warm the cache from being optimized away.
	warmth int32
}

// Find appends the number of each key to numbers, and adds the keys that are new.
func (t *Table) Find(numbers []int32, keys *List) []int32 {
	keys.Data = slices.Grow(keys.Data, wordBytes)
	var words [lookups]Word
	var places [lookups]uint32
	for first := 0; first < keys.Len(); first += lookups {
		count := min(lookups, keys.Len()-first)
		t.reserve(t.Keys.Len() + count)
		slots, mask := t.slots, uint32(len(t.slots)-1)
		for i := range count {
			if key := keys.At(first + i); len(key) < wordBytes {
				words[i] = WordOf((*[wordBytes]byte)(key[:wordBytes]), len(key))
			} else {
				words[i] = Word{Hash(key), longKey}
			}
			places[i] = uint32(words[i].Hash()) & mask
		}
		var warmth int32
		for _, place := range places[:count] {
			warmth += slots[place].number + int32(slots[place].word.Low)
		}
		t.warmth = warmth
		for i, word := range words[:count] {
			slot := &slots[places[i]]
			for place := places[i]; slot.word != word || word.High == longKey && string(t.Keys.At(int(slot.number-1))) != string(keys.At(first+i)); {
				if slot.number == 0 {
					t.Keys.Add(keys.At(first + i))
					*slot = tableSlot{word, int32(t.Keys.Len())}
					break
				}
				place = (place + 1) & mask
				slot = &slots[place]
			}
			numbers = append(numbers, slot.number-1)
		}
	}
	return numbers
}

// reserve keeps the table under two thirds full.
func (t *Table) reserve(keys int) {
	if 3*keys < 2*len(t.slots) {
		return
	}
	old := t.slots
	t.slots = tablePool.Get(max(2*keys, t.lastSlots))
	clear(t.slots)
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.number == 0 {
			continue
		}
		place := uint32(slot.word.Hash()) & mask
		for t.slots[place].number != 0 {
			place = (place + 1) & mask
		}
		t.slots[place] = slot
	}
	tablePool.Put(old)
}

// Bytes is the memory that the table takes.
func (t *Table) Bytes() int { return len(t.slots)*tableSlotBytes + t.Keys.Bytes() }

// Reset drops the keys, and frees the slots.
func (t *Table) Reset() {
	tablePool.Put(t.slots)
	t.slots, t.lastSlots = nil, len(t.slots)/2
	t.Keys.Reset()
}
