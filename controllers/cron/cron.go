// Package cron creates the DAGJobs of CronDAGJobs. The package schedule decides, and this one acts.
package cron

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/controllers/stored"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/progress"
	"dagjob.dev/dagjob/internal/schedule"
)

// The reasons of the Ready condition. The last two make it false.
const (
	reasonScheduled    = "Scheduled"
	reasonWaiting      = "Waiting"
	reasonSuspended    = "Suspended"
	reasonInvalidSpec  = "InvalidSpec"
	reasonCreateFailed = "CreateFailed"
)

const (
	// maxMessageBytes fits the note of an Event.
	maxMessageBytes = 1000
	// longestSleep bounds how late a time starts if the machine's clock is set forward.
	longestSleep = time.Hour
)

// Reconciler is the only writer of a CronDAGJob's status.
type Reconciler struct {
	Client client.Client
	// Live asks the API server. A cache could show an old cursor, or lack the DAGJob that Forbid must wait for.
	Live   client.Reader
	Events events.EventRecorder
	Now    func() time.Time
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, options controller.Options) error {
	// A standby fills its cache too.
	if _, err := mgr.GetCache().GetInformer(ctx, &stored.Cron{}); err != nil {
		return fmt.Errorf("watching CronDAGJobs, whose CRD must be installed: %w", err)
	}
	toCron := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, job client.Object) []reconcile.Request {
		if name := job.GetLabels()[v1alpha1.LabelCron]; name != "" {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: job.GetNamespace(), Name: name}}}
		}
		return nil
	})
	ended := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.(*stored.Job).Status.Phase.Terminal() != e.ObjectNew.(*stored.Job).Status.Phase.Terminal()
	}}
	return builder.ControllerManagedBy(mgr).Named("crondagjob").For(&stored.Cron{}).
		Watches(&stored.Job{}, toCron, builder.WithPredicates(ended)).WithOptions(options).
		Complete(&Reconciler{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Events: mgr.GetEventRecorder("dagjob"), Now: time.Now})
}

// AwaitsCursor reports whether a DAGJob must not be deleted yet, because its CronDAGJob has not recorded
// it and would create it again.
func AwaitsCursor(ctx context.Context, reader client.Reader, job client.Object) (bool, error) {
	owner := metav1.GetControllerOfNoCopy(job)
	if owner == nil || owner.Kind != v1alpha1.CronKind {
		return false, nil
	}
	var cron stored.Cron
	if err := reader.Get(ctx, client.ObjectKey{Namespace: job.GetNamespace(), Name: owner.Name}, &cron); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return cron.UID == owner.UID && (cron.Status.Cursor == nil || schedule.ScheduledTime(job).After(cron.Status.Cursor.Time.Time)), nil
}

// pass is one call of Reconcile.
type pass struct {
	*Reconciler
	cron *stored.Cron
	// status is the one to store.
	status *v1alpha1.CronDAGJobStatus
}

// Reconcile starts the next time that is due, records it, and applies the history limits.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{Reconciler: r, cron: &stored.Cron{}}
	if err := r.Live.Get(ctx, request.NamespacedName, p.cron); err != nil || p.cron.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p.status = p.cron.Status.DeepCopy()
	jobs, err := p.listJobs(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	s, spec, err := p.schedule()
	if err != nil {
		p.status.NextScheduleTime = nil
		p.setReady(reasonInvalidSpec, err.Error())
		return reconcile.Result{}, p.store(ctx)
	}
	d := s.Decide(r.Now(), jobs)
	if err := p.start(ctx, &d); err != nil {
		p.setReady(reasonCreateFailed, err.Error())
		return reconcile.Result{}, errors.Join(err, p.store(ctx))
	}
	p.describe(&d, spec)
	if err := p.store(ctx); err != nil {
		return reconcile.Result{}, err
	}
	for _, skipped := range d.Skipped {
		p.post(nil, corev1.EventTypeWarning, "Skipped", skipped)
	}
	if err := p.remove(ctx, d.Expire, "Deleted", "it is beyond the history limit"); err != nil {
		return reconcile.Result{}, err
	}
	if d.Wake.IsZero() {
		return reconcile.Result{RequeueAfter: longestSleep}, nil
	}
	return reconcile.Result{RequeueAfter: min(max(d.Wake.Sub(r.Now()), time.Millisecond), longestSleep)}, nil
}

// listJobs also notes in the status what the DAGJobs show.
func (p *pass) listJobs(ctx context.Context) ([]*v1alpha1.DAGJob, error) {
	var list stored.JobList
	if err := p.Live.List(ctx, &list, client.InNamespace(p.cron.Namespace), client.MatchingLabels{v1alpha1.LabelCron: p.cron.Name}); err != nil {
		return nil, err
	}
	p.status.Active = 0
	jobs := make([]*v1alpha1.DAGJob, len(list.Items))
	for i := range jobs {
		job := new(list.Items[i].Summary())
		if jobs[i] = job; schedule.Active(job) {
			p.status.Active++
		}
		if job.Status.Phase == v1alpha1.PhaseSucceeded {
			p.status.LastSuccessfulTime = later(p.status.LastSuccessfulTime, job.Status.CompletionTime)
		}
		if metav1.IsControlledBy(job, p.cron) {
			p.status.LastScheduleTime = later(p.status.LastScheduleTime, new(metav1.NewTime(schedule.ScheduledTime(job))))
		}
	}
	return jobs, nil
}

func later(a, b *metav1.Time) *metav1.Time {
	if a == nil || a.Before(b) {
		return b
	}
	return a
}

// schedule also plans the template, so that a mistake shows when it is applied and not at night.
func (p *pass) schedule() (*schedule.Schedule, *v1alpha1.CronDAGJobSpec, error) {
	if cursor := p.status.Cursor; cursor != nil && cursor.Format > v1alpha1.CursorFormat {
		return nil, nil, fmt.Errorf("status.cursor has format %d, which needs a newer operator", cursor.Format)
	}
	cron, err := p.cron.Decode()
	if err != nil {
		return nil, nil, err
	}
	s, err := schedule.New(cron)
	if err != nil {
		return nil, nil, err
	}
	spec := &s.Job(p.Now().In(s.Zone())).Spec
	built, err := plan.Build(spec)
	if err == nil {
		err = plan.CheckVolumes(spec, built)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s%w", schedule.TemplatePath, err)
	}
	return s, &cron.Spec, nil
}

func (p *pass) start(ctx context.Context, d *schedule.Decision) error {
	if d.Start == nil {
		return nil
	}
	spec, err := json.Marshal(d.Start.Spec)
	if err != nil {
		return err
	}
	if err := p.remove(ctx, d.Replace, "Replaced", "the next time has come"); err != nil {
		return err
	}
	p.status.Active -= int32(len(d.Replace))
	at, job := schedule.ScheduledTime(d.Start), &stored.Job{ObjectMeta: d.Start.ObjectMeta, Spec: spec}
	if err := p.Client.Create(ctx, job); err == nil {
		p.status.Active++
		p.post(job, corev1.EventTypeNormal, "Created", fmt.Sprintf("Created DAGJob %s for %s", job.Name, at.Format(time.RFC3339)))
	} else if !apierrors.IsAlreadyExists(err) {
		return err
	}
	p.status.LastScheduleTime = new(metav1.NewTime(at))
	return nil
}

func (p *pass) remove(ctx context.Context, jobs []*v1alpha1.DAGJob, reason, why string) error {
	for _, summary := range jobs {
		job := &stored.Job{ObjectMeta: summary.ObjectMeta}
		if err := p.Client.Delete(ctx, job, client.Preconditions{UID: &summary.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
		p.post(job, corev1.EventTypeNormal, reason, fmt.Sprintf("Deleted DAGJob %s: %s", summary.Name, why))
	}
	return nil
}

func (p *pass) describe(d *schedule.Decision, spec *v1alpha1.CronDAGJobSpec) {
	p.status.Cursor, p.status.NextScheduleTime = &d.Cursor, nil
	if !spec.Suspend && !d.Next.IsZero() {
		p.status.NextScheduleTime = new(metav1.NewTime(d.Next))
	}
	switch {
	case spec.Suspend:
		p.setReady(reasonSuspended, "spec.suspend is set")
	case d.WaitsFor != "":
		p.setReady(reasonWaiting, fmt.Sprintf("%s waits for DAGJob %s to end", d.Next.Format(time.RFC3339), d.WaitsFor))
	default:
		p.setReady(reasonScheduled, "")
	}
}

// setReady also posts an Event when the CronDAGJob comes to have a fault.
func (p *pass) setReady(reason, message string) {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: reason, Message: progress.Shorten(message, maxMessageBytes),
		ObservedGeneration: p.cron.Generation, LastTransitionTime: metav1.NewTime(p.Now()),
	}
	if slices.Contains([]string{reasonInvalidSpec, reasonCreateFailed}, reason) {
		ready.Status = metav1.ConditionFalse
	}
	if meta.SetStatusCondition(&p.status.Conditions, ready) && ready.Status == metav1.ConditionFalse {
		p.post(nil, corev1.EventTypeWarning, reason, message)
	}
}

// post names the related DAGJob, if any, because Events that differ only in their text are merged.
func (p *pass) post(related client.Object, kind, reason, text string) {
	p.Events.Eventf(p.cron, related, kind, reason, "Schedule", "%s", progress.Shorten(text, maxMessageBytes))
}

func (p *pass) store(ctx context.Context) error {
	p.status.ObservedGeneration = p.cron.Generation
	if equality.Semantic.DeepEqual(p.status, &p.cron.Status) {
		return nil
	}
	p.cron.Status = *p.status
	return p.Client.Status().Update(ctx, p.cron)
}
