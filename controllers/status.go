package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/controllers/stored"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/progress"
	"dagjob.dev/dagjob/internal/scheduler"
	"dagjob.dev/dagjob/internal/terminal"
)

const (
	// writesPerSecond and writeBurst limit the status writes of one DAGJob. Urgent and final writes are not
	// held back.
	writesPerSecond, writeBurst = 1, 2
	// maxNoteBytes is the API server's limit on an Event's text.
	maxNoteBytes = 1024
	eventAction  = "Reconcile"
	noRoom       = "the spec leaves no room for the status within the API server's limit on an object's size; move long lists into files"
)

// errDeposed means that the DAGJob is no longer ours to drive.
var errDeposed = errors.New("another operator has taken the DAGJob over")

// record stores the snapshot in the status when a write is due. It then tells the driver which revision has
// been stored.
func (p *pass) record(ctx context.Context, run *run, snapshot *scheduler.Snapshot) error {
	now := p.now()
	status := run.statusOf(snapshot, now)
	if !equality.Semantic.DeepEqual(status, &run.status) {
		if !run.writes.AllowN(now, 1) && !snapshot.Urgent && !snapshot.Phase.Terminal() {
			p.after(time.Duration((1 - run.writes.TokensAt(now)) / writesPerSecond * float64(time.Second)))
			return nil
		}
		err := p.store(ctx, status, p.inEpoch(run))
		if tooLarge(err) {
			status, err = p.storeLess(ctx, run, status)
		}
		if apierrors.IsInvalid(err) && p.deposed(ctx, run) {
			return errDeposed
		} else if err != nil {
			return client.IgnoreNotFound(err)
		}
		p.postEvents(&run.status, status)
		run.status = *status
		// If the DAGJob was just resumed, this write set a new startTime, so the deadline has to be
		// scheduled again.
		p.enforceStops(run)
	}
	if snapshot.Revision > run.persisted {
		run.persisted = snapshot.Revision
		run.driver.Send(scheduler.Persisted{Revision: snapshot.Revision})
	}
	return nil
}

func (r *run) statusOf(snapshot *scheduler.Snapshot, now time.Time) *v1alpha1.DAGJobStatus {
	status, saved := r.status, *r.status.Driver
	status.Conditions, status.Driver = slices.Clone(status.Conditions), &saved
	// A message ends with a command's stderr. Its colour codes are removed, as kubectl would print them as
	// text.
	shown := *snapshot
	shown.Message = terminal.Plain(shown.Message)
	progress.Apply(&status, shown, r.generation, now)
	if len(snapshot.Ledger) > 0 {
		saved.Ledger, saved.Inherited = snapshot.Ledger, false
	}
	if r.omitStages {
		status.Stages = nil
	}
	return &status
}

// storeLess stores a smaller status when the spec is so large that the whole status does not fit. It first
// leaves out the stages and then, if the DAGJob has ended, the ledger. If the status is still too large the
// DAGJob fails, because it cannot continue without its ledger or succeed without its results.
func (p *pass) storeLess(ctx context.Context, run *run, status *v1alpha1.DAGJobStatus) (*v1alpha1.DAGJobStatus, error) {
	run.omitStages, status.Stages = true, nil
	err := p.store(ctx, status, p.inEpoch(run))
	if tooLarge(err) && status.Phase.Terminal() {
		status.Driver.Ledger = nil
		err = p.store(ctx, status, p.inEpoch(run))
	}
	if tooLarge(err) {
		status.Driver.Ledger = nil
		status = &v1alpha1.DAGJobStatus{StartTime: status.StartTime, Driver: status.Driver}
		markFailed(status, fault.LimitExceeded, noRoom, run.generation, p.now())
		err = p.store(ctx, status, p.inEpoch(run))
	}
	return status, err
}

// tooLarge reports whether a write failed because of the object's size. It also matches the errors of etcd
// and of its client, which the API server passes on as internal errors.
func tooLarge(err error) bool {
	return err != nil && (apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "message larger than max"))
}

// deposed reports whether another operator has taken the DAGJob over. It reads the DAGJob again, because the
// API server does not say which test of a patch failed.
func (p *pass) deposed(ctx context.Context, run *run) bool {
	job := &stored.Job{}
	if err := p.live.Get(ctx, p.key, job); err != nil {
		return false
	}
	return job.UID != p.job.UID || job.Status.Driver == nil || job.Status.Driver.Epoch != run.builder.Epoch
}

// fail ends a DAGJob that has no driver.
func (p *pass) fail(ctx context.Context, status *v1alpha1.DAGJobStatus, reason fault.Reason, message string, guard []patchOp) error {
	markFailed(status, reason, message, p.job.Generation, p.now())
	if err := p.store(ctx, status, guard); err != nil {
		return err
	}
	p.postEvents(&p.job.Status, status)
	return nil
}

func markFailed(status *v1alpha1.DAGJobStatus, reason fault.Reason, message string, generation int64, now time.Time) {
	status.Phase, status.Reason = v1alpha1.PhaseFailed, string(reason)
	status.Message = progress.Shorten(message, progress.MaxMessageBytes)
	status.Progress.Executors = 0
	progress.SyncConditions(status, generation, now)
}

// patchOp is an operation of a JSON patch. Unlike an update, a patch does not send the spec back,
// and does not fail because a user has just edited it.
type patchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// unchanged returns a guard that makes a patch fail with a conflict if the DAGJob has changed since this
// pass read it.
func (p *pass) unchanged() []patchOp {
	return []patchOp{{"replace", "/metadata/resourceVersion", p.job.ResourceVersion}}
}

// inEpoch returns a guard that makes a patch fail as invalid once another operator has taken the DAGJob
// over.
func (p *pass) inEpoch(run *run) []patchOp {
	return []patchOp{{"test", "/metadata/uid", p.job.UID}, {"test", "/status/driver/epoch", run.builder.Epoch}}
}

func (p *pass) store(ctx context.Context, status *v1alpha1.DAGJobStatus, guard []patchOp) error {
	return p.patchStatus(ctx, guard, patchOp{"add", "/status", status})
}

func (p *pass) patchStatus(ctx context.Context, guard []patchOp, changes ...patchOp) error {
	patch, err := json.Marshal(slices.Concat(guard, changes))
	if err != nil {
		return err
	}
	target := &stored.Job{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name}}
	return p.client.Status().Patch(ctx, target, client.RawPatch(types.JSONPatchType, patch))
}

// routineWaits are the reasons that come and go in a healthy run, and so make no Event.
var routineWaits = []fault.Reason{"", fault.StartingExecutors, fault.Recovering, fault.Retrying}

// postEvents posts an Event for each milestone between two stored statuses.
func (p *pass) postEvents(old, status *v1alpha1.DAGJobStatus) {
	reason, changed := fault.Reason(status.Reason), status.Phase != old.Phase
	switch {
	case changed && status.Phase == v1alpha1.PhaseFailed:
		p.warn(reason, status.Message)
	case changed && (status.Phase.Terminal() || status.Phase == v1alpha1.PhaseSuspended):
		p.note(string(status.Phase), cmp.Or(status.Message, status.Progress.Tasks+" tasks are done"))
	case changed && old.Phase == v1alpha1.PhaseSuspended:
		p.note("Resumed", "spec.suspend is no longer set")
	case status.Reason != old.Reason && !slices.Contains(routineWaits, reason):
		p.warn(reason, status.Message)
	}
}

func (p *pass) note(reason, text string) {
	p.events.Eventf(p.job, nil, corev1.EventTypeNormal, reason, eventAction, "%s", progress.Shorten(text, maxNoteBytes))
}

func (p *pass) warn(reason fault.Reason, text string) {
	p.events.Eventf(p.job, nil, corev1.EventTypeWarning, string(reason), eventAction, "%s", progress.Shorten(text, maxNoteBytes))
}
