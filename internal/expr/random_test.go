package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"dagjob.dev/dagjob/internal/table"
)

func TestResultsDoNotDependOnBatchesOrDictionaries(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	_, batch := randomTable(t, r, 40)
	var view table.View
	for range 1500 {
		e := mustParse(t, randomExpression(r, "ANY", 1+r.IntN(3)))
		want, typ := rowByRow(t, e, batch)
		evaluator, _ := e.Bind(batch.Schema)
		if _, err := evaluator.Eval(batch); (err != nil) != slices.Contains(want, spelledError) {
			t.Fatalf("%s: the batch gives %v, and its rows %q", e.root, err, want)
		}
		// The evaluator is used again, on other rows each time, through a lazy view.
		for _, share := range []int{1, 3, 0, 2} {
			var rows, wantTrue []int32
			for row, value := range want {
				if value != spelledError && r.IntN(3) < share {
					if value == "true" {
						wantTrue = append(wantTrue, int32(len(rows)))
					}
					rows = append(rows, int32(row))
				}
			}
			v, err := evaluator.Eval(view.Rows(batch, rows))
			if err != nil || v.Len != len(rows) || !v.Type.Equal(typ) {
				t.Fatalf("%s: %v, %+v", e.root, err, v)
			}
			for i, row := range rows {
				if got := spell(v, i); got != want[row] {
					t.Fatalf("%s: row %d is %q in a batch, and %q alone", e.root, row, got, want[row])
				}
			}
			if typ.Kind == table.Boolean {
				if got, err := evaluator.Select(view.Rows(batch, rows)); err != nil || !slices.Equal(got, wantTrue) {
					t.Fatalf("%s: selects %v, %v; want %v", e.root, got, err, wantTrue)
				}
			}
		}
	}
}

// rangeOf gives what a file's statistics would. Like those, it leaves NaN out.
func rangeOf(v *table.Vector) table.Range {
	least, greatest, nulls := -1, -1, 0
	for row := range v.Len {
		if v.IsNull(row) {
			nulls++
		} else if v.Type.Kind != table.Float || !math.IsNaN(v.Floats[row]) {
			if least < 0 || orderOf(v, row, v, least) < 0 {
				least = row
			}
			if greatest < 0 || orderOf(v, row, v, greatest) > 0 {
				greatest = row
			}
		}
	}
	known := table.Range{NoNulls: nulls == 0, OnlyNulls: nulls == v.Len}
	if least >= 0 {
		known.Ends = newVector(v.Type)
		known.Ends.AppendFrom(v, least)
		known.Ends.AppendFrom(v, greatest)
	}
	return known
}

func TestCanBeTrueNeverRulesOutAMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var parts []*table.Batch
	for i := range 60 {
		_, part := randomTable(t, r, 1+i%4)
		parts = append(parts, part)
	}
	ruledOut, without := 0, 0
	for range 4000 {
		e, part := mustParse(t, randomExpression(r, "BOOL", r.IntN(3))), parts[r.IntN(len(parts))]
		vectors, _ := part.Columns()
		possible := e.CanBeTrue(part.Schema, func(column int) table.Range { return rangeOf(vectors[column]) })
		values, _ := rowByRow(t, e, part)
		if !slices.Contains(values, "true") {
			without, ruledOut = without+1, ruledOut+count(!possible)
		} else if !possible {
			t.Fatalf("%s was ruled out, but gives %q", e.root, values)
		}
	}
	if ruledOut < without/2 {
		t.Errorf("only %d of %d parts without a match were ruled out", ruledOut, without)
	}
}
