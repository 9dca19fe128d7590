package parquet

import (
	"github.com/bits-and-blooms/bitset"
	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"
)

const (
	// entryBytes is what the library spends on a dictionary's entry beside two copies of its text.
	entryBytes = 64
	// gaugeBits is over ten for each entry that fits, so few entries are taken for known ones.
	gaugeBits = 1 << 21
)

// dictionaryGauge estimates the memory of a row group's dictionaries. The library bounds only
// their text, column by column, and a short string takes ten times its length.
type dictionaryGauge struct {
	seen  bitset.BitSet
	bytes int
}

// add reports whether a value is new to its column.
func (g *dictionaryGauge) add(value parquet.Value) bool {
	text := value.ByteArray()
	bit := uint(xxh3.HashSeed(text, uint64(value.Column())) % gaugeBits)
	if g.seen.Test(bit) {
		return false
	}
	g.seen.Set(bit)
	g.bytes += 2*len(text) + entryBytes
	return true
}

func (g *dictionaryGauge) reset() {
	g.seen.ClearAll()
	g.bytes = 0
}

// repeats reports whether a column of strings in a sample of rows has each twice, on average.
func (g *dictionaryGauge) repeats(rows []parquet.Row, column int) bool {
	var values, distinct int
	for _, row := range rows {
		if !row[column].IsNull() {
			if values++; g.add(row[column]) {
				distinct++
			}
		}
	}
	return values > 0 && 2*distinct <= values
}
