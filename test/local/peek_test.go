package local_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestPeekRunsFewPartitionsAndNoAction(t *testing.T) {
	s := newSandbox(t)
	s.write("src/note", "#!/bin/sh\nread -r n; echo $DAGJOB_STEP$n >>ran; echo $n\n")
	job := s.manifest(`
pools: [{name: a}, {name: b}]
steps:
- {name: first, run: {script: echo action >>ran}}
- {name: numbers, after: [first], range: {end: 50}}
- {name: a, from: [numbers], run: {script: '"$DAGJOB_CODE/note"'}}
- {name: b, from: [a], pool: b, run: {script: '"$DAGJOB_CODE/note"'}}
- {name: out, from: [b], save: {path: out}}
- {name: wide, run: {script: 'head -c 100000 /dev/zero | tr "\0" x'}}
- {name: shown, from: [wide], count: {}}
finally:
- {name: last, run: {script: echo action >>ran}}
`)
	peek := func(code int, args ...string) *run {
		s.write("ran", "")
		return s.start(append([]string{"peek", job, "--code", "src"}, args...)...).finish(code)
	}
	s.equal("three records", peek(0, "out", "--limit", "3").stdout.String(), "0\n1\n2\n")
	s.sameLines("their commands", s.lines("ran"), []string{"a0", "a1", "a2", "b0", "b1", "b2"})
	s.equal("one partition", peek(0, "b", "--partition", "7").stdout.String(), "7\n")
	s.sameLines("its commands", s.lines("ran"), []string{"a7", "b7"})
	s.equal("all records", strings.Fields(peek(0, "numbers", "--limit", "99").stdout.String()), sequence("%d", 50))
	s.equal("more than a status holds", peek(0, "wide").stdout.Len(), 100001)
	s.contains(peek(1, "b", "--partition", "50").stderr.String(), "has 50 partitions")
	s.contains(peek(2, "first").stderr.String(), "is an action")
	s.contains(peek(2, "numbrs").stderr.String(), `did you mean "numbers"`)
	s.equal("the saved files", len(s.lines("out/*")), 0)
}

func TestPeekFollowsFilesConditionsAndRejects(t *testing.T) {
	s := newSandbox(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		s.write("in/"+name+"/file", name+"\n")
	}
	job := s.manifest(`
params: {LEAST: "0"}
steps:
- {name: gate, range: {end: 1}}
- {name: files, list: {path: in/*/file}}
- {name: groups, from: [files], groupFiles: {}}
- name: copy
  from: [groups]
  retries: 0
  tolerate: {inputs: 1}
  run: {files: true, script: 'test $DAGJOB_KEY != a; cat "$DAGJOB_FILES"/*/file >"$DAGJOB_OUTPUTS/copy"'}
- {name: print, from: [copy], when: {from: gate, where: $1 >= $(LEAST)}, run: {files: true, script: cat "$DAGJOB_FILES/copy"}}
- {name: total, from: [print], count: {}}
`)
	s.equal("the records", s.start("peek", job, "print", "--limit", "2").finish(0).stdout.String(), "b\nc\n")
	s.equal("one partition", s.start("peek", job, "print", "--partition", "3").finish(0).stdout.String(), "d\n")
	s.contains(s.start("peek", job, "print", "-p", "LEAST=1").finish(1).stderr.String(), "skipped")
}

// Only a take that reads the last file meets its damage.
func TestATakeOfBuiltInStepsStopsOnceItHasEnough(t *testing.T) {
	s := newSandbox(t)
	for i := range 9 {
		s.write(fmt.Sprintf("in/%d.txt", i), fmt.Sprintln(i))
	}
	s.write("in/9.txt.gz", "\x1f\x8bdamaged")
	job := s.manifest(`
params: {LEAST: "2"}
steps:
- {name: lines, read: {path: in}, partitions: 10, retries: 0}
- {name: large, from: [lines], select: {where: $1 >= $(LEAST)}}
- {name: shown, from: [large], take: {limit: 3}}
`)
	s.equal("the records", s.start("local", job, "--slots", "1").finish(0).stdout.String(), "shown:\n  2\n  3\n  4\n")
	s.contains(s.start("local", job, "--slots", "1", "-p", "LEAST=7").finish(1).stderr.String(), "9.txt.gz")
}
