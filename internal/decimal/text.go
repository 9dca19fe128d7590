package decimal

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// MaxDigits is the most digits that a number may have before its point, and after it, once its
// exponent is applied. It keeps a short text such as 1e999999999 from taking gigabytes.
const MaxDigits = 10_000

// The ways in which a text is refused. Each completes a sentence about the text.
var (
	ErrSyntax = errors.New("is not a number")
	ErrRange  = fmt.Errorf("has more than the limit of %d digits before or after the point", MaxDigits)
)

// Parse reads digits with an optional sign, point and exponent, and keeps the decimals as written.
// It also reads NaN, Inf and Infinity, in any letter case.
func Parse(text []byte) (Value, error) {
	if v, ok := ParseShort(text); ok {
		return v, nil
	}
	negative, rest := cutSign(text)
	whole, rest := cutDigits(rest)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if len(whole)+len(fraction) == 0 {
		return parseNotFinite(text)
	}
	exponent, err := parseExponent(rest)
	if err != nil {
		return Value{}, err
	}
	if len(whole)+max(exponent, 0) > MaxDigits || len(fraction)-min(exponent, 0) > MaxDigits {
		return Value{}, ErrRange
	}
	v := fromDigits(whole, fraction)
	if negative {
		v = v.Neg()
	}
	if v.Scale = int32(len(fraction) - exponent); v.Scale < 0 {
		zeros := -v.Scale
		v.Scale = 0
		v = v.Rescale(zeros)
		v.Scale = 0
	}
	return v, nil
}

// ParseShort reads, in one pass, a number of at most SmallDigits bytes that has no exponent.
func ParseShort(text []byte) (v Value, ok bool) {
	negative, text := cutSign(text)
	if len(text) == 0 || len(text) > SmallDigits {
		return v, false
	}
	for i, c := range text {
		if c-'0' <= 9 {
			v.Small = 10*v.Small + int64(c-'0')
		} else if c == '.' && v.Scale == 0 && i+1 < len(text) {
			v.Scale = int32(len(text) - i - 1)
		} else {
			return v, false
		}
	}
	if negative {
		v.Small = -v.Small
	}
	return v, true
}

func fromDigits(whole, fraction []byte) (v Value) {
	if len(whole) == 0 || len(whole) == 1 && whole[0] == '0' {
		whole, fraction = nil, bytes.TrimLeft(fraction, "0")
	}
	if len(whole)+len(fraction) > SmallDigits {
		integer, _ := new(big.Int).SetString(string(whole)+string(fraction), 10)
		return FromBig(integer, 0)
	}
	for _, digits := range [...][]byte{whole, fraction} {
		for _, digit := range digits {
			v.Small = 10*v.Small + int64(digit-'0')
		}
	}
	return v
}

func parseExponent(text []byte) (exponent int, err error) {
	if len(text) == 0 {
		return 0, nil
	}
	negative, digits := cutSign(text[1:])
	digits, rest := cutDigits(digits)
	if text[0]|0x20 != 'e' || len(digits) == 0 || len(rest) > 0 {
		return 0, ErrSyntax
	}
	for _, digit := range digits {
		// Any exponent beyond this is out of range, whatever the digits before it.
		exponent = min(10*exponent+int(digit-'0'), 3*MaxDigits)
	}
	if negative {
		return -exponent, nil
	}
	return exponent, nil
}

func parseNotFinite(text []byte) (Value, error) {
	negative, word := cutSign(text)
	switch {
	case bytes.EqualFold(word, []byte("nan")):
		return Value{Scale: NotFinite}, nil
	case !bytes.EqualFold(word, []byte("inf")) && !bytes.EqualFold(word, []byte("infinity")):
		return Value{}, ErrSyntax
	case negative:
		return Value{Small: -1, Scale: NotFinite}, nil
	default:
		return Value{Small: 1, Scale: NotFinite}, nil
	}
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// FromFloat gives the number with the fewest digits that reads back as f, a float of 32 or 64 bits.
func FromFloat(f float64, bits int) Value {
	if whole := int64(f); float64(whole) == f && (bits == 64 && math.Abs(f) < exactFloat || math.Abs(f) < 1<<24) {
		return Value{Small: whole}
	}
	// Most floats were written with few decimals. No two numbers of 15 digits read as one float64.
	if millionths := math.RoundToEven(f * 1e6); bits == 64 && math.Abs(f) < 1e9 && millionths/1e6 == f {
		return Value{Small: int64(millionths), Scale: 6}.Trim()
	}
	var buffer [32]byte
	v, _ := Parse(strconv.AppendFloat(buffer[:0], f, 'e', -1, bits)) // strconv writes only what Parse reads
	return v
}

// Append writes v with all its decimals and no exponent.
func (v Value) Append(dst []byte) []byte {
	start := len(dst)
	switch {
	case !v.Finite():
		return AppendFloat(dst, v.Float(), 64)
	case v.Big != nil:
		dst = v.Big.Append(dst, 10)
	default:
		dst = strconv.AppendInt(dst, v.Small, 10)
	}
	scale := int(v.Scale)
	if scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// AppendFloat writes a float of 32 or 64 bits in the fewest digits that identify it, with an
// exponent where JavaScript and encoding/json use one.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	if n := len(dst); dst[n-3] == '-' && dst[n-2] == '0' {
		dst = slices.Delete(dst, n-2, n-1)
	}
	return dst
}
