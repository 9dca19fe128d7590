package decimal

import (
	"bytes"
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

// reference reads a number with math/big. It gives nil for anything else.
func reference(text string) (value *big.Rat, scale int) {
	parts := grammar.FindStringSubmatch(text)
	if parts == nil {
		return nil, 0
	}
	exponent, _ := strconv.Atoi(parts[3])
	value, _ = new(big.Rat).SetString(text)
	return value, max(len(parts[1]+parts[2])-exponent, 0)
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
		var c Calculator
		var numbers [2]Number
		var keys [2][]byte
		var values [2]*big.Rat
		scale := 0
		for i, text := range []string{aText, bText} {
			var err, keyErr error
			numbers[i], err = c.AppendParsed(nil, []byte(text))
			if keys[i], keyErr = AppendKey(nil, []byte(text)); !errors.Is(keyErr, err) {
				t.Fatalf("%q gives %v as a number and %v as a key", text, err, keyErr)
			}
			if errors.Is(err, ErrRange) {
				return
			}
			value, digits := reference(text)
			if (value == nil) != (err != nil) {
				t.Fatalf("%q gives %v, want %v", text, err, value)
			}
			if value == nil {
				return
			}
			values[i], scale = value, max(scale, digits)
		}
		order := values[0].Cmp(values[1])
		if c.Compare(numbers[0], numbers[1]) != order || bytes.Compare(keys[0], keys[1]) != order || order != 0 && bytes.HasPrefix(keys[0], keys[1]) {
			t.Errorf("%s and %s, with keys %x, are not ordered as %d", aText, bText, keys, order)
		}
		want, sum := new(big.Rat).Add(values[0], values[1]), c.AppendSum(nil, numbers[0], numbers[1])
		if got := string(c.AppendText(nil, sum)); got != want.FloatString(scale) {
			t.Errorf("%s + %s = %s, want %s", aText, bText, got, want.FloatString(scale))
		}
		if numbers[0].AddInPlace(numbers[1]) && !bytes.Equal(numbers[0], sum) {
			t.Errorf("%s + %s differs in place", aText, bText)
		}
		checkMean(t, &c, sum, want, int64(count)+1)
	})
}

func checkMean(t *testing.T, c *Calculator, sum Number, exact *big.Rat, count int64) {
	mean, _ := new(big.Rat).Quo(exact, big.NewRat(count, 1)).Float64()
	got, err := c.AppendMean(nil, sum, count)
	want, _ := json.Marshal(mean + 0)
	if math.IsInf(mean, 0) != errors.Is(err, ErrOverflow) || !bytes.Equal(got, want) {
		t.Errorf("%s / %d = %s, %v; want %s", exact, count, got, err, want)
	}
}

func TestDigitLimit(t *testing.T) {
	for text, want := range map[string]error{
		"1e9999": nil, "1e10000": ErrRange, "1e-10000": nil, "1e-10001": ErrRange, "1e99999999999999999999": ErrRange,
		strings.Repeat("9", MaxDigits): nil, strings.Repeat("9", MaxDigits+1): ErrRange,
	} {
		if _, err := new(Calculator).AppendParsed(nil, []byte(text)); !errors.Is(err, want) {
			t.Errorf("%.30s: got %v, want %v", text, err, want)
		}
	}
}
