package key

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strconv"

	"dagjob.dev/dagjob/internal/decimal"
)

// A finite number is the greatest integer that is not above it, and then what is left over.
//
// The integer is a tag that holds its sign and length, and its big-endian bytes. Beyond an int64 the
// length follows the tag as a uint16, and a negative one has its length and bytes inverted.
// What is left over is a byte for each two decimals, plus one, and then a zero.
const (
	tagMinusInfinity = 0x01
	tagHugeNegative  = 0x02
	// tagMinusOne has no bytes, and each tag below it one more. So it is upward from tagZero.
	tagMinusOne     = 0x10
	tagZero         = 0x11
	tagHugePositive = 0x1a
	tagInfinity     = 0x1b
	tagNaN          = 0x1c
)

// AppendInt encodes an integer.
func AppendInt(dst []byte, value int64) []byte { return append(appendWhole(dst, value), 0) }

func appendWhole(dst []byte, value int64) []byte {
	length := (bits.Len64(uint64(value^value>>63)) + 7) / 8
	tag := tagZero + length
	if value < 0 {
		tag = tagMinusOne - length
	}
	dst = binary.BigEndian.AppendUint64(append(dst, byte(tag)), uint64(value)<<(64-8*uint(length)))
	return dst[:len(dst)-8+length]
}

// AppendNumber encodes any number.
func AppendNumber(dst []byte, number decimal.Value) []byte {
	switch {
	case !number.Finite():
		return append(dst, [...]byte{tagMinusInfinity, tagNaN, tagInfinity}[number.Small+1])
	case number.Big == nil && number.Scale == 0:
		return AppendInt(dst, number.Small)
	case number.Big == nil && number.Scale <= decimal.SmallDigits:
		unit := decimal.Powers[number.Scale]
		whole, rest := number.Small/unit, number.Small%unit
		if rest < 0 {
			whole, rest = whole-1, rest+unit
		}
		// The leading 1 keeps the zeros after the point.
		var digits [decimal.SmallDigits + 1]byte
		return appendFraction(appendWhole(dst, whole), strconv.AppendInt(digits[:0], unit+rest, 10)[1:])
	}
	unit := decimal.BigPower(number.Scale)
	whole, rest := new(big.Int).DivMod(number.Integer(), unit, new(big.Int))
	if whole.IsInt64() {
		dst = appendWhole(dst, whole.Int64())
	} else {
		start, magnitude := len(dst), whole.Bytes()
		dst = append(binary.BigEndian.AppendUint16(append(dst, tagHugePositive), uint16(len(magnitude))), magnitude...)
		if whole.Sign() < 0 {
			Invert(dst[start:])
			dst[start] = tagHugeNegative
		}
	}
	return appendFraction(dst, rest.Add(rest, unit).Append(nil, 10)[1:])
}

func appendFraction(dst, digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	for i := 0; i < len(digits); i += 2 {
		pair := 10 * (digits[i] - '0')
		if i+1 < len(digits) {
			pair += digits[i+1] - '0'
		}
		dst = append(dst, pair+1)
	}
	return append(dst, 0)
}

// wholeEnd is where the decimals of a finite number start.
func wholeEnd(field []byte) int {
	switch tag := int(field[0]); {
	case tag == tagHugePositive:
		return 3 + int(binary.BigEndian.Uint16(field[1:]))
	case tag == tagHugeNegative:
		return 3 + int(^binary.BigEndian.Uint16(field[1:]))
	case tag >= tagZero:
		return 1 + tag - tagZero
	default:
		return 1 + tagMinusOne - tag
	}
}

func finite(tag byte) bool { return tag != tagMinusInfinity && tag < tagInfinity }

func numberLength(field []byte) int {
	if !finite(field[0]) {
		return 1
	}
	whole := wholeEnd(field)
	return whole + bytes.IndexByte(field[whole:], 0) + 1
}

// DecodeNumber is the inverse of AppendNumber, but for zeros at the end of the decimals.
func DecodeNumber(field []byte) decimal.Value {
	if !finite(field[0]) {
		return decimal.Value{Small: map[byte]int64{tagMinusInfinity: -1, tagInfinity: 1}[field[0]], Scale: decimal.NotFinite}
	}
	var number decimal.Value
	end := wholeEnd(field)
	switch field[0] {
	case tagHugePositive:
		number.Big = new(big.Int).SetBytes(field[3:end])
	case tagHugeNegative:
		magnitude := bytes.Clone(field[3:end])
		Invert(magnitude)
		number = decimal.FromBig(new(big.Int).SetBytes(magnitude), 0).Neg()
	default:
		number.Small = decodeWhole(field)
	}
	for i := 0; field[end+i] != 0; i++ {
		number = decimal.Add(number, decimal.Value{Small: int64(field[end+i] - 1), Scale: int32(2*i + 2)})
	}
	return number.Trim()
}

// DecodeInt gives the value of a field that AppendInt could have written.
func DecodeInt(field []byte) (value int64, ok bool) {
	if field[0] <= tagHugeNegative || field[0] >= tagHugePositive || field[wholeEnd(field)] != 0 {
		return 0, false
	}
	return decodeWhole(field), true
}

func decodeWhole(field []byte) (value int64) {
	if field[0] < tagZero {
		value = -1
	}
	for _, c := range field[1:wholeEnd(field)] {
		value = value<<8 | int64(c)
	}
	return value
}
