//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const runLog = "runs"

// stepScript is $DATA/step, a `cat` that logs its runs and can be held up. While the file hold-STEP
// exists, each pod may finish as many of the step's tasks as the file says, and stops in the next.
const stepScript = `#!/bin/sh -e
log() { echo "$1 $DAGJOB_STEP $DAGJOB_PARTITION ${POD:-local} ${NODE:-local}" >>"$DATA/runs"; }
hold=$DATA/hold-$DAGJOB_STEP
log started
if free=$(cat "$hold" 2>/dev/null) && [ "$(grep -c "^started $DAGJOB_STEP [0-9]* $POD " "$DATA/runs")" -gt "$free" ]; then
  log held
  while [ -e "$hold" ]; do sleep 0.2; done
fi
exec cat
`

// shuffleSpec has commands on both sides of a shuffle. It allows no retries, so a lost pod that is
// charged to a task fails the test.
const shuffleSpec = `
params: {MAPS: "6", REDUCES: "6"}
steps:
- {name: numbers, range: {end: 6000}, partitions: $(MAPS)}
- name: map
  from: [numbers]
  retries: 0
  run:
    script: $DATA/step | awk '{print $1 % 100 "\t" $1}'
- {name: sums, from: [map], partitions: $(REDUCES), aggregate: {key: [1], compute: [{op: Count}, {op: Sum, field: 2}]}}
- {name: reduce, from: [sums], retries: 0, run: {script: $DATA/step}}
- {name: out, from: [reduce], save: {path: $(DATA)/out}}
`

// givesShuffleResult waits for the end of shuffleSpec and checks its output.
func (j *job) givesShuffleResult() {
	j.e.Helper()
	j.succeeds()
	j.savedShuffleResult()
}

// savedShuffleResult checks that $DATA/out holds the result of shuffleSpec, and nothing else.
func (j *job) savedShuffleResult() {
	j.e.Helper()
	var want strings.Builder
	for key := range 100 {
		// The sum of key, key+100, ..., key+5900.
		fmt.Fprintf(&want, "%d\t60\t%d\n", key, 60*key+177000)
	}
	j.e.hasLines(j.e.path("out"), want.String())
	j.equalsLocalRun()
}

// prepare makes a folder fit to be $DATA.
func (e *env) prepare(folder string) {
	e.Helper()
	e.write(filepath.Join(folder, "step"), stepScript)
	e.write(filepath.Join(folder, runLog), "")
}

// hold lets each pod finish free tasks of a step, and stops it in the next until release.
func (e *env) hold(step string, free int) {
	e.Helper()
	e.write(e.path("next-hold"), strconv.Itoa(free))
	e.check(os.Rename(e.path("next-hold"), e.path("hold-"+step)))
}

func (e *env) release(step string) {
	e.Helper()
	e.check(os.Remove(e.path("hold-" + step)))
}

// run is a line of the run log.
type run struct {
	step      string
	partition int
	pod, node string
}

// logged returns the runs that reached a state, started or held, in a step or, given "", in any.
func (e *env) logged(state, step string) (runs []run) {
	e.Helper()
	for line := range strings.Lines(e.read(e.path(runLog))) {
		var r run
		if _, err := fmt.Sscanf(line, state+" %s %d %s %s\n", &r.step, &r.partition, &r.pod, &r.node); err == nil && (step == "" || step == r.step) {
			runs = append(runs, r)
		}
	}
	return runs
}

// awaitHeld returns once n tasks have stopped in a step.
func (j *job) awaitHeld(step string, n int) []run {
	j.e.Helper()
	j.await(fmt.Sprintf("%d tasks to be held in %s", n, step), func() bool { return len(j.e.logged("held", step)) >= n })
	return j.e.logged("held", step)
}

func (r run) sameTask(other run) bool { return r.step == other.step && r.partition == other.partition }

// awaitRerun returns once another pod has started the task of a run.
func (j *job) awaitRerun(lost run) {
	j.e.Helper()
	j.await(fmt.Sprintf("%v to run elsewhere", lost), func() bool {
		return slices.ContainsFunc(j.e.logged("started", lost.step), func(r run) bool { return r.sameTask(lost) && r.pod != lost.pod })
	})
}

// repeatedOnly fails unless every run that was followed by another of its task is excused.
// It returns those runs.
func (e *env) repeatedOnly(excused func(run) bool) (repeated []run) {
	e.Helper()
	runs := e.logged("started", "")
	if len(runs) == 0 {
		e.Error("no command logged a run")
	}
	for i, r := range runs {
		if slices.ContainsFunc(runs[i+1:], r.sameTask) {
			repeated = append(repeated, r)
			if !excused(r) {
				e.Errorf("partition %d of %s ran again after its run on %s", r.partition, r.step, r.pod)
			}
		}
	}
	return repeated
}

func (e *env) nothingRepeated() {
	e.Helper()
	e.repeatedOnly(func(run) bool { return false })
}

// lostWith excuses the work of a pod.
func lostWith(pod string) func(run) bool { return func(r run) bool { return r.pod == pod } }

// places counts the pods and the nodes of some runs.
func places(runs []run) (pods, nodes int) {
	podNames, nodeNames := map[string]bool{}, map[string]bool{}
	for _, r := range runs {
		podNames[r.pod], nodeNames[r.node] = true, true
	}
	return len(podNames), len(nodeNames)
}
