package key

import (
	"bytes"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

func FuzzNumbersOrderByValue(f *testing.F) {
	samples := strings.Fields(`0 -0.0 1 1.00 -1 -1.5 -0.001 255 256 -256 -257 0.1 0.10001 1e-30 -1e-30 9223372036854775807 9223372036854775808
		-9223372036854775808 -9223372036854775809 -9223372036854775808.5 1e30 -1e30 1e300 -1e300 123456789012345678901234567890.5`)
	for _, a := range samples {
		for _, b := range samples {
			f.Add(a, b)
		}
	}
	f.Fuzz(func(t *testing.T, aText, bText string) {
		a, aErr := decimal.Parse([]byte(aText))
		b, bErr := decimal.Parse([]byte(bText))
		if aErr != nil || bErr != nil || !a.Finite() || !b.Finite() {
			return
		}
		x, _ := new(big.Rat).SetString(aText)
		y, _ := new(big.Rat).SetString(bText)
		aKey, bKey := AppendNumber(nil, a), AppendNumber(nil, b)
		if bytes.Compare(aKey, bKey) != x.Cmp(y) {
			t.Fatalf("%s has the key %x, and %s has %x", aText, aKey, bText, bKey)
		}
		if field, rest := Next(append(aKey, bKey...)); !bytes.Equal(rest, bKey) || decimal.Compare(DecodeNumber(field), a) != 0 {
			t.Fatalf("%s comes back as %s", aText, DecodeNumber(field).Append(nil))
		}
	})
}

func one(t table.Type, fill func(*table.Vector)) *table.Vector {
	v := new(table.Vector)
	v.Reset(t)
	fill(v)
	return v
}

func integer(t table.Type, value int64) *table.Vector {
	return one(t, func(v *table.Vector) { v.AppendInt(value) })
}

func float(t table.Type, value float64) *table.Vector {
	return one(t, func(v *table.Vector) { v.AppendFloat(value) })
}

func text(kind table.Kind, value string) *table.Vector {
	return one(table.Type{Kind: kind}, func(v *table.Vector) { v.AppendBytes([]byte(value)) })
}

func TestEqualValuesOfAnyTypeShareAKey(t *testing.T) {
	day := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	millis, nanos, date := table.Type{Kind: table.Timestamp, Scale: 3}, table.Type{Kind: table.Timestamp, Scale: 9, Zoned: true}, table.Type{Kind: table.Date}
	list := one(table.ListOf(table.Int32), func(v *table.Vector) {
		v.Children[0].AppendInt(1)
		v.Children[0].AppendNull()
		v.AppendSpan(0, 2)
	})
	ascending := [][]*table.Vector{
		{float(table.Float64, math.Inf(-1)), text(table.JSON, "-Infinity")},
		{integer(table.Int32, 0), float(table.Float64, math.Copysign(0, -1)), text(table.JSON, "-0.0")},
		{float(table.Float64, 0.1), float(table.Float32, float64(float32(0.1))), integer(table.Type{Kind: table.Decimal, Scale: 3}, 100), text(table.JSON, "1e-1")},
		{integer(table.Int64, 9), float(table.Float64, 9)},
		{integer(table.Type{Kind: table.Decimal, Scale: 2}, 1000), text(table.JSON, "10.0")},
		{float(table.Float64, math.Inf(1))},
		{float(table.Float64, math.NaN()), text(table.JSON, "NaN")},
		{integer(date, -800_000)},
		{text(table.Text, "")},
		{text(table.Text, "\x00")},
		{text(table.String, "10"), text(table.JSON, `"1\u0030"`)},
		{integer(millis, -1), text(table.Text, "1969-12-31T23:59:59.999Z")},
		{integer(date, day.Unix()/table.SecondsPerDay), integer(nanos, day.UnixNano()), text(table.Text, "2024-03-01"), text(table.JSON, `"2024-02-29T19:00:00-05:00"`)},
		{integer(nanos, day.UnixNano()+50_000_000), text(table.Text, "2024-03-01 00:00:00.05")},
		{integer(millis, day.UnixMilli()+500), text(table.String, "2024-03-01T05:30:00.500000000000+05:30")},
		{text(table.Text, "2024-03-01T00:00:00.55Z")},
		{text(table.Text, "9")},
		{integer(table.Type{Kind: table.Boolean}, 1), text(table.JSON, "true")},
		{integer(date, 3_000_000)},
		{list, text(table.JSON, "[1.0, null]")},
		{one(table.Int64, (*table.Vector).AppendNull)},
	}
	var e Encoder
	var before []byte
	for i, equals := range ascending {
		first, _ := e.Append(nil, equals[0], 0, Apart)
		if field, _ := Next(append(first, 0, 1, 0)); bytes.Compare(before, first) >= 0 || !bytes.Equal(field, first) {
			t.Errorf("row %d: the key %q follows %q, and ends as %q", i, first, before, field)
		}
		for _, v := range equals[1:] {
			if other, _ := e.Append(nil, v, 0, Apart); !bytes.Equal(first, other) {
				t.Errorf("row %d: a %s has the key %q, not %q", i, v.Type, other, first)
			}
		}
		before = first
	}
}

func TestTextHashesAsTheNumberItSpells(t *testing.T) {
	var e Encoder
	spelled, _ := e.AppendText(nil, []byte("007"), Apart)
	if number := AppendInt(nil, 7); bytes.Equal(spelled, number) || e.Hash(spelled, 1) != e.Hash(number, 1) || e.Hash(number, 1) == e.Hash(AppendInt(nil, 8), 1) {
		t.Errorf("007 has the key %q and the hash %x, and 7 has %q and %x", spelled, e.Hash(spelled, 1), number, e.Hash(number, 1))
	}
}
