package parquet

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// valueError is a value that cannot be stored. It is the entry-th of those that were being added.
type valueError struct {
	entry int
	what  string
}

func (e *valueError) Error() string { return e.what }

// putPlain appends rows of a vector, none of them null, as a leaf's plain values.
func putPlain(dst *buffer, leaf *node, v *table.Vector, rows []int32) *valueError {
	if leaf.physical == format.ByteArray {
		return putArrays(dst, v, rows)
	}
	room, bad := dst.extend(len(rows)*leaf.width), -1
	switch leaf.physical {
	case format.Float:
		appendConverted(unsafecast.Slice[float32](room)[:0], v.Floats, rows)
	case format.Double:
		appendConverted(unsafecast.Slice[float64](room)[:0], v.Floats, rows)
	case format.Boolean:
		appendConverted(room[:0], v.Ints, rows)
	case format.Int32:
		bad = putInts(unsafecast.Slice[int32](room), leaf, v, rows)
	case format.Int64:
		bad = putInts(unsafecast.Slice[int64](room), leaf, v, rows)
	default:
		bad = putWideDecimals(room, leaf, v, rows)
	}
	if bad >= 0 {
		return &valueError{bad, "a value that does not fit " + leaf.typ.String()}
	}
	return nil
}

// putInts gives the place of a value that does not fit, or -1.
func putInts[T int32 | int64](dst []T, leaf *node, v *table.Vector, rows []int32) int {
	least, greatest := limitsOf(leaf)
	ints, bigs := v.Ints, v.Bigs
	for i, row := range rows {
		value := ints[row]
		if int(row) < len(bigs) && bigs[row] != nil {
			if !leaf.typ.Unsigned || leaf.typ.Bits < 64 || !bigs[row].IsUint64() {
				return i
			}
			value = int64(bigs[row].Uint64())
		} else if value < least || value > greatest {
			return i
		}
		dst[i] = T(value)
	}
	return -1
}

// putWideDecimals writes big-endian two's complement integers of over eight bytes. It gives the place
// of a value that does not fit, or -1.
func putWideDecimals(dst []byte, leaf *node, v *table.Vector, rows []int32) int {
	var limit *big.Int
	var wrapped big.Int
	for i, row := range rows {
		value, room := v.Decimal(int(row)), dst[i*leaf.width:(i+1)*leaf.width]
		if value.Big == nil {
			high := room[:len(room)-8]
			for j := range high {
				high[j] = byte(value.Small >> 63)
			}
			binary.BigEndian.PutUint64(room[len(high):], uint64(value.Small))
			continue
		}
		if limit == nil {
			limit = decimal.BigPower(leaf.typ.Precision)
		}
		if value.Big.CmpAbs(limit) >= 0 {
			return i
		}
		if value.Big.Sign() < 0 {
			value.Big = wrapped.Add(wrapped.SetBit(wrapped.SetInt64(0), 8*leaf.width, 1), value.Big)
		}
		value.Big.FillBytes(room)
	}
	return -1
}

func putArrays(dst *buffer, v *table.Vector, rows []int32) *valueError {
	spans, source, size := v.Spans, v.Bytes, 0
	var lengthBits uint32
	for _, row := range rows {
		length := spans[row].End - spans[row].Start
		size, lengthBits = size+lengthBytes+int(length), lengthBits|length
	}
	if size > maxVectorBytes/2 {
		return &valueError{len(rows) - 1, fmt.Sprintf("more than the limit of %d bytes in one row", maxVectorBytes/2)}
	}
	room, at := dst.extend(size), 0
	padded := room[:size+padding]
	for _, row := range rows {
		const short = 16
		start, end := int(spans[row].Start), int(spans[row].End)
		binary.LittleEndian.PutUint32(padded[at:], uint32(end-start))
		if at += lengthBytes; end-start <= short && start+short <= len(source) {
			// A move of fixed size needs no call. The next value overwrites what is too much.
			*(*[short]byte)(padded[at:]) = [short]byte(source[start:])
		} else {
			copy(padded[at:], source[start:end])
		}
		at += end - start
	}
	// Short lengths are ASCII, so that they keep the values apart and one check serves for all.
	if v.Type.Kind != table.String || lengthBits < utf8.RuneSelf && utf8.Valid(room) {
		return nil
	}
	if bad := slices.IndexFunc(rows, func(row int32) bool { return !utf8.Valid(v.At(int(row))) }); bad >= 0 {
		return &valueError{bad, "text that is not UTF-8"}
	}
	return nil
}

// cutValue takes the first of some plain values that we wrote.
func cutValue(plain []byte, width int) (value, rest []byte) {
	if width == 0 {
		width, plain = int(binary.LittleEndian.Uint32(plain)), plain[lengthBytes:]
	}
	return plain[:width], plain[width:]
}
