// Package decimal does exact arithmetic on numbers as they are written in records.
package decimal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxDigits is the most digits that a number may have before its point, and after it, once its
// exponent is applied. It keeps a short text such as 1e999999999 from taking gigabytes.
const MaxDigits = 10_000

// The ways in which a text is refused. Each completes a sentence about the text.
var (
	ErrSyntax = errors.New("is not a number")
	ErrRange  = fmt.Errorf("has more than the limit of %d digits before or after the point", MaxDigits)
)

// literal is a number taken apart. Its value is whole.fraction times ten to the exponent.
type literal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func (l *literal) parse(text []byte) error {
	l.negative, text = cutSign(text)
	l.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		l.fraction, text = cutDigits(text[1:])
	}
	if len(l.whole)+len(l.fraction) == 0 {
		return ErrSyntax
	}
	if len(text) > 0 {
		negative, digits := cutSign(text[1:])
		digits, rest := cutDigits(digits)
		if text[0]|0x20 != 'e' || len(digits) == 0 || len(rest) > 0 {
			return ErrSyntax
		}
		for _, digit := range digits {
			// Any exponent beyond this is out of range, whatever the digits before it.
			l.exponent = min(10*l.exponent+int(digit-'0'), 3*MaxDigits)
		}
		if negative {
			l.exponent = -l.exponent
		}
	}
	if len(l.whole)+max(l.exponent, 0) > MaxDigits || len(l.fraction)-min(l.exponent, 0) > MaxDigits {
		return ErrRange
	}
	return nil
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

// AppendKey appends bytes that sort as the number does. Equal numbers give equal keys, and no key
// is a prefix of another.
func AppendKey(dst, text []byte) ([]byte, error) {
	var l literal
	if err := l.parse(text); err != nil {
		return dst, err
	}
	whole, fraction := bytes.TrimLeft(l.whole, "0"), bytes.TrimRight(l.fraction, "0")
	magnitude := len(whole) + l.exponent
	if len(whole) == 0 {
		significant := bytes.TrimLeft(fraction, "0")
		magnitude, fraction = magnitude-(len(fraction)-len(significant)), significant
	} else if len(fraction) == 0 {
		whole = bytes.TrimRight(whole, "0")
	}
	// Two bytes hold the sign and magnitude: zero in the middle, positive numbers above it.
	const zero = 0x8000
	if len(whole)+len(fraction) == 0 {
		return binary.BigEndian.AppendUint16(dst, zero), nil
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(dst, uint16(zero+zero/2+magnitude))
	dst = appendNibbles(dst, whole, fraction)
	if l.negative {
		Invert(dst[start:])
	}
	return dst, nil
}

// appendNibbles packs each digit plus one into half a byte, and ends with a zero half.
func appendNibbles(dst, whole, fraction []byte) []byte {
	var high byte
	for _, digits := range [...][]byte{whole, fraction} {
		for _, digit := range digits {
			if nibble := digit - '0' + 1; high == 0 {
				high = nibble << 4
			} else {
				dst, high = append(dst, high|nibble), 0
			}
		}
	}
	return append(dst, high)
}

// Invert reverses, in place, the order of keys of which none is a prefix of another.
func Invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}
