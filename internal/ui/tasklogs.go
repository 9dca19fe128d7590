package ui

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// LogPiece is one line of the answer of .../tasklogs: the next piece of one task's log.
type LogPiece struct {
	TaskID    int64    `json:"taskId"`
	Stage     int      `json:"stageId"`
	Steps     []string `json:"steps"`
	Partition int      `json:"partition"`
	Attempt   int      `json:"attempt"`
	Executor  int      `json:"executorId"`
	// Result is set if the task is known to have ended. A failed task's last piece always has it,
	// with the Message, and may have no Text.
	Result  events.Result `json:"result,omitempty"`
	Message string        `json:"message,omitempty"`
	// Omitted counts the bytes before Text that were not kept.
	Omitted int64  `json:"omitted,omitempty"`
	Text    string `json:"text"`
}

// logFilter writes the logs that a query selects.
type logFilter struct {
	out       *json.Encoder
	stages    []events.Stage
	step      string
	partition int
	// held keeps the logs of running tasks, when only those that fail are wanted.
	held *runstate.Logs
}

// anyPartition is the partition of a logFilter that selects none in particular.
const anyPartition = -1

func (f *logFilter) selects(t *events.Task) bool {
	if t.Stage < 0 || t.Stage >= len(f.stages) {
		return false
	}
	return (f.step == "" || slices.Contains(f.stages[t.Stage].Steps, f.step)) &&
		(f.partition == anyPartition || f.partition == t.Partition)
}

func (f *logFilter) write(log runstate.TaskLog) error {
	t := &log.Task
	return f.out.Encode(LogPiece{
		TaskID: t.ID, Stage: t.Stage, Steps: f.stages[t.Stage].Steps, Partition: t.Partition, Attempt: t.Attempt,
		Executor: t.Executor, Result: log.Result, Message: log.Message, Omitted: log.Omitted, Text: log.Text,
	})
}

func (f *logFilter) begin(s *runstate.State) error {
	for i := range s.Stages {
		f.stages = append(f.stages, s.Stages[i].Stage)
	}
	for _, log := range s.Logs {
		switch {
		case !f.selects(&log.Task):
		case f.held == nil || log.Result.IsFailure():
			if err := f.write(log); err != nil {
				return err
			}
		case log.Result == "":
			f.held.Put(log)
		}
	}
	return nil
}

func (f *logFilter) event(e events.Event) error {
	switch e := e.(type) {
	case events.ApplicationStart:
		f.stages = e.Stages
	case events.TaskLog:
		if !f.selects(&e.Task) {
			return nil
		}
		if f.held == nil {
			return f.write(runstate.TaskLog{Task: e.Task, Text: e.Text})
		}
		f.held.OnEvent(e)
	case events.TaskEnd:
		var log runstate.TaskLog
		if f.held != nil {
			log, _ = f.held.Get(e.Task.ID)
			f.held.Delete(e.Task.ID)
		}
		if e.Result.IsFailure() && f.selects(&e.Task) {
			log.Task, log.Result, log.Message = e.Task, e.Result, e.Message
			return f.write(log)
		}
	}
	return nil
}

func getTaskLogs(r *request) error {
	p := params{r: r}
	f := &logFilter{out: json.NewEncoder(r.w), step: p.text("step"), partition: p.number("partition", anyPartition, maxNumber)}
	if p.flag("failed", false) {
		f.held = runstate.NewLogs(&runstate.Budget{})
	}
	follow := p.flag("follow", false)
	if p.err != nil {
		return p.err
	}
	if follow {
		if err := r.awaitStart(NeedLogs); err != nil {
			return err
		}
	}
	steps := r.run.State().Graph.ByName()
	if _, known := steps[f.step]; f.step != "" && len(steps) > 0 && !known {
		return refusal(http.StatusNotFound, "This DAGJob has no step %q.", f.step)
	}
	r.w.Header().Set("Content-Type", ndjson)
	return r.pour(sink{begin: f.begin, event: f.event, flush: func() error { return nil }, need: NeedLogs}, follow)
}

// taskLog finds the end of a task's log in memory or, failing that, in the event log.
func (r *request) taskLog(id int64) (runstate.TaskLog, bool, error) {
	if log, ok := r.run.TaskLog(id); ok {
		return log, true, nil
	}
	logs := runstate.NewLogs(&runstate.Budget{})
	_, err := r.run.ReplayLog(r.Context(), func(e events.Event) error {
		if piece, ok := e.(events.TaskLog); ok && piece.Task.ID == id {
			logs.OnEvent(e)
		}
		if end, ok := e.(events.TaskEnd); ok && end.Task.ID == id {
			logs.OnEvent(e)
		}
		return nil
	})
	log, ok := logs.Get(id)
	return log, ok, err
}

func getTaskLog(r *request) error {
	id := int64(r.pathID("task"))
	r.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := r.run.ReplayLog(r.Context(), func(e events.Event) (err error) {
		if piece, ok := e.(events.TaskLog); ok && piece.Task.ID == id {
			_, err = io.WriteString(r.w, piece.Text)
		}
		return err
	})
	if err != nil || r.w.started {
		return err
	}
	log, ok := r.run.TaskLog(id)
	if !ok {
		return refusal(http.StatusNotFound, "Task %s logged nothing, or its log is no longer kept.", r.PathValue("task"))
	}
	_, err = io.WriteString(r.w, log.Text)
	return err
}
