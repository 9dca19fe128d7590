package parquet

import (
	"bytes"
	"cmp"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/table"
)

// maxExtremeBytes is the longest value that goes into statistics. A longer one is left out and not cut
// short, as readers may take it for exact.
const maxExtremeBytes = 256

// extremes follows the least and greatest value of a chunk, in their stored form. The zero value has none.
type extremes struct {
	least, greatest []byte
	// hasNaN spoils them, as readers differ on where NaN lies.
	hasNaN bool
}

// add takes plain values.
func (e *extremes) add(leaf *node, plain []byte) {
	if len(plain) == 0 {
		return
	}
	switch unsigned := leaf.typ.Unsigned; {
	case leaf.physical == format.Boolean:
		addNumbers[uint8](e, plain)
	case leaf.physical == format.Int32 && unsigned:
		addNumbers[uint32](e, plain)
	case leaf.physical == format.Int32:
		addNumbers[int32](e, plain)
	case leaf.physical == format.Int64 && unsigned:
		addNumbers[uint64](e, plain)
	case leaf.physical == format.Int64:
		addNumbers[int64](e, plain)
	case leaf.physical == format.Float:
		addFloats[float32](e, plain)
	case leaf.physical == format.Double:
		addFloats[float64](e, plain)
	case leaf.typ.Kind == table.Decimal:
		e.addArrays(plain, leaf.width, compareSigned)
	default:
		e.addArrays(plain, 0, compareText)
	}
}

func addNumbers[T number](e *extremes, plain []byte) (least, greatest *T) {
	values := unsafecast.Slice[T](plain)
	if e.least == nil {
		first := unsafecast.Slice[byte](values[:1])
		e.least, e.greatest = bytes.Clone(first), bytes.Clone(first)
	}
	least, greatest = &unsafecast.Slice[T](e.least)[0], &unsafecast.Slice[T](e.greatest)[0]
	low, high := *least, *greatest
	for _, value := range values {
		if value < low {
			low = value
		}
		if value > high {
			high = value
		}
		if math.IsNaN(float64(value)) {
			e.hasNaN = true
		}
	}
	*least, *greatest = low, high
	return least, greatest
}

// addFloats keeps the format's rule that a zero at either end covers both zeros.
func addFloats[T float32 | float64](e *extremes, plain []byte) {
	least, greatest := addNumbers[T](e, plain)
	if *least == 0 {
		*least = T(math.Copysign(0, -1))
	}
	if *greatest == 0 {
		*greatest = 0
	}
}

func (e *extremes) addArrays(plain []byte, width int, compare func(a, b []byte) int) {
	least, greatest := e.least, e.greatest
	for len(plain) > 0 {
		var value []byte
		switch value, plain = cutValue(plain, width); {
		case least == nil:
			least, greatest = value, value
		case compare(value, least) < 0:
			least = value
		case compare(value, greatest) > 0:
			greatest = value
		}
	}
	// One byte over the limit is enough to order a value against all that are within it.
	keep := func(value []byte) []byte { return append([]byte{}, value[:min(len(value), maxExtremeBytes+1)]...) }
	e.least, e.greatest = keep(least), keep(greatest)
}

func compareText(a, b []byte) int {
	if len(a) > 0 && len(b) > 0 && a[0] != b[0] {
		return int(a[0]) - int(b[0])
	}
	return bytes.Compare(a, b)
}

// compareSigned orders big-endian two's complement integers of one length.
func compareSigned(a, b []byte) int {
	return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
}

func (e *extremes) statistics(nulls int64) format.Statistics {
	if e.hasNaN || max(len(e.least), len(e.greatest)) > maxExtremeBytes {
		return format.Statistics{NullCount: nulls}
	}
	return format.Statistics{NullCount: nulls, MinValue: e.least, MaxValue: e.greatest}
}
