// Package bus delivers a DAGJob's events from its scheduler to listeners. Each listener has its own
// bounded queue, so a slow listener delays neither the scheduler nor the other listeners.
package bus

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"dagjob.dev/dagjob/api/events"
)

const (
	// deliveryDelay is how long events are gathered into a batch, so that a listener wakes at most tens of
	// times a second.
	deliveryDelay = 20 * time.Millisecond
	// maxGathered is the size at which a batch is queued without waiting for deliveryDelay. It bounds the
	// memory held outside the queues.
	maxGathered = 4096
	// drainTimeout bounds how long a stuck listener can hold up Stop.
	drainTimeout = 30 * time.Second
)

// Listener receives events in order, from one goroutine at a time. If it falls so far behind that its queue
// drops task-level events, it receives an events.Dropped with their count.
type Listener interface {
	OnEvent(events.Event)
}

// Func makes a Listener of a function.
type Func func(events.Event)

// OnEvent implements Listener.
func (f Func) OnEvent(e events.Event) { f(e) }

// Bus gives each listener a queue of its own. An idle bus has no goroutine and no timer.
type Bus struct {
	log logr.Logger

	mu sync.Mutex
	// gathered holds the events that are in no queue yet.
	gathered []events.Event
	workers  []*worker
	streams  map[*Stream]struct{}
	stopped  bool
}

// worker delivers one listener's queue. Its fields are guarded by the bus's mutex.
type worker struct {
	name     string
	listener Listener
	// lock is held while the listener is called. It is taken once for each batch, which is cheaper than once
	// for each event.
	lock  sync.Locker
	queue queue
	// busy is set while a goroutine delivers the queue.
	busy     bool
	panicked bool
}

// marker is a function that travels through a queue like an event. The worker calls it, instead of OnEvent,
// once it has delivered all earlier events.
type marker func(Listener)

func (marker) Kind() string { return "marker" }

// New returns a bus without listeners.
func New(log logr.Logger) *Bus {
	return &Bus{log: log, streams: map[*Stream]struct{}{}}
}

// Add makes l receive every event posted from now on.
func (b *Bus) Add(name string, l Listener) { b.AddLocked(name, l, new(sync.Mutex)) }

// AddLocked is like Add, but the bus holds lock while it calls l. Other goroutines can take the lock to read
// l's state.
func (b *Bus) AddLocked(name string, l Listener, lock sync.Locker) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dispatch()
	b.workers = append(b.workers, &worker{name: name, listener: l, lock: lock})
}

// Post queues the events for every listener. It never waits for one. After Stop it does nothing.
func (b *Bus) Post(batch []events.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped || len(batch) == 0 {
		return
	}
	if len(b.gathered) == 0 {
		time.AfterFunc(deliveryDelay, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.dispatch()
		})
	}
	if b.gathered = append(b.gathered, batch...); len(b.gathered) >= maxGathered {
		b.dispatch()
	}
}

// dispatch puts the gathered events, as one batch, in every queue. The caller holds the mutex.
func (b *Bus) dispatch() {
	batch := b.gathered
	if b.gathered = nil; len(batch) == 0 {
		return
	}
	weight := weigh(batch)
	for _, w := range b.workers {
		w.queue.push(batch, weight)
		b.wake(w)
	}
	for s := range b.streams {
		s.push(batch, weight)
	}
}

// Stop refuses further events, ends the streams and waits for the listeners to catch up.
func (b *Bus) Stop() {
	b.mu.Lock()
	b.stopped = true
	b.dispatch()
	for s := range b.streams {
		s.signal()
	}
	b.mu.Unlock()
	b.Sync()
}

// Sync waits until the listeners have seen every event posted so far.
func (b *Bus) Sync() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if b.WaitForFirst(ctx, math.MaxInt) != nil {
		b.log.Error(nil, "A listener is stuck; going on without its remaining events")
	}
}

// WaitForFirst waits until the first count listeners that were added have seen every event posted so far.
func (b *Bus) WaitForFirst(ctx context.Context, count int) error {
	b.mu.Lock()
	reached := b.mark(b.workers[:min(count, len(b.workers))], func(Listener) {})
	b.mu.Unlock()
	return await(ctx, reached)
}

func await(ctx context.Context, reached <-chan struct{}) error {
	select {
	case <-reached:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// mark has each worker call visit at this point of its queue, and returns a channel that is
// closed when all have. The caller holds the mutex.
func (b *Bus) mark(workers []*worker, visit func(Listener)) <-chan struct{} {
	b.dispatch()
	reached := make(chan struct{})
	left := len(workers)
	if left == 0 {
		close(reached)
	}
	batch := []events.Event{marker(func(l Listener) {
		defer func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if left--; left == 0 {
				close(reached)
			}
		}()
		visit(l)
	})}
	for _, w := range workers {
		w.queue.reportDropped()
		w.queue.push(batch, 0)
		b.wake(w)
	}
	return reached
}

// wake starts a goroutine to deliver w's queue, unless one is running. The caller holds the mutex.
func (b *Bus) wake(w *worker) {
	if !w.busy {
		w.busy = true
		go b.deliver(w)
	}
}

func (b *Bus) deliver(w *worker) {
	for {
		b.mu.Lock()
		batches := w.queue.take()
		w.busy = len(batches) > 0
		b.mu.Unlock()
		if len(batches) == 0 {
			return
		}
		for i, batch := range batches {
			for len(batch) > 0 {
				batch = batch[b.call(w, batch):]
			}
			batches[i] = nil
		}
	}
}

// call passes events to w's listener up to and including one that makes it panic,
// and returns how many it passed.
func (b *Bus) call(w *worker, batch []events.Event) (passed int) {
	defer func() {
		// Only the first panic is logged, because a listener that panics on one task is likely to panic on a
		// million.
		if cause := recover(); cause != nil && !w.panicked {
			w.panicked = true
			b.log.Error(fmt.Errorf("%v", cause), "A listener panicked",
				"listener", w.name, "event", batch[passed-1].Kind(), "stack", string(debug.Stack()))
		}
	}()
	w.lock.Lock()
	defer w.lock.Unlock()
	// A marker is always alone in its batch, so only the first event needs this check.
	if visit, ok := batch[0].(marker); ok {
		passed++
		visit(w.listener)
		return passed
	}
	for _, e := range batch {
		passed++
		w.listener.OnEvent(e)
	}
	return passed
}
