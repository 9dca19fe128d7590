package executor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

func needsLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can do this")
	}
}

// describe lists an Inventory's tasks and held outputs by id.
func describe(inventory *protocol.Inventory) string {
	var tasks, held []protocol.TaskID
	for _, task := range inventory.Tasks {
		tasks = append(tasks, task.ID)
	}
	for _, output := range inventory.Held {
		held = append(held, output.Task)
	}
	return fmt.Sprint("tasks ", tasks, " held ", held)
}

// freshInventory has the executor dial again, once it has seen all orders so far.
func (r *remote) freshInventory() *protocol.Inventory {
	r.send(protocol.Orders{Moves: []protocol.Move{{From: r.id}}})
	receive(r.t, r.moved)
	r.hangUp()
	return r.admit()
}

func TestQueueKillAndRecall(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 2, wide(6, script(`sleep 1000 & echo $! >"$DIR/$DAGJOB_PARTITION"; [ $DAGJOB_PARTITION -gt 1 ] || wait`)))
	r := d.start()
	tasks := r.launch(0, 0, 1, 2, 3, 4, 5)
	d.awaitLine("0")
	d.awaitLine("1")
	r.send(protocol.Orders{Kill: []protocol.TaskID{tasks[2], 999}, Recall: []protocol.TaskID{tasks[0], tasks[4]}})
	expect := func(partition int, outcome protocol.Outcome) {
		t.Helper()
		report := receive(t, r.reports)
		equal(t, "next report", fmt.Sprint(report.Output.Task, report.Outcome), fmt.Sprint(tasks[partition], outcome))
	}
	expect(2, protocol.Killed)
	expect(4, protocol.Returned)
	r.send(protocol.Orders{Kill: tasks[:1]})
	expect(0, protocol.Killed)
	expect(3, protocol.Succeeded)
	expect(5, protocol.Succeeded)
	d.awaitDeath("0")
	d.awaitDeath("5")
}

func TestTasksRunOnWithoutADriver(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, wide(3, script(awaitGo+`echo >"$DIR/$DAGJOB_PARTITION"; [ $DAGJOB_PARTITION = 0 ] || sleep 1000`)))
	r := d.start()
	equal(t, "used at first", r.freshInventory().Used, false)
	r.launch(0, 0, 2, 1)
	equal(t, "inventory", describe(r.freshInventory()), "tasks [1 2 3] held []")
	r.hangUp()
	d.touch("go")
	d.awaitLine("2")
	d.welcome.Epoch = 2
	inventory := r.admit()
	equal(t, "inventory", describe(inventory), "tasks [2 3] held [1]")
	equal(t, "the other fields", fmt.Sprint(inventory.Epoch, inventory.Used, inventory.Node), fmt.Sprint(1, true, "node"))

	r.send(protocol.Orders{Release: []int{0}})
	equal(t, "an action's result after Release", describe(r.freshInventory()), "tasks [2 3] held [1]")
	r.send(protocol.Orders{Forget: []protocol.TaskID{1}})
	equal(t, "after Forget", describe(r.freshInventory()), "tasks [2 3] held []")
	equal(t, "reports", len(r.reports), 0)

	r.hangUp()
	d.welcome.Epoch = 1
	r.admit()
	receive(t, r.broken)
	d.welcome.Epoch = 2
	equal(t, "epoch after hanging up on an old driver", r.admit().Epoch, 2)
}

func TestEveryTaskIsAccountedForAcrossBreaks(t *testing.T) {
	t.Parallel()
	const tasks = 600
	d := newDriver(t, 2, pipe(numbers(tasks*5000, tasks), count())...)
	r := d.start()
	r.launch(0, upTo(tasks)...)
	receive(t, r.reports)
	for pending := tasks; pending > 0; {
		r.hangUp()
		for len(r.reports) > 0 {
			<-r.reports
		}
		inventory := r.admit()
		pending = len(inventory.Tasks)
		equal(t, "tasks and held outputs", pending+len(inventory.Held), tasks)
		for range min(pending, 50) {
			id := receive(t, r.reports).Output.Task
			if !slices.ContainsFunc(inventory.Tasks, func(task protocol.Task) bool { return task.ID == id }) {
				t.Fatalf("task %d was reported and not in the inventory", id)
			}
		}
	}
}

func TestEndings(t *testing.T) {
	for name, end := range map[string]func(*remote){
		"Exit":         func(r *remote) { r.send(protocol.Orders{Exit: true}) },
		"parent gone":  func(r *remote) { _ = r.stdin.Close() },
		"an interrupt": func(r *remote) { check(r.t, r.process.Process.Signal(os.Interrupt)) },
		"a final refusal": func(r *remote) {
			r.hangUp()
			check(r.t, protocol.Send(receive(r.t, r.streams), &protocol.Admission{Refusal: "not yet"}))
			check(r.t, protocol.Send(receive(r.t, r.streams), &protocol.Admission{Refusal: "never", Final: true}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needsLinux(t)
			d := newDriver(t, 1, script(`touch "$TMPDIR/file"; setsid sh -c 'sleep 1000 & echo $! >"$DIR/daemon"; wait' & sleep 1000 & echo $! >"$DIR/child"; wait`))
			r := d.start()
			r.launch(0, 0)
			d.awaitLine("daemon")
			d.awaitLine("child")
			end(r)
			check(t, receive(t, r.exited))
			d.awaitDeath("daemon")
			d.awaitDeath("child")
			if _, err := os.Stat(r.scratch); err == nil {
				t.Error("the scratch folder is left")
			}
		})
	}
}

func TestSIGTERM(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, script(`echo >"$DIR/started"; `+awaitGo))
	r := d.start()
	r.launch(0, 0)
	d.awaitLine("started")
	check(t, r.process.Process.Signal(syscall.SIGTERM))
	eventually(t, "Leaving", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.leaving
	})
	d.touch("go")
	task := succeeded(t, receive(t, r.reports)).Task
	equal(t, "leaving", r.freshInventory().Leaving, true)
	// With nothing to hand over and nobody to ask, it goes.
	r.send(protocol.Orders{Forget: []protocol.TaskID{task}, Moves: []protocol.Move{{From: r.id}}})
	receive(t, r.moved)
	r.hangUp()
	check(t, receive(t, r.exited))
}

func TestShuffleBetweenExecutorsIntoASave(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("b a\nb c\n"), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "b.txt"), []byte("c b"), 0o600))
	d := newDriver(t, 1, pipe(
		dag.Step{Kind: dag.KindRead, Path: dir + "/*.txt", Partitions: 2, Format: dag.Format{Type: dag.Text}},
		script(`tr ' ' '\n'`),
		dag.Step{Kind: dag.KindAggregate, Key: []dag.Field{{Column: 1}}, Compute: []dag.Compute{{Op: dag.OpCount}}, Partitions: 3},
		dag.Step{Kind: dag.KindSort, Order: []dag.Order{{}}, Partitions: 1},
		dag.Step{Kind: dag.KindSave, Path: dir + "/out", Format: dag.Format{Type: dag.Text}},
	)...)
	d.start()
	d.start()
	succeeded(t, d.runJobs())
	saved, err := os.ReadFile(dir + "/out/part-00000")
	check(t, err)
	equal(t, "counts", string(saved), "a\t1\nb\t3\nc\t2\n")
}

func TestACommitWithoutStagedFilesNamesTheSave(t *testing.T) {
	t.Parallel()
	out := t.TempDir() + "/out"
	d := newDriver(t, 1, pipe(items("a"), dag.Step{Kind: dag.KindSave, Path: out, Format: dag.Format{Type: dag.Text}})...)
	d.start()
	succeeded(t, d.runStage(0))
	check(t, Sweep(t.Context(), "uid", "", []string{out}))
	report := d.runStage(d.welcome.Plan.Jobs[0].Final)
	equal(t, "outcome", report.Outcome, protocol.FetchFailed)
	equal(t, "missing", *report.Failure.Missing, protocol.Missing{Stage: 0})
}

// cachedThenRead has a cache stage 0 and a stage 1 that pipes it through head into a count.
func cachedThenRead(t *testing.T, checkpoint bool) *fakeDriver {
	steps := pipe(with(numbers(1, 2), func(s *dag.Step) { s.Checkpoint = checkpoint }), command("head"), count())
	return newDriver(t, 1, append(steps, with(count(), func(s *dag.Step) { s.From = []int{0} }))...)
}

func TestMovesAndFetchFailures(t *testing.T) {
	t.Parallel()
	d := cachedThenRead(t, false)
	writer, receiver := d.start(), d.start()
	outputs := []protocol.Output{succeeded(t, writer.try(0, 0)), succeeded(t, writer.try(0, 1))}
	read := func(holder protocol.Holder) protocol.Report {
		d.done[0] = protocol.Parent{Summary: dag.Summary{Partitions: 2}, Blocks: []protocol.Block{{}, {Task: outputs[1].Task, Holder: holder}}}
		return receiver.try(1, 1)
	}
	move := func(id int64, from protocol.ExecutorID) protocol.Moved {
		receiver.send(protocol.Orders{Moves: []protocol.Move{{ID: id, From: from, Outputs: outputs}}})
		return receive(t, receiver.moved)
	}
	equal(t, "move from the peer", move(1, writer.id), protocol.Moved{ID: 1})
	receiver.send(protocol.Orders{Gone: []protocol.ExecutorID{writer.id}})
	equal(t, "inventory", describe(receiver.freshInventory()), "tasks [] held [1 2]")
	equal(t, "records from the receiver", succeeded(t, read(2)).Totals.Records, 1)
	equal(t, "move to the store", move(2, receiver.id), protocol.Moved{ID: 2})

	receiver.send(protocol.Orders{Release: []int{0}})
	equal(t, "records from the store", succeeded(t, read(protocol.InStore)).Totals.Records, 1)
	if moved := move(3, writer.id); !strings.Contains(moved.Error, "gone") {
		t.Errorf("a move from a lost executor gave %+v", moved)
	}
	report := read(1)
	equal(t, "outcome", report.Outcome, protocol.FetchFailed)
	equal(t, "missing", *report.Failure.Missing, protocol.Missing{Partition: 1, Block: protocol.Block{Task: outputs[1].Task, Holder: 1}})
	equal(t, "inventory", describe(receiver.freshInventory()), "tasks [] held [3 4]")
}

func TestCheckpointsAreSurveyedAndSwept(t *testing.T) {
	t.Parallel()
	d := cachedThenRead(t, true)
	r := d.start()
	equal(t, "stored", succeeded(t, d.runStage(0)).Stored, protocol.InStore)
	r.send(protocol.Orders{Forget: []protocol.TaskID{1, 2}})
	equal(t, "records", succeeded(t, d.runStage(1)).Totals.Records, 1)
	plan := d.welcome.Plan
	survey := slices.IndexFunc(plan.Stages, func(s dag.Stage) bool { return s.Role == dag.RoleSurvey })
	equal(t, "blocks found, one of them empty", len(r.try(survey, 0).Found), 2)
	equal(t, "exit code", Main([]string{"sweep", "--uid", "..", "--store", plan.Store + "/uid"}), 1)
	equal(t, "exit code", Main([]string{"sweep", "--uid", "uid", "--store", plan.Store}), 0)
	equal(t, "blocks found after the sweep", len(r.try(survey, 0).Found), 0)
}

func TestAMapDigestIgnoresMemory(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, pipe(numbers(800_000, 2), dag.Step{Kind: dag.KindDistinct, Partitions: 2}, count())...)
	roomy, tight := d.start(), d.start(protocol.EnvMemory+"=40000000")
	a, b, other := succeeded(t, roomy.try(0, 0)), succeeded(t, tight.try(0, 0)), succeeded(t, tight.try(0, 1))
	equal(t, "equal digests", fmt.Sprint(a.Digest == b.Digest, a.Digest == other.Digest), "true false")
}

func TestAPanicFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	d := newDriver(t, 1, pipe(items("a"), count())...)
	r := d.start()
	r.send(protocol.Orders{Launch: []protocol.Task{{ID: 99, Stage: 99}}})
	equal(t, "reason", receive(t, r.reports).Failure.Reason, fault.InternalError)
	equal(t, "count", succeeded(t, d.runJobs()).Totals.Records, 1)
}

func TestInstall(t *testing.T) {
	t.Parallel()
	dest := filepath.Join(t.TempDir(), "executor")
	for range 2 {
		equal(t, "exit code", Main([]string{"install", dest}), 0)
	}
	info, err := os.Stat(dest)
	check(t, err)
	equal(t, "mode", info.Mode(), 0o555)
	// Another test's fork may hold the file open for writing a moment longer.
	eventually(t, "the copy to say what it lacks", func() bool {
		installed := exec.Command(dest)
		installed.Env = []string{asExecutor + "=1"}
		output, _ := installed.CombinedOutput()
		return strings.Contains(string(output), protocol.EnvDriver+" is not set")
	})
}

func TestABrokenLineIsPlacedInItsFile(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/in.jsonl"
	check(t, os.WriteFile(path, []byte("{\"k\":1}\n{broken\n"), 0o600))
	d := newDriver(t, 1, pipe(
		dag.Step{Kind: dag.KindRead, Path: path, Format: dag.Format{Type: dag.Text}},
		dag.Step{Kind: dag.KindDistinct, Key: []dag.Field{{Path: "k"}}}, count())...)
	d.start()
	f := d.runJobs().Failure
	if f.Step != "s1" || f.Reason != fault.BadInput || !f.Final || !strings.Contains(f.Message, path) || !strings.Contains(f.Message, "line 2") {
		t.Errorf("got %+v", f)
	}
}

func TestABrokenLineIsPlacedWhenALaterStageParsesIt(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/in.jsonl"
	check(t, os.WriteFile(path, []byte("{\"k\":1}\n\n{broken\n"), 0o600))
	read := dag.Step{Kind: dag.KindRead, Path: path, Format: dag.Format{Type: dag.Text}}
	parse := dag.Step{Kind: dag.KindDistinct, Key: []dag.Field{{Path: "k"}}}
	secondReader := count()
	secondReader.From = []int{0}
	for _, steps := range [][]dag.Step{
		append(pipe(read, parse, count()), secondReader),
		pipe(read, wide(2, dag.Step{Kind: dag.KindRepartition}), parse, count()),
	} {
		d := newDriver(t, 1, steps...)
		d.start()
		if f := d.runJobs().Failure; f.Reason != fault.BadInput || !f.Final || !strings.Contains(f.Message, path+", line 3") {
			t.Errorf("got %+v", f)
		}
	}
}
