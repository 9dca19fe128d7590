package parquet

import (
	"math/bits"
	"sync"
)

const (
	// padding follows the bytes of every buffer, so that decoders may load whole words at their end.
	padding = 64
	// A buffer's capacity has stepBits bits after its leading one, so it wastes at most a quarter.
	stepBits       = 2
	minBufferBytes = 1 << 10
)

// freeBuffers is shared by all tasks, as memory costs more to get from the kernel than to fill.
var freeBuffers [bits.UintSize << stepBits]sync.Pool

// buffer holds bytes in pooled memory. The zero buffer is empty.
type buffer struct {
	data   []byte
	memory *[]byte
}

// sizeClass gives the pool for a size, and the capacity of its buffers.
func sizeClass(size int) (class, capacity int) {
	last := max(size, minBufferBytes) - 1
	shift := bits.Len(uint(last)) - 1 - stepBits
	return shift<<stepBits + last>>shift, (last>>shift + 1) << shift
}

// resize sets the length and returns the bytes. It keeps the old ones, and the rest is arbitrary.
func (b *buffer) resize(size int) []byte {
	if size+padding > cap(b.data) {
		class, capacity := sizeClass(size + padding)
		memory, ok := freeBuffers[class].Get().(*[]byte)
		if !ok {
			memory = new(make([]byte, capacity))
		}
		copy(*memory, b.data)
		b.release()
		b.data, b.memory = *memory, memory
	}
	b.data = b.data[:size]
	return b.data
}

// extend adds room at the end, and returns it.
func (b *buffer) extend(size int) []byte {
	used := len(b.data)
	if used+size+padding > cap(b.data) {
		b.resize(max(used+size, 2*used))
	}
	b.data = b.data[:used+size]
	return b.data[used:]
}

// release gives the memory back, and leaves the buffer empty.
func (b *buffer) release() {
	if b.memory != nil {
		class, _ := sizeClass(len(*b.memory))
		freeBuffers[class].Put(b.memory)
	}
	*b = buffer{}
}
