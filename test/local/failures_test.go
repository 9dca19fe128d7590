package local_test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func (r *run) ended(phase v1alpha1.Phase, reason string) {
	r.Helper()
	if status := r.status(); status.Phase != phase || status.Reason != reason {
		r.Errorf("ended %s, %s: %s; want %s, %s", status.Phase, status.Reason, status.Message, phase, reason)
	}
}

func (s *sandbox) failing(args ...string) *run {
	s.Helper()
	return s.start(append([]string{"local", "-o", "json"}, args...)...).finish(1)
}

func (s *sandbox) number(text string) int {
	n, err := strconv.Atoi(text)
	s.must(err)
	return n
}

// awaitGone waits for a killed process to end. In a container, nothing may reap its zombie.
func (s *sandbox) awaitGone(pid string) {
	s.Helper()
	poll := time.Tick(10 * time.Millisecond)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); <-poll {
		state, _ := os.ReadFile("/proc/" + pid + "/stat")
		if syscall.Kill(s.number(pid), 0) != nil || strings.Contains(string(state), ") Z ") {
			return
		}
	}
	s.Errorf("process %s is still there", pid)
}

func TestFailureSaysWhyAndIndependentJobsFinish(t *testing.T) {
	s := newSandbox(t)
	r := s.failing(s.manifest(`
steps:
- name: parse
  partitions: 3
  retries: 1
  run:
    script: if [ "$DAGJOB_PARTITION" = 2 ]; then echo "$DAGJOB_ATTEMPT" >> attempts; echo no such column >&2; exit 7; fi; echo ok
- {name: out, from: [parse], save: {path: out}}
- {name: later, after: [out], run: {script: echo ran > later}}
- {name: apart, range: {end: 5}}
- {name: total, from: [apart], count: {}}
finally:
- {name: second, after: [first], run: {script: echo second >> finally}}
- {name: first, run: {script: echo "$DAGJOB_PHASE $DAGJOB_REASON" >> finally}}`))
	r.ended(v1alpha1.PhaseFailed, "CommandFailed")
	s.contains(r.status().Message, "parse", "partition 2", "code 7", "no such column")
	s.contains(r.stderr.String(), "[parse 2] no such column\n", "[parse 2, retry 1] no such column\n", r.status().Message)
	s.equal("attempts", s.lines("attempts"), []string{"0", "1"})
	s.equal("the dependent job", s.lines("later"), []string(nil))
	s.equal("the independent job", r.result("total").Count, int64(5))
	s.equal("finally", s.lines("finally"), []string{"Failed CommandFailed", "second"})
	s.equal("staged files", s.files("out"), map[string]string{})
}

func TestFailureReasons(t *testing.T) {
	const counted = ", {name: total, from: [a], count: {}}]"
	for name, c := range map[string]struct{ spec, reason, message string }{
		"no input":    {"steps: [{name: a, read: {path: missing/*.txt}}" + counted, "InputNotFound", "missing/*.txt"},
		"no program":  {"steps: [{name: a, retries: 0, run: {command: [no-such-program]}}]", "CommandFailed", "no-such-program"},
		"signal":      {"steps: [{name: a, retries: 0, run: {script: kill -TERM $$}}]", "CommandFailed", "signal"},
		"timeout":     {"steps: [{name: a, retries: 0, timeoutSeconds: 1, run: {command: [sleep, '600']}}]", "TimedOut", `step "a"`},
		"deadline":    {"activeDeadlineSeconds: 1\nsteps: [{name: a, run: {command: [sleep, '600']}}]", "DeadlineExceeded", "activeDeadlineSeconds"},
		"no number":   {"steps: [{name: in, items: [twelve]}, {name: a, from: [in], aggregate: {compute: [{op: Sum, field: 1}]}}" + counted, "BadInput", "twelve"},
		"no field":    {`steps: [{name: in, items: ['{"id":1}']}, {name: a, from: [in], distinct: {key: [idd]}}` + counted, "BadInput", "idd"},
		"big results": {"steps: [{name: a, range: {end: 50000}, partitions: 2}, {name: all, from: [a], take: {limit: 50000}}]", "LimitExceeded", "32 KiB"},
		"late surplus": {
			"steps: [{name: in, items: [x, z]}, {name: a, from: [in], run: {persistent: true, script: 'read l; echo loading; sleep 1; echo $l; cat'}}" + counted,
			"ProtocolViolation", "more lines than it read",
		},
		"killer": {"steps: [{name: a, retries: 1, run: {script: kill -KILL $PPID}}]", "ExecutorKilled", "partition 0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			r := s.failing(s.manifest(c.spec))
			r.ended(v1alpha1.PhaseFailed, c.reason)
			s.contains(r.status().Message, c.message)
		})
	}
}

func TestEarlierResultStaysWhole(t *testing.T) {
	s := newSandbox(t)
	const steps = `
params: {CODE: "0"}
steps:
- {name: a, retries: 0, partitions: 2, run: {script: 'echo ran >> runs; echo "$DAGJOB_UID"; exit $((CODE * DAGJOB_PARTITION))'}}
- {name: out, from: [a], save: {path: out`
	s.local(s.manifest(steps + "}}"))
	before := s.files("out")
	s.failing(s.manifest(steps+"}}")).ended(v1alpha1.PhaseFailed, "OutputExists")
	s.equal("runs", len(s.lines("runs")), 2)
	s.failing("-p", "CODE=1", s.manifest(steps+", overwrite: true}}")).ended(v1alpha1.PhaseFailed, "CommandFailed")
	s.equal("the result", s.files("out"), before)
}

// stall makes the first task to reach it print its executor's pid and that of a child, and then hang.
const stall = `if mkdir stalled 2>/dev/null; then sleep 600 & echo "stalled $PPID $!" >&2; wait; fi`

func (r *run) killStalledExecutor() {
	pids := strings.Fields(r.await("stalled "))
	r.must(syscall.Kill(r.number(pids[0]), syscall.SIGKILL))
	r.finish(0)
	r.awaitGone(pids[1])
}

func TestKilledExecutorCostsOnlyARerun(t *testing.T) {
	s := newSandbox(t)
	r := s.start("local", "--executors", "2", s.manifest(`
steps:
- {name: in, range: {end: 2000}, partitions: 8}
- {name: spread, from: [in], partitions: 6, distinct: {}}
- {name: slow, from: [spread], run: {script: '`+stall+`; cat'}}
- {name: out, from: [slow], save: {path: out}}`))
	r.killStalledExecutor()
	s.sameLines("records", s.lines("out/part-*"), sequence("%d", 2000))
	s.contains(r.stderr.String(), "was lost")
}

func TestRandomKeysAndALostExecutorGiveEachRecordOnce(t *testing.T) {
	s := newSandbox(t)
	r := s.start("local", "--executors", "1", "--slots", "1", s.manifest(`
steps:
- {name: in, range: {end: 2000}, partitions: 4}
- name: keyed
  from: [in]
  run:
    script: echo ran >> maps; awk -v seed=$$ 'BEGIN { srand(seed) } { print int(rand() * 1000) "\t" $0 }'
- {name: grouped, from: [keyed], partitions: 6, group: {key: [1]}}
- name: values
  from: [grouped]
  run:
    script: if [ "$DAGJOB_PARTITION" = 3 ]; then `+stall+`; fi; cut -f 2
- {name: out, from: [values], save: {path: out}}`))
	r.killStalledExecutor()
	s.sameLines("records", s.lines("out/part-*"), sequence("%d", 2000))
	s.equal("runs of the mapper", len(s.lines("maps")), 8)
}

// halfSaved has staged partition 0 by the time that partition 1 hangs, given one slot.
const halfSaved = `
params: {LAST: ""}
steps:
- name: a
  partitions: 2
  run:
    script: echo record; if [ "$DAGJOB_PARTITION" = 1 ]; then sleep 600 & echo "hanging $PPID $$ $!" >&2; wait; fi
- {name: out, from: [a], save: {path: out}}
finally:
- {name: last, run: {script: 'echo "finally $DAGJOB_PHASE"; $LAST'}}`

func TestInterrupts(t *testing.T) {
	for name, last := range map[string]string{"once": "true", "twice": "sleep 600"} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			r := s.start("local", "-o", "json", "--slots", "1", "-p", "LAST="+last, s.manifest(halfSaved))
			pids := strings.Fields(r.await("hanging "))
			if len(s.files("out")) == 0 {
				t.Fatal("nothing is staged")
			}
			r.interrupt()
			if r.await("finally Cancelled"); name == "twice" {
				r.interrupt()
			}
			r.finish(1).ended(v1alpha1.PhaseCancelled, "Cancelled")
			s.equal("staged files", s.files("out"), map[string]string{})
			for _, pid := range pids {
				s.awaitGone(pid)
			}
		})
	}
}

func TestKilledCommandLineLeavesNoProcess(t *testing.T) {
	s := newSandbox(t)
	r := s.start("local", s.manifest(halfSaved))
	pids := strings.Fields(r.await("hanging "))
	s.must(r.cmd.Process.Kill())
	r.finish(-1)
	for _, pid := range pids {
		s.awaitGone(pid)
	}
}
