package local_test

import (
	"runtime"
	"testing"
)

func TestAFailureInAPipeKeepsTheEarlierResult(t *testing.T) {
	s := newSandbox(t)
	job := s.manifest(`
steps:
- {name: lines, retries: 0, run: {script: gzip -dc in.gz | cut -f1}}
- {name: out, from: [lines], save: {path: out, overwrite: true}}`)
	s.startProgram("sh", "-c", "seq 0 49999 | gzip >in.gz").finish(0)
	s.local(job)
	s.startProgram("sh", "-c", "head -c 30000 in.gz >cut.gz; mv cut.gz in.gz").finish(0)
	status := s.failing(job).status()
	s.contains(status.Reason+status.Message, "CommandFailed", `step "lines"`, "unexpected end of file")
	s.equal("the saved lines", s.lines("out/part-*"), sequence("%d", 50000))
}

func TestACommandRunsToItsEndAfterItsReaderLeft(t *testing.T) {
	s := newSandbox(t)
	r := s.local(s.manifest(`
steps:
- {name: make, run: {script: 'seq 5000000 | tee copy; tail -n 1 copy >last'}}
- {name: shown, from: [make], take: {limit: 1}}`))
	s.equal("records", r.result("shown").Records, []string{"1"})
	s.equal("the end of the copy", s.lines("last"), []string{"5000000"})

	s.contains(s.failing(s.manifest(`
steps:
- {name: make, retries: 0, run: {script: 'seq 5000000; exit 4'}}
- {name: first, from: [make], retries: 0, run: {script: head -n 1}}
- {name: shown, from: [first], take: {}}`)).status().Message, `step "make"`, "exit code 4")
}

func TestAPersistentCommandsExitCodeCounts(t *testing.T) {
	s := newSandbox(t)
	status := s.failing(s.manifest(`
steps:
- {name: in, items: [a, b]}
- {name: upload, from: [in], run: {persistent: true, script: 'cat; echo no flush >&2; exit 9'}}
- {name: out, from: [upload], save: {path: out}}`)).status()
	s.contains(status.Reason+status.Message, "CommandFailed", `step "upload"`, "exit code 9", "no flush")
	s.equal("saved files", s.files("out"), map[string]string{})
}

// The first process answers one line behind, and is gone before its exit could show that.
func TestAnswersOfAProcessThatEscapedTheCheckAreNotCommitted(t *testing.T) {
	for name, ending := range map[string]string{"it crashes": "exit 1", "its executor dies": "kill -KILL $PPID; exit 1"} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.local(s.manifest(`
steps:
- {name: in, items: [a, b, c, d]}
- name: same
  from: [in]
  run:
    persistent: true
    script: |
      [ ! -e started ] || exec cat
      touch started
      previous=noise
      while read -r line; do
        [ $line != c ] || { `+ending+`; }
        echo $previous
        previous=$line
      done
- {name: out, from: [same], save: {path: out}}`), "--executors", "1", "--slots", "1")
			s.equal("saved lines", s.lines("out/part-*"), []string{"a", "b", "c", "d"})
		})
	}
}

func TestATimedOutAttemptIsGoneBeforeItsRetry(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets the executor adopt orphans")
	}
	s := newSandbox(t)
	r := s.local(s.manifest(`
steps:
- name: work
  timeoutSeconds: 2
  run:
    script: |
      [ -s pid ] || timeout 1000 sh -c 'echo $$ >pid; exec sleep 1000'
      if kill -0 "$(cat pid)"; then echo alive; else echo gone; fi
- {name: shown, from: [work], take: {}}`))
	s.equal("the first attempt", r.result("shown").Records, []string{"gone"})
}

func TestAKeyBeforeCRLFJoins(t *testing.T) {
	s := newSandbox(t)
	r := s.local(s.manifest(`
steps:
- {name: left, run: {script: 'printf "a\tk\r\nb\tother\r\n"'}}
- {name: right, items: ["k\tz"]}
- {name: both, from: [left, right], join: {key: [2], rightKey: [1]}}
- {name: total, from: [both], count: {}}`))
	s.equal("matches", r.result("total").Count, int64(1))
}

func TestPlanRefusesAParamInAScript(t *testing.T) {
	s := newSandbox(t)
	job := s.manifest(`
params: {MONTH: "03"}
steps: [{name: report, run: {script: 'echo "$(date) $(MONTH)"'}}]`)
	s.contains(s.start("plan", job).finish(2).stderr.String(), `step "report"`, `write "$MONTH"`)
}
