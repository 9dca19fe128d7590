// Package spark writes a run's events in the format of Apache Spark's event log,
// for a History Server and the tools built on it.
package spark

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// Version is the release of Spark whose format is written.
const Version = "4.0.0"

// FileName is the file name that a History Server expects. Dots in the UID are replaced, because the server
// would read what follows one as the name of a compression codec.
func FileName(s *runstate.State) string {
	name := strings.NewReplacer(".", "_", "/", "_", `\`, "_").Replace(s.Application.UID)
	if s.Application.End.IsZero() {
		name += ".inprogress"
	}
	return name
}

// Writer translates events into Spark's format. Spark counts work by pairing each start with an end, so a
// Writer adds a start that was dropped and leaves out one that is repeated.
type Writer struct {
	out *bufio.Writer
	enc *json.Encoder
	err error
	// state is the run's latest state. Spark wants a stage's partition count when the job starts, which the
	// events at that point do not have.
	state *runstate.State

	started   bool
	hosts     map[int]string
	openJobs  map[int]bool
	seenJobs  map[int]bool
	openTasks map[int64]bool
	// attempts holds the latest attempt of each stage.
	attempts map[int]stageInfo
}

// NewWriter returns a Writer for the events of the run whose state is s.
func NewWriter(w io.Writer, s *runstate.State) *Writer {
	out := bufio.NewWriter(w)
	return &Writer{
		out: out, enc: json.NewEncoder(out), state: s, hosts: map[int]string{}, openJobs: map[int]bool{},
		seenJobs: map[int]bool{}, openTasks: map[int64]bool{}, attempts: map[int]stageInfo{},
	}
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// WriteEvent writes the lines, if any, that stand for e.
func (w *Writer) WriteEvent(e events.Event) error {
	switch e := e.(type) {
	case events.ApplicationStart:
		w.startApplication(&e)
	case events.ApplicationEnd:
		w.line(applicationEnd{head("ApplicationEnd"), e.Time.UnixMilli()})
	case events.ExecutorAdded:
		w.addExecutor(&e)
	case events.ExecutorRemoved:
		w.line(executorRemoved{head("ExecutorRemoved"), e.Time.UnixMilli(), strconv.Itoa(e.Executor), e.Reason})
	case events.JobStart:
		w.startJob(&e)
	case events.JobEnd:
		w.endJob(&e)
	case events.StageSubmitted:
		w.submitStage(&e)
	case events.StageCompleted:
		w.completeStage(&e)
	case events.TaskStart:
		w.startTask(&e.Task)
	case events.TaskEnd:
		w.startTask(&e.Task)
		delete(w.openTasks, e.Task.ID)
		w.line(newTaskEnd(&e, w.hosts[e.Task.Executor]))
	}
	return w.err
}

func (w *Writer) line(event interface{ isEvent() }) {
	if w.err == nil {
		w.err = w.enc.Encode(event)
	}
}

func (w *Writer) startApplication(e *events.ApplicationStart) {
	if w.started {
		return
	}
	w.started = true
	w.line(logStart{head("LogStart"), Version})
	none := map[string]string{}
	w.line(environmentUpdate{head("EnvironmentUpdate"), none, Properties(w.state), none, none})
	w.line(applicationStart{head("ApplicationStart"), e.Name, e.UID, e.Time.UnixMilli(), User(w.state.Application.Identity)})
}

// User is what Spark shows as the application's user. DAGJobs have none, so it is the namespace.
func User(id runstate.Identity) string {
	if id.Namespace == "" {
		return "local"
	}
	return id.Namespace
}

// Properties gives a run's name, params and versions as Spark properties.
func Properties(s *runstate.State) map[string]string {
	properties := map[string]string{}
	for prefix, values := range map[string]map[string]string{
		"dagjob.param.": s.Environment.Params, "dagjob.version.": s.Environment.Versions,
	} {
		for name, value := range values {
			properties[prefix+name] = value
		}
	}
	maps.Copy(properties, map[string]string{"spark.app.id": s.Application.UID, "spark.app.name": s.Application.Name})
	return properties
}

// Host is the name of the machine that an executor runs on.
func Host(e *events.ExecutorAdded) string {
	if e.Node != "" {
		return e.Node
	}
	return "localhost"
}

func (w *Writer) addExecutor(e *events.ExecutorAdded) {
	w.hosts[e.Executor] = Host(e)
	w.line(executorAdded{
		head("ExecutorAdded"), e.Time.UnixMilli(), strconv.Itoa(e.Executor),
		executorInfo{Host: Host(e), Cores: e.Slots, LogURLs: map[string]string{}},
	})
}

func (w *Writer) startJob(e *events.JobStart) {
	job := w.state.Job(e.Job)
	if job == nil || w.openJobs[e.Job] {
		return
	}
	w.openJobs[e.Job], w.seenJobs[e.Job] = true, true
	start := jobStart{
		header: head("JobStart"), Job: e.Job, Time: e.Time.UnixMilli(), StageIDs: []int{}, Stages: []stageInfo{},
		Properties: map[string]string{"spark.job.description": job.Step},
	}
	for _, id := range job.Stages {
		// A stage that has already run is left out of the job, because Spark would replace its record with
		// that of a skipped stage.
		info := w.attempts[id]
		hasRun := info.Completed != 0 || info.Submitted != 0 && slices.Contains(e.Skipped, id)
		if stage := w.state.Stage(id); stage != nil && !hasRun {
			start.StageIDs = append(start.StageIDs, id)
			start.Stages = append(start.Stages, w.stageInfo(stage))
		}
	}
	w.line(start)
}

func (w *Writer) endJob(e *events.JobEnd) {
	if !w.seenJobs[e.Job] {
		w.startJob(&events.JobStart{Time: e.Time, Job: e.Job})
	}
	if !w.openJobs[e.Job] {
		return
	}
	delete(w.openJobs, e.Job)
	result := jobResult{Result: "JobSucceeded"}
	if e.Result != events.Succeeded {
		result = jobResult{Result: "JobFailed", Exception: &exception{Message: e.Message, Stack: []string{}}}
	}
	w.line(jobEnd{head("JobEnd"), e.Job, e.Time.UnixMilli(), result})
}

// stageInfo describes a stage to Spark. It gives the stage one dataset with the same id, because Spark draws
// its DAG from datasets.
func (w *Writer) stageInfo(stage *runstate.Stage) stageInfo {
	if info, submitted := w.attempts[stage.ID]; submitted {
		return info
	}
	parents, width := append([]int{}, stage.Parents...), stage.Latest().Partitions
	return stageInfo{
		ID: stage.ID, Name: stage.Name(), Tasks: width, Parents: parents,
		Datasets: []datasetInfo{{
			ID: stage.ID, Name: stage.Name(), Parents: parents, Partitions: width, Callsite: stage.Role,
			Level: storageLevel{Replication: 1},
		}},
	}
}

func (w *Writer) submitStage(e *events.StageSubmitted) {
	stage := w.state.Stage(e.Stage)
	if stage == nil {
		return
	}
	info := w.stageInfo(stage)
	if info.Submitted != 0 && info.Completed == 0 {
		if info.Attempt == e.Attempt {
			return
		}
		w.completeStage(&events.StageCompleted{Time: e.Time, Stage: e.Stage, Attempt: info.Attempt, Result: events.Killed})
	}
	info.Attempt, info.Tasks, info.Submitted, info.Completed, info.Failure = e.Attempt, e.Tasks, e.Time.UnixMilli(), 0, ""
	w.attempts[e.Stage] = info
	w.line(stageEvent{head("StageSubmitted"), info})
}

func (w *Writer) completeStage(e *events.StageCompleted) {
	info, submitted := w.attempts[e.Stage]
	if !submitted || info.Attempt != e.Attempt {
		return
	}
	info.Completed = e.Time.UnixMilli()
	if e.Result != events.Succeeded {
		info.Failure = strings.TrimSpace(string(e.Result) + ". " + e.Message)
	}
	w.attempts[e.Stage] = info
	w.line(stageEvent{head("StageCompleted"), info})
}

func (w *Writer) startTask(t *events.Task) {
	if !w.openTasks[t.ID] {
		w.openTasks[t.ID] = true
		w.line(taskStart{head("TaskStart"), t.Stage, t.StageAttempt, newTaskInfo(t, w.hosts[t.Executor])})
	}
}
