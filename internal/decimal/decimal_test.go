package decimal

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var grammar = regexp.MustCompile(`^[+-]?(?:\d+\.?(\d*)|\.(\d+))(?:[eE]([+-]?\d+))?$`)

// parsed checks Parse against math/big, and gives nil for a text that is no finite number.
func parsed(t *testing.T, text string) (Value, *big.Rat) {
	v, err := Parse([]byte(text))
	parts := grammar.FindStringSubmatch(text)
	if errors.Is(err, ErrRange) || err == nil && !v.Finite() {
		return v, nil
	}
	if (parts == nil) != (err != nil) {
		t.Fatalf("%q: got the error %v", text, err)
	}
	if parts == nil {
		return v, nil
	}
	exponent, _ := strconv.Atoi(parts[3])
	want, _ := new(big.Rat).SetString(text)
	same(t, text, v, want, max(len(parts[1]+parts[2])-exponent, 0))
	return v, want
}

func same(t *testing.T, what string, got Value, want *big.Rat, scale int) {
	t.Helper()
	text := want.FloatString(scale)
	if strings.Trim(text, "-0.") == "" {
		text = strings.TrimPrefix(text, "-")
	}
	if string(got.Append(nil)) != text || got.Big != nil && got.Big.IsInt64() {
		t.Fatalf("%s is %s (%+v), want %s", what, got.Append(nil), got, text)
	}
}

func FuzzArithmetic(f *testing.F) {
	samples := strings.Fields(`0 -0.00 +1 1.0 007 .5 -.05 5. 1e3 1.50E+1 12e-9 -1e-30 1e21 1e400 0.1 100 99.99 -100.5 -100
		9223372036854775807 -9223372036854775808 999999999999999999 0.000000000000000001 9007199254740993
		123456789012345678901234567890.123456789 . - 1e e5 1e+ 1.2.3 1..2 0x10 NaN Inf 1_000 1,5 --1 1e1.5`)
	for i, a := range samples {
		for _, b := range []string{a, samples[(i+1)%25], samples[(7*i+3)%25]} {
			f.Add(a, b, uint16(i))
		}
	}
	f.Fuzz(func(t *testing.T, aText, bText string, count uint16) {
		a, x := parsed(t, aText)
		b, y := parsed(t, bText)
		if x == nil || y == nil {
			return
		}
		same(t, "the sum", Add(a, b), new(big.Rat).Add(x, y), int(max(a.Scale, b.Scale)))
		same(t, "the product", Mul(a, b), new(big.Rat).Mul(x, y), int(a.Scale+b.Scale))
		same(t, "the negation", a.Neg(), new(big.Rat).Neg(x), int(a.Scale))
		same(t, "the rounded value", a.Rescale(int32(count%5)), x, int(count%5))
		digits, _ := x.FloatPrec()
		same(t, "the trimmed value", a.Trim(), x, digits)
		if Compare(a, b) != x.Cmp(y) {
			t.Fatalf("%s against %s gives %d", aText, bText, Compare(a, b))
		}
		if want, _ := new(big.Rat).Quo(x, big.NewRat(int64(count)+1, 1)).Float64(); a.Quotient(int64(count)+1) != want {
			t.Fatalf("%s over %d is %v, want %v", aText, int(count)+1, a.Quotient(int64(count)+1), want)
		}
	})
}

func FuzzFloats(f *testing.F) {
	for _, value := range []float64{0, 1, -2.5, 0.1, 1.0 / 3, 123456.789, 1e-7, 1e21, 1e300, 5e-324, 1 << 53, 1<<62 + 1<<20, 999999999.999999} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value float64) {
		want, err := json.Marshal(value)
		if err != nil {
			return
		}
		if got := AppendFloat(nil, value, 64); string(got) != string(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
		if shortest, _ := Parse(want); Compare(FromFloat(value, 64), shortest) != 0 {
			t.Fatalf("got %s, want %s", FromFloat(value, 64).Append(nil), want)
		}
	})
}

func TestNaNEqualsItselfAndLiesAboveInfinity(t *testing.T) {
	ascending := []float64{math.Inf(-1), -1e300, 0, 1e300, math.Inf(1), math.NaN()}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := Compare(FromFloat(a, 64), FromFloat(b, 64)); got != min(max(i-j, -1), 1) || got != CompareFloats(a, b) {
				t.Errorf("%v against %v gives %d", a, b, got)
			}
		}
	}
}
