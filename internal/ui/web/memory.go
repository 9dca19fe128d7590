package web

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// A reader counts as stalled once one write has waited for stalledAfter, or all the writes of a
	// reservation together for slowAfter.
	stalledAfter, slowAfter = 2 * time.Second, 20 * time.Second
	// checkInterval is how often the answers are measured, and how often one that waits looks for room.
	checkInterval = 100 * time.Millisecond
	// roomTimeout is how long an answer waits for room before it is refused.
	roomTimeout = 30 * time.Second
)

// Memory bounds what all answers hold together while they wait for their readers. When it is short, it ends
// the answers whose readers have kept them waiting longest.
type Memory struct {
	limit int

	mu sync.Mutex
	// answers holds those that have reserved memory or begun to write.
	answers map[*Response]struct{}
	// watching is set while a call of watch is due.
	watching bool
}

// holding is what a Memory knows of one answer. The Memory's mutex guards it.
type holding struct {
	// reserved and writing are in bytes, as is the result of backlog, which may be nil.
	reserved, writing int
	backlog           func() int
	// writeBegan is zero between writes. waited adds up the writes since the reservation.
	writeBegan time.Time
	waited     time.Duration
	ended      bool
}

func (h *holding) bytes() int {
	if h.backlog == nil {
		return h.reserved + h.writing
	}
	return h.reserved + h.writing + h.backlog()
}

// NewMemory returns a Memory of limit bytes.
func NewMemory(limit int) *Memory { return &Memory{limit: limit, answers: map[*Response]struct{}{}} }

// Respond starts an answer. It must be closed.
func (m *Memory) Respond(w http.ResponseWriter) *Response {
	return &Response{ResponseWriter: w, memory: m}
}

// update changes what is known of an answer.
func (m *Memory) update(w *Response, change func(*holding)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&w.holding)
	m.addLocked(w)
}

func (m *Memory) addLocked(w *Response) {
	m.answers[w] = struct{}{}
	if !m.watching {
		m.watching = true
		time.AfterFunc(checkInterval, m.watch)
	}
}

// watch keeps to the limit as backlogs grow. They cannot wait for room, so their readers get no time to
// catch up.
func (m *Memory) watch() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.makeRoomLocked(0, checkInterval)
	if m.watching = len(m.answers) > 0; m.watching {
		time.AfterFunc(checkInterval, m.watch)
	}
}

// makeRoomLocked reports whether bytes more fit now. If they do not, it ends answers whose write has waited
// for patience, until they will fit once those answers have been closed.
func (m *Memory) makeRoomLocked(bytes int, patience time.Duration) bool {
	held, staying, now := bytes, bytes, time.Now()
	for w := range m.answers {
		size := w.bytes()
		if held += size; !w.ended {
			staying += size
		}
	}
	for staying > m.limit {
		var worst *Response
		for w := range m.answers {
			wait := now.Sub(w.writeBegan)
			if !w.ended && !w.writeBegan.IsZero() && (wait >= patience || w.waited >= slowAfter) &&
				(worst == nil || w.writeBegan.Before(worst.writeBegan)) {
				worst = w
			}
		}
		if worst == nil {
			break
		}
		worst.ended, staying = true, staying-worst.bytes()
		worst.setDeadline(now)
	}
	return held <= m.limit
}

// Reserve waits until the answer may take so many bytes. It is called before they are allocated.
func (w *Response) Reserve(ctx context.Context, bytes int) error {
	for deadline := time.Now().Add(roomTimeout); !w.memory.tryReserve(w, min(bytes, w.memory.limit)); {
		if !time.Now().Before(deadline) {
			w.Header().Set("Retry-After", "10")
			return Refuse(http.StatusServiceUnavailable, "Too many streams are being read. Try again soon.")
		}
		select {
		case <-time.After(checkInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (m *Memory) tryReserve(w *Response, bytes int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.makeRoomLocked(bytes, stalledAfter) {
		return false
	}
	w.reserved = bytes
	m.addLocked(w)
	return true
}

// Hold replaces the answer's reservation with what it holds now: bytes, and a backlog that grows by itself.
// Other goroutines call backlog.
func (w *Response) Hold(bytes int, backlog func() int) {
	w.memory.update(w, func(h *holding) { h.reserved, h.backlog, h.waited = bytes, backlog, 0 })
}

// Close gives back what the answer held.
func (w *Response) Close() {
	w.memory.mu.Lock()
	defer w.memory.mu.Unlock()
	delete(w.memory.answers, w)
}
