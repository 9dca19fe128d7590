package keyed

import "slices"

const (
	// itemBytes covers an item, its place in a sort's scratch, and the arrays that it outgrew.
	itemBytes = 48
	// firstItems keeps a tiny task's arrays tiny.
	firstItems = 16
	// warmItems is how many entries are fetched into the cache at once, ahead of their use.
	warmItems = 64
)

// item stands for an entry in a sort.
type item struct {
	prefix uint64
	at     ref
	size   uint32
}

// buffer holds entries until they are put in order.
type buffer struct {
	arena
	items []item
	limit int
	// warmth keeps the loads that warm the cache from being optimized away.
	warmth byte
}

func newBuffer(memory int64) buffer {
	return buffer{limit: int(min(memory, maxMemory))}
}

func (b *buffer) push(prefix uint64, key, value []byte) {
	if len(b.items) == cap(b.items) {
		grown := append(itemPool.Get(max(2*len(b.items), firstItems))[:0], b.items...)
		itemPool.Put(b.items)
		b.items = grown
	}
	at, size := b.add(key, value)
	b.items = append(b.items, item{prefix, at, uint32(size)})
}

// full reports whether the next entry might pass the limit.
func (b *buffer) full() bool {
	items := cap(b.items)
	if len(b.items) >= items {
		items *= 2
	}
	return b.used+items*itemBytes > b.limit
}

// sort orders the items by prefix, then by the rest of the key.
func (b *buffer) sort() {
	var scratch []item
	if len(b.items) > insertionItems {
		scratch = itemPool.Get(len(b.items))
	}
	b.radixSort(b.items, scratch, 0, 0)
	itemPool.Put(scratch)
}

// walk visits the items in their order, with their encoded entries.
func (b *buffer) walk(visit func(prefix uint64, entry []byte) error) error {
	for group := range slices.Chunk(b.items, warmItems) {
		b.warm(group)
		for _, it := range group {
			if err := visit(it.prefix, b.from(it.at)[:it.size]); err != nil {
				return err
			}
		}
	}
	return nil
}

// warm touches entries in a loop so short that their cache misses overlap.
func (b *buffer) warm(items []item) {
	var sum byte
	for _, it := range items {
		entry := b.from(it.at)
		sum += entry[0] + entry[it.size/2] + entry[it.size-1]
	}
	b.warmth = sum
}

func (b *buffer) clear() {
	b.reset()
	b.items = b.items[:0]
	if cap(b.items) > firstItems {
		itemPool.Put(b.items)
		b.items = nil
	}
}

func (b *buffer) close() {
	b.release()
	itemPool.Put(b.items)
	b.items = nil
}
