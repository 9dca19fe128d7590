package cast

import (
	"math"
	"math/big"
	"strconv"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// smallRange gives the least and greatest int64 that an Exact type holds.
func smallRange(t *table.Type) (least, greatest int64) {
	switch {
	case t.Kind == table.Int && t.Unsigned:
		return 0, math.MaxInt64 >> (63 - min(t.Bits, 63))
	case t.Kind == table.Int:
		return math.MinInt64 >> (64 - t.Bits), math.MaxInt64 >> (64 - t.Bits)
	case t.Kind == table.Decimal && t.Precision <= decimal.SmallDigits:
		return 1 - decimal.Powers[t.Precision], decimal.Powers[t.Precision] - 1
	default:
		return math.MinInt64, math.MaxInt64
	}
}

// convertSmall converts a whole vector of integers or decimals, if no value needs rounding or more than 64 bits.
func convertSmall(dst, src *table.Vector) bool {
	from, to := &src.Type, &dst.Type
	if from.Kind != table.Int && from.Kind != table.Decimal || len(src.Bigs) > 0 {
		return false
	}
	ints := src.Ints[:src.Len]
	switch places := to.Scale - from.Scale; {
	case to.Kind == table.Number:
		dst.Ints, dst.Scales = append(dst.Ints, ints...), table.Sized(dst.Scales, len(ints))
		for i := range dst.Scales {
			dst.Scales[i] = from.Scale
		}
	case to.Kind == table.Float && to.Bits == 64 && from.Scale <= decimal.SmallDigits:
		dst.Floats = table.Sized(dst.Floats, len(ints))
		divisor := float64(decimal.Powers[from.Scale])
		for i, value := range ints {
			// A division rounds correctly only if its operands are exact.
			if from.Scale > 0 && (value > 1<<53 || value < -1<<53) {
				return false
			}
			dst.Floats[i] = float64(value) / divisor
		}
	case to.Kind.Exact() && places >= 0 && places <= decimal.SmallDigits:
		dst.Ints = table.Sized(dst.Ints, len(ints))
		factor := decimal.Powers[places]
		least, greatest := smallRange(to)
		least, greatest = least/factor, greatest/factor
		for i, value := range ints {
			if value < least || value > greatest {
				return false
			}
			dst.Ints[i] = value * factor
		}
	default:
		return false
	}
	dst.Len, dst.Nulls = src.Len, append(dst.Nulls, src.Nulls...)
	return true
}

// AppendNumber appends to a vector of numbers or Booleans, or reports that the value is out of range.
// It rounds halves away from zero.
func AppendNumber(dst *table.Vector, value decimal.Value) bool {
	switch t := &dst.Type; {
	case t.Kind == table.Boolean:
		return appendBoolean(dst, value.Sign() != 0 || !value.Finite())
	case t.Kind == table.Float:
		return appendFloat(dst, value.Float(), 64)
	case t.Kind == table.Number:
	case !value.Finite():
		return false
	default:
		if value = value.Rescale(t.Scale); !Holds(t, value) {
			return false
		}
	}
	dst.AppendDecimal(value)
	return true
}

// Holds reports whether a number of an Int's or Decimal's scale is in its range.
func Holds(t *table.Type, value decimal.Value) bool {
	switch {
	case value.Big == nil:
		least, greatest := smallRange(t)
		return least <= value.Small && value.Small <= greatest
	case t.Kind == table.Int:
		return t.Unsigned && t.Bits == 64 && value.Big.IsUint64()
	default:
		return value.Big.CmpAbs(decimal.BigPower(t.Precision)) < 0
	}
}

// HoldsAll is Holds for many integers.
func HoldsAll(t table.Type, values []int64) bool {
	least, greatest := smallRange(&t)
	if least == math.MinInt64 {
		return true
	}
	for _, value := range values {
		if uint64(value-least) > uint64(greatest-least) {
			return false
		}
	}
	return true
}

func appendBoolean(dst *table.Vector, value bool) bool {
	if value {
		dst.AppendInt(1)
	} else {
		dst.AppendInt(0)
	}
	return true
}

// appendFloat appends a float of so many bits to a vector of numbers or Booleans.
func appendFloat(dst *table.Vector, value float64, bits uint8) bool {
	switch t := &dst.Type; t.Kind {
	case table.Boolean:
		return appendBoolean(dst, value != 0)
	case table.Number:
		return AppendNumber(dst, decimal.FromFloat(value, int(bits)))
	case table.Int:
		return appendWhole(dst, math.RoundToEven(value))
	case table.Decimal:
		return appendWhole(dst, math.Round(value*math.Pow10(int(t.Scale))))
	}
	if dst.Type.Bits == 32 {
		narrow := float64(float32(value))
		if math.IsInf(narrow, 0) && !math.IsInf(value, 0) {
			return false
		}
		value = narrow
	}
	dst.AppendFloat(value)
	return true
}

// appendWhole appends the digits of an Int or Decimal, without its point.
func appendWhole(dst *table.Vector, digits float64) bool {
	switch {
	case math.IsNaN(digits) || math.IsInf(digits, 0):
		return false
	case math.Abs(digits) < 1<<63:
		return AppendNumber(dst, decimal.Value{Small: int64(digits), Scale: dst.Type.Scale})
	default:
		integer, _ := big.NewFloat(digits).Int(nil)
		return AppendNumber(dst, decimal.FromBig(integer, dst.Type.Scale))
	}
}

func parseNumber(dst *table.Vector, text []byte) bool {
	value, err := decimal.Parse(text)
	if err != nil {
		if value, err = decimal.Parse(trimSpace(text)); err != nil {
			return false
		}
	}
	return AppendNumber(dst, value)
}

func parseFloat(dst *table.Vector, text []byte) bool {
	// Short numbers divide exactly, which is quicker than strconv. Only that keeps the sign of a zero.
	if len(text) <= 15 && dst.Type.Bits == 64 {
		if value, err := decimal.Parse(text); err == nil && value.Small != 0 && value.Scale <= decimal.SmallDigits {
			dst.AppendFloat(value.Float())
			return true
		}
	}
	text = trimSpace(text)
	value, err := strconv.ParseFloat(string(text), int(dst.Type.Bits))
	// Go also reads hexadecimal floats, which SQL does not.
	if err != nil && !math.IsInf(value, 0) || len(text) > 2 && (text[1]|0x20 == 'x' || text[2]|0x20 == 'x') {
		return false
	}
	dst.AppendFloat(value)
	return true
}
