package keyed

import "github.com/zeebo/xxh3"

// Hash is the hash of keys. It decides partitions, so changing it changes results.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

// Bucket spreads hashes over buckets by their upper half. An index uses the lower half, which
// stays evenly spread within one bucket.
func Bucket(hash uint64, buckets int) int { return int(hash >> 32 * uint64(buckets) >> 32) }

type slot struct {
	// tag is the lower half of the hash, with the top bit set.
	tag uint32
	at  ref
}

func newSlot(hash uint64, at ref) slot { return slot{uint32(hash) | 1<<31, at} }

func (s *slot) empty() bool { return s.tag == 0 }

// index finds entries by key, with linear probing. It is at most half full.
type index struct {
	slots []slot
}

func newIndex(keys int) index {
	slots := slotPool.Get(2 * max(keys+1, firstItems))
	clear(slots)
	return index{slots}
}

// find returns a key's slot and value, or else the empty slot where it belongs.
func (x *index) find(a *arena, hash uint64, key []byte) (*slot, []byte) {
	tag, mask := newSlot(hash, 0).tag, uint32(len(x.slots)-1)
	for i := tag & mask; ; i = (i + 1) & mask {
		s := &x.slots[i]
		if s.tag == tag {
			if found, value, _ := splitEntry(a.from(s.at)); string(found) == string(key) {
				return s, value
			}
		} else if s.empty() {
			return s, nil
		}
	}
}
