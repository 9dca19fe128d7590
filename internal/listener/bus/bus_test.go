package bus

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"

	"dagjob.dev/dagjob/api/events"
)

// tally counts events by kind, failed tasks apart, and sums those said to be dropped.
type tally map[string]int

func (t tally) OnEvent(e events.Event) {
	if end, ok := e.(events.TaskEnd); ok && end.Result == events.Failed {
		t["failed"]++
	} else if dropped, ok := e.(events.Dropped); ok {
		t["dropped"] += dropped.Count
	} else {
		t[e.Kind()]++
	}
}

func TestAStuckListenerLosesOnlyItsOwnTaskEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus, quick, slow, release := New(logr.Discard()), tally{}, tally{}, make(chan struct{})
		bus.Add("slow", Func(func(e events.Event) { <-release; slow.OnEvent(e) }))
		bus.Add("quick", quick)
		const rounds, tasks = 100, 1000
		for range rounds {
			batch := []events.Event{events.StageSubmitted{}, events.TaskEnd{Result: events.Failed}}
			for range tasks {
				batch = append(batch, events.TaskEnd{Result: events.Succeeded})
			}
			bus.Post(batch)
			time.Sleep(deliveryDelay) // on the fake clock
			synctest.Wait()
		}
		if diff := cmp.Diff(tally{"StageSubmitted": rounds, "failed": rounds, "TaskEnd": rounds * tasks}, quick); diff != "" {
			t.Errorf("the quick listener, while the other was stuck:\n%s", diff)
		}
		close(release)
		bus.Stop()
		if slow["StageSubmitted"] != rounds || slow["failed"] != rounds || slow["dropped"] == 0 ||
			slow["dropped"]+slow["TaskEnd"] != rounds*tasks {
			t.Errorf("the slow listener saw %v", slow)
		}
	})
}

func TestAPanicCostsOneListenerOneEvent(t *testing.T) {
	var logged []string
	bus := New(funcr.New(func(_, line string) { logged = append(logged, line) }, funcr.Options{}))
	var fragile, sound []int
	bus.Add("fragile", Func(func(e events.Event) {
		if e.(events.JobStart).Job%2 == 1 {
			panic("odd")
		}
		fragile = append(fragile, e.(events.JobStart).Job)
	}))
	bus.Add("sound", Func(func(e events.Event) { sound = append(sound, e.(events.JobStart).Job) }))
	bus.Post([]events.Event{events.JobStart{Job: 0}, events.JobStart{Job: 1}, events.JobStart{Job: 2}})
	bus.Post([]events.Event{events.JobStart{Job: 3}, events.JobStart{Job: 4}})
	bus.Stop()
	bus.Post([]events.Event{events.JobStart{Job: 6}})
	bus.Sync()

	if diff := cmp.Diff([][]int{{0, 2, 4}, {0, 1, 2, 3, 4}}, [][]int{fragile, sound}); diff != "" {
		t.Error(diff)
	}
	if len(logged) != 1 || !strings.Contains(logged[0], "fragile") {
		t.Errorf("logged %q, want the first panic alone", logged)
	}
}

func TestStopGivesUpOnAStuckListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus, seen, release := New(logr.Discard()), tally{}, make(chan struct{})
		defer close(release)
		bus.Add("stuck", Func(func(events.Event) { <-release }))
		bus.Add("sound", seen)
		bus.Post([]events.Event{events.ApplicationEnd{}})
		bus.Stop()
		synctest.Wait()
		if seen["ApplicationEnd"] != 1 {
			t.Errorf("the sound listener saw %v", seen)
		}
	})
}

func TestLogsWeighOnAQueueByTheirSize(t *testing.T) {
	var q queue
	batch := []events.Event{events.TaskLog{Text: strings.Repeat("x", 1<<20)}}
	for range 100 {
		q.push(batch, weigh(batch))
	}
	if len(q.batches) > 16 || len(q.batches)+q.dropped != 100 {
		t.Errorf("the queue holds %d MiB and dropped %d", len(q.batches), q.dropped)
	}
}
