package local_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSameBytesOnAnyExecutorsSlotsAndMemory(t *testing.T) {
	s := newSandbox(t)
	random := rand.New(rand.NewPCG(7, 7))
	var rows []string
	for i := range 30_000 {
		rows = append(rows, fmt.Sprintf("key-%d\t%d.%d\t%d", random.IntN(1+random.IntN(3000)), random.IntN(100), random.IntN(10), i))
	}
	s.write("in.tsv", strings.Join(rows, "\n"))
	job := s.manifest(`
params: {OUT: ""}
steps:
- {name: in, partitions: 5, read: {path: in.tsv}}
- {name: sums, from: [in], partitions: 3, aggregate: {key: [1], compute: [{op: Sum, field: 2}, {op: Mean, field: 2}]}}
- {name: joined, from: [in, sums], join: {key: [1], type: Full}}
- {name: sorted, from: [in], partitions: 4, sort: {order: [{field: 1}]}}
- {name: grouped, from: [in], partitions: 2, group: {key: [1], order: [{field: 2, numeric: true}]}}
- {name: firsts, from: [in], distinct: {key: [2]}}
- {name: cut, from: [joined, grouped, firsts], repartition: {records: 9000}}
- {name: numbered, from: [cut], run: {script: 'sed "s/^/$DAGJOB_PARTITION /"'}}
- {name: a, from: [numbered], save: {path: $(OUT)/mixed}}
- {name: b, from: [sorted], save: {path: $(OUT)/sorted}}`)
	var first map[string]string
	for i, flags := range []string{"", "--executors 1 --slots 1 --memory 32Mi", "--executors 3 --slots 2", "--slots 7 --memory 64MiB"} {
		out := fmt.Sprint("out", i)
		s.local(append(strings.Fields(flags), job, "-p", "OUT="+out)...)
		files := s.files(out)
		maps.DeleteFunc(files, func(path, _ string) bool { return strings.HasSuffix(path, "/_SUCCESS") })
		if first == nil {
			first = files
		} else if !maps.Equal(files, first) {
			s.equal(flags, files, first)
		}
	}
	key := func(row string) string { return row[:strings.Index(row, "\t")] }
	slices.SortStableFunc(rows, func(a, b string) int { return strings.Compare(key(a), key(b)) })
	s.equal("sorted", s.lines("out0/sorted/part-*"), rows)
}

func TestDiamondRunsEachCommandOncePerPartition(t *testing.T) {
	s := newSandbox(t)
	r := s.local("--executors", "2", s.manifest(`
steps:
- {name: a, partitions: 4, run: &logged {script: 'echo "$DAGJOB_STEP $DAGJOB_PARTITION" >> runs; cat; echo "$DAGJOB_STEP"'}}
- {name: b, from: [a], run: *logged}
- {name: c, from: [a], run: *logged}
- {name: d, from: [b, c], run: *logged}
- {name: records, from: [d], count: {}}
- {name: first, from: [d], take: {limit: 3}}`))
	s.sameLines("runs", s.lines("runs"), slices.Concat(sequence("a %d", 4), sequence("b %d", 4), sequence("c %d", 4), sequence("d %d", 8)))
	s.equal("records", r.result("records").Count, int64(24))
	s.equal("first", r.result("first").Records, []string{"a", "b", "d"})
}

func TestParamsReachCommandsByteForByte(t *testing.T) {
	s := newSandbox(t)
	const value = " a,b='c' \"d\" `touch hit` $(touch hit) $(V) $$ \\n é\n\nlast\n"
	s.local("-p", "V="+value, s.manifest(`
params: {V: "", A: param, B: param}
pools: [{name: p, env: [{name: A, value: pool}, {name: C, value: $(A)}]}]
steps:
- name: a
  run:
    env: [{name: B, value: step}]
    script: mkdir got; printf %s "$V" > got/v; printf %s "$A $B $C" > got/layers`))
	s.equal("variables", s.files("got"), map[string]string{"v": value, "layers": "param step $(A)"})
}

func TestPersistentCommandStartsOncePerSlot(t *testing.T) {
	s := newSandbox(t)
	s.local("--executors", "2", "--slots", "2", s.manifest(`
steps:
- {name: in, range: {end: 1000}, partitions: 1000}
- name: worker
  from: [in]
  run:
    persistent: true
    script: echo "$DAGJOB_EXECUTOR $DAGJOB_SLOT" >> starts; while read -r n; do echo "got $n"; done
- {name: one, from: [worker], partitions: 1, repartition: {}}
- {name: out, from: [one], save: {path: out}}`))
	s.equal("answers", s.lines("out/part-*"), sequence("got %d", 1000))
	starts := s.lines("starts")
	if slots := slices.Compact(slices.Sorted(slices.Values(starts))); len(starts) > 4 || len(slots) != len(starts) {
		t.Errorf("starts by executor and slot: %q", starts)
	}
}

// The executor that shifts its answers does not get the stage's last task, and stays silent until its stdin ends.
func TestASurplusLineOnAnyExecutorFailsTheStep(t *testing.T) {
	s := newSandbox(t)
	status := s.failing(s.manifest(`
pools: [{name: default, min: 2}]
steps:
- {name: in, items: [a, b, c, d]}
- name: shifted
  from: [in]
  run:
    persistent: true
    script: |
      while read -r line; do
        [ $line != b ] || until [ -e noisy ]; do sleep 0.01; done
        [ $line != a ] || { echo noise; touch noisy; while read -r next; do echo $line; line=$next; done; }
        echo $line
      done
- {name: out, from: [shifted], save: {path: out}}`), "--executors", "2", "--slots", "1").status()
	s.contains(status.Reason+status.Message, "ProtocolViolation", `step "shifted"`, "more lines than it read")
	s.equal("saved files", s.files("out"), map[string]string{})
}

func TestTasksPerPodGivesEachTaskAFreshExecutor(t *testing.T) {
	s := newSandbox(t)
	r := s.local(s.manifest(`
pools: [{name: fresh, tasksPerPod: 1}]
steps:
- {name: a, partitions: 5, run: {script: echo "$DAGJOB_EXECUTOR"}}
- {name: executors, from: [a], distinct: {}}
- {name: total, from: [executors], count: {}}`))
	s.equal("executors", r.result("total").Count, int64(5))
}

func TestPoolsAfterAndCheckpoints(t *testing.T) {
	s := newSandbox(t)
	r := s.local(s.manifest(`
store: {path: store}
pools: [{name: x, env: [{name: POOL, value: first}]}, {name: z, env: [{name: POOL, value: second}]}]
steps:
- {name: a, checkpoint: true, run: {script: echo "$POOL"}}
- {name: b, from: [a], pool: z, run: {script: 'cat; echo "$POOL"'}}
- {name: out, from: [b], save: {path: out}}
- {name: back, after: [out], read: {path: out}}
- {name: shown, from: [back], take: {}}`))
	s.equal("records", r.result("shown").Records, []string{"first", "second"})
	s.equal("the store", s.files("store"), map[string]string{})
}

// Straight from Parquet, an aggregate takes columns and not records.
func TestAggregateOfParquetColumns(t *testing.T) {
	s := newSandbox(t)
	s.write("in.json", `{"k":"a\"é\n","n":1.5,"t":"x","unused":1}
{"k":null,"n":2,"t":"7"}
{"k":"a\"é\n","t":"b"}
{"k":"","n":-0.25}
{"n":4,"t":"x"}`)
	const steps = `
steps:
- {name: text, partitions: 2, read: {path: in.json}}
- name: saved
  from: [text]
  save: {path: table, overwrite: true, format: Parquet, columns: [{name: k, type: String}, {name: "n", type: Double}, {name: t, type: String}, {name: unused, type: Int64}]}
- {name: table, after: [saved], read: {path: table, format: Parquet}}
- {name: again, after: [saved], read: {path: table, format: Parquet}}
- {name: rows, from: [again], count: {}}
- {name: all, from: [sums], take: {}}
- {name: sums, from: [table], aggregate: {key: [k], compute: `
	r := s.local(s.manifest(steps + `[{op: Count}, {op: Count, field: "n"}, {op: Sum, field: "n"}, {op: Min, field: t, numeric: false}]}}`))
	s.sameLines("sums", r.result("all").Records, []string{
		`{"k":"a\"é\n","count":2,"count_n":1,"sum_n":1.5,"min_t":"b"}`,
		`{"k":"","count":1,"count_n":1,"sum_n":-0.25,"min_t":null}`,
		`{"k":null,"count":2,"count_n":2,"sum_n":6,"min_t":"7"}`,
	})
	s.equal("rows", r.result("rows").Count, int64(5))
	s.contains(s.failing(s.manifest(steps+`[{op: Sum, field: t}]}}`)).status().Message, `step "sums"`, "part-00000.parquet, row 1", "field \"t\" holds `x`")
	s.contains(s.failing(s.manifest(steps+`[{op: Sum, field: typo}]}}`)).status().Message, `field "typo"`)
}
