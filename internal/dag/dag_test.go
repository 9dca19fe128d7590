package dag_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
)

// How steps are cut is told in the scheduler's scenarios; these are the cases that they cannot show.

var onePool = []dag.Pool{{Name: "default"}}

func run(name string, from ...int) dag.Step {
	return dag.Step{Name: name, Kind: dag.KindRun, From: from, Run: &dag.Run{Script: "cat"}, Pool: dag.AnyPool}
}

func TestAHeavilyRejoinedLineageStaysSmall(t *testing.T) {
	steps := []dag.Step{run("s0")}
	for i := 1; i < dag.MaxSteps; i++ {
		steps = append(steps, run(fmt.Sprint("s", i), i-1, i-1))
	}
	plan := dag.Cut(steps, onePool, "")
	if len(plan.Stages) != dag.MaxSteps || len(plan.Jobs[0].Stages) != dag.MaxSteps {
		t.Errorf("got %d stages, want one a step", len(plan.Stages))
	}
}

func TestSourcesStayWithTheirReaders(t *testing.T) {
	reader := run("b", 0)
	reader.Pool = 1
	plan := dag.Cut([]dag.Step{
		{Name: "a", Kind: dag.KindRead, Pool: dag.AnyPool}, reader, {Name: "c", Kind: dag.KindSave, From: []int{1}, Pool: dag.AnyPool},
	}, []dag.Pool{{Name: "first"}, {Name: "second"}}, "")
	for _, stage := range plan.Stages {
		if stage.Pool != 1 || stage.Role == dag.RoleCache {
			t.Errorf("stage %d is a %s in pool %d", stage.ID, stage.Role, stage.Pool)
		}
	}
}

func TestACommandsOwnRetriesGovernItsStage(t *testing.T) {
	for _, retries := range []int{0, 9} {
		command := run("b", 0)
		command.Retries = retries
		plan := dag.Cut([]dag.Step{{Name: "a", Kind: dag.KindRange, Retries: 3}, command}, onePool, "")
		if got := plan.Retries(&plan.Stages[0], 0, 1); got != retries {
			t.Errorf("got %d retries, want %d", got, retries)
		}
	}
}

func TestStaticWidths(t *testing.T) {
	for _, c := range []struct {
		step dag.Step
		want int
	}{
		{dag.Step{Kind: dag.KindRun}, 1},
		{dag.Step{Kind: dag.KindItems, Items: []string{"a", "b"}}, 2},
		{dag.Step{Kind: dag.KindRange, Start: 5, End: 5}, 0},
		{dag.Step{Kind: dag.KindRange, Start: -2, End: 5}, 7},
		{dag.Step{Kind: dag.KindRange, End: 1e6}, 1000},
		{dag.Step{Kind: dag.KindRange, End: 1e6, Partitions: 3}, 3},
		{dag.Step{Kind: dag.KindRange, Start: math.MinInt64, End: math.MaxInt64}, dag.MaxPartitions},
	} {
		if got := c.step.StaticWidth(); got != c.want {
			t.Errorf("%+v: got %d, want %d", c.step, got, c.want)
		}
	}
}

func TestReducersShareOutEveryBucketOnce(t *testing.T) {
	step := dag.Step{Kind: dag.KindGroup, Key: []dag.Field{{Column: 1}}}
	for width := 1; width <= dag.AutoBuckets; width++ {
		next := 0
		for p := range width {
			lo, hi := step.BucketRange(p, width)
			if lo != next || hi <= lo {
				t.Fatalf("reducer %d of %d reads [%d, %d) after %d", p, width, lo, hi, next)
			}
			next = hi
		}
		if next != step.Buckets() {
			t.Fatalf("%d reducers stop at bucket %d", width, next)
		}
	}
}

func TestFingerprintsFollowResultsOnly(t *testing.T) {
	fingerprints := func(change func(steps []dag.Step, pool *dag.Pool)) []uint64 {
		steps, pools := []dag.Step{run("a"), run("b", 0), run("other")}, slices.Clone(onePool)
		change(steps, &pools[0])
		plan := dag.Cut(steps, pools, "")
		return []uint64{plan.Jobs[0].Fingerprint, plan.Jobs[1].Fingerprint}
	}
	base := fingerprints(func([]dag.Step, *dag.Pool) {})
	for name, c := range map[string]struct {
		change func([]dag.Step, *dag.Pool)
		same   [2]bool
	}{
		"upstream script": {func(s []dag.Step, _ *dag.Pool) { s[0].Run.Script = "tac" }, [2]bool{false, true}},
		"env":             {func(s []dag.Step, _ *dag.Pool) { s[2].Run.Env = []string{"A=1"} }, [2]bool{true, false}},
		"image":           {func(_ []dag.Step, p *dag.Pool) { p.Identity = "new" }, [2]bool{false, false}},
		"retries":         {func(s []dag.Step, _ *dag.Pool) { s[0].Retries, s[1].Timeout = 7, 1 }, [2]bool{true, true}},
	} {
		got := fingerprints(c.change)
		if same := [2]bool{got[0] == base[0], got[1] == base[1]}; same != c.same {
			t.Errorf("%s: jobs kept their fingerprints: %v, want %v", name, same, c.same)
		}
	}
}

// A running DAGJob goes on under a new release only if its plan keeps its fingerprint. One with a
// shuffle must not, as its executors would write blocks of the old format.
func TestOnlyPlansWithoutAShuffleKeepTheirFirstFingerprint(t *testing.T) {
	plain := dag.Cut([]dag.Step{{Name: "in", Kind: dag.KindRead, Path: "/in"}, run("b", 0), {Name: "out", Kind: dag.KindSave, From: []int{1}, Path: "/out"}}, onePool, "/store")
	shuffled := dag.Cut([]dag.Step{
		{Name: "in", Kind: dag.KindRead, Path: "/in", Format: dag.Format{Type: dag.CSV, Header: true}}, run("b", 0),
		{Name: "sum", Kind: dag.KindAggregate, From: []int{1}, Key: []dag.Field{{Path: "k"}}, Compute: []dag.Compute{{Op: dag.OpCount, As: "count"}}},
		{Name: "out", Kind: dag.KindSave, From: []int{2}, Path: "/out"},
	}, onePool, "/store")
	const plainVersion1, shuffledVersion1 = 0x211612573a62fc13, 0x8a15416ba70fd20f
	if plain.Fingerprint() != plainVersion1 || shuffled.Fingerprint() == shuffledVersion1 {
		t.Errorf("got %#x without a shuffle, and %#x with one", plain.Fingerprint(), shuffled.Fingerprint())
	}
}
