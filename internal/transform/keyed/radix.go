package keyed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// prefixBytes of a key fill a prefix. Its last byte is the number of bytes that the key had
	// left, up to continues, so that a shorter key sorts before its own extensions.
	prefixBytes = 7
	continues   = prefixBytes + 1
	// insertionItems is the most that an insertion sort orders faster than a counting pass.
	insertionItems = 24
	// radixBits keeps a pass's counters, and the lines that it writes to, in the cache.
	radixBits = 11
	// maxLevels bounds the stack for keys that part only a few at a time.
	maxLevels = 32
)

func keyPrefix(key []byte) uint64 {
	if len(key) >= continues {
		return binary.BigEndian.Uint64(key)&^0xff | continues
	}
	prefix := uint64(len(key))
	for i, c := range key {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}

// radixSort is a stable most-significant-digit sort. The items' keys agree in their first depth
// bytes, and their prefixes hold what follows.
func (b *buffer) radixSort(items, scratch []item, depth, level int) {
	switch {
	case len(items) <= insertionItems:
		b.insertionSort(items, depth)
		return
	case level > maxLevels:
		b.compareSort(items, depth)
		return
	}
	var differing uint64
	for i := range items {
		differing |= items[i].prefix ^ items[0].prefix
	}
	switch {
	case differing != 0:
		b.distribute(items, scratch, differing, depth, level)
	case byte(items[0].prefix) == continues:
		b.radixSort(items, scratch, b.advance(items, depth+prefixBytes), level+1)
	}
}

// distribute sorts by the highest bits in which the prefixes differ, then each part by the rest.
func (b *buffer) distribute(items, scratch []item, differing uint64, depth, level int) {
	width := min(bits.Len(uint(len(items))), radixBits, bits.Len64(differing)-bits.TrailingZeros64(differing))
	shift, mask := uint(bits.Len64(differing)-width)&63, uint64(1)<<width-1
	// Most passes are small, and should not pay for clearing the counters of a large one.
	const fewBits = 8
	var ends []uint32
	if width <= fewBits {
		ends = make([]uint32, 1<<fewBits)[:mask+1]
	} else {
		ends = make([]uint32, 1<<radixBits)[:mask+1]
	}
	for i := range items {
		ends[items[i].prefix>>shift&mask]++
	}
	var total uint32
	for digit, count := range ends {
		ends[digit], total = total, total+count
	}
	for _, it := range items {
		end := &ends[it.prefix>>shift&mask]
		scratch[*end] = it
		*end++
	}
	copy(items, scratch)
	var start uint32
	for _, end := range ends {
		if end-start > 1 {
			b.radixSort(items[start:end], scratch, depth, level+1)
		}
		start = end
	}
}

// advance loads the prefixes from the first byte, at or after depth, in which the keys differ.
func (b *buffer) advance(items []item, depth int) int {
	first, _ := b.entry(items[0].at)
	shared := first[depth:]
	for i := 1; i < len(items) && len(shared) > 0; i++ {
		key, _ := b.entry(items[i].at)
		if key = key[depth:]; bytes.HasPrefix(key, shared) {
			continue
		}
		n := 0
		for n < len(key) && key[n] == shared[n] {
			n++
		}
		shared = shared[:n]
	}
	depth += len(shared)
	for group := range slices.Chunk(items, warmItems) {
		b.warm(group)
		for i := range group {
			key, _ := b.entry(group[i].at)
			group[i].prefix = keyPrefix(key[depth:])
		}
	}
	return depth
}

func (b *buffer) insertionSort(items []item, depth int) {
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for ; j > 0 && items[j-1].prefix > it.prefix; j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
	for start, end := 0, 1; end < len(items); start, end = end, end+1 {
		for end < len(items) && items[end].prefix == items[start].prefix {
			end++
		}
		if end-start > 1 && byte(items[start].prefix) == continues {
			b.insertionSort(items[start:end], b.advance(items[start:end], depth+prefixBytes))
		}
	}
}

func (b *buffer) compareSort(items []item, depth int) {
	slices.SortFunc(items, func(x, y item) int {
		if x.prefix != y.prefix {
			return cmp.Compare(x.prefix, y.prefix)
		}
		xKey, _ := b.entry(x.at)
		yKey, _ := b.entry(y.at)
		return cmp.Or(bytes.Compare(xKey[depth:], yKey[depth:]), cmp.Compare(x.at, y.at))
	})
}
