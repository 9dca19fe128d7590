package listener_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener"
	. "dagjob.dev/dagjob/internal/listener/listenertest"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(listener.Attempt{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// stages tells each stage as status, done/partitions and running, succeeded, failed and killed tasks.
func stages(s *listener.State) (lines []string) {
	for i := range s.Stages {
		stage := &s.Stages[i]
		a, sum := stage.Latest(), stage.Totals()
		lines = append(lines, fmt.Sprintf("%s %d/%d r%d s%d f%d k%d",
			stage.Status, a.Done(), a.Partitions, len(a.Active), sum.Succeeded, sum.Failed, sum.Killed))
	}
	return lines
}

func replay(t *testing.T, archive listener.Archive) *listener.Run {
	t.Helper()
	run, err := listener.Replay(t.Context(), archive)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestAStageIsFollowedFromPendingToKilled(t *testing.T) {
	s := Start()
	s.Submit(MapStage, 0, 4)
	s.End(s.Launch(MapStage, 0), events.Succeeded, Even(0))
	s.Fail(MapStage, 1, "oops")
	late := s.Launch(MapStage, 2)
	run := s.Run()
	equal(t, "mid-run", stages(run.State()), []string{"Running 1/4 r1 s1 f1 k0", "Pending 0/0 r0 s0 f0 k0", "Pending 0/0 r0 s0 f0 k0"})

	s.Complete(MapStage, events.Killed)
	s.Add(events.JobEnd{Time: s.Now, Result: events.Killed})
	s.End(late, events.Killed, events.TaskMetrics{})
	s.Add(events.TaskStart{Task: late})
	s.PostTo(run)
	equal(t, "after the kill", stages(run.State()), []string{"Killed 1/4 r0 s1 f1 k1", "Skipped 0/0 r0 s0 f0 k0", "Skipped 0/0 r0 s0 f0 k0"})
}

func TestTotalsAreExactWhateverTaskEventsAreLost(t *testing.T) {
	for seed := range uint64(200) {
		random, s := rand.New(rand.NewPCG(seed, 0)), Sample()
		s.Events = slices.DeleteFunc(s.Events, func(e events.Event) bool {
			return strings.HasPrefix(e.Kind(), "Task") && random.IntN(2) == 0
		})
		equal(t, fmt.Sprint("seed ", seed), stages(replay(t, s).State()),
			[]string{"Succeeded 4/4 r0 s4 f1 k0", "Succeeded 4/4 r0 s4 f1 k0", "Succeeded 1/1 r0 s1 f0 k0"})
	}
}

func TestEventsInAnyOrderLeaveSaneCounts(t *testing.T) {
	for seed := range uint64(500) {
		random, all := rand.New(rand.NewPCG(seed, 0)), Sample().Events
		s := &Script{}
		for range 2 * len(all) {
			s.Add(all[random.IntN(len(all))])
		}
		s.Add(all[len(all)-1])
		state := replay(t, s).State()
		state.CriticalPath()
		for i := range state.Stages {
			if a := state.Stages[i].Latest(); a.Status.Open() || len(a.Active) > 0 || a.Done() < 0 || a.Done() > a.Partitions {
				t.Fatalf("seed %d: after the end, stage %d is %s", seed, i, stages(state)[i])
			}
		}
	}
}

func TestARunGoesOnFromItsCheckpoint(t *testing.T) {
	s := Start()
	s.Submit(MapStage, 0, 2)
	s.End(s.Launch(MapStage, 0), events.Succeeded, Even(0))
	s.Submit(ReduceStage, 0, 3)
	s.End(s.Launch(ReduceStage, 0), events.Succeeded, Even(0))
	failed := s.Fail(ReduceStage, 1, "before the restart")
	s.Launch(ReduceStage, 2)
	before := s.Run().Checkpoint()

	run := listener.NewRun(listener.RunOptions{Identity: Identity, Earlier: before})
	s.TakeOver(2)
	s.PostTo(run)
	equal(t, "just after", stages(run.State())[:2], []string{"Interrupted 1/2 r0 s1 f0 k0", "Interrupted 1/3 r0 s1 f1 k0"})

	s.AddExecutor(2)
	s.Add(events.JobStart{Time: s.Now, Skipped: []int{MapStage}})
	s.Submit(ReduceStage, 0, 3)
	s.Events[len(s.Events)-1] = events.StageSubmitted{Time: s.Now, Stage: ReduceStage, Partitions: 3, Tasks: 2}
	s.End(s.Launch(ReduceStage, 1), events.Succeeded, Even(0))
	s.PostTo(run)
	equal(t, "under the same attempt number", stages(run.State())[:2], []string{"Succeeded 2/2 r0 s2 f0 k0", "Running 2/3 r0 s2 f1 k0"})

	s.End(s.Launch(ReduceStage, 2), events.Succeeded, Even(0))
	s.Complete(ReduceStage, events.Succeeded)
	s.PostTo(run)
	after := run.State()
	equal(t, "at its end", stages(after)[1], "Succeeded 3/3 r0 s3 f1 k0")
	equal(t, "starts", []time.Time{after.Application.Start, after.Jobs[0].Start}, []time.Time{before.Application.Start, before.Jobs[0].Start})
	equal(t, "executors active", []bool{after.Executors[0].Active(), after.Executors[1].Active()}, []bool{false, true})
	log, _ := run.TaskLog(failed.ID)
	equal(t, "the earlier log", log.Text, "before the restart")
}

func TestRetentionKeepsFailuresTheSlowestAndAnEvenSample(t *testing.T) {
	const tasks, slow = 300_000, 77_777
	s := Start()
	run := s.Run()
	s.Submit(MapStage, 0, tasks)
	first := s.Fail(MapStage, 0, "the cause")
	for p := range tasks {
		task, took := s.Launch(MapStage, p), time.Duration(p)
		if p == slow {
			took = time.Hour
		}
		s.Add(events.TaskLog{Task: task, Text: "chatter"})
		s.End(task, events.Succeeded, events.TaskMetrics{RunTime: took})
		if p%1000 == 0 {
			s.PostTo(run)
		}
	}
	s.PostTo(run)

	a := run.State().Stages[MapStage].Latest()
	if size := run.Size(); size > 32<<20 || a.Succeeded != tasks {
		t.Errorf("%d tasks take %d bytes", a.Succeeded, size)
	}
	var tenths [10]int
	for _, row := range a.Tasks.Sample {
		tenths[int(row.Partition)*10/tasks]++
	}
	if least, most := slices.Min(tenths[:]), slices.Max(tenths[:]); least < 3000 || most > least*11/10 {
		t.Errorf("the sample has %v from each tenth of the stage", tenths)
	}
	for _, partition := range []int32{0, slow} {
		if !slices.ContainsFunc(a.Rows(), func(row *listener.Task) bool { return row.Partition == partition }) {
			t.Errorf("partition %d is gone", partition)
		}
	}
	log, _ := run.TaskLog(first.ID)
	equal(t, "the failed task's log", log.Text, "the cause")
}

func TestRunsShareABudgetUntilClosed(t *testing.T) {
	var budget listener.Budget
	chatty := func() *listener.Run {
		run, s := listener.NewRun(listener.RunOptions{Budget: &budget}), Start()
		s.Submit(MapStage, 0, 50)
		for p := range 50 {
			s.Add(events.TaskLog{Task: s.Launch(MapStage, p), Text: strings.Repeat("x", 100<<10)})
		}
		s.PostTo(run)
		return run
	}
	var runs []*listener.Run
	total := 0
	for range 12 {
		runs = append(runs, chatty())
		total += runs[len(runs)-1].Size()
	}
	if total > 30<<20 {
		t.Errorf("12 runs that logged 5 MiB each keep %d MiB", total>>20)
	}
	for _, run := range runs {
		run.Close()
	}
	equal(t, "logs kept once the others have closed", len(chatty().Checkpoint().Logs), 50)
}

func TestALongLogKeepsItsEndInWholeCharacters(t *testing.T) {
	s := Start()
	s.Submit(MapStage, 0, 1)
	task, piece := s.Launch(MapStage, 0), strings.Repeat("€", 1000)
	for range 1000 {
		s.Add(events.TaskLog{Task: task, Text: piece})
	}
	log, _ := s.Run().TaskLog(task.ID)
	if len(log.Text) > 512<<10 || log.Omitted+int64(len(log.Text)) != 3_000_000 || strings.Trim(log.Text, "€") != "" {
		t.Errorf("kept %d bytes, starting %q, and omitted %d", len(log.Text), log.Text[:4], log.Omitted)
	}
}

func TestExecutorsThatLeftLongAgoAreSummed(t *testing.T) {
	s := Start()
	s.Submit(MapStage, 0, 2000)
	for id := 3; id < 2003; id++ {
		s.AddExecutor(id)
		s.End(events.Task{Executor: id}, events.Succeeded, Even(0))
		s.Add(events.ExecutorRemoved{Time: s.Now, Executor: id})
	}
	state := s.Run().State()
	equal(t, "listed, forgotten and their tasks", []int{len(state.Executors), state.Forgotten.Executors, state.Forgotten.Succeeded}, []int{502, 1500, 1500})
}

func TestBlocksLeaveWithTheirExecutor(t *testing.T) {
	s := Start()
	s.Add(
		events.BlockUpdated{Stage: MapStage, Holdings: []events.Holding{{Executor: 1, Blocks: 2, Bytes: 20}, {Executor: 2, Blocks: 1, Bytes: 10}}},
		events.BlockUpdated{Stage: ReduceStage, Holdings: []events.Holding{{Executor: 2, Blocks: 4, Bytes: 5}}},
		events.ExecutorRemoved{Time: s.Now, Executor: 1},
	)
	state := s.Run().State()
	equal(t, "holders", state.Holders, []listener.Holder{{Executor: 2, Blocks: 5, Bytes: 15}})
	equal(t, "bytes held and at the peak", []int64{state.Datasets[0].Held().Bytes, state.Datasets[0].PeakBytes}, []int64{10, 30})
}

func TestAStateRetoldAsEventsGivesTheSameState(t *testing.T) {
	state := replay(t, Sample()).Checkpoint()
	equal(t, "the state", replay(t, state).Checkpoint(), state)
}

func TestFollowMissesAndRepeatsNothing(t *testing.T) {
	s := Start()
	run := s.Run()
	const tasks = 5000
	s.Stage(MapStage, tasks, Even)
	posted := make(chan struct{})
	go func() {
		for i, e := range s.Events {
			if run.Post([]events.Event{e}); i == tasks {
				close(posted)
			}
		}
		run.Close()
	}()
	<-posted
	state, stream, err := run.Follow(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	ended := state.Stages[MapStage].Latest().Succeeded
	for err == nil {
		var batch []events.Event
		batch, err = stream.Next(t.Context())
		ended += len(slices.DeleteFunc(batch, func(e events.Event) bool { return e.Kind() != "TaskEnd" }))
	}
	if !errors.Is(err, io.EOF) || ended != tasks {
		t.Errorf("saw %d tasks end, then %v", ended, err)
	}
}

func TestATaskThatOutlivesItsAttemptStaysInView(t *testing.T) {
	s := Start()
	s.Submit(ReduceStage, 0, 2)
	survivor := s.Launch(ReduceStage, 0)
	s.Complete(ReduceStage, events.Failed)
	s.Submit(ReduceStage, 1, 2)
	run := s.Run()
	equal(t, "while it runs", stages(run.State())[ReduceStage], "Running 0/2 r1 s0 f0 k0")
	equal(t, "retold", stages(replay(t, run.State()).State())[ReduceStage], "Running 0/2 r1 s0 f0 k0")

	s.Add(events.TaskEnd{Time: s.Now, Task: survivor, Result: events.Succeeded})
	s.PostTo(run)
	equal(t, "after it", stages(run.State())[ReduceStage], "Running 1/2 r0 s1 f0 k0")
}

func TestAStageThatRanUnseenBeforeACrashIsNotSkipped(t *testing.T) {
	start := Start().Events[0].(events.ApplicationStart)
	takeOver := func(epoch int64, resumed bool, skipped ...int) []events.Event {
		start.Epoch, start.Resumed = epoch, resumed
		return []events.Event{start, events.JobStart{Time: start.Time, Skipped: skipped}}
	}
	const done, skipped, pending = listener.Succeeded, listener.Skipped, listener.Pending
	for name, test := range map[string]struct {
		events []events.Event
		want   []listener.Status
	}{
		"after a save":    {slices.Concat(takeOver(1, false), takeOver(2, false, MapStage)), []listener.Status{done, pending}},
		"before any save": {takeOver(2, false, MapStage), []listener.Status{done, pending}},
		"to its job's end": {
			append(takeOver(1, false), takeOver(2, false)[0], events.JobEnd{Time: start.Time, Result: events.Succeeded}), []listener.Status{done, done},
		},
		"inherited": {takeOver(2, true, MapStage), []listener.Status{skipped, pending}},
		"beside one inherited": {
			slices.Concat(takeOver(2, true, MapStage), takeOver(3, true, MapStage, ReduceStage)), []listener.Status{skipped, done},
		},
	} {
		state := replay(t, &Script{Events: test.events}).State()
		for _, s := range []*listener.State{state, replay(t, state).State()} {
			equal(t, name, []listener.Status{s.Stages[MapStage].Status, s.Stages[ReduceStage].Status}, test.want)
			equal(t, name+", skipped by the job", len(s.Jobs[0].Skipped) > 0, test.want[MapStage] == skipped)
		}
	}
}
