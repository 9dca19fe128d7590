package keeper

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

// A change is saved after a tenth of the run's age, within these bounds: a short run
// is written once, and a long one once a minute however many tasks it has.
const (
	leastSaveDelay, mostSaveDelay = 10 * time.Second, time.Minute
	ageShare                      = 10
	saveTimeout                   = 30 * time.Second
)

// session is an open run, with what saves it.
type session struct {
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

func (s *session) start(m *metrics.Listener, eventLogPath string) {
	s.opened, s.metrics = time.Now(), m
	s.run.Add("Metrics", m)
	s.run.Add("History", s)
	if eventLogPath != "" {
		s.segments = history.NewSegments(history.Folder(eventLogPath, s.store.id), s.store.epoch, s.log)
		s.run.Add("EventLog", s.segments)
	}
}

// OnEvent implements listener.Listener.
func (s *session) OnEvent(e events.Event) {
	// These come every second from a run in which nothing happens.
	if _, idle := e.(events.ExecutorMetricsUpdate); !idle {
		s.planSave()
	}
}

func (s *session) planSave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil && !s.stopped {
		s.timer = time.AfterFunc(min(max(time.Since(s.opened)/ageShare, leastSaveDelay), mostSaveDelay), s.saveNow)
	}
}

func (s *session) saveNow() {
	s.mu.Lock()
	s.timer = nil
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	if err := s.save(ctx); err != nil {
		s.log.Error(err, "Could not save the history; will try again")
		s.planSave()
	}
}

func (s *session) save(ctx context.Context) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	err := s.store.save(ctx, s.run.Checkpoint)
	if s.segments != nil {
		err = errors.Join(err, s.segments.Flush(ctx))
	}
	return err
}

func (s *session) saveFinally(ctx context.Context) error {
	return retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() error { return s.save(ctx) })
}

func (s *session) stop() {
	s.stopOnce.Do(func() {
		s.mu.Lock()
		s.stopped = true
		if s.timer != nil {
			s.timer.Stop()
		}
		s.mu.Unlock()
		s.run.Close()
		s.metrics.Close()
	})
}
