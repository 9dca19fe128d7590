package scheduler

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// fleet is the least that can stand in for thousands of executors: one queue of launched tasks.
type fleet struct {
	s       *Scheduler
	now     time.Time
	out     []TaskEnd
	events  int
	slowest time.Duration
}

func newFleet(tb testing.TB, executors, slots int, steps ...dag.Step) *fleet {
	f := &fleet{now: time.Unix(1e9, 0)}
	var err error
	f.s, err = New(Config{
		Plan: dag.Cut(steps, []dag.Pool{{Name: "default"}}, ""), Epoch: 1,
		Settings: Settings{Pools: []PoolSize{{Slots: slots, Min: executors, Max: executors}}},
	}, f.now)
	if err != nil {
		tb.Fatal(err)
	}
	f.handle(Tick{})
	for id := range executors {
		f.handle(ExecutorAdded{Executor: protocol.ExecutorID(id + 1), Inventory: &protocol.Inventory{}})
	}
	return f
}

func (f *fleet) handle(event Event) {
	start := time.Now()
	effects := f.s.Handle(f.now, event)
	f.events, f.slowest = f.events+1, max(f.slowest, time.Since(start))
	for _, dispatch := range effects.Orders {
		for _, t := range dispatch.Orders.Launch {
			report := &protocol.Report{Output: protocol.Output{Task: t.ID, Bytes: 1}, Metrics: events.TaskMetrics{RunTime: time.Second}}
			f.out = append(f.out, TaskEnd{Executor: dispatch.Executor, Report: report})
		}
	}
}

// run reports tasks, one event at a time, until the DAGJob ends. Time passes every 10,000.
func (f *fleet) run(each func(*TaskEnd), tick func()) {
	for !f.s.ending.over {
		if len(f.out) == 0 || f.events%10_000 == 0 {
			f.now = f.now.Add(TickInterval)
			f.handle(Tick{})
			f.handle(Persisted{Revision: f.s.revision})
			tick()
			continue
		}
		end := f.out[0]
		f.out = f.out[1:]
		each(&end)
		f.handle(end)
	}
}

func runStep(partitions int) dag.Step {
	return dag.Step{Name: "a", Kind: dag.KindRun, Run: &dag.Run{}, Partitions: partitions, Retries: 9}
}

func TestLedgerStaysSmallForAMillionPartitionsWithScatteredFailures(t *testing.T) {
	f, r, largest := newFleet(t, 10, 4, runStep(dag.MaxPartitions)), rand.New(rand.NewPCG(1, 1)), 0
	f.run(func(end *TaskEnd) {
		if r.IntN(50) == 0 {
			end.Report.Outcome = protocol.Failed
			end.Report.Failure = &protocol.Failure{Reason: fault.CommandFailed, Message: strings.Repeat("x", 3000)}
		}
	}, func() {
		snapshot := f.s.Snapshot()
		largest = max(largest, len(snapshot.Ledger)+len(snapshot.Message))
		for _, e := range snapshot.Executors {
			if !f.s.byID[e.ID].added {
				f.handle(ExecutorAdded{Executor: e.ID, Inventory: &protocol.Inventory{}})
			}
		}
	})
	if stage := f.s.Snapshot().Stages[0]; stage.Succeeded != dag.MaxPartitions || stage.Failed < 10_000 {
		t.Errorf("the run ended with %+v", stage)
	}
	if largest > 32<<10 {
		t.Errorf("ledger and message reached %d bytes", largest)
	}
}

// The targets, as docs/performance.md lists them.
const (
	minEventRate = 500_000
	maxEventTime = 100 * time.Millisecond
	maxMemory    = 1 << 30
)

func BenchmarkMillionTasks(b *testing.B) {
	if rate := benchmarkFleet(b, 10, runStep(dag.MaxPartitions)); rate < minEventRate {
		b.Errorf("%.0f events a second, and the target is %d", rate, minEventRate)
	}
}

// BenchmarkMillionPipelinedTasks has two stages, because their timeouts clash.
func BenchmarkMillionPipelinedTasks(b *testing.B) {
	second := dag.Step{Name: "b", Kind: dag.KindRun, Run: &dag.Run{}, From: []int{0}, Timeout: time.Hour}
	if rate := benchmarkFleet(b, 10, runStep(dag.MaxPartitions/2), second, dag.Step{Name: "n", Kind: dag.KindCount, From: []int{1}}); rate < minEventRate {
		b.Errorf("%.0f events a second, and the target is %d", rate, minEventRate)
	}
}

func BenchmarkWideShuffle(b *testing.B) {
	benchmarkFleet(b, 2000, runStep(100_000),
		dag.Step{Name: "g", Kind: dag.KindGroup, From: []int{0}, Partitions: 10_000}, dag.Step{Name: "n", Kind: dag.KindCount, From: []int{1}})
}

// benchmarkFleet also loses one executor with its blocks, once the last stage has started.
func benchmarkFleet(b *testing.B, executors int, steps ...dag.Step) (rate float64) {
	var handled int
	var slowest time.Duration
	for b.Loop() {
		f := newFleet(b, executors, 4, steps...)
		last := f.s.jobs[0].final
		f.run(func(*TaskEnd) {
			if last.state == running {
				if e := f.s.byID[1]; e != nil {
					f.handle(ExecutorLost{Executor: e.ID})
				}
			}
		}, func() {})
		handled, slowest = handled+f.events, max(slowest, f.slowest)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	rate = float64(handled) / b.Elapsed().Seconds()
	b.ReportMetric(rate, "events/s")
	b.ReportMetric(float64(slowest.Microseconds())/1000, "ms/slowest-event")
	b.ReportMetric(float64(memory.Sys>>20), "MiB")
	if slowest > maxEventTime || memory.Sys > maxMemory {
		b.Errorf("the slowest event took %v, and the run %d MiB; the targets are %v and %d MiB", slowest, memory.Sys>>20, maxEventTime, maxMemory>>20)
	}
	return rate
}

// BenchmarkThousandSteps runs a chain of shuffles with a count beside each.
func BenchmarkThousandSteps(b *testing.B) {
	steps := []dag.Step{runStep(1), {Name: "n", Kind: dag.KindCount, From: []int{0}}}
	for len(steps) < dag.MaxSteps {
		last := len(steps) - 2
		steps = append(steps, dag.Step{Name: fmt.Sprint("d", last), Kind: dag.KindDistinct, From: []int{last}},
			dag.Step{Name: fmt.Sprint("n", last), Kind: dag.KindCount, From: []int{last + 2}})
	}
	for b.Loop() {
		f := newFleet(b, 1, 2, slices.Clone(steps)...)
		f.run(func(*TaskEnd) { f.handle(Persisted{Revision: f.s.Snapshot().Revision}) }, func() {})
	}
}
