// Package decimal does exact arithmetic on decimal numbers of any size.
package decimal

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// Value is an integer divided by ten to the power of Scale. The integer is Big if that is set, and
// else Small. Big is set only when the integer does not fit Small, and is never changed.
type Value struct {
	Small int64
	Big   *big.Int
	// Scale is the number of digits after the point, or NotFinite.
	Scale int32
}

// NotFinite is the Scale of NaN, whose Small is 0, and of the infinities, whose Small is their sign.
const NotFinite = -1

// SmallDigits is how many digits always fit in an int64.
const SmallDigits = 18

// Powers holds the powers of ten that fit in an int64.
var Powers = func() (powers [SmallDigits + 1]int64) {
	powers[0] = 1
	for i := range SmallDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

// FromBig makes a Value. It keeps integer, which the caller must not change afterwards.
func FromBig(integer *big.Int, scale int32) Value {
	if integer.IsInt64() {
		return Value{Small: integer.Int64(), Scale: scale}
	}
	return Value{Big: integer, Scale: scale}
}

// BigPower is ten to the power of places.
func BigPower(places int32) *big.Int {
	if places <= SmallDigits {
		return big.NewInt(Powers[places])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
}

// Integer gives the digits without the point. The caller must not change the result.
func (v Value) Integer() *big.Int {
	if v.Big != nil {
		return v.Big
	}
	return big.NewInt(v.Small)
}

// Finite reports whether v is neither NaN nor an infinity.
func (v Value) Finite() bool { return v.Scale != NotFinite }

// Sign is -1, 0 or 1. It is 0 for NaN.
func (v Value) Sign() int {
	if v.Big != nil {
		return v.Big.Sign()
	}
	return cmp.Compare(v.Small, 0)
}

// Neg is minus v.
func (v Value) Neg() Value {
	if v.Big == nil && v.Small != math.MinInt64 {
		return Value{Small: -v.Small, Scale: v.Scale}
	}
	return FromBig(new(big.Int).Neg(v.Integer()), v.Scale)
}

// MulSmall multiplies two integers, and reports whether the product fits.
func MulSmall(x, y int64) (int64, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	signedHigh := int64(high) - (x>>63)&y - (y>>63)&x
	return int64(low), signedHigh == int64(low)>>63
}

// Add is a + b, at the larger of their scales.
func Add(a, b Value) Value {
	if !a.Finite() || !b.Finite() {
		return FromFloat(a.signOrFloat()+b.signOrFloat(), 64)
	}
	scale := max(a.Scale, b.Scale)
	a, b = a.Rescale(scale), b.Rescale(scale)
	if sum := a.Small + b.Small; a.Big == nil && b.Big == nil && (sum > a.Small) == (b.Small > 0) {
		return Value{Small: sum, Scale: scale}
	}
	return FromBig(new(big.Int).Add(a.Integer(), b.Integer()), scale)
}

// Mul is a * b, at the sum of their scales.
func Mul(a, b Value) Value {
	if !a.Finite() || !b.Finite() {
		return FromFloat(a.signOrFloat()*b.signOrFloat(), 64)
	}
	if product, fits := MulSmall(a.Small, b.Small); fits && a.Big == nil && b.Big == nil {
		return Value{Small: product, Scale: a.Scale + b.Scale}
	}
	return FromBig(new(big.Int).Mul(a.Integer(), b.Integer()), a.Scale+b.Scale)
}

// signOrFloat is all that counts of v when the other operand is not finite.
func (v Value) signOrFloat() float64 {
	if v.Finite() {
		return float64(v.Sign())
	}
	return v.Float()
}

// Compare orders by value. NaN equals itself and lies above infinity.
func Compare(a, b Value) int {
	if !a.Finite() || !b.Finite() {
		return CompareFloats(a.signOrFloat(), b.signOrFloat())
	}
	scale := max(a.Scale, b.Scale)
	if a, b = a.Rescale(scale), b.Rescale(scale); a.Big == nil && b.Big == nil {
		return cmp.Compare(a.Small, b.Small)
	}
	return a.Integer().Cmp(b.Integer())
}

// CompareFloats orders as SQL does: NaN equals itself and lies above infinity.
func CompareFloats(a, b float64) int {
	// cmp.Compare puts NaN first, so the order of the negated values is reversed.
	return cmp.Compare(-b, -a)
}

// Rescale gives a finite v the given number of decimals. It rounds halves away from zero.
func (v Value) Rescale(scale int32) Value {
	places := scale - v.Scale
	switch {
	case places == 0:
		return v
	case places < 0 && places >= -SmallDigits && v.Big == nil:
		quotient, remainder := v.Small/Powers[-places], v.Small%Powers[-places]
		if 2*max(remainder, -remainder) >= Powers[-places] {
			quotient += int64(v.Sign())
		}
		return Value{Small: quotient, Scale: scale}
	case places < 0:
		divisor := BigPower(-places)
		quotient, remainder := new(big.Int).QuoRem(v.Integer(), divisor, new(big.Int))
		if remainder.Lsh(remainder, 1).CmpAbs(divisor) >= 0 {
			quotient.Add(quotient, big.NewInt(int64(v.Sign())))
		}
		return FromBig(quotient, scale)
	case v.Big == nil && places <= SmallDigits:
		if product, fits := MulSmall(v.Small, Powers[places]); fits {
			return Value{Small: product, Scale: scale}
		}
	}
	return FromBig(new(big.Int).Mul(v.Integer(), BigPower(places)), scale)
}

// Trim drops the zeros at the end of the decimals, so that equal numbers are written alike.
func (v Value) Trim() Value {
	for v.Big != nil && v.Scale > 0 {
		quotient, remainder := new(big.Int).QuoRem(v.Big, big.NewInt(10), new(big.Int))
		if remainder.Sign() != 0 {
			return v
		}
		v = FromBig(quotient, v.Scale-1)
	}
	for v.Big == nil && v.Scale > 0 && v.Small%10 == 0 {
		v.Small, v.Scale = v.Small/10, v.Scale-1
	}
	return v
}

// exactFloat bounds the integers that a float64 holds exactly.
const exactFloat = 1 << 53

// Float is the float64 nearest to v.
func (v Value) Float() float64 { return v.Quotient(1) }

// Quotient is the float64 nearest to v divided by a positive count.
func (v Value) Quotient(count int64) float64 {
	switch {
	case !v.Finite() && v.Small == 0:
		return math.NaN()
	case !v.Finite():
		return math.Inf(int(v.Small))
	case v.Big == nil && v.Scale <= SmallDigits && -exactFloat < v.Small && v.Small < exactFloat:
		// Division rounds correctly, so exact operands are all that it takes.
		if divisor, fits := MulSmall(count, Powers[v.Scale]); fits && divisor < exactFloat {
			return float64(v.Small) / float64(divisor)
		}
	}
	divisor := BigPower(v.Scale)
	quotient, _ := new(big.Rat).SetFrac(v.Integer(), divisor.Mul(divisor, big.NewInt(count))).Float64()
	return quotient
}
