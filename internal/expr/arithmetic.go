package expr

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

func (b *binder) arithmetic(n *node, sign string, x, y *term) *term {
	if x.typ.Kind == table.Null || y.typ.Kind == table.Null {
		return nullTerm(n, table.Type{})
	}
	if t := b.timeArithmetic(n, sign, x, y); t != nil {
		return t
	}
	if x.typ.Kind != table.Float && y.typ.Kind != table.Float && sign != "/" {
		x, y = b.asNumber(x), b.asNumber(y)
		if sign != "//" || max(x.typ.Kind, y.typ.Kind) != table.Decimal {
			x, y = b.adopt(x, y.typ), b.adopt(y, x.typ)
			return b.apply(n, exactType(sign, x.typ, y.typ), exactKernel(sign), x, y)
		}
	}
	float := floatOf(x.typ, y.typ)
	return b.apply(n, float, floatKernel(sign), b.asFloat(x, float), b.asFloat(y, float))
}

// exactType is the type of a result. A Decimal gets all the digits that it can need, up to SQL's limit.
func exactType(sign string, x, y table.Type) table.Type {
	switch {
	case x.Kind == table.Number || y.Kind == table.Number:
		return numberType
	case x.Kind == table.Int && y.Kind == table.Int && x.Unsigned == y.Unsigned:
		x.Bits = max(x.Bits, y.Bits)
		return x
	case x.Kind == table.Int && y.Kind == table.Int:
		if y.Unsigned {
			x, y = y, x
		}
		if x.Bits < y.Bits {
			return y
		} else if x.Bits < 64 {
			return table.Int64
		}
		return table.Type{Kind: table.Decimal, Precision: table.MaxPrecision}
	}
	scale, whole := max(x.Scale, y.Scale), max(cast.WholeDigits(x), cast.WholeDigits(y))
	switch sign {
	case "*":
		scale, whole = x.Scale+y.Scale, cast.WholeDigits(x)+cast.WholeDigits(y)
	case "+", "-":
		whole++
	}
	if scale > table.MaxPrecision {
		return numberType
	}
	return table.Type{Kind: table.Decimal, Precision: min(whole+scale, table.MaxPrecision), Scale: scale}
}

// smallScale reports whether Ints holds all the values of an exact vector, at one scale that Powers has.
func smallScale(v *table.Vector) (scale int32, ok bool) {
	if scale = v.Type.Scale; v.Type.Kind == table.Number {
		start := 0
		for start < v.Len-1 && v.IsNull(start) {
			start++
		}
		for i := start; i < v.Len; i++ {
			if i == start {
				scale = v.Scales[i]
			} else if v.Scales[i] != scale && !v.IsNull(i) {
				return 0, false
			}
		}
	}
	return scale, len(v.Bigs) == 0 && uint32(scale) <= decimal.SmallDigits
}

// aligned gives the factors that bring the Ints of two exact vectors to one scale.
func aligned(x, y *table.Vector) (xFactor, yFactor int64, scale int32, ok bool) {
	xScale, xSmall := smallScale(x)
	yScale, ySmall := smallScale(y)
	if !xSmall || !ySmall {
		return 0, 0, 0, false
	}
	scale = max(xScale, yScale)
	xFactor, xSmall = unitFactor(x.Type, scale-xScale)
	yFactor, ySmall = unitFactor(y.Type, scale-yScale)
	return xFactor, yFactor, scale, xSmall && ySmall
}

func unitFactor(t table.Type, places int32) (int64, bool) {
	if t.Kind == table.Date {
		return decimal.MulSmall(decimal.Powers[places], table.SecondsPerDay)
	}
	return decimal.Powers[places], true
}

// size has no more bits than an integer's magnitude. The | of many sizes thus bounds them all.
func size(value int64) uint64 { return uint64(value ^ value>>63) }

// productFits reports whether a product of integers of two sizes fits an int64, with a bit to spare for a sum.
func productFits(x, y uint64) bool { return bits.Len64(x)+bits.Len64(y) <= 61 }

func fits(values []int64, factor int64) bool {
	var sizes uint64
	for _, value := range values {
		sizes |= size(value)
	}
	return factor == 1 || productFits(sizes, uint64(factor))
}

func addInts(out, xs, ys []int64, xFactor, yFactor int64) bool {
	var xSizes, ySizes uint64
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		x, y := xs[i], ys[i]
		out[i], xSizes, ySizes = x*xFactor+y*yFactor, xSizes|size(x), ySizes|size(y)
	}
	return productFits(xSizes, size(xFactor)) && productFits(ySizes, size(yFactor))
}

func multiplyInts(out, xs, ys []int64) bool {
	var xSizes, ySizes uint64
	xs, ys = xs[:len(out)], ys[:len(out)]
	for i := range out {
		x, y := xs[i], ys[i]
		out[i], xSizes, ySizes = x*y, xSizes|size(x), ySizes|size(y)
	}
	return productFits(xSizes, ySizes)
}

// divideInts takes only positive divisors, which cannot overflow or give a null.
func divideInts(out, xs, ys []int64, remainder bool) bool {
	for i, y := range ys[:len(out)] {
		switch {
		case y <= 0:
			return false
		case remainder:
			out[i] = xs[i] % y
		default:
			out[i] = xs[i] / y
		}
	}
	return true
}

// computeSmall works on whole vectors in int64, and reports whether that was sure to be right.
func computeSmall(sign string, out, x, y *table.Vector) bool {
	xFactor, yFactor, scale, ok := aligned(x, y)
	if !ok {
		return false
	}
	out.Ints = table.Sized(out.Ints, x.Len)
	switch sign {
	case "+":
		ok = addInts(out.Ints, x.Ints, y.Ints, xFactor, yFactor)
	case "-":
		ok = addInts(out.Ints, x.Ints, y.Ints, xFactor, -yFactor)
	case "*":
		// One factor is 1, and the other tells how far the smaller scale lies below the larger.
		scale, ok = 2*scale-places(xFactor*yFactor), multiplyInts(out.Ints, x.Ints, y.Ints)
	default:
		ok = scale == 0 && divideInts(out.Ints, x.Ints, y.Ints, sign == "%")
	}
	if !ok || !cast.HoldsAll(out.Type, out.Ints) {
		out.Ints = out.Ints[:0]
		return false
	}
	if out.Type.Kind == table.Number {
		out.Scales = table.Sized(out.Scales, x.Len)
		for i := range out.Scales {
			out.Scales[i] = scale
		}
	}
	return true
}

// places gives the exponent of a power of ten.
func places(power int64) (exponent int32) {
	for decimal.Powers[exponent] < power {
		exponent++
	}
	return exponent
}

func exactKernel(sign string) kernel {
	slowly := eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		switch x, y := in[0].Decimal(i), in[1].Decimal(i); {
		case sign == "+":
			return appendExact(out, decimal.Add(x, y))
		case sign == "-":
			return appendExact(out, decimal.Add(x, y.Neg()))
		case sign == "*":
			return appendExact(out, decimal.Mul(x, y))
		case y.Finite() && y.Sign() == 0:
			out.AppendNull()
			return nil
		default:
			return appendExact(out, divide(x, y, sign == "%"))
		}
	})
	return func(out *table.Vector, in []*table.Vector) *valueError {
		if computeSmall(sign, out, in[0], in[1]) {
			return nil
		}
		return slowly(out, in)
	}
}

// divide cuts the quotient toward zero.
func divide(x, y decimal.Value, remainder bool) decimal.Value {
	if !x.Finite() || !y.Finite() {
		if remainder {
			return decimal.FromFloat(math.Mod(x.Float(), y.Float()), 64)
		}
		return decimal.FromFloat(x.Float()/y.Float(), 64)
	}
	scale := max(x.Scale, y.Scale)
	x, y = x.Rescale(scale), y.Rescale(scale)
	switch small := x.Big == nil && y.Big == nil && y.Small != -1; {
	case small && remainder:
		return decimal.Value{Small: x.Small % y.Small, Scale: scale}
	case small:
		return decimal.Value{Small: x.Small / y.Small}
	case remainder:
		return decimal.FromBig(new(big.Int).Rem(x.Integer(), y.Integer()), scale)
	default:
		return decimal.FromBig(new(big.Int).Quo(x.Integer(), y.Integer()), 0)
	}
}

// maxNumberBits stops a Number from growing without end. It is a little over twice decimal.MaxDigits.
const maxNumberBits = 7 * decimal.MaxDigits

// appendExact adds a result that has the vector's scale.
func appendExact(out *table.Vector, value decimal.Value) error {
	if out.Type.Kind == table.Number {
		if value.Scale > decimal.MaxDigits || value.Big != nil && value.Big.BitLen() > maxNumberBits {
			return fmt.Errorf("the result %w", decimal.ErrRange)
		}
	} else if !cast.Holds(&out.Type, value) {
		return fmt.Errorf("the result is out of range for %s: cast an operand to a wider type", out.Type)
	}
	out.AppendDecimal(value)
	return nil
}

func floatKernel(sign string) kernel {
	return func(out *table.Vector, in []*table.Vector) *valueError {
		out.Floats = table.Sized(out.Floats, in[0].Len)
		results := out.Floats
		xs, ys := in[0].Floats[:len(results)], in[1].Floats[:len(results)]
		switch sign {
		case "+":
			for i := range results {
				results[i] = xs[i] + ys[i]
			}
		case "-":
			for i := range results {
				results[i] = xs[i] - ys[i]
			}
		case "*":
			for i := range results {
				results[i] = xs[i] * ys[i]
			}
		case "%":
			for i := range results {
				results[i] = math.Mod(xs[i], ys[i])
			}
		default:
			nullByZero := sign == "//"
			for i := range results {
				if results[i] = xs[i] / ys[i]; nullByZero && ys[i] == 0 {
					out.SetNull(i)
				}
			}
		}
		narrow(out)
		return nil
	}
}

// narrow rounds the values of a Float of 32 bits.
func narrow(v *table.Vector) {
	if v.Type.Bits == 32 {
		for i, value := range v.Floats {
			v.Floats[i] = float64(float32(value))
		}
	}
}

func (b *binder) negate(n *node, x *term) *term {
	switch {
	case x.typ.Kind == table.Null:
		return nullTerm(n, x.typ)
	case isInterval(x.typ):
		return b.arithmetic(n, "*", x, intTerm(n, table.Int32, -1))
	}
	return b.mapNumber(n, b.asNumber(x), func(value float64) float64 { return -value }, decimal.Value.Neg)
}

// mapNumber applies a function that keeps a number's type.
func (b *binder) mapNumber(n *node, x *term, float func(float64) float64, exact func(decimal.Value) decimal.Value) *term {
	if x.typ.Kind == table.Float {
		return b.mapFloat(n, x, float)
	}
	return b.apply(n, x.typ, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		return appendExact(out, exact(in[0].Decimal(i)))
	}), x)
}

func (b *binder) mapFloat(n *node, x *term, compute func(float64) float64) *term {
	return b.apply(n, x.typ, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Floats = table.Sized(out.Floats, in[0].Len)
		for i, value := range in[0].Floats {
			out.Floats[i] = compute(value)
		}
		return nil
	}, x)
}
