package expr

import (
	"fmt"
	"math"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

func (b *binder) abs(n *node, args []*term) *term {
	return b.mapNumber(n, b.asNumber(args[0]), math.Abs, func(value decimal.Value) decimal.Value {
		if value.Sign() < 0 {
			return value.Neg()
		}
		return value
	})
}

// toWhole binds floor, for a direction of -1, or ceil, for 1.
func toWhole(float func(float64) float64, direction int) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		x := b.asNumber(args[0])
		if x.typ.Kind == table.Int || x.typ.Kind == table.Float {
			return b.mapFloat(n, b.cast(x, floatOf(x.typ, x.typ)), float)
		}
		result := x.typ
		result.Scale = 0
		return b.apply(n, result, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			value := in[0].Decimal(i)
			if !value.Finite() {
				return appendExact(out, value)
			}
			whole := value.Rescale(0)
			if decimal.Compare(value, whole) == direction {
				whole = decimal.Add(whole, decimal.Value{Small: int64(direction)})
			}
			return appendExact(out, whole)
		}), x)
	}
}

func (b *binder) round(n *node, args []*term) *term {
	x, digits := b.asNumber(args[0]), intTerm(n, table.Int64, 0)
	if len(args) > 1 {
		digits = b.asInteger(args[1])
	}
	result := x.typ
	switch {
	case result.Kind == table.Float:
		return b.apply(n, result, func(out *table.Vector, in []*table.Vector) *valueError {
			out.Floats = table.Sized(out.Floats, in[0].Len)
			for i, value := range in[0].Floats {
				out.Floats[i] = roundFloat(value, in[1].Ints[i])
			}
			narrow(out)
			return nil
		}, x, digits)
	case result.Unsigned:
		result = exactType("+", result, table.Int64)
	case result.Kind != table.Decimal || digits.isNull():
	case digits.constant == nil:
		result = numberType
	case digits.constant.Ints[0] < 0:
		// Rounding up may add a digit, as from 99 to 100.
		result.Scale, result.Precision = 0, min(result.Precision+int32(count(result.Scale == 0)), table.MaxPrecision)
	default:
		result.Scale = int32(min(int64(result.Scale), digits.constant.Ints[0]))
	}
	return b.apply(n, result, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		return appendExact(out, roundExact(in[0].Decimal(i), in[1].Ints[i]))
	}), x, digits)
}

// roundExact rounds halves away from zero. It adds no decimals.
func roundExact(value decimal.Value, digits int64) decimal.Value {
	switch {
	case !value.Finite() || digits >= int64(value.Scale):
		return value
	case digits >= 0:
		return value.Rescale(int32(digits))
	case digits < -maxNumberBits:
		return decimal.Value{}
	}
	value.Scale -= int32(digits)
	value = value.Rescale(0).Rescale(int32(-digits))
	value.Scale = 0
	return value
}

func roundFloat(value float64, digits int64) float64 {
	const beyondAnyFloat = 400
	power := math.Pow10(int(min(max(digits, -digits), beyondAnyFloat)))
	rounded, otherwise := math.Round(value*power)/power, value
	if digits < 0 {
		rounded, otherwise = math.Round(value/power)*power, 0
	}
	if math.IsNaN(rounded) || math.IsInf(rounded, 0) {
		return otherwise
	}
	return rounded
}

// partial binds a function of a Double that is not defined below least.
func partial(compute func(float64) float64, least float64) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		return b.apply(n, table.Float64, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			value := in[0].Floats[i]
			if value < least {
				return fmt.Errorf("%s is not defined for %v", n.text, value)
			}
			out.AppendFloat(compute(value))
			return nil
		}), b.asFloat(args[0], table.Float64))
	}
}

func (b *binder) pow(n *node, args []*term) *term {
	return b.apply(n, table.Float64, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		out.AppendFloat(math.Pow(in[0].Floats[i], in[1].Floats[i]))
		return nil
	}), b.asFloat(args[0], table.Float64), b.asFloat(args[1], table.Float64))
}
