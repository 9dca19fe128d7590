//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
)

const countSpec = `
steps:
- {name: numbers, range: {end: 100}, partitions: 2}
- {name: work, from: [numbers], run: {script: $DATA/step}}
- {name: total, from: [work], count: {}}
`

const failingSpec = `
steps:
- name: fragile
  partitions: 3
  retries: 1
  run:
    script: |
      $DATA/step
      [ $DAGJOB_PARTITION != 2 ] || { seq 5000 >&2; echo "the last words" >&2; exit 17; }
`

func TestWordCountOnTwoNodes(t *testing.T) {
	e := parallel(t)
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(e.read("LICENSE"))
	for book := range 4 {
		var text strings.Builder
		for range 5000 {
			at := random.IntN(len(words) - 8)
			text.WriteString(strings.Join(words[at:at+8], " ") + "\n")
		}
		e.write(e.path(fmt.Sprintf("books/%d.txt", book)), text.String())
	}
	j := e.build("wordcount", `
params: {IN: /data/books}
steps:
- {name: lines, partitions: 4, read: {path: $(IN)/*.txt}}
- name: words
  from: [lines]
  run:
    script: $DATA/step | tr -s ' ' '\n'
- {name: counts, from: [words], aggregate: {key: [1], compute: [{op: Count}]}}
- {name: out, from: [counts], save: {path: $(DATA)/out}}
`, onTwoNodes)
	e.hold("words", 0)
	e.run(j.manifest(), e.in("kubectl", "apply", "-f-")...)
	if _, nodes := places(j.awaitHeld("words", 2)); nodes != 2 {
		t.Errorf("tasks ran on %d nodes", nodes)
	}
	e.release("words")
	e.kubectl("wait", "--for=condition=Complete", "dj/wordcount", "--timeout=3m")

	e.hasLines(e.path("out"), e.run("", "sh", "-c", `cat "$0"/*.txt | tr -s ' ' '\n' | LC_ALL=C sort | LC_ALL=C uniq -c | awk '{print $2 "\t" $1}'`, e.path("books")))
	j.equalsLocalRun("IN=" + e.path("books"))
	e.nothingRepeated()
	e.contains("kubectl get", e.kubectl("get", "dagjobs"), "PHASE", "STAGES", "TASKS", "EXECUTORS", "REASON", "AGE", "Succeeded")
	e.await("an Event for the end", func() bool {
		return strings.Contains(e.kubectl("get", "events", "--field-selector", "involvedObject.kind=DAGJob"), "Succeeded")
	})
	j.awaitNoPods()
}

func TestDiamondRunsEachCommandOncePerPartition(t *testing.T) {
	e := parallel(t)
	e.submit("diamond", `
pools: [{name: default, slots: 2, max: 1}, {name: other, max: 1}]
steps:
- {name: numbers, range: {end: 300}, partitions: 3}
- {name: top, from: [numbers], run: {script: $DATA/step}}
- {name: left, from: [top], run: {script: $DATA/step}}
- {name: right, from: [top], pool: other, run: {script: $DATA/step}}
- {name: bottom, from: [left, right], run: {script: $DATA/step}}
- {name: total, from: [bottom], count: {}}
`).counts(600)
	e.nothingRepeated()
	for step, want := range map[string]int{"top": 3, "left": 3, "right": 3, "bottom": 6} {
		if got := len(e.logged("started", step)); got != want {
			t.Errorf("%s ran %d times, want %d", step, got, want)
		}
	}
}

func TestFailingCommandSaysWhyAndFinallyRuns(t *testing.T) {
	e := parallel(t)
	j := e.submit("failing", failingSpec+`
finally:
- {name: report, run: {script: 'echo "$DAGJOB_PHASE $DAGJOB_REASON" >$DATA/report'}}
`)
	j.fails(fault.CommandFailed, "fragile", "partition 2", "17", "the last words")
	if repeated := e.repeatedOnly(func(r run) bool { return r.partition == 2 }); len(repeated) != 1 {
		t.Errorf("one retry was allowed, and there were %d", len(repeated))
	}
	e.contains("the report", e.read(e.path("report")), "Failed CommandFailed")
	e.kubectl("wait", "--for=condition=Failed", "dj/failing")
}

func TestPrintedSecretsAreMasked(t *testing.T) {
	e := parallel(t)
	e.kubectl("create", "secret", "generic", "one", "--from-literal=key=first-value")
	e.kubectl("create", "secret", "generic", "all", "--from-literal=B=second-value")
	e.submit("careless", `
pools:
- name: default
  env: [{name: A, valueFrom: {secretKeyRef: {name: one, key: key}}}]
  template: {spec: {containers: [{name: executor, envFrom: [{secretRef: {name: all}}]}]}}
steps:
- {name: careless, retries: 0, run: {script: 'echo "$A and $B have ${#A} and ${#B} bytes; $(env | grep -c SECRET) copies" >&2; exit 1'}}
`).fails(fault.CommandFailed, "(masked) and (masked) have 11 and 12 bytes; 0 copies")
}

func TestPersistentCommandsAreCheckedToTheirExit(t *testing.T) {
	e := parallel(t)
	const spec = `
steps:
- {name: numbers, range: {end: 40}, partitions: 8}
- {name: worker, from: [numbers], run: {persistent: true, script: 'while read -r n; do echo $n; done; %s'}}
- {name: total, from: [worker], count: {}}`
	clean, noisy := e.submit("clean", fmt.Sprintf(spec, "true")), e.submit("noisy", fmt.Sprintf(spec, "echo left-over"))
	clean.counts(40)
	noisy.fails(fault.ProtocolViolation, `step "worker"`, "left-over")
}

func TestOutOfMemoryIsNamed(t *testing.T) {
	e := parallel(t)
	e.submit("greedy", `
pools: [{name: default, max: 1, resources: {limits: {memory: 96Mi}}}]
steps:
- {name: greedy, retries: 0, run: {command: [dd, if=/dev/zero, of=/dev/null, bs=500M, count=1]}}
`).fails(fault.OutOfMemory, "greedy")
}

func TestInvalidSpecsFailAloneAndNameTheirSteps(t *testing.T) {
	e := parallel(t)
	for name, c := range map[string]struct {
		steps string
		named []string
	}{
		"cycle":   {`[{name: hen, from: [egg], run: {script: cat}}, {name: egg, from: [hen], run: {script: cat}}, {name: total, from: [egg], count: {}}]`, []string{"hen", "egg"}},
		"unknown": {`[{name: reader, from: [nowhere], count: {}}]`, []string{"reader", "nowhere"}},
		"twins":   {`[{name: twin, run: {script: cat}}, {name: twin, run: {script: cat}}]`, []string{"twin"}},
	} {
		file := e.path(name + ".json")
		e.write(file, e.build(name, "steps: "+c.steps).manifest())
		output, code := e.attempt("", cli, "plan", file)
		if code != 2 {
			t.Errorf("%s: the CLI exited with %d", name, code)
		}
		e.contains("the CLI's error", output, c.named...)
		e.submit(name, "steps: "+c.steps).fails(fault.InvalidSpec, c.named...)
	}
	e.submit("sound", countSpec).counts(100)
}

func TestTheAPIServerRefusesMistakes(t *testing.T) {
	e := parallel(t)
	e.submit("fixed", "suspend: true"+countSpec)
	long := strings.Repeat("n", v1alpha1.MaxNameLength+1)
	for complaint, manifest := range map[string]string{
		"skript":            strings.Replace(e.build("typo", countSpec).manifest(), `"script"`, `"skript"`, 1),
		"63":                e.build(long, countSpec).manifest(),
		"cannot be changed": e.build("fixed", strings.Replace(countSpec, "100", "101", 1)).manifest(),
	} {
		output, code := e.attempt(manifest, e.in("kubectl", "apply", "-f-")...)
		if code == 0 {
			t.Errorf("accepted %s", manifest)
		}
		e.contains("the refusal", output, complaint)
	}
	e.contains("kubectl explain", e.kubectl("explain", "dagjob.spec.steps.run"), "script", "persistent", "one process per slot")
}

func TestLongAndDottedNames(t *testing.T) {
	e := parallel(t)
	prefix := strings.Repeat("n", v1alpha1.MaxNameLength-1)
	spec := "pools: [{max: 1, name: " + prefix + "p}]" + strings.ReplaceAll(countSpec, "work", prefix+"s")
	e.hold(prefix+"s", 0)
	jobs := []*job{e.submit(prefix+"a", spec), e.submit(prefix+"b", spec), e.submit(strings.Repeat("v1.", 20)+"end", spec)}
	jobs[0].awaitHeld(prefix+"s", len(jobs))
	e.release(prefix + "s")
	for _, j := range jobs {
		j.counts(100)
	}
}

func TestImageWithoutShellOrLibc(t *testing.T) {
	e := parallel(t)
	// The operator's image holds static programs and nothing else.
	pools := fmt.Sprintf("pools: [{name: default, max: 1, image: %q}]\n", image)
	command := e.submit("command", pools+`steps: [{name: copy, run: {command: [/executor, install, /data/copy]}}]`)
	script := e.submit("script", pools+`steps: [{name: shell, retries: 0, run: {script: "true"}}]`)
	e.create(`{apiVersion: dagjob.dev/v1alpha1, kind: DAGJob, metadata: {name: no-pools},
  spec: {steps: [{name: numbers, range: {end: 7}}, {name: total, from: [numbers], count: {}}]}}`)

	command.succeeds()
	if !strings.HasPrefix(e.read(e.path("copy")), "\x7fELF") {
		t.Error("the command did not do its work")
	}
	script.fails(fault.CommandFailed, "shell")
	e.find("no-pools").counts(7)
}

func TestTasksPerPod(t *testing.T) {
	fresh := func(pool *v1alpha1.Pool) { pool.TasksPerPod, pool.Max = new(int32(1)), new(v1alpha1.FromInt(2)) }
	eachInItsOwnPod := func(e *env, tasks int) {
		runs := e.logged("started", "")
		if pods, _ := places(runs); len(runs) != tasks || pods != tasks {
			e.Errorf("%d runs in %d pods, want %d of each", len(runs), pods, tasks)
		}
	}
	t.Parallel()
	t.Run("action", func(t *testing.T) {
		e := parallel(t)
		e.submit("action", `steps: [{name: work, partitions: 3, run: {script: $DATA/step}}]`, fresh).succeeds()
		eachInItsOwnPod(e, 3)
	})
	t.Run("shuffle", func(t *testing.T) {
		e := parallel(t)
		e.submit("shuffle", strings.ReplaceAll(shuffleSpec, `"6"`, `"2"`), fresh).givesShuffleResult()
		eachInItsOwnPod(e, 4)
	})
}

func TestDeletingADAGJobRemovesItsPods(t *testing.T) {
	e := parallel(t)
	e.hold("work", 0)
	j := e.submit("doomed", countSpec)
	held := j.awaitHeld("work", 1)
	if pods := j.pods(); len(pods) != 1 || pods[0].Name != held[0].pod {
		t.Fatalf("found %d pods by label", len(pods))
	}
	e.kubectl("delete", "dj/doomed")
	// A new DAGJob of the same name takes over nothing of the old.
	again := e.submit("doomed", countSpec)
	j.awaitNoPods()
	e.release("work")
	again.counts(100)
	if runs := e.logged("started", "work"); len(runs) != 3 || slices.ContainsFunc(runs[1:], lostWith(held[0].pod)) {
		t.Errorf("runs: %v", runs)
	}
}
