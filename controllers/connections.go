package controllers

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"dagjob.dev/dagjob/internal/protocol"
)

// connectionTable records which pod may connect as which executor, and whether it is connected. It has a
// mutex because the reconciler and the gateway's goroutines both use it.
type connectionTable struct {
	mu         sync.Mutex
	byExecutor map[protocol.ExecutorID]connection
}

// connection is one executor's row in the connectionTable.
type connection struct {
	// pod is the only pod that may connect as this executor.
	pod types.UID
	// admitted is set once the executor has connected for the first time.
	admitted bool
	// streams counts the executor's open streams. closedAt is when the last of them closed; it is zero while
	// any is open.
	streams  int
	closedAt time.Time
}

func (t *connectionTable) get(id protocol.ExecutorID) connection {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byExecutor[id]
}

// expect allows the pod to connect as the executor.
func (t *connectionTable) expect(id protocol.ExecutorID, pod types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byExecutor[id] = connection{pod: pod}
}

func (t *connectionTable) drop(id protocol.ExecutorID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byExecutor, id)
}

// count notes that a stream has opened (+1) or ended (-1).
func (t *connectionTable) count(id protocol.ExecutorID, change int, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	conn, ok := t.byExecutor[id]
	if !ok {
		return
	}
	conn.admitted, conn.streams, conn.closedAt = true, conn.streams+change, time.Time{}
	if conn.streams == 0 {
		conn.closedAt = now
	}
	t.byExecutor[id] = conn
}
