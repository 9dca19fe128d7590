package driver

import "sync"

// unboundedQueue is a queue without a size limit, so that put never blocks.
type unboundedQueue[T any] struct {
	mu    sync.Mutex
	items []T
	// nonEmpty receives a value after each put. A reader waits on it, and may then find the queue empty.
	nonEmpty chan struct{}
}

func newUnboundedQueue[T any]() *unboundedQueue[T] {
	return &unboundedQueue[T]{nonEmpty: make(chan struct{}, 1)}
}

func (m *unboundedQueue[T]) put(item T) {
	m.mu.Lock()
	m.items = append(m.items, item)
	m.mu.Unlock()
	select {
	case m.nonEmpty <- struct{}{}:
	default:
	}
}

func (m *unboundedQueue[T]) take() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = nil
	return items
}
