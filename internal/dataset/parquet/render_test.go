package parquet

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestShortWayForDoublesIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := float64(rapid.Int64Range(-1e17, 1e17).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 4).Draw(t, "scale"))
		if got, want := string(appendDouble([]byte("-"), v)), "-"+strconv.FormatFloat(v, 'f', -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
