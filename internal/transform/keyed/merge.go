package keyed

import "bytes"

// merge visits the entries of runs in order, combined if the options say so.
func (f *runFile) merge(runs []run, visit Visit) error {
	combine := f.options.Combine
	if combine == nil {
		return f.interleave(runs, visit)
	}
	var heldKey, held []byte
	holding := false
	err := f.interleave(runs, func(key, value []byte) error {
		if holding && bytes.Equal(key, heldKey) {
			held = append(held[:0], combine(held, value)...)
			return nil
		}
		if holding {
			if err := visit(heldKey, held); err != nil {
				return err
			}
		}
		heldKey, held, holding = append(heldKey[:0], key...), append(held[:0], value...), true
		return nil
	})
	if err != nil || !holding {
		return err
	}
	return visit(heldKey, held)
}

func (f *runFile) interleave(runs []run, visit Visit) error {
	cursors := make([]cursor, len(runs))
	defer func() {
		for i := range cursors {
			bytePool.Put(cursors[i].segment)
		}
	}()
	heap := make(cursorHeap, 0, len(runs))
	for i, r := range runs {
		cursors[i] = cursor{file: f, unread: r, order: i}
		more, err := cursors[i].next()
		if err != nil {
			return err
		}
		if more {
			heap = append(heap, &cursors[i])
		}
	}
	for i := len(heap)/2 - 1; i >= 0; i-- {
		heap.sink(i)
	}
	for len(heap) > 0 {
		if err := visit(heap[0].key, heap[0].value); err != nil {
			return err
		}
		more, err := heap[0].next()
		if err != nil {
			return err
		}
		if !more {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		heap.sink(0)
	}
	return nil
}

// cursorHeap has the least entry on top. It is not a container/heap, whose calls through an
// interface would cost more than the comparisons.
type cursorHeap []*cursor

func (h cursorHeap) sink(i int) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

func (c *cursor) before(other *cursor) bool {
	if c.prefix != other.prefix {
		return c.prefix < other.prefix
	}
	return c.winsTie(other)
}

func (c *cursor) winsTie(other *cursor) bool {
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.order < other.order
}
