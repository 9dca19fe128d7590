package decimal

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// A Number is an integer and a scale, the count of its digits that lie after the point, encoded
// so that it can stay in a table or a shuffle block. Its first byte is one of these:
//
//	0       null, then eight zeros
//	1 + s   scale s, then an int64
//	255     then a uint32 length, a uint16 scale, a sign, a spare byte and the big-endian magnitude
//
// A Number may be followed by other bytes.
type Number []byte

// SmallBytes is the size of a Number that fits an int64, and of the head of one that does not.
const SmallBytes = 9

// SmallDigits always fit in an int64.
const SmallDigits = 18

const (
	tagNull = 0
	tagBig  = 255
	// magnitudeStep rounds lengths up, so that a growing sum seldom has to move.
	magnitudeStep = 16
	// cachedPowers covers the scales of ordinary floating-point output.
	cachedPowers = 64
)

var smallPowers = func() (powers [SmallDigits + 1]int64) {
	powers[0] = 1
	for i := range SmallDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

// AppendNull appends the Number that stands for no value.
func AppendNull(dst []byte) []byte { return append(dst, make([]byte, SmallBytes)...) }

// IsNull reports whether n stands for no value.
func (n Number) IsNull() bool { return n[0] == tagNull }

// Size is the length of n's encoding.
func (n Number) Size() int {
	if n[0] == tagBig {
		return SmallBytes + int(binary.LittleEndian.Uint32(n[1:]))
	}
	return SmallBytes
}

func (n Number) small() (value int64, scale int) {
	return int64(binary.LittleEndian.Uint64(n[1:])), int(n[0]) - 1
}

// AppendSmall appends value over ten to the power of scale, which is at most SmallDigits.
func AppendSmall(dst []byte, value int64, scale int) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, byte(1+scale)), uint64(value))
}

// Calculator works on Numbers: in an int64 while they fit, else in big integers that it reuses.
// It is not safe for concurrent use.
type Calculator struct {
	x, y, product, digits big.Int
	powers                [cachedPowers]*big.Int
}

// AppendParsed appends the Number that text spells.
func (c *Calculator) AppendParsed(dst, text []byte) ([]byte, error) {
	if value, scale, ok := parsePlain(text); ok {
		return AppendSmall(dst, value, scale), nil
	}
	var l literal
	if err := l.parse(text); err != nil {
		return dst, err
	}
	scale := len(l.fraction) - l.exponent
	if len(l.whole)+len(l.fraction) <= SmallDigits && scale >= 0 && scale <= SmallDigits {
		value := withDigits(withDigits(0, l.whole), l.fraction)
		if l.negative {
			value = -value
		}
		return AppendSmall(dst, value, scale), nil
	}
	c.x.SetInt64(0)
	for _, digits := range [...][]byte{l.whole, l.fraction} {
		for len(digits) > 0 {
			n := min(len(digits), SmallDigits)
			c.shift(&c.x, n)
			c.x.Add(&c.x, c.digits.SetInt64(withDigits(0, digits[:n])))
			digits = digits[n:]
		}
	}
	if l.negative {
		c.x.Neg(&c.x)
	}
	c.shift(&c.x, -scale)
	return appendBig(dst, &c.x, max(scale, 0)), nil
}

// parsePlain reads, in one pass, a short number that has no exponent.
func parsePlain(text []byte) (value int64, scale int, ok bool) {
	negative, text := cutSign(text)
	if len(text) == 0 || len(text) > SmallDigits {
		return 0, 0, false
	}
	for i, c := range text {
		if c-'0' <= 9 {
			value = 10*value + int64(c-'0')
		} else if c == '.' && scale == 0 && i+1 < len(text) {
			scale = len(text) - i - 1
		} else {
			return 0, 0, false
		}
	}
	if negative {
		value = -value
	}
	return value, scale, true
}

func withDigits(value int64, digits []byte) int64 {
	for _, digit := range digits {
		value = 10*value + int64(digit-'0')
	}
	return value
}

// AddInPlace adds other to n, and returns true, in the usual case: both and their sum are small
// and of one scale.
func (n Number) AddInPlace(other Number) bool {
	x, y := int64(binary.LittleEndian.Uint64(n[1:])), int64(binary.LittleEndian.Uint64(other[1:]))
	if n[0] != other[0] || n[0] == tagBig || (x+y > x) != (y > 0) {
		return false
	}
	binary.LittleEndian.PutUint64(n[1:], uint64(x+y))
	return true
}

// AppendSum appends a + b at the larger of their scales. Neither may be null.
func (c *Calculator) AppendSum(dst []byte, a, b Number) []byte {
	if x, y, scale, ok := alignSmall(a, b); ok {
		if sum := x + y; (sum > x) == (y > 0) {
			return AppendSmall(dst, sum, scale)
		}
	}
	scale := c.alignBig(a, b)
	return appendBig(dst, c.x.Add(&c.x, &c.y), scale)
}

// Compare orders two Numbers by value. Neither may be null.
func (c *Calculator) Compare(a, b Number) int {
	if x, y, _, ok := alignSmall(a, b); ok {
		return cmp.Compare(x, y)
	}
	c.alignBig(a, b)
	return c.x.Cmp(&c.y)
}

func alignSmall(a, b Number) (x, y int64, scale int, ok bool) {
	if a[0] == tagBig || b[0] == tagBig {
		return 0, 0, 0, false
	}
	x, xScale := a.small()
	y, yScale := b.small()
	switch {
	case xScale == yScale:
		ok = true
	case xScale < yScale:
		x, ok = shiftSmall(x, yScale-xScale)
	default:
		y, ok = shiftSmall(y, xScale-yScale)
	}
	return x, y, max(xScale, yScale), ok
}

func shiftSmall(value int64, places int) (int64, bool) {
	high, low := bits.Mul64(uint64(max(value, -value)), uint64(smallPowers[places]))
	return value * smallPowers[places], high == 0 && low <= math.MaxInt64
}

// alignBig loads a and b into x and y at one scale.
func (c *Calculator) alignBig(a, b Number) int {
	xScale, yScale := a.load(&c.x), b.load(&c.y)
	c.shift(&c.x, yScale-xScale)
	c.shift(&c.y, xScale-yScale)
	return max(xScale, yScale)
}

// shift multiplies z by ten to the places, if they are positive.
func (c *Calculator) shift(z *big.Int, places int) {
	if places > 0 {
		z.Set(c.product.Mul(z, c.power(places)))
	}
}

func (c *Calculator) power(places int) *big.Int {
	if places < cachedPowers && c.powers[places] != nil {
		return c.powers[places]
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	if places < cachedPowers {
		c.powers[places] = power
	}
	return power
}

func (n Number) load(z *big.Int) (scale int) {
	if n[0] != tagBig {
		value, scale := n.small()
		z.SetInt64(value)
		return scale
	}
	z.SetBytes(n[SmallBytes:n.Size()])
	if int8(n[7]) < 0 {
		z.Neg(z)
	}
	return int(binary.LittleEndian.Uint16(n[5:]))
}

func appendBig(dst []byte, z *big.Int, scale int) []byte {
	length := (z.BitLen()/(8*magnitudeStep) + 1) * magnitudeStep
	dst = binary.LittleEndian.AppendUint32(append(dst, tagBig), uint32(length))
	dst = append(binary.LittleEndian.AppendUint16(dst, uint16(scale)), byte(z.Sign()), 0)
	dst = append(dst, make([]byte, length)...)
	z.FillBytes(dst[len(dst)-length:])
	return dst
}
