package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math/big"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/x448/float16"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// Plain numbers are little-endian, as every processor that we run on is, so they are read in place.
// Wherever a function takes picks, they index the values that are wanted, and nil means all.

const (
	// lengthBytes precedes each plain byte array.
	lengthBytes = 4
	// unixJulianDay is 1970-01-01 as INT96 timestamps count days.
	unixJulianDay = 2440588
)

type number interface {
	uint8 | int32 | uint32 | int64 | uint64 | float32 | float64
}

// extended adds n entries to a slice, and also returns them. They may hold old data.
func extended[T any](old []T, n int) (all, added []T) {
	all = slices.Grow(old, n)[:len(old)+n]
	return all, all[len(old):]
}

func appendConverted[D, S number](dst []D, src []S, picks []int32) []D {
	if picks == nil {
		dst, added := extended(dst, len(src))
		added = added[:len(src)]
		for i, value := range src {
			added[i] = D(value)
		}
		return dst
	}
	dst, added := extended(dst, len(picks))
	added = added[:len(picks)]
	for i, pick := range picks {
		added[i] = D(src[pick])
	}
	return dst
}

// appendPicked also reports whether every pick lies inside src. Here nil picks nothing.
func appendPicked[T any](dst, src []T, picks []int32) ([]T, bool) {
	dst, added := extended(dst, len(picks))
	added = added[:len(picks)]
	for i, pick := range picks {
		at := uint(uint32(pick))
		if at >= uint(len(src)) {
			return dst, false
		}
		added[i] = src[at]
	}
	return dst, true
}

func appendInts[S number](dst *table.Vector, plain []byte, picks []int32) {
	dst.Ints = appendConverted(dst.Ints, unsafecast.Slice[S](plain), picks)
	dst.Len = len(dst.Ints)
}

func appendInt64s(dst *table.Vector, plain []byte, picks []int32) {
	if picks != nil {
		appendInts[int64](dst, plain, picks)
		return
	}
	dst.Ints = append(dst.Ints, unsafecast.Slice[int64](plain)...)
	dst.Len = len(dst.Ints)
}

func appendUint64s(dst *table.Vector, plain []byte, picks []int32) {
	first := dst.Len
	appendInt64s(dst, plain, picks)
	for row := first; row < dst.Len; row++ {
		if value := dst.Ints[row]; value < 0 {
			dst.Bigs = append(append(dst.Bigs, make([]*big.Int, row-len(dst.Bigs))...), new(big.Int).SetUint64(uint64(value)))
		}
	}
}

func appendFloats[S number](dst *table.Vector, plain []byte, picks []int32) {
	dst.Floats = appendConverted(dst.Floats, unsafecast.Slice[S](plain), picks)
	dst.Len = len(dst.Floats)
}

// narrowDecimals reads big-endian integers of up to eight bytes. It loads whole words, and so needs
// a buffer's padding after the values.
func narrowDecimals(width int) func(*table.Vector, []byte, []int32) {
	shift := uint(64 - 8*width)
	return func(dst *table.Vector, plain []byte, picks []int32) {
		if picks == nil {
			picks = table.FirstRows(len(plain) / width)
		}
		ints, added := extended(dst.Ints, len(picks))
		for i, pick := range picks {
			at := int(pick) * width
			added[i] = int64(binary.BigEndian.Uint64(plain[at:at+8])) >> shift
		}
		dst.Ints, dst.Len = ints, len(ints)
	}
}

// appendWideDecimal takes a big-endian two's complement integer of any length.
func appendWideDecimal(dst *table.Vector, value []byte) {
	if len(value) == 16 {
		if low := int64(binary.BigEndian.Uint64(value[8:])); int64(binary.BigEndian.Uint64(value)) == low>>63 {
			dst.AppendInt(low)
			return
		}
	}
	var small int64
	negative := len(value) > 0 && value[0] >= 0x80
	if negative {
		small = -1
	}
	for _, b := range value {
		if small<<8>>8 != small {
			large := new(big.Int).SetBytes(value)
			if negative {
				large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
			}
			dst.AppendDecimal(decimal.FromBig(large, dst.Type.Scale))
			return
		}
		small = small<<8 | int64(b)
	}
	dst.AppendInt(small)
}

// appendInt96 keeps microseconds, as Spark and DuckDB do. Nanoseconds would end in the year 2262.
func appendInt96(dst *table.Vector, value []byte) {
	days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - unixJulianDay
	microseconds, _ := table.FloorDiv(int64(binary.LittleEndian.Uint64(value)), 1000)
	dst.AppendInt(days*table.SecondsPerDay*1e6 + microseconds)
}

func appendFloat16(dst *table.Vector, value []byte) {
	dst.AppendFloat(float64(float16.Frombits(binary.LittleEndian.Uint16(value)).Float32()))
}

func appendUUID(dst *table.Vector, value []byte) {
	text := dst.Bytes
	for _, size := range [...]int{4, 2, 2, 2, 6} {
		text, value = append(hex.AppendEncode(text, value[:size]), '-'), value[size:]
	}
	dst.EndBytes(text[:len(text)-1])
}

// findArrays fills spans with the plain byte arrays from an offset on, and returns the offset after them.
func findArrays(spans []table.Span, plain []byte, offset int) (int, error) {
	for i := range spans {
		start := offset + lengthBytes
		if start > len(plain) {
			return 0, errPageEnded
		}
		offset = start + int(binary.LittleEndian.Uint32(plain[offset:start]))
		spans[i] = table.Span{Start: uint32(start), End: uint32(offset)}
	}
	if offset > len(plain) {
		return 0, errPageEnded
	}
	return offset, nil
}

// spaceEvenly fills spans with values of one width, from the value first on.
func spaceEvenly(spans []table.Span, first, width int) {
	for i := range spans {
		start := (first + i) * width
		spans[i] = table.Span{Start: uint32(start), End: uint32(start + width)}
	}
}
