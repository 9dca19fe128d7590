// Package keeper holds the operator's runs: the live ones in memory, and every one in a ConfigMap
// that its DAGJob owns.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/history"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/metrics"
	"dagjob.dev/dagjob/internal/storage"
)

// Finished runs stay in memory, with more tasks than their ConfigMaps hold, within these bounds.
const (
	maxRecentBytes = 32 << 20
	maxRecentRuns  = 32
)

// Options configures a Keeper.
type Options struct {
	Client kubernetes.Interface
	// List gives every DAGJob's metadata and status. The Keeper changes none of them.
	List func(context.Context) ([]v1alpha1.DAGJob, error)
	// EventLogPath, if set, is the folder or s3:// URL for full event logs.
	EventLogPath string
	Metrics      prometheus.Registerer
	Log          logr.Logger
}

// Keeper is the listener.Source of a cluster.
type Keeper struct {
	options Options
	metrics *metrics.Metrics
	budget  listener.Budget

	mu   sync.Mutex
	open map[types.UID]*session
	// recent has the most recently used last.
	recent []recentRun
}

type recentRun struct {
	uid  types.UID
	run  *listener.Run
	size int
}

// New returns a Keeper with no runs.
func New(o Options) (*Keeper, error) {
	if o.EventLogPath != "" {
		if _, err := storage.For(o.EventLogPath); err != nil {
			return nil, fmt.Errorf("the event log path: %w", err)
		}
	}
	m, err := metrics.New(o.Metrics)
	if err != nil {
		return nil, fmt.Errorf("register metrics: %w", err)
	}
	return &Keeper{options: o, metrics: m, open: map[types.UID]*session{}}, nil
}

func identity(job *v1alpha1.DAGJob) listener.Identity {
	return listener.Identity{UID: string(job.UID), Namespace: job.Namespace, Name: job.Name}
}

func (k *Keeper) archive(id listener.Identity) listener.Archive {
	if k.options.EventLogPath == "" {
		return nil
	}
	return history.Archive(history.Folder(k.options.EventLogPath, id))
}

// Open starts the run of a DAGJob whose status holds the epoch that it will be driven under.
// It goes on from the stored history, if there is one. An error is the API server's: try again.
func (k *Keeper) Open(ctx context.Context, job *v1alpha1.DAGJob, controls listener.Controls) (*listener.Run, error) {
	id := identity(job)
	s := &session{
		store: configMapStore{client: k.options.Client, id: id, epoch: 1},
		log:   k.options.Log.WithValues("namespace", id.Namespace, "name", id.Name),
	}
	if driver := job.Status.Driver; driver != nil {
		s.store.epoch = driver.Epoch
	}
	var earlier *listener.State
	if s.store.epoch > 1 {
		var err error
		if earlier, err = s.store.load(ctx); errors.Is(err, errUnreadable) {
			s.log.Error(err, "Starting the history afresh")
			// What a later release wrote is left for it.
			s.store.superseded = errors.Is(err, history.ErrNewer)
		} else if err != nil {
			return nil, err
		}
	}
	k.Forget(job.UID)
	s.run = listener.NewRun(listener.RunOptions{
		Identity: id, Controls: controls, Earlier: earlier, Archive: k.archive(id), Budget: &k.budget, Log: s.log,
	})
	s.start(k.metrics.Listener(), k.options.EventLogPath)

	k.mu.Lock()
	defer k.mu.Unlock()
	k.open[job.UID] = s
	return s.run, nil
}

// Close drains a run's bus and saves its history for the last time.
func (k *Keeper) Close(ctx context.Context, uid types.UID) error {
	k.mu.Lock()
	s := k.open[uid]
	k.mu.Unlock()
	if s == nil {
		return nil
	}
	s.stop()
	err := s.saveFinally(ctx)
	ended := !s.run.State().Application.End.IsZero()

	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open[uid] == s {
		delete(k.open, uid)
		if ended {
			k.remember(uid, s.run)
		}
	}
	return err
}

// Forget drops all that is held of a DAGJob. Its ConfigMap goes with its owner.
func (k *Keeper) Forget(uid types.UID) {
	k.mu.Lock()
	s := k.open[uid]
	delete(k.open, uid)
	k.dropRecent(uid)
	k.mu.Unlock()
	if s != nil {
		s.stop()
	}
}

// The caller of dropRecent and remember holds the mutex.
func (k *Keeper) dropRecent(uid types.UID) {
	k.recent = slices.DeleteFunc(k.recent, func(r recentRun) bool { return r.uid == uid })
}

func (k *Keeper) remember(uid types.UID, run *listener.Run) {
	k.dropRecent(uid)
	k.recent = append(k.recent, recentRun{uid: uid, run: run, size: run.Size()})
	size := 0
	for _, r := range k.recent {
		size += r.size
	}
	for len(k.recent) > maxRecentRuns || size > maxRecentBytes && len(k.recent) > 1 {
		size -= k.recent[0].size
		k.recent = slices.Delete(k.recent, 0, 1)
	}
}

func (k *Keeper) held(uid types.UID) *listener.Run {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.open[uid]; s != nil {
		return s.run
	}
	for _, r := range k.recent {
		if r.uid == uid {
			k.remember(uid, r.run)
			return r.run
		}
	}
	return nil
}
