package transform

import (
	"context"
	"encoding/binary"
	"math/bits"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// The filter decides which records are shuffled, and so their weight. Changing these changes results.
const (
	// maxFilterKeys bounds a filter at 8 MiB.
	maxFilterKeys = 4 << 20
	// keysPerWord lets about one in two hundred of the absent keys pass.
	keysPerWord = 4
)

// KeyFilter is a Bloom filter of the keys of a join's smaller side. All the bits of a key lie in
// one word, so a test takes one load.
type KeyFilter struct {
	words []uint64
	shift uint
}

// ReadKeyFilter gives the filter of a side that was mapped with ListKeys, or nil if it has too many keys.
func ReadKeyFilter(ctx context.Context, side Side) (*KeyFilter, error) {
	records := side.Summary.Totals.Records
	if records > maxFilterKeys {
		return nil, nil
	}
	side.Shared.mu.Lock()
	defer side.Shared.mu.Unlock()
	if side.Shared.filter != nil {
		return side.Shared.filter, nil
	}
	size := max(bits.Len64(uint64(records/keysPerWord)), 10)
	f := &KeyFilter{words: make([]uint64, 1<<size), shift: uint(64 - size)}
	err := readSegments(ctx, side.Blocks, block.Across(side.Blocks, keyHashBucket, keyHashBucket+1), func(segment block.Segment) error {
		for data := segment.Data; len(data) >= 8; data = data[8:] {
			hash := binary.LittleEndian.Uint64(data)
			f.words[hash>>f.shift] |= filterBits(hash)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	side.Shared.filter = f
	return f, nil
}

func filterBits(hash uint64) uint64 {
	return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f *KeyFilter) mayHold(hash uint64) bool {
	wanted := filterBits(hash)
	return f.words[hash>>(f.shift&63)]&wanted == wanted
}

// mixField takes one more field into a key's filter hash.
func mixField(hash, field uint64) uint64 {
	high, low := bits.Mul64(hash^field^0x2d358dccaa6c78a5, keyed.Golden)
	return (high ^ low) * keyed.Golden
}

// filterHash hashes a key by its values. A whole number counts as itself, however it was written,
// so that a column of integers is hashed without being encoded.
func filterHash(fields []*table.Vector, row int, keys *key.Encoder) (hash uint64) {
	var buffer [64]byte
	for _, v := range fields {
		field, _ := keys.Append(buffer[:0], v, row, key.AsNumbers)
		if whole, ok := key.DecodeInt(field); ok {
			hash = mixField(hash, uint64(whole))
		} else {
			hash = mixField(hash, keyed.Hash(field))
		}
	}
	return hash
}

// passing appends the rows whose key the other side may have.
func (f *KeyFilter) passing(rows []int32, fields []*table.Vector, keys *key.Encoder) []int32 {
	integers := true
	for _, v := range fields {
		integers = integers && v.Type.Kind == table.Int && len(v.Bigs) == 0
	}
	rows, passed := table.Sized(rows, fields[0].Len), 0
	for row := range rows {
		var hash uint64
		if integers {
			for _, v := range fields {
				hash = mixField(hash, uint64(v.Ints[row]))
			}
		} else {
			hash = filterHash(fields, row, keys)
		}
		// Writing every row and counting only some spares a branch that cannot be predicted.
		rows[passed] = int32(row)
		if f.mayHold(hash) {
			passed++
		}
	}
	return rows[:passed]
}
