package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bits-and-blooms/bitset"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/taskset"
)

// task is an attempt that an executor has been given and has not reported.
type task struct {
	protocol.Task
	stage        *stage
	executor     *executor
	stageAttempt int
	// started is zero while it is queued at the executor.
	started time.Time
	// doomed tasks have been told to stop. They hold their slot, but their outcome is ignored.
	doomed bool
	// adopted tasks were launched by an earlier scheduler, and have not yet been announced.
	adopted                             bool
	alone, speculative, raced, recalled bool
}

func (t *task) event() events.Task {
	return events.Task{
		ID: int64(t.ID), Stage: t.Stage, StageAttempt: t.stageAttempt, Partition: t.Partition, Attempt: t.Attempt,
		Executor: int(t.executor.ID), Started: t.started, Speculative: t.speculative,
		Remote: t.Cached != nil && t.Cached.Holder > 0 && t.Cached.Holder != protocol.Holder(t.executor.ID),
	}
}

func (t *task) place() taskset.Place {
	return taskset.Place{Executor: t.executor.ID, Node: t.executor.node}
}

func (s *Scheduler) addTask(t *task) {
	st, e := t.stage, t.executor
	s.tasks[t.ID] = t
	st.tasks[t.Partition] = append(st.tasks[t.Partition], t)
	st.active++
	e.tasks = append(e.tasks, t)
	s.startQueued(e)
	s.progressed = true
}

// startQueued notes which tasks have reached a slot. Executors need not say: they go in order.
func (s *Scheduler) startQueued(e *executor) {
	for _, t := range slices.Backward(e.tasks[:min(len(e.tasks), e.slots)]) {
		if !t.started.IsZero() {
			return
		}
		s.start(t)
	}
}

func (s *Scheduler) start(t *task) {
	if t.started = s.now; !t.adopted {
		s.post(events.TaskStart{Task: t.event()})
	}
}

// detach stops a task from standing for its partition.
func (t *task) detach() {
	st := t.stage
	st.active--
	if copies := st.tasks[t.Partition]; len(copies) == 1 {
		delete(st.tasks, t.Partition)
	} else {
		st.tasks[t.Partition] = slices.DeleteFunc(copies, func(other *task) bool { return other == t })
	}
}

// endTask takes a task off the books, and reports whether its outcome still matters.
func (s *Scheduler) endTask(t *task, result events.Result, why *protocol.Failure, metrics *events.TaskMetrics) (live bool) {
	st, e := t.stage, t.executor
	delete(s.tasks, t.ID)
	if i := slices.Index(e.tasks, t); i < len(e.tasks)/2 {
		copy(e.tasks[1:], e.tasks[:i])
		e.tasks = e.tasks[1:]
	} else {
		e.tasks = slices.Delete(e.tasks, i, i+1)
	}
	e.idleSince, s.progressed = s.now, true
	s.reallocate = s.reallocate || e.leaving != ""
	s.resubmit = s.resubmit || st.Role.Chore()
	if t.doomed {
		result, why = events.Killed, nil
	} else {
		t.detach()
	}
	if !t.started.IsZero() && !t.adopted {
		s.postEnd(t, result, why, metrics)
	}
	return !t.doomed
}

func (s *Scheduler) postEnd(t *task, result events.Result, why *protocol.Failure, metrics *events.TaskMetrics) {
	event := events.TaskEnd{Time: s.now, Task: t.event(), Result: result, Metrics: *metrics}
	if why != nil {
		event.Reason, event.Message = string(why.Reason), why.Message
	}
	s.post(event)
	if st := t.stage; st.state == running && t.stageAttempt == st.attempts-1 {
		st.attempt.totals.Count(result, metrics)
	}
}

// killTasks dooms a stage's tasks: those of the given partitions, or with nil all.
func (s *Scheduler) killTasks(st *stage, partitions *bitset.BitSet) {
	if st.active == 0 {
		return
	}
	for _, p := range slices.Sorted(maps.Keys(st.tasks)) {
		if partitions == nil || partitions.Test(uint(p)) {
			s.killCopies(st, p)
		}
	}
}

func (s *Scheduler) killCopies(st *stage, partition int) {
	for len(st.tasks[partition]) > 0 {
		t := st.tasks[partition][0]
		t.doomed = true
		t.detach()
		orders := s.orders(t.executor)
		orders.Kill = append(orders.Kill, t.ID)
	}
}

// requeue arranges for another attempt at an ended task's partition, unless one is out.
func (s *Scheduler) requeue(t *task, live bool) {
	st := t.stage
	switch {
	case !live || len(st.tasks[t.Partition]) > 0:
	case st.state != running || s.resubmit || !st.parentsAre((*stage).complete):
		s.resubmit = true
	case st.attempt.missing.Test(uint(t.Partition)):
		st.queue.Requeue(t.Partition, s.now)
		s.reoffer = true
	}
}

func (ev TaskLogged) apply(s *Scheduler) {
	if t := s.tasks[ev.Log.Task]; t != nil && t.executor.ID == ev.Executor {
		s.post(events.TaskLog{Task: t.event(), Text: string(ev.Log.Data)})
	}
}

var results = [...]events.Result{
	protocol.Succeeded: events.Succeeded, protocol.Failed: events.Failed, protocol.FetchFailed: events.FetchFailed,
	protocol.Killed: events.Killed, protocol.Returned: events.Killed,
}

func (ev TaskEnd) apply(s *Scheduler) {
	report := ev.Report
	t := s.tasks[report.Output.Task]
	if t == nil || t.executor.ID != ev.Executor {
		s.amendInventory(ev)
		return
	}
	outcome, why := checkReport(report)
	if t.started.IsZero() && outcome != protocol.Returned && outcome != protocol.Killed {
		s.start(t)
	}
	if t.stage.Role == dag.RoleCollect && outcome == protocol.Succeeded && !t.adopted {
		s.post(events.TaskGettingResult{Time: s.now, Task: t.event()})
	}
	e := t.executor
	live := s.endTask(t, results[outcome], why, &report.Metrics)
	switch {
	case !live:
		if outcome == protocol.Succeeded {
			s.forget(e, t.ID)
		}
	case outcome == protocol.Succeeded:
		s.taskSucceeded(t, report)
	case t.stage.inherited != nil:
		s.requeue(t, live)
	case outcome == protocol.Failed:
		s.taskFailed(t, why)
	case outcome == protocol.FetchFailed:
		s.fetchFailed(t, why)
	default:
		if outcome == protocol.Returned {
			t.stage.queue.Unlaunched(t.Partition, t.Attempt)
		}
		s.requeue(t, live)
	}
	s.startQueued(e)
	if len(s.freed) == 0 || s.freed[len(s.freed)-1] != e {
		s.freed = append(s.freed, e)
	}
}

// checkReport turns a malformed report into a failure: executors run in users' pods.
func checkReport(report *protocol.Report) (protocol.Outcome, *protocol.Failure) {
	why := report.Failure
	switch outcome := report.Outcome; {
	case outcome == protocol.Succeeded && plausible(&report.Output), outcome == protocol.Killed, outcome == protocol.Returned:
		return outcome, nil
	case why != nil && (outcome == protocol.Failed || outcome == protocol.FetchFailed && why.Missing != nil):
		why.Message = why.Message[:min(len(why.Message), protocol.MaxFailureBytes)]
		return outcome, why
	default:
		return protocol.Failed, &protocol.Failure{Reason: fault.InternalError, Message: "the executor sent a malformed report"}
	}
}

// plausible reports whether an output's figures are safe to size a stage by.
func plausible(out *protocol.Output) bool { return out.Totals.Width >= 0 }

func (s *Scheduler) taskSucceeded(t *task, report *protocol.Report) {
	st, e := t.stage, t.executor
	out := report.Output
	out.Stage, out.Partition, out.Input = t.Stage, t.Partition, t.Input
	st.noteAwake(e)
	if st.inherited != nil {
		s.inherit(&out, e)
		return
	}
	s.killCopies(st, t.Partition)
	s.judge(e, st.queue.Succeeded(t.Partition))
	st.recordRunTime(report.Metrics.RunTime)
	if st.blocks == nil {
		s.registerResult(st, &out, e)
	} else {
		s.registerBlock(st, &out, s.holderOf(&out, e))
		s.advance(st, st.blocks.Known())
	}
	if st == s.survey {
		s.surveyed(report.Found)
	}
	if p := uint(t.Partition); st.state == running && st.attempt.missing.Test(p) {
		st.attempt.missing.Clear(p)
		st.attempt.left--
	}
	// Outside an attempt nothing is queued, so only the last task's end can change what is to do.
	s.resubmit = s.resubmit || st.state != running && st.active == 0 || st.state == running && st.attempt.left == 0
}

// holderOf says where a new block lies. The store speaks for its own, so the executor need not.
func (s *Scheduler) holderOf(out *protocol.Output, e *executor) protocol.Holder {
	if out.Stored < 0 {
		s.forget(e, out.Task)
		return out.Stored
	}
	return protocol.Holder(e.ID)
}

// registerResult counts a partition of a stage that makes no blocks.
func (s *Scheduler) registerResult(st *stage, out *protocol.Output, e *executor) {
	st.done.Set(uint(out.Partition))
	st.doneCount++
	st.records += out.Totals.Records
	if st.Role == dag.RoleCollect {
		st.taken = out.Records
	}
	e.unrecorded = append(e.unrecorded, unrecorded{task: out.Task, revision: s.revise()})
	s.advance(st, st.doneCount)
}

func (s *Scheduler) taskFailed(t *task, why *protocol.Failure) {
	st := t.stage
	st.failures++
	leg, _ := st.layout.Locate(t.Partition)
	retries := s.plan.Retries(st.Stage, leg, s.culprit(t, why))
	failures := st.queue.Failed(t.Partition, t.place(), retries, s.now)
	times := ""
	if failures > 1 {
		times = fmt.Sprintf(" %d times", failures)
	}
	st.lastFailure = fmt.Sprintf("%s failed%s: %s", s.describe(t, why), times, strings.ToValidUTF8(why.Message, "\uFFFD"))
	if why.Final || failures > retries {
		s.abortStage(st, failure(why.Reason, "%s", st.lastFailure))
	} else {
		s.requeue(t, true)
	}
}

// culprit is the step that a failure names or, failing that, the last command that the task runs.
func (s *Scheduler) culprit(t *task, why *protocol.Failure) int {
	st := t.stage
	if i := slices.IndexFunc(st.Steps, func(id int) bool { return s.plan.Steps[id].Name == why.Step }); i >= 0 {
		return st.Steps[i]
	}
	if leg, _ := st.layout.Locate(t.Partition); !st.Role.Chore() && len(st.Legs[leg].Runs) > 0 {
		runs := st.Legs[leg].Runs
		return runs[len(runs)-1].Step
	}
	return st.Step
}

// describe names a task by the step at fault, and the partition as that step's command knows it.
func (s *Scheduler) describe(t *task, why *protocol.Failure) string {
	st := t.stage
	if st.Role == dag.RoleSurvey {
		return "reading spec.store"
	}
	step := s.culprit(t, why)
	if st.Role.Chore() {
		return fmt.Sprintf("step %q", s.plan.Steps[step].Name)
	}
	partition := t.Partition
	if index, width := st.layout.RunPartition(st.Stage, step, partition); index >= 0 && index < width {
		partition = index
	}
	return fmt.Sprintf("step %q, partition %d", s.plan.Steps[step].Name, partition)
}
