package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/scheduler"
)

// spec reads the members of a spec, in YAML's flow style.
func spec(t *testing.T, members string) *v1alpha1.DAGJobSpec {
	t.Helper()
	s := &v1alpha1.DAGJobSpec{}
	if err := yaml.UnmarshalStrict([]byte("{"+members+"}"), s); err != nil {
		t.Fatal(err)
	}
	return s
}

func build(t *testing.T, members string) *dag.Plan {
	t.Helper()
	built, err := plan.Build(spec(t, members))
	if err != nil {
		t.Fatal(err)
	}
	return built
}

// expect checks that err holds want, or is nil when want is empty.
func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s\n got %v\nwant %q", what, err, want)
	}
}

// between puts a step called s between a source and an action.
func between(members string) string {
	return "steps: [{name: in, items: [a]}, {name: s, " + members + "}, {name: out, from: [s], count: {}}]"
}

func saving(members string) string {
	return "steps: [{name: in, items: [a]}, {name: s, from: [in], save: {" + members + "}}]"
}

func source(members string) string {
	return "params: {DIR: /d, WORD: x}, steps: [{name: s, " + members + "}, {name: out, from: [s], count: {}}]"
}

const (
	cat     = "run: {command: [cat]}"
	oneStep = "steps: [{name: a, " + cat + "}]"
)

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ spec, want string }{
		{"steps: []", "spec.steps: needs at least one step"},
		{"steps: [{name: a, from: [c], " + cat + "}, {name: b, after: [a], " + cat + "}, {name: c, broadcast: [b], " + cat + "}]", "cycle: a needs c needs b needs a"},
		{"steps: [{name: a, from: [a], " + cat + "}]", "cycle: a needs a"},
		{"steps: [{name: lines, items: []}, {name: b, from: [line], count: {}}]", `spec.steps[1].from[0] (step "b"): unknown step "line"; did you mean "lines"?`},
		{oneStep + ", finally: [{name: a, " + cat + "}]", `spec.finally[0].name (step "a"): duplicate name: spec.steps[0] is also called "a"`},
		{"steps: [{name: My_Step, " + cat + "}]", "not a valid name"},
		{"steps: [{name: " + strings.Repeat("a", 64) + ", " + cat + "}]", "the limit is 63"},
		{"steps: [{name: a}]", "needs exactly one of read, list"},
		{"steps: [{name: a, items: [], count: {}}]", "several kinds (items, count)"},
		{"steps: [{name: a, items: [x]}]", "nothing reads this items step"},
		{"steps: [{name: a, items: [x]}, {name: b, after: [a], " + cat + "}]", "nothing reads this items step"},
		{between("from: [in], take: {}"), `reads "s", but a take gives no records`},
		{between("from: [in], items: [x]"), "is a source"},
		{between("sort: {}"), "a sort step needs an input"},
		{between("from: [in], join: {key: [1]}"), "exactly two steps"},
		{between("from: [in, in], join: {key: [1], rightKey: [1, 2]}"), "has 2 fields, but key has 1"},
		{between("from: [in, in], join: {key: [1], rightKey: [id]}"), "mixes column numbers and JSON names (1 and id)"},
		{between("from: [in, in], join: {key: [1], rightPrefix: r}"), "columns have no names"},
		{between("from: [in, in], join: {key: [1], type: left}"), `did you mean "Left"?`},
		{between("from: [in], broadcast: [in], sort: {}"), "is for run steps only"},
		{between("broadcast: [in, in], " + cat), "there twice"},
		{between("from: [in], partitions: 2, " + cat), "put a repartition step before it"},
		{between("from: [in], partitions: 2, repartition: {records: 5}"), "together with repartition.records"},
		{between("from: [in], partitions: 2, sort: {limit: 5}"), "has one partition"},
		{between("from: [in], partitions: 2, aggregate: {compute: [{op: Count}]}"), "in one partition"},
		{between("from: [in], partitions: 1000001, sort: {}"), "the limit is 1000000"},
		{between("from: [in], partitions: 0, sort: {}"), "at least 1"},
		{between("from: [in], sort: {limit: 0}"), "at least 1"},
		{between("from: [in], aggregate: {}"), "needs a key or something to compute"},
		{between("from: [in], aggregate: {key: [0]}"), "columns count from 1"},
		{between("from: [in], aggregate: {compute: [{op: Sum}]}"), "is required for Sum"},
		{between("from: [in], aggregate: {compute: [{field: 1}]}"), "op (step \"s\"): is required"},
		{between("from: [in], aggregate: {compute: [{op: Sum, field: 1, numeric: false}]}"), "for Min and Max only"},
		{between("from: [in], aggregate: {key: [count], compute: [{op: Count}]}"), `"count" is there twice`},
		{between("from: [in], group: {key: []}"), "at least one field"},
		{between("from: [in], group: {key: [a], order: [{field: 2}]}"), "mixes"},
		{between("from: [in], distinct: {key: [" + strings.Repeat("1,", 17) + "]}"), "the limit is 16"},
		{between("from: [in], run: {}"), "exactly one of script and command"},
		{between("from: [in], run: {script: a, command: [b]}"), "exactly one of script and command"},
		{between("from: [in], run: {script: a, batch: 2}"), "needs persistent"},
		{between("from: [in], run: {script: a, env: [{name: DAGJOB_STEP}]}"), "reserved"},
		{between("run: {script: a, persistent: true}"), "only answers input lines"},
		{between("from: [in], retries: -1, " + cat), "at least 0"},
		{between("from: [in], pool: defaolt, " + cat), `did you mean "default"?`},
		{between("from: [in], checkpoint: true, " + cat), "needs spec.store"},
		{"store: {path: /s}, steps: [{name: a, checkpoint: true, " + cat + "}]", "is not for actions"},
		{source("read: {path: $(DIRS)/a}"), `there is no param "DIRS"; did you mean "DIR"?`},
		{source("read: {path: $(DIR/a}"), "lacks its closing bracket"},
		{source("range: {end: $(WORD)}"), `"x" is not a 64-bit integer`},
		{source("range: {start: 1}"), "range.end (step \"s\"): is required"},
		{source(`items: ["a\nb"]`), "line break"},
		{source("read: {path: 'hdfs://b/k'}"), "hdfs:// is not supported"},
		{source("read: {path: 'gs:///k'}"), "names no bucket"},
		{source("read: {path: 's3://'}"), "names no bucket"},
		{"steps: [{name: a, items: [x]}, {name: b, from: [a], save: {path: 's3://b/out//day'}}]", "has //"},
		{source("read: {path: '~/a'}"), "not expanded"},
		{source("read: {path: a, format: csv}"), `did you mean "CSV"?`},
		{source("read: {path: a, header: true}"), "needs format: CSV"},
		{source("read: {path: a, columns: [a]}"), "needs a format other than Text"},
		{source(`read: {path: a, format: CSV, delimiter: '\t'}`), "in double quotes"},
		{saving("path: a, format: Parquet, columns: [{name: a, type: Integer}]"), "type (step \"s\"): \"Integer\" is not a type"},
		{saving("path: a, compression: gzip"), `did you mean "Gzip"?`},
		{oneStep + ", finally: [{name: f, items: [x]}]", "only run steps may be in finally"},
		{oneStep + ", finally: [{name: f, after: [a], " + cat + "}]", "is not in finally"},
		{"steps: [{name: a, after: [f], " + cat + "}], finally: [{name: f, " + cat + "}]", "is a finally step"},
		{oneStep + ", params: {'a=b': c}", "cannot name a variable"},
		{oneStep + ", pools: [{name: p}, {name: p}]", "there twice"},
		{oneStep + ", pools: [{name: p, min: 11}]", "may not exceed max, which is 10"},
		{oneStep + ", pools: [{name: p, tasksPerPod: 2}]", "can only be 1"},
		{oneStep + ", pools: [{name: p, slots: 0}]", "at least 1"},
		{oneStep + ", pools: [{name: p, mounts: [{claimName: c, mountPath: data}]}]", "absolute"},
		{oneStep + ", activeDeadlineSeconds: 0", "at least 1"},
		{oneStep + ", resumeFrom: Old", "not a valid name"},
	} {
		_, err := plan.Build(spec(t, c.spec))
		expect(t, c.spec, err, c.want)
	}
}

func TestDefaultsParamsAndOrder(t *testing.T) {
	built := build(t, `params: {W: "3", V: "$(W) $$", DIR: /d}, steps: [
		{name: top, from: [sums], take: {}},
		{name: sums, from: [both], partitions: $(W), aggregate: {key: [k], compute: [
			{op: Count}, {op: Count, field: a}, {op: Sum, field: a.b}, {op: Max, field: a, numeric: false, as: last}]}},
		{name: both, from: [rows, echo], join: {key: [k]}},
		{name: rows, read: {path: $(DIR)/a, format: CSV}},
		{name: words, items: ["$(V)", "$$(W)", "$W $", "$$$(W)"]},
		{name: echo, from: [words], retries: 0, timeoutSeconds: 2, run: {script: echo $W $$, env: [{name: W, value: $V}]}}]`)
	key := []dag.Field{{Path: "k"}}
	want := []dag.Step{
		{Name: "rows", Kind: dag.KindRead, Retries: 3, Path: "/d/a", Format: dag.Format{Type: dag.CSV, Header: true}},
		{Name: "words", Kind: dag.KindItems, Retries: 3, Items: []string{"$(W) $$", "$(W)", "$W $", "$3"}},
		{Name: "echo", Kind: dag.KindRun, From: []int{1}, Timeout: 2 * time.Second,
			Run: &dag.Run{Script: "echo $W $$", Env: []string{"DIR=/d", "V=$(W) $$", "W=3", "W=$V"}}},
		{Name: "both", Kind: dag.KindJoin, From: []int{0, 2}, Retries: 3, Key: key, Join: &dag.Join{Type: dag.JoinInner, RightKey: key}},
		{Name: "sums", Kind: dag.KindAggregate, From: []int{3}, Retries: 3, Partitions: 3, Key: key, Compute: []dag.Compute{
			{Op: dag.OpCount, As: "count"},
			{Op: dag.OpCount, Field: dag.Field{Path: "a"}, As: "count_a"},
			{Op: dag.OpSum, Field: dag.Field{Path: "a.b"}, As: "sum_a.b", Numeric: true},
			{Op: dag.OpMax, Field: dag.Field{Path: "a"}, As: "last"},
		}},
		{Name: "top", Kind: dag.KindTake, From: []int{4}, Retries: 3, Limit: 20},
	}
	if diff := cmp.Diff(want, built.Steps, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(dag.Step{}, "InputForm", "Needs", "InputNeeds", "Scans")); diff != "" {
		t.Error(diff)
	}
}

func TestStepLimit(t *testing.T) {
	chain := func(length int) *v1alpha1.DAGJobSpec {
		s := &v1alpha1.DAGJobSpec{}
		for i := range length {
			step := v1alpha1.Step{Name: fmt.Sprint("s", i), Run: &v1alpha1.Run{Script: "cat"}}
			if i < length-1 {
				step.From = []string{fmt.Sprint("s", i+1)}
			}
			s.Steps = append(s.Steps, step)
		}
		return s
	}
	_, err := plan.Build(chain(1000))
	expect(t, "1000 steps", err, "")
	_, err = plan.Build(chain(1001))
	expect(t, "1001 steps", err, "has 1001 steps; the limit is 1000")
}

func TestManyProblemsMakeAShortMessage(t *testing.T) {
	_, err := plan.Build(spec(t, "steps: [{name: a, from: ["+strings.Repeat("gone,", 500)+"], count: {}}]"))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 11 || lines[10] != "and 490 more" {
		t.Errorf("got %v", err)
	}
}

func TestPoolSizes(t *testing.T) {
	got := plan.Settings(spec(t, `pools: [
		{name: plain},
		{name: small, resources: {requests: {cpu: 300m}}},
		{name: request, min: 1, max: 2, resources: {requests: {cpu: 2500m}, limits: {cpu: 8}}},
		{name: limit, template: {spec: {containers: [{name: executor, resources: {limits: {cpu: 4}}}]}}},
		{name: given, slots: 7, resources: {requests: {cpu: 2}}}]`)).Pools
	want := []scheduler.PoolSize{{Slots: 1, Max: 10}, {Slots: 1, Max: 10}, {Slots: 2, Min: 1, Max: 2}, {Slots: 4, Max: 10}, {Slots: 7, Max: 10}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPoolIdentityCoversOnlyWhatDecidesResults(t *testing.T) {
	identity := func(members string) string {
		return build(t, oneStep+", params: {I: a}, pools: [{name: p, "+members+"}]").Pools[0].Identity
	}
	for members, same := range map[string]bool{
		"image: $(I)": true,
		"image: a, max: 3, resources: {limits: {memory: 1Gi}}, template: {spec: {nodeSelector: {a: b}}}": true,
		"image: b":                   false,
		"image: a, env: [{name: A}]": false,
		"image: a, mounts: [{claimName: c, mountPath: /c}]":                                           false,
		"image: a, template: {spec: {containers: [{name: executor, env: [{name: A}]}]}}":              false,
		"image: a, template: {spec: {initContainers: [{name: fetch, image: model}]}}":                 false,
		"image: a, template: {spec: {containers: [{name: executor, resources: {limits: {cpu: 2}}}]}}": true,
	} {
		if got := identity(members) == identity("image: a"); got != same {
			t.Errorf("%s: same identity is %t", members, got)
		}
	}
}

func TestEnvironmentMasksPasswords(t *testing.T) {
	s := spec(t, `params: {DB_PASSWORD: hidden1, URL: "postgres://me:hidden2@db/x", IN: shown},
		pools: [{name: p, env: [{name: AWS_SECRET_ACCESS_KEY, value: hidden3}],
			template: {spec: {containers: [{name: side, env: [{name: apiKey, value: hidden4}]}]}}}],
		steps: [{name: a, run: {script: a, env: [{name: TOKEN, value: hidden5}]}}]`)
	before := s.DeepCopy()
	env := plan.Environment(s)
	if text := fmt.Sprint(env); strings.Contains(text, "hidden") || !strings.Contains(env.Spec, "IN: shown") {
		t.Errorf("got %s", text)
	}
	if diff := cmp.Diff(before, s); diff != "" {
		t.Errorf("the spec changed: %s", diff)
	}
}
