package controllers

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/controllers/podspec"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/gateway"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/scheduler"
)

// historyTimeout bounds the saving of a run's history, which a leader that shuts down waits for.
const historyTimeout = 10 * time.Second

// History keeps what the listeners make of each DAGJob's events.
type History interface {
	Open(ctx context.Context, job *v1alpha1.DAGJob, controls listener.Controls) (*listener.Run, error)
	Close(ctx context.Context, uid types.UID) error
	Forget(uid types.UID)
}

// jobDriver is a *driver.Driver.
type jobDriver interface {
	gateway.Server
	Run(ctx context.Context)
	Snapshot() scheduler.Snapshot
	Send(scheduler.Event)
}

// run is a DAGJob that this process drives. Only its passes touch it, one at a time, except that
// the gateway reads driver and uses fleet's door.
type run struct {
	driver  jobDriver
	plan    *dag.Plan
	builder podspec.Builder
	fleet   fleet

	// generation is that of the spec behind controls, settings and builder.Pools.
	generation int64
	controls   controls
	settings   scheduler.Settings
	stops      []fault.Reason

	// status is the one last stored, which the cache may not show yet.
	status    v1alpha1.DAGJobStatus
	writes    *rate.Limiter
	persisted int64
	// crowded is set once the object has proved too large for status.stages.
	crowded bool
	// sweepRecorded is set once the clean-up after this DAGJob is on record.
	sweepRecorded bool
}

// seat is what the process knows of the DAGJob that has a given name. Only its passes change it.
type seat struct {
	uid  types.UID
	run  *run
	stop context.CancelFunc
	// ended is closed when the last run's driver has returned and its history is saved.
	ended chan struct{}
	// vacantUntil delays the next take-over.
	vacantUntil time.Time
}

// runs holds the drivers. As a manager's Runnable it stops them all when leadership ends.
type runs struct {
	history History
	log     logr.Logger
	working sync.WaitGroup

	mu      sync.Mutex
	seats   map[types.NamespacedName]*seat
	byUID   map[types.UID]*run
	leading context.Context
	resign  context.CancelFunc
}

func newRuns(history History, log logr.Logger) *runs {
	r := &runs{history: history, log: log, seats: map[types.NamespacedName]*seat{}, byUID: map[types.UID]*run{}}
	r.leading, r.resign = context.WithCancel(context.Background())
	return r
}

// Start waits for the end of leadership, and then for every driver.
func (r *runs) Start(ctx context.Context) error {
	<-ctx.Done()
	r.mu.Lock()
	r.resign()
	r.mu.Unlock()
	r.working.Wait()
	return nil
}

// spawn runs a function that Start waits for, unless leadership has ended.
func (r *runs) spawn(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leading.Err() == nil {
		r.working.Go(work)
	}
}

// seat finds a DAGJob's seat, first forgetting any earlier DAGJob of that name.
func (r *runs) seat(key types.NamespacedName, uid types.UID) *seat {
	r.mu.Lock()
	found := r.seats[key]
	r.mu.Unlock()
	if found != nil && found.uid == uid {
		return found
	}
	r.forget(key)
	found = &seat{uid: uid}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seats[key] = found
	return found
}

func (r *runs) begin(seat *seat, run *run) {
	ctx, stop := context.WithCancel(r.leading)
	ended := make(chan struct{})
	seat.run, seat.stop, seat.ended = run, stop, ended
	r.mu.Lock()
	r.byUID[seat.uid] = run
	r.mu.Unlock()
	r.spawn(func() {
		defer close(ended)
		run.driver.Run(ctx)
		saving, cancel := context.WithTimeout(context.Background(), historyTimeout)
		defer cancel()
		if err := r.history.Close(saving, seat.uid); err != nil {
			r.log.Error(err, "Could not save a DAGJob's history", "uid", seat.uid)
		}
	})
}

// end stops the seat's driver, if it has one.
func (r *runs) end(seat *seat) {
	if seat.run == nil {
		return
	}
	seat.stop()
	seat.run = nil
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byUID, seat.uid)
}

// forget drops all that is kept of a deleted DAGJob.
func (r *runs) forget(key types.NamespacedName) {
	r.mu.Lock()
	seat := r.seats[key]
	delete(r.seats, key)
	r.mu.Unlock()
	if seat == nil {
		return
	}
	r.end(seat)
	r.spawn(func() {
		if seat.ended != nil {
			<-seat.ended
		}
		r.history.Forget(seat.uid)
	})
}

func (r *runs) find(uid types.UID) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byUID[uid]
}
