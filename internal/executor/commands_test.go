package executor

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

const answerEach = `while IFS= read -r line; do `

func TestRecordsThroughCommands(t *testing.T) {
	for name, c := range map[string]struct {
		steps []dag.Step
		want  string
	}{
		"items are cut evenly":         {pipe(wide(2, items("a", "b", "c", "d", "e")), command("paste", "-sd+", "-"), take(9)), "a+b,c+d+e"},
		"a range is cut evenly":        {pipe(dag.Step{Kind: dag.KindRange, Start: -2, End: 4, Partitions: 3}, command("paste", "-sd+", "-"), take(9)), "-2+-1,0+1,2+3"},
		"the widest range":             {pipe(dag.Step{Kind: dag.KindRange, Start: math.MinInt64, End: math.MaxInt64, Partitions: 3}, take(1)), "-9223372036854775808"},
		"empty and unterminated lines": {pipe(script(`printf 'a\n\nb'`), command("cat"), take(9)), "a,,b"},
		"without from, on empty input": {pipe(wide(2, script(`echo "$DAGJOB_PARTITION/$DAGJOB_PARTITIONS$(cat)"`)), take(9)), "0/2,1/2"},
		"no process without a record":  {pipe(items("a", "b"), script("grep b || true"), script("echo ran"), take(9)), "ran"},
		"a #! line and its argument":   {pipe(script("#! /bin/sh -f\nfalse\necho /*"), take(9)), "/*"},
		"more than the pipes hold":     {pipe(numbers(1_000_000, 1), command("cat"), command("cat"), command("tail", "-n", "1"), take(9)), "999999"},
		"output before input is read":  {pipe(numbers(200_000, 1), script("seq 200000; cat"), script("wc -l | tr -d ' '"), take(9)), "400000"},
		"a long record":                {pipe(script(`head -c 3000000 /dev/zero | tr '\0' x`), command("cat"), script("wc -c | tr -d ' '"), take(9)), "3000001"},
		"head leaves stdin unread":     {pipe(numbers(math.MaxInt64, 1), command("head", "-n", "2"), take(9)), "0,1"},
		"CRLF ends a line":             {pipe(script(`printf 'a\r\n\r\nb\rc\nd\r'; sleep 0.02; printf '\ne\r'`), take(9)), "a,,b\rc,d,e"},
		"CRLF between commands":        {pipe(script(`printf 'a\r\n'`), script("wc -c | tr -d ' '"), take(9)), "2"},
		"CRLF ends an answer":          {pipe(wide(1, items("a", "", "b")), persistent(0, answerEach+`printf '%s\r\n' "$line"; done`), take(9)), "a,b"},
		"stdout closed early":          {pipe(script("echo a; exec >&- 2>&-; sleep 0.1"), take(9)), "a"},
		"a job left in the background": {pipe(script("sleep 1000 & echo a"), take(9)), "a"},
		"a persistent command":         {pipe(numbers(4, 2), persistent(0, answerEach+`n=$((n+1)); echo "$line:$n"; done`), take(9)), "0:1,1:2,2:3,3:4"},
		"an empty answer drops":        {pipe(wide(1, items("", "a", "", "b")), persistent(0, "cat"), take(9)), "a,b"},
		"persistent past the pipes":    {pipe(numbers(1_000_000, 2), persistent(0, "cat"), command("tail", "-n", "1"), take(9)), "499999,999999"},
		"persistent before take": {
			pipe(script("yes | head -n 100000"), persistent(0, "cat"), take(2)), "y,y"},
		"batches are arrays of strings": {
			pipe(wide(1, items("a", `"b`, "c\td")), persistent(2, answerEach+`printf '[%s]\n' "$line"; done`), take(9)),
			`["a","\"b"],["c\td"]`},
		"batch answers of every type": {
			pipe(items("a"), persistent(5, answerEach+`printf '%s\n' '["x\u00e9", null, {"k": 1}, "", 2.50]'; done`), take(9)), `xé,{"k":1},2.50`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDriver(t, 1, c.steps...)
			d.start()
			equal(t, "records", taken(t, d.runJobs()), c.want)
		})
	}
}

func TestFailures(t *testing.T) {
	timed := func(s *dag.Step) { s.Timeout = 50 * time.Millisecond }
	pathless := func(s *dag.Step) { s.Run.Env = []string{"PATH=/nowhere"} }
	for name, c := range map[string]struct {
		steps  []dag.Step
		step   string
		reason fault.Reason
		final  bool
		words  string
	}{
		"exit code and stderr": {pipe(script("echo out; seq 9999 >&2; echo oops >&2; exit 3")), "s0", fault.CommandFailed, false, "exit code 3"},
		"the end of stderr":    {pipe(script(`seq 9999 >&2; printf 'o\0\377ps' >&2; exit 3`)), "s0", fault.CommandFailed, false, "9999\no??ps"},
		"sh stops at an error": {pipe(script("false; echo on")), "s0", fault.CommandFailed, false, "exit code 1"},
		"a signal":             {pipe(script("kill -SEGV $$")), "s0", fault.CommandFailed, false, "SIGSEGV"},
		"a full disk":          {pipe(script("echo 'cp: No space left on device' >&2; exit 1")), "s0", fault.DiskFull, false, "disk full"},
		"a missing command":    {pipe(with(command("cat"), pathless)), "s0", fault.CommandFailed, true, `"cat" was not found in PATH (/nowhere)`},
		"a missing #!":         {pipe(script("#!/no/python\n")), "s0", fault.CommandFailed, true, `"/no/python" was not found`},
		"not executable":       {pipe(command("/dev/null")), "s0", fault.CommandFailed, true, "permission denied"},
		"a timeout":            {pipe(with(command("sleep", "1000"), timed), count()), "s0", fault.TimedOut, false, "50ms"},
		"a built-in's timeout": {pipe(numbers(math.MaxInt64, 1), with(count(), timed)), "s1", fault.TimedOut, false, "50ms"},
		"upstream beats head": {
			pipe(script("echo a; "+awaitGo+"seq 100000; exit 4"), script(`head -n 1; touch "$DIR/go"`), count()), "s0", fault.CommandFailed, false, "exit code 4"},
		"upstream beats take":   {pipe(script("seq 100000; exit 4"), take(1)), "s0", fault.CommandFailed, false, "exit code 4"},
		"long after head left":  {pipe(script("seq 4000000; exit 3"), command("cat"), command("head", "-n", "1"), count()), "s0", fault.CommandFailed, false, "exit code 3"},
		"downstream ends yes":   {pipe(command("yes"), script("exit 5"), count()), "s1", fault.CommandFailed, false, "exit code 5"},
		"too long a record":     {pipe(command("cat", "/dev/zero"), count()), "s0", fault.LimitExceeded, true, "64 MiB"},
		"too large a result":    {pipe(numbers(100_000, 9), take(100_000)), "s1", fault.LimitExceeded, true, "32 KiB"},
		"two answers":           {pipe(items("a"), persistent(0, answerEach+`printf 'a\nextra\n'; done`), count()), "s1", fault.ProtocolViolation, true, "extra"},
		"a banner":              {pipe(items("a"), persistent(0, "echo loading; "+awaitGo+"cat"), count()), "s1", fault.ProtocolViolation, true, "before it had read"},
		"half a surplus line":   {pipe(items("a"), persistent(0, answerEach+`printf 'a\n> '; done`), count()), "s1", fault.ProtocolViolation, true, "more than one line"},
		"an exit with no reply": {pipe(items("a"), persistent(0, "read line"), count()), "s1", fault.ProtocolViolation, false, "exited before"},
		"a persistent crash":    {pipe(items("a"), persistent(0, "echo why >&2; exit 6"), count()), "s1", fault.CommandFailed, false, "exit code 6; end of stderr: why"},
		"a batch not an array":  {pipe(items("a"), persistent(2, answerEach+"echo a; done"), count()), "s1", fault.ProtocolViolation, true, "JSON array"},
		"a batch of null":       {pipe(items("a"), persistent(2, answerEach+"echo null; done"), count()), "s1", fault.ProtocolViolation, true, "JSON array"},
		"a batch too large":     {pipe(items("a"), persistent(2, answerEach+"echo '[1,2,3]'; done"), count()), "s1", fault.ProtocolViolation, true, "3 records"},
		"a batch with a break":  {pipe(items("a"), persistent(2, answerEach+`printf '%s\n' '["a\nb"]'; done`), count()), "s1", fault.ProtocolViolation, true, "line break"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "a banner" {
				needsLinux(t)
			}
			d := newDriver(t, 1, c.steps...)
			d.start()
			report := d.runJobs()
			f := report.Failure
			if report.Outcome != protocol.Failed || f.Step != c.step || f.Reason != c.reason || f.Final != c.final ||
				!strings.Contains(f.Message, c.words) || len(f.Message) > protocol.MaxFailureBytes || !utf8.ValidString(f.Message) {
				t.Errorf("got outcome %d and %+v", report.Outcome, f)
			}
		})
	}
}

func TestACommandNeverSeesBrokenInputEnd(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, pipe(script("echo a; "+awaitGo+"exit 1"), script(`echo $$ >"$DIR/pid"; touch "$DIR/go"; while read x; do :; done; : >"$DIR/whole"`))...)
	d.start()
	equal(t, "outcome", d.runJobs().Outcome, protocol.Failed)
	d.awaitDeath("pid")
	if _, err := os.Stat(filepath.Join(d.dir, "whole")); err == nil {
		t.Error("the second command went on as if its input were whole")
	}
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	const awkward = "a 'b'\n\"$(c)\" $D"
	step := script(`env | grep ^DAGJOB_ | grep -v -e _OUTPUTS= -e _PROCESS= | sort; echo "$POOL $PARAM"; printf %s "$OWN"`)
	step.Run.Env = []string{"PARAM=param", "OWN=param", "OWN=" + awkward, "DAGJOB_PARTITION=99"}
	d := newDriver(t, 1, wide(3, step))
	r := d.start("POOL=pool", "PARAM=pool", protocol.EnvMemory+"=268435456")
	inputs := d.inputs(0)
	inputs.Env = []string{"DAGJOB_PHASE=Failed"}
	r.send(protocol.Orders{Stages: []*protocol.StageInputs{inputs}, Launch: []protocol.Task{{ID: 5, Partition: 2, Attempt: 1, Input: 77}}})
	equal(t, "input digest", succeeded(t, receive(t, r.reports)).Input, 77)
	variables := "ATTEMPT=1 EXECUTOR=1 NAME=job PARTITION=2 PARTITIONS=3 PHASE=Failed SLOT=0 STEP=s0 UID=uid"
	equal(t, "log", r.log(5), "DAGJOB_"+strings.ReplaceAll(variables, " ", "\nDAGJOB_")+"\npool param\n"+awkward)
}

func TestFoldersAreFreshForEachAttempt(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, pipe(wide(7, script(`
		[ -z "$(ls -A "$TMPDIR")$(ls -A "$DAGJOB_OUTPUTS")" ] && [ -w "$TMPDIR" ] && echo "$TMPDIR"
		case $DAGJOB_PARTITION in
		1) touch "$TMPDIR/.left";;
		2) touch "$DAGJOB_OUTPUTS/left";;
		3) rmdir "$TMPDIR";;
		4) mkdir -p "$TMPDIR/a/b"; chmod 0 "$TMPDIR/a" "$TMPDIR";;
		esac`)), take(9))...)
	d.start()
	distinct := map[string]bool{}
	for _, folder := range succeeded(t, d.runJobs()).Records {
		distinct[folder] = true
	}
	equal(t, "fresh folders", len(distinct), 7)
}

func TestLogsStreamAndKeepTheirTail(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, script("echo first >&2; "+awaitGo+"yes | head -c 100000000; echo last"))
	r := d.start()
	task := r.launch(0, 0)[0]
	eventually(t, "the first line", func() bool { return r.log(task) == "first\n" })
	d.touch("go")
	report := receive(t, r.reports)
	succeeded(t, report)
	log := r.log(task)
	allowed := taskLogBurst + int(report.Metrics.RunTime.Seconds()*taskLogRate) + 3*logTailBytes
	if len(log) > allowed || !strings.Contains(log, "were skipped") || !strings.HasSuffix(log, "y\nlast\n") {
		t.Errorf("the log has %d bytes and ends in %q", len(log), log[max(len(log)-50, 0):])
	}
}

func TestPersistentProcessLife(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, pipe(items("a", "hang", "b"), persistent(0, `echo $$ >"$DIR/pid"; `+answerEach+
		`[ "$line" != hang ] || { echo >"$DIR/hanging"; sleep 1000; }; echo $$; done; echo tidy >"$DIR/stopped"`))...)
	r := d.start()
	answer := func(partition int) string { return r.log(succeeded(t, r.try(0, partition)).Task) }
	first := answer(0)
	equal(t, "process of the next task", answer(2), first)

	hung := r.launch(0, 1)
	d.awaitLine("hanging")
	r.send(protocol.Orders{Kill: hung})
	equal(t, "outcome", receive(t, r.reports).Outcome, protocol.Killed)
	d.awaitDeath("pid")
	if answer(0) == first {
		t.Error("the process outlived an aborted task")
	}

	r.send(protocol.Orders{StopCommands: []int{0}})
	answered := receive(t, r.stopped)
	equal(t, "error", answered.Error, "")
	equal(t, "tasks of the killed process", fmt.Sprint(answered.Unchecked), "[1 2]")
	equal(t, "last words", d.awaitLine("stopped"), "tidy")
	d.awaitDeath("pid")
}

func TestHowAPersistentProcessEndsCounts(t *testing.T) {
	for name, c := range map[string]struct {
		ending  string
		timeout time.Duration
		reason  fault.Reason
		words   string
	}{
		"an exit code": {"echo flush failed >&2; exit 7", 0, fault.CommandFailed, "exit code 7; end of stderr: flush failed"},
		"a signal":     {"kill -SEGV $$", 0, fault.CommandFailed, "SIGSEGV"},
		"no exit":      {"sleep 1000", 3 * time.Second, fault.TimedOut, "did not exit within 3s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			step := persistent(0, "cat; "+c.ending)
			step.Timeout = c.timeout
			r := newDriver(t, 1, pipe(items("a"), step, count())...).start()
			succeeded(t, r.try(0, 0))
			r.send(protocol.Orders{StopCommands: []int{0}})
			if answer := receive(t, r.stopped); answer.Reason != c.reason || !strings.Contains(answer.Error, c.words) {
				t.Errorf("got %+v", answer)
			}
		})
	}
}

func TestTheAnswersOfAProcessThatCrashesAreUnchecked(t *testing.T) {
	t.Parallel()
	r := newDriver(t, 1, pipe(items("a", "crash", "b"), persistent(0, answerEach+`[ "$line" != crash ] || exit 1; echo; done`), count())...).start()
	first := succeeded(t, r.try(0, 0)).Task
	equal(t, "outcome", r.try(0, 1).Outcome, protocol.Failed)
	succeeded(t, r.try(0, 2))
	// The second answer stands in for one that a broken stream lost.
	r.send(protocol.Orders{StopCommands: []int{0, 0}})
	for range 2 {
		equal(t, "unchecked tasks", fmt.Sprint(receive(t, r.stopped).Unchecked), fmt.Sprint([]protocol.TaskID{first}))
	}
}

func TestALateSurplusLineFailsTheNextTask(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, pipe(items("a", "b"), persistent(0, answerEach+`echo a; `+awaitGo+`echo late; echo >"$DIR/written"; done`), count())...)
	r := d.start()
	succeeded(t, r.try(0, 0))
	d.touch("go")
	d.awaitLine("written")
	equal(t, "reason", r.try(0, 1).Failure.Reason, fault.ProtocolViolation)
}

func TestASurplusLineInALaterTaskFailsIt(t *testing.T) {
	t.Parallel()
	needsLinux(t)
	d := newDriver(t, 1, pipe(wide(2, items("a", "b", "noisy", "unread")), persistent(0, answerEach+
		`echo "$line"; [ "$line" != noisy ] || { echo noise; sleep 1000; }; done`), count())...)
	r := d.start()
	succeeded(t, r.try(0, 0))
	equal(t, "reason", r.try(0, 1).Failure.Reason, fault.ProtocolViolation)
}

func TestStoppingCommandsFindsASurplusLineOfAnySlot(t *testing.T) {
	// The true answer to "noisy" comes only once stdin is closed.
	noisy := persistent(0, answerEach+`[ "$line" != noisy ] || { echo noise; cat; }; echo "$line"; done`)
	for name, records := range map[string][]string{"first": {"noisy", "quiet"}, "second": {"quiet", "noisy"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDriver(t, 2, pipe(items(records...), noisy, count())...)
			r := d.start()
			r.send(protocol.Orders{Stages: []*protocol.StageInputs{d.inputs(0)}, Launch: []protocol.Task{{ID: 1}, {ID: 2, Partition: 1}}})
			succeeded(t, receive(t, r.reports))
			succeeded(t, receive(t, r.reports))
			// The second order finds no process, as one that is repeated after a broken stream does.
			r.send(protocol.Orders{StopCommands: []int{0, 0}})
			for range 2 {
				if answer := receive(t, r.stopped).Error; !strings.Contains(answer, `step "s1" failed`) || !strings.Contains(answer, "noisy") {
					t.Errorf("got %q", answer)
				}
			}
		})
	}
}

func TestBroadcast(t *testing.T) {
	t.Parallel()
	makeFiles := `echo "r$DAGJOB_PARTITION"; cd "$DAGJOB_OUTPUTS"; [ $DAGJOB_PARTITION = 1 ] || exit 0
		mkdir -p deep/empty; seq 100000 >deep/big; : >none; printf '#!/bin/sh\necho tool' >"$TMPDIR/t"; chmod +x "$TMPDIR/t"; ln -s "$TMPDIR/t" tool`
	reader := script(`cd "$DAGJOB_INPUTS"; cat s0/records s1/records; find . | LC_ALL=C sort | tr '\n' ' '; echo; s0/files/1/tool; seq 100000 | cmp - s0/files/1/deep/big`)
	reader.Broadcast, reader.Partitions = []int{0, 1}, 2
	d := newDriver(t, 1, wide(2, script(makeFiles)), items("i"), reader)
	d.start()
	d.start()
	succeeded(t, d.runStage(0))
	succeeded(t, d.runStage(1))
	r := d.executors[0]
	first, second := r.try(2, 0), r.try(2, 1)
	tree := ". ./s0 ./s0/files ./s0/files/1 ./s0/files/1/deep ./s0/files/1/deep/big ./s0/files/1/deep/empty ./s0/files/1/none ./s0/files/1/tool ./s0/records ./s1 ./s1/files ./s1/records "
	for _, report := range []protocol.Report{first, second} {
		equal(t, "log", r.log(succeeded(t, report).Task), "r0\nr1\ni\n"+tree+"\ntool\n")
	}
	if first.Metrics.ShuffleRemoteBytes == 0 || second.Metrics.ShuffleReadBytes > 0 {
		t.Errorf("the first task fetched %d bytes and the second %d", first.Metrics.ShuffleRemoteBytes, second.Metrics.ShuffleReadBytes)
	}
	r.send(protocol.Orders{Release: []int{0, 1}})
	eventually(t, "the release of the inputs", func() bool {
		left, _ := filepath.Glob(filepath.Join(r.scratch, tasksFolder, "inputs-*"))
		return len(left) == 0
	})
}

func TestChangedFilesChangeTheDigestAndAreFetchedAgain(t *testing.T) {
	t.Parallel()
	reader := script(`cat "$DAGJOB_INPUTS"/s0/files/0/model`)
	reader.Broadcast = []int{0}
	d := newDriver(t, 1, script(`cp "$DIR/model" "$DAGJOB_OUTPUTS"`), reader)
	r := d.start()
	var digests []uint64
	for _, model := range []string{"old", "old", "new"} {
		check(t, os.WriteFile(filepath.Join(d.dir, "model"), []byte(model), 0o600))
		digests = append(digests, succeeded(t, d.runStage(0)).Digest)
		equal(t, "model", r.log(succeeded(t, d.runStage(1)).Task), model)
	}
	equal(t, "equal digests", fmt.Sprint(digests[0] == digests[1], digests[1] == digests[2]), "true false")
}

func TestPersistentOutputsBelongToTheirTask(t *testing.T) {
	t.Parallel()
	reader := script(`cd "$DAGJOB_INPUTS/s1/files"; echo */*`)
	reader.Broadcast = []int{1}
	d := newDriver(t, 1, append(pipe(items("a", "b"), persistent(0, answerEach+`: >"$DAGJOB_OUTPUTS/$line"; echo; done`)), reader)...)
	r := d.start()
	equal(t, "files", r.log(succeeded(t, d.runJobs()).Task), "0/a 1/b\n")
}
