package keyed

import "encoding/binary"

const (
	slabBits  = 19
	slabBytes = 1 << slabBits
	// largeEntry is the size above which an entry is allocated alone, so that slabs stay well filled.
	largeEntry = slabBytes / 4
	// maxMemory is the most that one arena uses, whatever it is offered. It keeps the number of
	// chunks within a ref, and more would only miss the cache more.
	maxMemory = 256 << 20
	// maxHeader is the most that an entry's two lengths take.
	maxHeader = 2 * binary.MaxVarintLen32
)

// ref locates an entry by chunk and offset. A later entry has a greater ref.
type ref uint32

// arena holds entries in pooled slabs, which contain no pointers for the collector to follow.
type arena struct {
	// chunks are slabs, the tails of slabs, and large entries.
	chunks [][]byte
	slabs  [][]byte
	// open is the filled part of the last chunk, with the room that is left as its capacity.
	open []byte
	used int
}

func (a *arena) add(key, value []byte) (at ref, size int) {
	need := maxHeader + len(key) + len(value)
	if need > largeEntry {
		return a.addLarge(appendEntry(make([]byte, 0, need), key, value))
	}
	if need > cap(a.open)-len(a.open) {
		a.used += cap(a.open) - len(a.open)
		slab := bytePool.Get(slabBytes)
		a.slabs, a.chunks, a.open = append(a.slabs, slab), append(a.chunks, slab), slab[:0]
	}
	start := len(a.open)
	a.open = appendEntry(a.open, key, value)
	size = len(a.open) - start
	a.used += size
	return ref((len(a.chunks)-1)<<slabBits | start), size
}

func (a *arena) addLarge(entry []byte) (at ref, size int) {
	at = ref(len(a.chunks) << slabBits)
	a.open = a.open[len(a.open):]
	a.chunks = append(a.chunks, entry, a.open[:cap(a.open)])
	a.used += len(entry)
	return at, len(entry)
}

// from returns the bytes that begin with an entry.
func (a *arena) from(at ref) []byte { return a.chunks[at>>slabBits][at&(slabBytes-1):] }

func (a *arena) entry(at ref) (key, value []byte) {
	key, value, _ = splitEntry(a.from(at))
	return key, value
}

// reset empties the arena, but keeps one slab.
func (a *arena) reset() {
	clear(a.chunks)
	a.chunks, a.used = a.chunks[:0], 0
	if len(a.slabs) == 0 {
		return
	}
	for _, slab := range a.slabs[1:] {
		bytePool.Put(slab)
	}
	clear(a.slabs[1:])
	a.slabs, a.chunks, a.open = a.slabs[:1], append(a.chunks, a.slabs[0]), a.slabs[0][:0]
}

func (a *arena) release() {
	for _, slab := range a.slabs {
		bytePool.Put(slab)
	}
	*a = arena{}
}
