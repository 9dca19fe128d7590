package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/runstate"
	"dagjob.dev/dagjob/internal/ui/web"
)

// findTask returns a task's row, its stage and the number of the stage's attempt. The row is nil if it was
// not kept.
func findTask(s *runstate.State, id int64) (*runstate.Task, *runstate.Stage, int) {
	for i := range s.Stages {
		for _, a := range s.Stages[i].Attempts {
			rows := a.Rows()
			if k := slices.IndexFunc(rows, func(t *runstate.Task) bool { return t.ID == id }); k >= 0 {
				return rows[k], &s.Stages[i], a.Number
			}
		}
	}
	return nil, nil, 0
}

// Task shows one task and the end of its log.
func Task(r *web.Request) error {
	f, id := newRunFrame(r, "Stages"), int64(r.PathID("task"))
	log, logged, err := findTaskLog(r, id)
	if err != nil {
		return err
	}
	row, stage, attempt := findTask(f.State, id)
	if row != nil {
		log.Task, log.Result = row.Event(stage.ID, attempt), row.Result()
		if row.Failure != nil {
			log.Message = cmp.Or(log.Message, row.Failure.Message)
		}
	}
	if stage = f.State.Stage(log.Task.Stage); stage == nil || row == nil && !logged {
		return web.Refuse(http.StatusNotFound, "Task %s is not among those kept.", r.PathValue("task"))
	}
	f.Title = fmt.Sprintf("Partition %d of stage %d", log.Task.Partition, stage.ID)
	status := runstate.StatusOf(log.Result)
	if row == nil && status == runstate.Running && stage.Status != runstate.Running {
		// The stage no longer runs, so the task's TaskEnd event must have been lost.
		status = runstate.Interrupted
	}
	f.Live = f.Live && status == runstate.Running
	return render(r, http.StatusOK, "task", struct {
		*frame
		Stage  *runstate.Stage
		Row    *runstate.Task
		Status runstate.Status
		Log    runstate.TaskLog
	}{f, stage, row, status, log})
}

// findTaskLog finds the end of a task's log in memory or, failing that, in the event log.
func findTaskLog(r *web.Request, id int64) (runstate.TaskLog, bool, error) {
	if log, ok := r.Run.TaskLog(id); ok {
		return log, true, nil
	}
	logs := runstate.NewLogs(&runstate.Budget{})
	_, err := r.Run.ReplayLog(r.Context(), func(e events.Event) error {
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
