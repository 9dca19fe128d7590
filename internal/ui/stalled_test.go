package ui_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/ui"
	"dagjob.dev/dagjob/internal/ui/uitest"
)

// stalledReader is a connection whose reader takes nothing once stalls is set.
type stalledReader struct {
	*httptest.ResponseRecorder
	stalls  *atomic.Bool
	hungUp  <-chan struct{}
	timeout *time.Timer
}

func (r stalledReader) SetWriteDeadline(deadline time.Time) error {
	if r.timeout.Stop(); !deadline.IsZero() {
		r.timeout.Reset(time.Until(deadline))
	}
	return nil
}

func (r stalledReader) Write(p []byte) (int, error) {
	if !r.stalls.Load() {
		return len(p), nil
	}
	select {
	case <-r.timeout.C:
	case <-r.hungUp:
	}
	return 0, os.ErrDeadlineExceeded
}

// openReaders starts readers of the events. It returns a count of those that are still being answered, and a
// function that hangs up.
func openReaders(site *uitest.Site, readers int, stalls *atomic.Bool) (open *atomic.Int64, hangUp func()) {
	ctx, cancel := context.WithCancel(site.Context())
	var all sync.WaitGroup
	open = new(atomic.Int64)
	for range readers {
		open.Add(1)
		all.Go(func() {
			defer open.Add(-1)
			defer func() {
				if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
					panic(cause)
				}
			}()
			reader := stalledReader{httptest.NewRecorder(), stalls, ctx.Done(), time.NewTimer(time.Hour)}
			site.ServeHTTP(reader, httptest.NewRequestWithContext(ctx, http.MethodGet, uitest.App+"/events?logs=true", nil))
		})
	}
	synctest.Wait()
	return open, func() {
		cancel()
		all.Wait()
		time.Sleep(time.Second) // The handler's last timer fires.
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestStalledReadersOfALargeRunShareOneBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tasks, readers = 20_000, 200
		script := listenertest.Start()
		script.Submit(listenertest.MapStage, 0, tasks)
		for p := range tasks {
			script.End(script.Launch(listenertest.MapStage, p), events.Succeeded, events.TaskMetrics{})
		}
		site := uitest.NewSite(t, script, ui.Options{})
		var stalls atomic.Bool
		stalls.Store(true)
		before := liveHeap()
		open, hangUp := openReaders(site, readers, &stalls)
		defer hangUp()
		if held := liveHeap() - before; held > 192<<20 {
			t.Errorf("the readers hold %d MiB", held>>20)
		}
		site.Get(uitest.App + "/jobs")
		time.Sleep(3 * time.Second)
		if open.Load() == readers {
			t.Error("no stalled reader made room for those that wait")
		}
	})
}

func TestOnlyStalledFollowersAreEndedAsBacklogsGrow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const readers, backlogMiB = 50, 12
		site := uitest.NewSite(t, listenertest.Start(), ui.Options{})
		var stalls, never atomic.Bool
		stalled, hangUp := openReaders(site, readers, &stalls)
		defer hangUp()
		reading, hangUpToo := openReaders(site, 1, &never)
		defer hangUpToo()
		stalls.Store(true)
		for range backlogMiB * 4 {
			site.Run.Post([]events.Event{events.TaskLog{Text: strings.Repeat("x", 256<<10)}})
			time.Sleep(200 * time.Millisecond)
		}
		if left := stalled.Load(); left == 0 || left*backlogMiB > 192 || reading.Load() != 1 {
			t.Errorf("%d stalled readers are left, and %d that read", left, reading.Load())
		}
	})
}
