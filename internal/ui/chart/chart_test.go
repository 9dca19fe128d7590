package chart_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"dagjob.dev/dagjob/internal/ui/chart"
)

func TestBoxesNeverOverlapAndFollowTheirParents(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes := make([]chart.Node, 1+random.IntN(60))
		for i := range nodes {
			nodes[i] = chart.Node{ID: i, Lines: 1 + random.IntN(5)}
			for range random.IntN(min(i, 3) + 1) {
				nodes[i].Parents = append(nodes[i].Parents, max(0, i-1-random.IntN(8)))
			}
		}
		dag := chart.LayOut(nodes)
		for i, a := range dag.Boxes {
			if a.X < 0 || a.Y < 0 || a.X+a.Width > dag.Width || a.Y+a.Height > dag.Height {
				t.Fatalf("seed %d: box %d is outside the picture", seed, i)
			}
			for j, b := range dag.Boxes[:i] {
				right, below := a.X >= b.X+b.Width, a.Y >= b.Y+b.Height
				if !right && !below && b.X < a.X+a.Width && b.Y < a.Y+a.Height {
					t.Fatalf("seed %d: boxes %d and %d overlap", seed, i, j)
				}
				if slices.Contains(nodes[i].Parents, j) && !right && !below {
					t.Fatalf("seed %d: box %d comes before its parent %d", seed, i, j)
				}
			}
		}
	}
}

func TestACycleInADamagedHistoryIsStillDrawn(t *testing.T) {
	dag := chart.LayOut([]chart.Node{{ID: 0, Parents: []int{1, 0}}, {ID: 1, Parents: []int{0, 7}}})
	if len(dag.Boxes) != 2 || len(dag.Edges) != 2 {
		t.Errorf("got %+v", dag)
	}
}

func TestManyTasksMergeButAFailureAndALongOneStandOut(t *testing.T) {
	track := chart.Track{Lanes: 2, Intervals: []chart.Interval{{Start: 0, End: 500_000, Class: "ok", Ref: -1}}}
	for i := range int64(100_000) {
		track.Intervals = append(track.Intervals, chart.Interval{Start: 10 * i, End: 10*i + 9, Class: "ok"})
	}
	track.Intervals[30_000].Class = "failed"
	bars, covered := chart.Plot([]chart.Track{track}, 0, 100).Bars, 0
	for _, bar := range bars {
		covered += bar.Count
	}
	failed := slices.ContainsFunc(bars, func(b chart.Bar) bool { return b.Class == "failed" && b.Count == 1 })
	long := slices.ContainsFunc(bars, func(b chart.Bar) bool { return b.Ref == -1 && b.Count == 1 })
	if len(bars) > 3000 || covered != 100_001 || !failed || !long {
		t.Errorf("%d bars cover %d tasks; the failure stands out: %t; the long task: %t", len(bars), covered, failed, long)
	}
}
