package floatsum

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// inParts adds the values in a random order, through sums of random sizes.
func inParts(r *rand.Rand, values []float64) float64 {
	var whole, part Sum
	for _, i := range r.Perm(len(values)) {
		if part.Add(values[i]); r.IntN(5) == 0 {
			whole.Absorb(part.Append(nil))
			part = Sum{}
		}
	}
	whole.Absorb(part.Append(nil))
	return whole.Float()
}

func TestSumsAreRightAndIgnoreOrder(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		// Values within 60 binary places of each other are added exactly.
		spread, least := []int{1, 60, 900}[seed%3], r.IntN(1000)-990
		values, exact := make([]float64, 1+r.IntN(40)), new(big.Float).SetPrec(3000)
		for i := range values {
			values[i] = math.Ldexp((1+r.Float64())*float64(1-2*r.IntN(2)), least+r.IntN(spread))
			exact.Add(exact, big.NewFloat(values[i]))
		}
		want, _ := exact.Float64()
		got := inParts(r, values)
		if again := inParts(r, values); again != got || got != want && (spread <= 60 || math.Abs(got/want-1) > 1e-15) {
			t.Fatalf("seed %d: got %v and %v, want %v", seed, got, again, want)
		}
	}
}

func TestSpecialValues(t *testing.T) {
	r, inf := rand.New(rand.NewPCG(1, 1)), math.Inf(1)
	for _, c := range []struct {
		values []float64
		want   float64
	}{
		{nil, 0}, {[]float64{1e16, 1, -1e16}, 1}, {[]float64{5e-324, 5e-324}, 1e-323}, {[]float64{1, inf}, inf},
		{[]float64{inf, -inf}, math.NaN()}, {[]float64{math.MaxFloat64, math.MaxFloat64}, inf},
	} {
		if got := inParts(r, c.values); got != c.want && !(math.IsNaN(got) && math.IsNaN(c.want)) {
			t.Errorf("%v add up to %v, want %v", c.values, got, c.want)
		}
	}
}
