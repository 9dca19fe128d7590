package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"
)

const (
	minSlots = 256
	// hashFactor is 2^64 over the golden ratio. The high bits of a product with it are well mixed.
	hashFactor = 0x9e3779b97f4a7c15
	// slotBytes is the size of a slot, and slotsPerEntry how many an entry has on average.
	slotBytes, slotsPerEntry = 16, 3
	// maxKeyBytes is the longest value that is its own key, with its length.
	maxKeyBytes = 7
)

// dictionary numbers the distinct values of a chunk in order of appearance.
type dictionary struct {
	// plain holds the count entries, as their page does.
	plain buffer
	count int
	// memory holds a hash table with linear probing, which is at most half full.
	memory buffer
	slots  []slot
	shift  uint
}

type slot struct {
	// key is the value itself if that is a number or short, and else its hash with the top bit set.
	key uint64
	// number is the entry's code plus one, or zero in an empty slot. The entry lies at offset in plain.
	number, offset uint32
}

func (d *dictionary) release() {
	d.plain.release()
	d.memory.release()
	*d = dictionary{}
}

// encode gives the codes of plain values. It gives up, and forgets those values, if that would take
// more than maxCount entries or maxBytes of memory. It cannot be used again after that.
func (d *dictionary) encode(codes []int32, plain []byte, width, maxCount, maxBytes int) bool {
	if d.slots == nil {
		d.grow()
	}
	count, size := d.count, len(d.plain.data)
	fits := func() bool {
		return d.count <= maxCount && len(d.plain.data)+d.count*slotBytes*slotsPerEntry <= maxBytes
	}
	var done bool
	switch width {
	case 4:
		done = encodeNumbers(d, codes, unsafecast.Slice[uint32](plain), fits)
	case 8:
		done = encodeNumbers(d, codes, unsafecast.Slice[uint64](plain), fits)
	default:
		done = d.encodeArrays(codes, plain, width, fits)
	}
	if !done {
		d.memory.release()
		d.count, d.plain.data, d.slots = count, d.plain.data[:size], nil
	}
	return done
}

// find gives the first slot from at on that is empty or has the key.
func find(slots []slot, at, key uint64) uint64 {
	for ; ; at++ {
		at &= uint64(len(slots) - 1)
		if s := &slots[at]; s.key == key || s.number == 0 {
			return at
		}
	}
}

func encodeNumbers[T uint32 | uint64](d *dictionary, codes []int32, values []T, fits func() bool) bool {
	slots, shift := d.slots, d.shift&63
	for i, value := range values {
		key := uint64(value)
		s := &slots[find(slots, key*hashFactor>>shift, key)]
		number := s.number
		if number == 0 {
			if number = d.insert(s, key, unsafecast.Slice[byte](values[i:i+1])); !fits() {
				return false
			}
			slots, shift = d.slots, d.shift&63
		}
		codes[i] = int32(number - 1)
	}
	return true
}

func (d *dictionary) encodeArrays(codes []int32, plain []byte, width int, fits func() bool) bool {
	for i := range codes {
		value, rest := cutValue(plain, width)
		stored, isKey := plain[:len(plain)-len(rest)], len(value) <= maxKeyBytes
		var key uint64
		if plain = rest; isKey {
			key = binary.LittleEndian.Uint64(value[:8])&(1<<(8*len(value))-1) | uint64(len(value))<<56
		} else {
			key = xxh3.Hash(value) | 1<<63
		}
		at := find(d.slots, key*hashFactor>>(d.shift&63), key)
		for !isKey && d.slots[at].number != 0 && !bytes.HasPrefix(d.plain.data[d.slots[at].offset:], stored) {
			at = find(d.slots, at+1, key)
		}
		number := d.slots[at].number
		if number == 0 {
			if number = d.insert(&d.slots[at], key, stored); !fits() {
				return false
			}
		}
		codes[i] = int32(number - 1)
	}
	return true
}

// insert fills an empty slot, and gives its number.
func (d *dictionary) insert(s *slot, key uint64, stored []byte) uint32 {
	d.count++
	*s = slot{key: key, number: uint32(d.count), offset: uint32(len(d.plain.data))}
	copy(d.plain.extend(len(stored)), stored)
	if 2*d.count > len(d.slots) {
		d.grow()
	}
	return uint32(d.count)
}

func (d *dictionary) grow() {
	old, oldMemory := d.slots, d.memory
	defer oldMemory.release()
	size := max(2*len(old), minSlots)
	d.memory = buffer{}
	d.slots, d.shift = unsafecast.Slice[slot](d.memory.resize(size*slotBytes)), uint(64-bits.TrailingZeros(uint(size)))
	clear(d.slots)
	for _, s := range old {
		if s.number == 0 {
			continue
		}
		at := s.key * hashFactor >> d.shift
		for d.slots[at].number != 0 {
			at = (at + 1) % uint64(size)
		}
		d.slots[at] = s
	}
}
