package bus

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"dagjob.dev/dagjob/api/events"
)

// Stream is a queue on the bus that its reader empties at its own pace. Stop does not wait for it.
type Stream struct {
	bus   *Bus
	queue queue
	wake  chan struct{}
	// taken is the size of the events that Next returned last, which the reader may still hold.
	taken int
	bytes atomic.Int64
}

// Bytes estimates the memory of the events that the reader has yet to finish with. It takes no lock.
func (s *Stream) Bytes() int { return int(s.bytes.Load()) }

// push queues a batch. The caller holds the bus's mutex.
func (s *Stream) push(batch []events.Event, weight int) {
	s.queue.push(batch, weight)
	s.bytes.Store(int64(s.taken + s.queue.bytes()))
	s.signal()
}

// Subscribe opens a stream. It calls visit with each of the first count listeners, at the moment when that
// listener has seen exactly the events before the stream's first.
func (b *Bus) Subscribe(ctx context.Context, count int, visit func(Listener)) (*Stream, error) {
	s := &Stream{bus: b, wake: make(chan struct{}, 1)}
	b.mu.Lock()
	reached := b.mark(b.workers[:count], visit)
	b.streams[s] = struct{}{}
	b.mu.Unlock()
	if err := await(ctx, reached); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Next waits for events. It returns io.EOF once the bus has stopped and all have been read.
func (s *Stream) Next(ctx context.Context) ([]events.Event, error) {
	for {
		s.bus.mu.Lock()
		s.taken = s.queue.bytes()
		s.bytes.Store(int64(s.taken))
		batches, stopped := s.queue.take(), s.bus.stopped
		s.bus.mu.Unlock()
		switch {
		case len(batches) > 0:
			return slices.Concat(batches...), nil
		case stopped:
			return nil, io.EOF
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Close takes the stream off the bus.
func (s *Stream) Close() {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	delete(s.bus.streams, s)
}
