package keyed

import (
	"math/bits"
	"sync"
)

// Pool passes arrays from one task to the next, which saves faulting in and collecting them.
// Their lengths are powers of two.
type Pool[T any] struct {
	classes [bits.UintSize]sync.Pool
}

var (
	bytePool Pool[byte]
	itemPool Pool[item]
	slotPool Pool[slot]
)

// Get returns an array of at least n elements, n being positive. It may hold old data.
func (p *Pool[T]) Get(n int) []T {
	class := bits.Len(uint(n - 1))
	if array, ok := p.classes[class].Get().(*[]T); ok {
		return *array
	}
	return make([]T, 1<<class)
}

// Grown lengthens an array with zeros, in one from the pool if it lacks the room, or shortens it.
// The array must have come from the pool, or be nil.
func (p *Pool[T]) Grown(array []T, n int) []T {
	if n > cap(array) {
		larger := append(p.Get(n)[:0], array...)
		p.Put(array)
		array = larger
	}
	if n > len(array) {
		clear(array[len(array):n])
	}
	return array[:n]
}

// Put takes back what Get returned, or nil.
func (p *Pool[T]) Put(array []T) {
	if array = array[:cap(array)]; len(array) > 0 {
		p.classes[bits.Len(uint(len(array)-1))].Put(&array)
	}
}
