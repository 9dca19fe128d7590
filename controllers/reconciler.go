package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/driver"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/progress"
	"dagjob.dev/dagjob/internal/scheduler"
)

// Reconciler is the only writer of executor pods and of a DAGJob's status.
type Reconciler struct {
	Options
	// client reads from the cache; live asks the API server.
	client    client.Client
	live      client.Reader
	events    events.EventRecorder
	now       func() time.Time
	newDriver func(driver.Config) (jobDriver, error)
	// wake queues a pass, and never blocks.
	wake      func(reconcile.Request)
	creations *rate.Limiter
	quotas    fullQuotas
	runs      *runs
}

// pass is one call of Reconcile.
type pass struct {
	*Reconciler
	key client.ObjectKey
	job *storedJob
	// pods holds the pods of any DAGJob of this name. They belong to the cache.
	pods []corev1.Pod
	// again is how soon another pass is due even if nothing happens, or 0.
	again time.Duration
}

// Reconcile brings a DAGJob's driver, pods and status into line.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{Reconciler: r, key: request.NamespacedName, job: &storedJob{}}
	err := p.reconcile(ctx)
	if apierrors.IsConflict(err) {
		// The cache is behind, and will bring another pass as it catches up.
		p.after(time.Second)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

func (p *pass) reconcile(ctx context.Context) error {
	var pods corev1.PodList
	if err := p.client.List(ctx, &pods, client.InNamespace(p.key.Namespace), client.MatchingFields{byOwner: p.key.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	p.pods = pods.Items
	err := p.client.Get(ctx, p.key, p.job)
	if apierrors.IsNotFound(err) || err == nil && p.job.DeletionTimestamp != nil {
		p.runs.forget(p.key)
		return p.removePods(ctx, nil)
	} else if err != nil {
		return err
	}
	seat := p.runs.seat(p.key, p.job.UID)
	switch {
	case p.job.Status.Phase.Terminal():
		p.runs.end(seat)
		return errors.Join(p.removePods(ctx, nil), p.tendFinished(ctx))
	case seat.run != nil:
		return p.drive(ctx, seat)
	case p.now().Before(seat.vacantUntil):
		p.at(seat.vacantUntil)
		return nil
	default:
		return p.takeOver(ctx, seat)
	}
}

// after asks for another pass within the given time.
func (p *pass) after(delay time.Duration) {
	if delay = max(delay, time.Millisecond); p.again == 0 || delay < p.again {
		p.again = delay
	}
}

func (p *pass) at(moment time.Time) { p.after(moment.Sub(p.now())) }

func (p *pass) drive(ctx context.Context, seat *seat) error {
	run := seat.run
	if stored := p.job.Status.Driver; stored != nil && stored.Epoch > run.builder.Epoch {
		p.yield(seat)
		return nil
	}
	p.reconfigure(run)
	p.enforceStops(run)
	snapshot := run.driver.Snapshot()
	var podErr error
	// A terminal status is stored before any pod goes, so that a restart in between finds the outcome.
	if !snapshot.Phase.Terminal() {
		podErr = p.syncPods(ctx, run, &snapshot)
	}
	err := p.record(ctx, run, &snapshot)
	switch {
	case errors.Is(err, errDeposed):
		p.yield(seat)
		return nil
	case run.status.Phase.Terminal():
		p.runs.end(seat)
		return p.removePods(ctx, nil)
	}
	return errors.Join(podErr, err)
}

// rivalWait outlasts a lease, by which time one of two leaders has stepped down.
const rivalWait = 20 * time.Second

func (p *pass) yield(seat *seat) {
	p.runs.end(seat)
	seat.vacantUntil = p.now().Add(rivalWait)
	p.at(seat.vacantUntil)
}

// reconfigure passes on a changed spec. One that is not valid leaves the pools as they were.
func (p *pass) reconfigure(run *run) {
	if p.job.Generation <= run.generation {
		return
	}
	run.generation, run.controls = p.job.Generation, p.job.controls()
	var pools []v1alpha1.Pool
	spec, err := p.job.spec()
	if err == nil {
		pools, err = plan.Pools(spec)
	}
	if err != nil {
		p.warn(fault.InvalidSpec, "The change to the pools is ignored: "+err.Error())
	} else {
		run.settings = plan.Settings(spec)
		run.changePools(pools)
	}
	run.settings.Suspend = run.controls.Suspend
	run.driver.Send(scheduler.Reconfigured{Settings: run.settings})
}

// enforceStops acts on spec.cancel and spec.activeDeadlineSeconds, once on each: the later ends the
// finally steps that the earlier started.
func (p *pass) enforceStops(run *run) {
	stop := func(reason fault.Reason, message string) {
		if !slices.Contains(run.stops, reason) {
			run.stops = append(run.stops, reason)
			run.driver.Send(scheduler.Stopped{Reason: reason, Message: message})
		}
	}
	if run.controls.Cancel {
		stop(fault.Cancelled, "spec.cancel is set")
	}
	seconds, started := run.controls.ActiveDeadlineSeconds, run.status.StartTime
	if seconds == nil || started == nil || run.controls.Suspend {
		return
	}
	if deadline := started.Add(time.Duration(*seconds) * time.Second); p.now().Before(deadline) {
		p.at(deadline)
	} else {
		stop(fault.DeadlineExceeded, fmt.Sprintf("the DAGJob was active for longer than its activeDeadlineSeconds, %d", *seconds))
	}
}

// tendFinished applies the time to live, and keeps observedGeneration current for `kubectl wait`.
func (p *pass) tendFinished(ctx context.Context) error {
	status := p.job.Status.DeepCopy()
	progress.Settle(status, p.job.Generation, p.now())
	if !equality.Semantic.DeepEqual(status, &p.job.Status) {
		return p.store(ctx, status, p.unchanged())
	}
	ttl := p.job.controls().TTLSecondsAfterFinished
	if ttl == nil {
		return nil
	}
	if expiry := status.CompletionTime.Add(time.Duration(*ttl) * time.Second); p.now().Before(expiry) {
		p.at(expiry)
		return nil
	}
	return client.IgnoreNotFound(p.client.Delete(ctx, p.job, client.Preconditions{UID: &p.job.UID, ResourceVersion: &p.job.ResourceVersion}))
}
