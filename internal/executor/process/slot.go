package process

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Slot holds what one task at a time needs to run commands, and the persistent commands that
// outlive tasks. Stall and StopIdle may be called from any goroutine.
type Slot struct {
	// Index counts from 0.
	Index int
	// prefix begins the path of each workspace.
	prefix          string
	oom             *OOMCounter
	workspacesNamed int
	spare           []*workspace
	buffer          []byte
	polled          []unix.PollFd
	stall           atomic.Pointer[string]

	mu   sync.Mutex
	idle map[WorkerKey]*worker
}

// NewSlot makes a slot that keeps its files in dir, which it may share with other slots.
func NewSlot(dir string, index int, oom *OOMCounter) *Slot {
	return &Slot{Index: index, prefix: fmt.Sprintf("%s/%d-", dir, index), oom: oom, idle: map[WorkerKey]*worker{}}
}

// Stall describes a persistent command that has not answered for a long time, or is empty.
func (s *Slot) Stall() string {
	if stall := s.stall.Load(); stall != nil {
		return *stall
	}
	return ""
}

func (s *Slot) takeWorkers(stage int) (taken []*worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.idle, func(key WorkerKey, w *worker) bool {
		if key.Stage == stage {
			taken = append(taken, w)
		}
		return key.Stage == stage
	})
	return taken
}

func (s *Slot) takeWorker(key WorkerKey) *worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.idle[key]
	delete(s.idle, key)
	return w
}

func (s *Slot) keepWorker(key WorkerKey, w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle[key] = w
}

// takeWorkspace gives empty folders at a path that no process has had.
func (s *Slot) takeWorkspace() (*workspace, error) {
	s.workspacesNamed++
	path := fmt.Sprint(s.prefix, s.workspacesNamed)
	if last := len(s.spare) - 1; last >= 0 {
		w := s.spare[last]
		s.spare = s.spare[:last]
		if syscall.Rename(w.path, path) == nil {
			w.path = path
			return w, nil
		}
	}
	return newWorkspace(path)
}

func (s *Slot) returnWorkspace(w *workspace) {
	if w.untouched(w.tmp()) && w.untouched(w.outputs()) {
		s.spare = append(s.spare, w)
		return
	}
	_ = RemoveAll(w.path) // Anything left is removed with the scratch folder.
}
