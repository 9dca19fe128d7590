package savetypes

import (
	"bytes"
	"slices"
	"strconv"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

const (
	// A Double gives back every number of this many digits.
	doubleDigits = 15
	// A number with more than doubleDigits digits and more than plainDecimals decimals is the result of
	// floating-point arithmetic, not an amount or a time.
	plainDecimals = 9
)

// numbers sums up numbers that have no type of their own. The CBOR keys are a stored format.
type numbers struct {
	// Whole and Scale are the most digits before and after the point.
	Whole int32 `cbor:"1,keyasint,omitempty"`
	Scale int32 `cbor:"2,keyasint,omitempty"`
	// Big means that the digits of one do not fit an int64.
	Big bool `cbor:"3,keyasint,omitempty"`
	// Float means that one is plainly a float.
	Float bool `cbor:"4,keyasint,omitempty"`
	// NotDouble means that a Double would change one, and NotDecimal that every Decimal would.
	NotDouble  bool `cbor:"5,keyasint,omitempty"`
	NotDecimal bool `cbor:"6,keyasint,omitempty"`
}

func (n *numbers) add(text []byte) {
	value, err := decimal.Parse(text)
	if err != nil || !value.Finite() {
		n.merge(&numbers{Float: true, NotDecimal: true, NotDouble: err != nil})
		return
	}
	digits := countDigits(value)
	n.Whole, n.Scale, n.Big = max(n.Whole, digits-value.Scale), max(n.Scale, value.Scale), n.Big || value.Big != nil
	hasExponent := slices.ContainsFunc(text, func(c byte) bool { return c|0x20 == 'e' })
	negativeZero := digits == 0 && value.Scale > 0 && text[0] == '-'
	n.Float = n.Float || hasExponent || negativeZero || digits > doubleDigits && value.Scale > plainDecimals
	if !n.NotDouble && (digits > doubleDigits || value.Scale > table.MaxPrecision) {
		nearest, err := strconv.ParseFloat(string(text), 64)
		n.NotDouble = err != nil || !givesBack(nearest, 64, text)
	}
}

func countDigits(value decimal.Value) (digits int32) {
	if value.Big != nil {
		return int32(len(bytes.TrimPrefix(value.Big.Append(nil, 10), []byte("-"))))
	}
	for digits <= decimal.SmallDigits && (value.Small >= decimal.Powers[digits] || value.Small <= -decimal.Powers[digits]) {
		digits++
	}
	return digits
}

// givesBack reports whether the float nearest to a finite number's text is shown as that number.
func givesBack(nearest float64, bits int, text []byte) bool {
	var shortest, ours, theirs [32]byte
	return bytes.Equal(significant(ours[:0], strconv.AppendFloat(shortest[:0], nearest, 'e', -1, bits)), significant(theirs[:0], text))
}

// significant appends a number's digits, without the zeros at either end.
func significant(dst, text []byte) []byte {
	for _, c := range text {
		if c|0x20 == 'e' {
			break
		}
		if c-'1' < 9 || c == '0' && len(dst) > 0 {
			dst = append(dst, c)
		}
	}
	return bytes.TrimRight(dst, "0")
}

func (n *numbers) merge(o *numbers) {
	*n = numbers{
		Whole: max(n.Whole, o.Whole), Scale: max(n.Scale, o.Scale), Big: n.Big || o.Big, Float: n.Float || o.Float,
		NotDouble: n.NotDouble || o.NotDouble, NotDecimal: n.NotDecimal || o.NotDecimal,
	}
}

// resolve gives a type that changes none of the numbers. A Decimal gets all the digits of its size
// in storage, which leaves room for the larger values of a later save.
func (n *numbers) resolve() (table.Type, bool) {
	switch digits := n.Whole + n.Scale; {
	case n.NotDecimal || digits > table.MaxPrecision || n.Float && !n.NotDouble:
		return table.Float64, !n.NotDouble
	case n.Scale == 0 && !n.Big:
		return table.Int64, true
	case digits <= decimal.SmallDigits:
		return table.Type{Kind: table.Decimal, Precision: decimal.SmallDigits, Scale: n.Scale}, true
	default:
		return table.Type{Kind: table.Decimal, Precision: table.MaxPrecision, Scale: n.Scale}, true
	}
}
