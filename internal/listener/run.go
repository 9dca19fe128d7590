package listener

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/go-logr/logr"

	"dagjob.dev/dagjob/api/events"
)

// Controls lets a viewer act on a live run. Neither function may block; both may be nil.
type Controls struct {
	KillJob, KillStage func(id int)
}

// Archive is a run's full event log.
type Archive interface {
	// Replay passes each event to visit, stopping at its first error.
	Replay(ctx context.Context, visit func(events.Event) error) error
}

// RunOptions configures a Run.
type RunOptions struct {
	Identity Identity
	Controls Controls
	// Earlier, if set, is the state to go on from.
	Earlier *State
	// Archive, if set, holds every event once the run is closed.
	Archive Archive
	// Budget is shared with other runs. If nil, the run has one of its own.
	Budget *Budget
	Log    logr.Logger
}

// Run is one DAGJob's bus with the standard listeners on it.
type Run struct {
	*Bus
	identity Identity
	controls Controls
	archive  Archive
	closed   atomic.Bool

	// parts are the bus's first listeners, in the same order.
	parts    []*part
	progress *jobProgress
	logs     *Logs
}

// folder is a listener that folds events into its own fields of a State.
type folder interface {
	Listener
	fill(*State)
	restore(*State)
}

// part guards a folder, which the bus writes and viewers read.
type part struct {
	mu     sync.Mutex
	folder folder
}

func (p *part) fill(s *State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.folder.fill(s)
}

// NewRun returns an open run.
func NewRun(o RunOptions) *Run {
	if o.Budget == nil {
		o.Budget = &Budget{}
	}
	r := &Run{
		Bus: NewBus(o.Log), identity: o.Identity, controls: o.Controls, archive: o.Archive,
		progress: &jobProgress{running: map[int64]events.Task{}, rows: o.Budget.taskShare()},
		logs:     NewLogs(o.Budget),
	}
	add := func(name string, f folder) {
		if o.Earlier != nil {
			f.restore(o.Earlier)
		}
		p := &part{folder: f}
		r.parts = append(r.parts, p)
		r.addGuarded(name, f, &p.mu)
	}
	add("JobProgress", r.progress)
	add("OperationGraph", &operationGraph{})
	add("StorageStatus", &storageStatus{storage{datasets: map[int]Dataset{}}})
	add("Storage", &storage{datasets: map[int]Dataset{}})
	add("Environment", &environment{})
	add("Executors", &executors{byID: map[int]*Executor{}})
	add("Diagnosis", newDiagnosis())
	add("Logs", r.logs)
	return r
}

// Replay returns the closed run that an event log describes. It drops no event.
func Replay(ctx context.Context, archive Archive) (*Run, error) {
	r := NewRun(RunOptions{Archive: archive})
	err := archive.Replay(ctx, func(e events.Event) error {
		for _, p := range r.parts {
			p.folder.OnEvent(e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.identity = r.progress.application.Identity
	r.Close()
	return r, nil
}

// Close drains and stops the bus. The run can still be read.
func (r *Run) Close() {
	r.Stop()
	r.closed.Store(true)
	r.with(r.progress, r.progress.rows.release)
	r.with(r.logs, r.logs.bytes.release)
}

// with calls use while f receives no event.
func (r *Run) with(f folder, use func()) {
	for _, p := range r.parts {
		if p.folder == f {
			p.mu.Lock()
			defer p.mu.Unlock()
			use()
		}
	}
}

// Live reports whether events may still come.
func (r *Run) Live() bool { return !r.closed.Load() }

// Controls has nil functions once the run is closed.
func (r *Run) Controls() Controls {
	if !r.Live() {
		return Controls{}
	}
	return r.controls
}

// ReplayLog passes the run's event log to visit. It reports false, having passed nothing,
// if the run is live or has no such log.
func (r *Run) ReplayLog(ctx context.Context, visit func(events.Event) error) (bool, error) {
	if r.Live() || r.archive == nil {
		return false, nil
	}
	found := false
	err := r.archive.Replay(ctx, func(e events.Event) error {
		found = true
		return visit(e)
	})
	if !found && errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, err
}

// Size is about how many bytes the run keeps.
func (r *Run) Size() (size int) {
	const bytesPerStage = 2 << 10
	r.with(r.progress, func() {
		size += r.progress.rows.used*int(unsafe.Sizeof(Task{})) + len(r.progress.stages)*bytesPerStage
	})
	r.with(r.logs, func() { size += r.logs.bytes.used })
	return size
}

// CatchUp waits until the standard listeners have seen every event posted so far. Each has its own
// queue, so without it a viewer could be told less than a stream or another listener has shown.
func (r *Run) CatchUp(ctx context.Context) error { return r.catchUp(ctx, len(r.parts)) }

// State is what the listeners know now, without the logs. Its cost does not grow with the tasks.
func (r *Run) State() *State {
	s := &State{}
	for _, p := range r.parts {
		if p.folder != r.logs {
			p.fill(s)
		}
	}
	return r.complete(s)
}

// Checkpoint is State with the logs.
func (r *Run) Checkpoint() *State {
	s := r.State()
	r.with(r.logs, func() { r.logs.fill(s) })
	return s
}

// Follow returns a Checkpoint, and the stream of exactly those events that come after it.
func (r *Run) Follow(ctx context.Context) (*State, *Stream, error) {
	s := &State{}
	stream, err := r.subscribe(ctx, len(r.parts), func(l Listener) { l.(folder).fill(s) })
	if err != nil {
		return nil, nil, err
	}
	return r.complete(s), stream, nil
}

func (r *Run) complete(s *State) *State {
	s.Application.Identity = r.identity
	if r.Live() && s.Application.End.IsZero() {
		s.Now = time.Now()
	}
	return s
}

// TaskLog returns a task's log, if it is kept in memory.
func (r *Run) TaskLog(task int64) (log TaskLog, ok bool) {
	r.with(r.logs, func() { log, ok = r.logs.Get(task) })
	return log, ok
}

// HasLog reports whether TaskLog would find one.
func (r *Run) HasLog(task int64) (ok bool) {
	r.with(r.logs, func() { ok = r.logs.byTask[task] != nil })
	return ok
}
