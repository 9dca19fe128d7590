package pipeline

import (
	"context"
	"os"

	"dagjob.dev/dagjob/internal/executor/process"
)

// earlyFetch is the files of a task, fetched while it was queued.
type earlyFetch struct {
	cancel context.CancelFunc
	// fetcher and folder may be used once done is closed. folder is empty after a failure.
	done    chan struct{}
	fetcher *task
	folder  string
}

// FetchAhead prepares to fetch the files of a queued task from their bucket. It gives the function
// that does so, or nil if there is nothing to do. That function lasts until EndFetch, and then removes
// what the task has not taken.
func (r *Runner) FetchAhead(ctx context.Context, a *Assignment) func() {
	plan := a.Job.Plan
	if a.early != nil || a.Inputs == nil || a.Stage < 0 || a.Stage >= len(plan.Stages) || !plan.FetchesAhead(&plan.Stages[a.Stage]) {
		return nil
	}
	t := &task{Assignment: a, runner: r, plan: plan, stage: &plan.Stages[a.Stage]}
	leg := t.share()
	if plan.FilesCommand(leg.Leg) == nil || a.Cached != nil {
		return nil
	}
	early := &earlyFetch{done: make(chan struct{}), fetcher: t}
	t.ctx, early.cancel = context.WithCancel(ctx)
	a.early = early
	return func() {
		folder, err := os.MkdirTemp(r.config.Dir, "ahead-")
		// After a failure the task fetches for itself, and reports what it meets.
		if err == nil && t.fetchInto(leg, folder) == nil {
			early.folder = folder
		}
		close(early.done)
		<-t.ctx.Done()
		_ = process.RemoveAll(folder) // What stays goes with the scratch folder.
	}
}

// EndFetch follows the end of a task, whether or not it has run.
func (a *Assignment) EndFetch() {
	if a.early != nil {
		a.early.cancel()
	}
}

// takeFetched moves what FetchAhead fetched into $DAGJOB_FILES, and reports whether there was any such fetch.
func (t *task) takeFetched() (bool, error) {
	if t.early == nil {
		return false, nil
	}
	select {
	case <-t.early.done:
	case <-t.ctx.Done():
		return false, t.ctx.Err()
	}
	if t.early.folder == "" {
		return false, nil
	}
	t.arrival = t.early.fetcher.arrival
	t.early.fetcher.traffic.AddTo(&t.report.Metrics)
	entries, err := os.ReadDir(t.early.folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = os.Rename(t.early.folder+"/"+entries[i].Name(), t.filesFolder+"/"+entries[i].Name())
	}
	return true, err
}
