// Package listenertest writes the events of made-up runs, for tests.
package listenertest

import (
	"context"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// Identity is that of every Script's DAGJob.
var Identity = runstate.Identity{UID: "uid-1", Namespace: "team", Name: "report"}

// The stages of the plan: lines is read and shuffled for grouped, which score reads and out saves.
const (
	MapStage = iota
	ReduceStage
	CommitStage
)

// Script gathers events under a clock of its own.
type Script struct {
	Events []events.Event
	Now    time.Time
	lastID int64
	open   map[int]*events.StageCompleted
}

// Start begins a run with one job, and two executors of two slots.
func Start() *Script {
	s := &Script{Now: time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC), open: map[int]*events.StageCompleted{}}
	s.TakeOver(1)
	s.Add(events.EnvironmentUpdate{Time: s.Now, Spec: "steps: []", Params: map[string]string{"DAY": "monday"}})
	s.AddExecutor(1)
	s.AddExecutor(2)
	return s
}

// Add appends events.
func (s *Script) Add(list ...events.Event) { s.Events = append(s.Events, list...) }

// Pass moves the clock, and returns the new time.
func (s *Script) Pass(d time.Duration) time.Time {
	s.Now = s.Now.Add(d)
	return s.Now
}

func (s *Script) tick() time.Time { return s.Pass(time.Millisecond) }

// TakeOver posts what an operator does as it starts to drive.
func (s *Script) TakeOver(epoch int64) {
	s.Add(events.ApplicationStart{
		Time: s.tick(), UID: Identity.UID, Namespace: Identity.Namespace, Name: Identity.Name, Epoch: epoch,
		Steps: []events.Step{
			{Name: "lines", Kind: "read"}, {Name: "grouped", Kind: "group", From: []string{"lines"}},
			{Name: "score", Kind: "run", From: []string{"grouped"}}, {Name: "out", Kind: "save", From: []string{"score"}},
		},
		Stages: []events.Stage{
			{ID: MapStage, Role: "map", Steps: []string{"lines", "grouped"}, Pool: "default"},
			{ID: ReduceStage, Role: "save", Steps: []string{"grouped", "score", "out"}, Parents: []int{MapStage}, Pool: "default"},
			{ID: CommitStage, Role: "commit", Chore: true, Steps: []string{"out"}, Parents: []int{ReduceStage}, Pool: "default"},
		},
		Jobs: []events.Job{{Step: "out", Stages: []int{MapStage, ReduceStage, CommitStage}}},
	}, events.JobStart{Time: s.tick()})
}

// AddExecutor adds an executor with two slots.
func (s *Script) AddExecutor(id int) {
	s.Add(events.ExecutorAdded{Requested: s.Now, Time: s.tick(), Executor: id, Pool: "default", Node: "node-a", Address: "pod:7000", Slots: 2})
}

// Submit opens an attempt at a whole stage.
func (s *Script) Submit(stage, attempt, partitions int) {
	s.open[stage] = &events.StageCompleted{Stage: stage, Attempt: attempt}
	s.Add(events.StageSubmitted{Time: s.tick(), Stage: stage, Attempt: attempt, Partitions: partitions, Tasks: partitions})
}

// Launch starts a task of a stage's latest attempt. Even partitions go to executor 1, odd ones to 2.
func (s *Script) Launch(stage, partition int) events.Task {
	s.lastID++
	task := events.Task{
		ID: s.lastID, Stage: stage, StageAttempt: s.open[stage].Attempt, Partition: partition, Executor: 1 + partition%2, Started: s.Now,
	}
	s.Add(events.TaskStart{Task: task})
	return task
}

// End ends a task after its RunTime.
func (s *Script) End(task events.Task, result events.Result, metrics events.TaskMetrics) {
	end := events.TaskEnd{Time: s.Pass(metrics.RunTime), Task: task, Result: result, Metrics: metrics}
	s.open[task.Stage].Count(result, &metrics)
	if result != events.Succeeded && result != events.Killed {
		end.Reason, end.Message = "CommandFailed", "exit code 3"
	}
	s.Add(end)
}

// Fail runs a task that logs text and fails.
func (s *Script) Fail(stage, partition int, text string) events.Task {
	task := s.Launch(stage, partition)
	s.Add(events.TaskLog{Task: task, Text: text})
	s.End(task, events.Failed, events.TaskMetrics{RunTime: time.Millisecond})
	return task
}

// Complete closes a stage's latest attempt.
func (s *Script) Complete(stage int, result events.Result) {
	totals := *s.open[stage]
	totals.Time, totals.Result = s.tick(), result
	s.Add(totals)
}

// Stage runs a whole stage, one task after another.
func (s *Script) Stage(stage, partitions int, metrics func(partition int) events.TaskMetrics) {
	s.Submit(stage, 0, partitions)
	for p := range partitions {
		s.End(s.Launch(stage, p), events.Succeeded, metrics(p))
	}
	s.Complete(stage, events.Succeeded)
}

// Even gives each task a second and a thousand records.
func Even(int) events.TaskMetrics {
	return events.TaskMetrics{RunTime: time.Second, ShuffleReadRecords: 1000, ShuffleReadBytes: 10_000}
}

// Finish ends the job and the run.
func (s *Script) Finish(result events.Result) {
	s.Add(events.JobEnd{Time: s.tick(), Result: result}, events.ApplicationEnd{Time: s.tick(), Phase: string(result)})
}

// PostTo hands the events so far to a run, slowly enough that it drops none, and forgets them.
func (s *Script) PostTo(run *listener.Run) {
	const batch = 4096
	for ; len(s.Events) > 0; s.Events = s.Events[min(batch, len(s.Events)):] {
		run.Post(s.Events[:min(batch, len(s.Events))])
		run.Sync()
	}
	s.Events = nil
}

// Run returns a live run that has seen the events so far.
func (s *Script) Run() *listener.Run {
	run := listener.NewRun(listener.RunOptions{Identity: Identity})
	s.PostTo(run)
	return run
}

// Replay implements listener.Archive.
func (s *Script) Replay(_ context.Context, visit func(events.Event) error) error {
	for _, e := range s.Events {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// Sample is a finished run in which a task of each stage fails once.
func Sample() *Script {
	s := Start()
	for _, stage := range []int{MapStage, ReduceStage} {
		s.Submit(stage, 0, 4)
		s.Fail(stage, 3, "no such <file>\n")
		for p := range 4 {
			task := s.Launch(stage, p)
			s.Add(events.TaskLog{Task: task, Text: "working\n"})
			s.End(task, events.Succeeded, events.TaskMetrics{RunTime: time.Duration(p+1) * 100 * time.Millisecond, InputBytes: 1000})
		}
		s.Complete(stage, events.Succeeded)
	}
	s.Add(events.BlockUpdated{Time: s.tick(), Stage: MapStage, Holdings: []events.Holding{{Blocks: 4, Bytes: 2048}}})
	s.Stage(CommitStage, 1, Even)
	s.Finish(events.Succeeded)
	return s
}
