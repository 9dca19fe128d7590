// Package floatsum adds floats so that the result does not depend on their order or grouping.
//
// Plain addition rounds at every step, so a sum would change with the memory that a task has. Here
// each value is cut at fixed multiples of 64 bits, and the pieces of each such bin are added as
// integers. Only the three highest bins are kept, which reach at least 64 bits below the last bit of
// the largest value. Which bins those are depends on the values alone.
package floatsum

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

const (
	bins = 3
	// Bit 0 of bin 0 stands for two to the power of leastExponent.
	leastExponent = -1074
	// EncodedBytes is the size of an encoded Sum.
	EncodedBytes = 1 + 8 + 16*bins
)

// bin is a signed integer of 128 bits.
type bin struct{ low, high uint64 }

func (b *bin) add(low, high uint64) {
	var carry uint64
	b.low, carry = bits.Add64(b.low, low, 0)
	b.high += high + carry
}

// Sum is a running total. The zero Sum is 0.
type Sum struct {
	// bins[i] is bin number top-i.
	bins [bins]bin
	top  int
	// notFinite adds up the values that are NaN or infinite.
	notFinite float64
}

// Add adds a value.
func (s *Sum) Add(value float64) {
	word := math.Float64bits(value)
	mantissa, exponent := word&(1<<52-1), int(word>>52&0x7ff)
	if exponent == 0x7ff {
		s.notFinite += value
		return
	}
	if exponent > 0 {
		mantissa, exponent = mantissa|1<<52, exponent-1
	}
	upper, shift := exponent>>6+1, uint(exponent&63)
	if upper > s.top {
		s.raise(upper)
	}
	// The two pieces are the halves of the shifted mantissa. The upper has the sign, and the lower has none.
	sign := int64(word) >> 63
	signed := (int64(mantissa) ^ sign) - sign
	high, at := signed>>1>>(63-shift), uint(s.top-upper)
	if at < bins {
		s.bins[at].add(uint64(high), uint64(high>>63))
	}
	if at+1 < bins {
		s.bins[at+1].add(uint64(signed)<<shift, 0)
	}
}

func (s *Sum) raise(top int) {
	by := min(top-s.top, bins)
	copy(s.bins[by:], s.bins[:])
	clear(s.bins[:by])
	s.top = top
}

// Append encodes the sum.
func (s *Sum) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(s.top)), math.Float64bits(s.notFinite))
	for _, b := range s.bins {
		dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, b.low), b.high)
	}
	return dst
}

// Absorb adds an encoded sum, and returns the bytes that follow it.
func (s *Sum) Absorb(data []byte) (rest []byte) {
	top := int(data[0])
	if top > s.top {
		s.raise(top)
	}
	s.notFinite += math.Float64frombits(binary.LittleEndian.Uint64(data[1:]))
	for i := 0; s.top-top+i < bins; i++ {
		s.bins[s.top-top+i].add(binary.LittleEndian.Uint64(data[9+16*i:]), binary.LittleEndian.Uint64(data[17+16*i:]))
	}
	return data[EncodedBytes:]
}

// magnitude joins the bins into one integer, highest word first. Its bit 0 is two to the power of exponent.
func (s *Sum) magnitude() (words [bins + 1]uint64, exponent int, negative bool) {
	var carry bin
	for i := bins - 1; i >= 0; i-- {
		carry.add(s.bins[i].low, s.bins[i].high)
		words[i+1], carry = carry.low, bin{carry.high, uint64(int64(carry.high) >> 63)}
	}
	words[0] = carry.low
	if negative = int64(words[0]) < 0; negative {
		var borrow uint64
		for i := bins; i >= 0; i-- {
			words[i], borrow = bits.Sub64(0, words[i], borrow)
		}
	}
	return words, 64*(s.top-bins+1) + leastExponent, negative
}

// Finite reports whether no value was NaN or infinite.
func (s *Sum) Finite() bool { return s.notFinite == 0 }

// Float rounds the sum to the nearest float64.
func (s *Sum) Float() float64 {
	if !s.Finite() {
		return s.notFinite
	}
	words, exponent, negative := s.magnitude()
	for i, word := range words {
		if word == 0 {
			continue
		}
		zeros := uint(bits.LeadingZeros64(word))
		leading, lost := word<<zeros, uint64(0)
		for j, lower := range words[i+1:] {
			if j == 0 {
				leading, lower = leading|lower>>(64-zeros), lower<<zeros
			}
			lost |= lower
		}
		// The last bit stands for all that was lost, so that the conversion does not take it for a tie.
		value := math.Ldexp(float64(leading|min(lost, 1)), exponent+64*(bins-i)-int(zeros))
		if negative {
			return -value
		}
		return value
	}
	return 0
}

// Exact gives a finite sum unrounded, with room for the product of two.
func (s *Sum) Exact() *big.Float {
	words, exponent, negative := s.magnitude()
	var bytes []byte
	for _, word := range words {
		bytes = binary.BigEndian.AppendUint64(bytes, word)
	}
	exact := new(big.Float).SetPrec(2 * 64 * (bins + 1)).SetInt(new(big.Int).SetBytes(bytes))
	if negative {
		exact.Neg(exact)
	}
	return exact.SetMantExp(exact, exponent)
}
