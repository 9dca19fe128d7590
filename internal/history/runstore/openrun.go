package runstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/retry"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/history"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/metrics"
)

// A change is saved after a delay of a tenth of the run's age, kept within these bounds. So a short run is
// written once, and a long one once a minute, however many tasks it has.
const (
	leastSaveDelay, mostSaveDelay = 10 * time.Second, time.Minute
	ageShare                      = 10
	saveTimeout                   = 30 * time.Second
)

// openRun is a live run, with the timer and the stores that save its history.
type openRun struct {
	run      *listener.Run
	log      logr.Logger
	metrics  *metrics.Listener
	segments *history.Segments
	opened   time.Time
	stopOnce sync.Once

	// saving lets one save use the store at a time.
	saving sync.Mutex
	store  configMapStore

	mu sync.Mutex
	// timer is set while a save is planned.
	timer   *time.Timer
	stopped bool
}

func (o *openRun) start(m *metrics.Listener, eventLogPath string) {
	o.opened, o.metrics = time.Now(), m
	o.run.Add("Metrics", m)
	o.run.Add("History", o)
	if eventLogPath != "" {
		o.segments = history.NewSegments(history.Folder(eventLogPath, o.store.id), o.store.epoch, o.log)
		o.run.Add("EventLog", o.segments)
	}
}

// OnEvent implements bus.Listener.
func (o *openRun) OnEvent(e events.Event) {
	// Executors report their metrics every second even when nothing happens, so these events cause no save.
	if _, idle := e.(events.ExecutorMetricsUpdate); !idle {
		o.planSave()
	}
}

func (o *openRun) planSave() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer == nil && !o.stopped {
		o.timer = time.AfterFunc(min(max(time.Since(o.opened)/ageShare, leastSaveDelay), mostSaveDelay), o.saveNow)
	}
}

func (o *openRun) saveNow() {
	o.mu.Lock()
	o.timer = nil
	o.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	if err := o.save(ctx); err != nil {
		o.log.Error(err, "Could not save the history; will try again")
		o.planSave()
	}
}

func (o *openRun) save(ctx context.Context) error {
	o.saving.Lock()
	defer o.saving.Unlock()
	err := o.store.save(ctx, o.run.Checkpoint)
	if o.segments != nil {
		err = errors.Join(err, o.segments.Flush(ctx))
	}
	return err
}

func (o *openRun) saveFinally(ctx context.Context) error {
	return retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() error { return o.save(ctx) })
}

func (o *openRun) stop() {
	o.stopOnce.Do(func() {
		o.mu.Lock()
		o.stopped = true
		if o.timer != nil {
			o.timer.Stop()
		}
		o.mu.Unlock()
		o.run.Close()
		o.metrics.Close()
	})
}
