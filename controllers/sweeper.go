package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/controllers/podspec"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	// sweepPatience is how long a sweep may wait for quota or a node, run, and be tried again.
	sweepPatience = time.Hour
	// sweepPause is the time between two tries, and between two looks at a sweep that waits.
	sweepPause = 30 * time.Second
)

// sweeper runs the pod of each sweepRecord once no DAGJob needs the files that it removes.
type sweeper struct {
	client    client.Client
	live      client.Reader
	namespace string
	now       func() time.Time
}

func setupSweeper(mgr manager.Manager, namespace string) error {
	s := &sweeper{client: mgr.GetClient(), live: mgr.GetAPIReader(), namespace: namespace, now: time.Now}
	isSweeper := func(o client.Object) bool { return o.GetLabels()[podspec.LabelSweeper] != "" }
	jobEnds := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectNew.(*storedJob).Status.Phase.Terminal() },
	}
	podMatters := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool { return isSweeper(e.ObjectNew) },
	}
	return builder.ControllerManagedBy(mgr).Named("sweeper").
		For(&corev1.ConfigMap{}, builder.WithPredicates(predicate.NewPredicateFuncs(isSweeper))).
		Watches(&storedJob{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, job client.Object) []reconcile.Request {
			return s.recordsOf(ctx, slices.Concat([]string{string(job.GetUID())}, ancestorsOf(job.(*storedJob)))...)
		}), builder.WithPredicates(jobEnds)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, pod client.Object) []reconcile.Request {
			return s.recordsOf(ctx, pod.GetLabels()[v1alpha1.LabelUID])
		}), builder.WithPredicates(podMatters)).
		Complete(s)
}

func (s *sweeper) recordsOf(ctx context.Context, uids ...string) (requests []reconcile.Request) {
	for _, uid := range uids {
		var holders corev1.ConfigMapList
		if err := s.client.List(ctx, &holders, client.InNamespace(s.namespace), client.MatchingFields{byUID: uid}, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Could not list sweep records")
		}
		for i := range holders.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&holders.Items[i])})
		}
	}
	return requests
}

// Reconcile takes one record a step further.
func (s *sweeper) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	holder := &corev1.ConfigMap{}
	if err := s.client.Get(ctx, request.NamespacedName, holder); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	record, err := readSweepRecord(holder)
	if err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	if record.Due == nil {
		return s.await(ctx, holder, record)
	}
	// The cache may still show a record that the last pass discarded, whose pod must not be made again.
	if err := s.live.Get(ctx, request.NamespacedName, holder); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	done, err := s.sweep(ctx, record)
	if err != nil {
		return reconcile.Result{}, err
	}
	if done {
		return reconcile.Result{}, s.discard(ctx, holder, record)
	}
	return reconcile.Result{RequeueAfter: sweepPause}, nil
}

// await marks the record as due once the DAGJob, its heirs and its executors are all gone.
func (s *sweeper) await(ctx context.Context, holder *corev1.ConfigMap, record *sweepRecord) (reconcile.Result, error) {
	uid := record.Pod.Labels[v1alpha1.LabelUID]
	var own storedJobList
	if err := s.client.List(ctx, &own, client.MatchingFields{byUID: uid}, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if len(own.Items) > 0 {
		if own.Items[0].Status.Phase == v1alpha1.PhaseSucceeded && !record.Store {
			return reconcile.Result{}, s.discard(ctx, holder, record)
		}
		return reconcile.Result{}, nil
	}
	if needed, err := s.needed(ctx, record); needed || err != nil {
		return reconcile.Result{RequeueAfter: sweepPause}, err
	}
	record.Due = new(metav1.NewTime(s.now()))
	if err := record.writeTo(holder); err != nil {
		return reconcile.Result{}, err
	}
	if err := s.client.Update(ctx, holder); !apierrors.IsConflict(err) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{}, nil
}

func (s *sweeper) needed(ctx context.Context, record *sweepRecord) (bool, error) {
	uid, name := record.Pod.Labels[v1alpha1.LabelUID], record.Pod.Labels[v1alpha1.LabelName]
	var pods corev1.PodList
	if err := s.client.List(ctx, &pods, client.MatchingFields{byUID: uid}, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Namespace == record.Pod.Namespace && pod.Labels[podspec.LabelSweeper] == "" && lossOf(&pod) == nil
	}) {
		return true, nil
	}
	var jobs storedJobList
	if err := s.client.List(ctx, &jobs, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	if slices.ContainsFunc(jobs.Items, func(job storedJob) bool {
		unrecorded := job.Status.Phase == "" && job.controls().ResumeFrom == name
		return job.Namespace == record.Pod.Namespace && (unrecorded || slices.Contains(ancestorsOf(&job), uid))
	}) {
		return true, nil
	}
	// Files are deleted on the API server's word, not the cache's. Forbidden means that the
	// namespace is gone or no longer ours, which the pod's creation will find too.
	job := &storedJob{}
	err := s.live.Get(ctx, client.ObjectKey{Namespace: record.Pod.Namespace, Name: name}, job)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return false, nil
	}
	return string(job.UID) == uid, err
}

// sweep reports true when the files are gone, or when the sweep has been given up.
func (s *sweeper) sweep(ctx context.Context, record *sweepRecord) (bool, error) {
	giveUp := func(cause string) (bool, error) {
		log.FromContext(ctx).Info("Gave up cleaning after a deleted DAGJob", "pod", client.ObjectKeyFromObject(&record.Pod), "cause", cause)
		return true, nil
	}
	if s.now().Sub(record.Due.Time) > sweepPatience {
		return giveUp("it did not succeed within " + sweepPatience.String())
	}
	pod := &corev1.Pod{}
	err := s.live.Get(ctx, client.ObjectKeyFromObject(&record.Pod), pod)
	if apierrors.IsNotFound(err) {
		err = s.client.Create(ctx, record.Pod.DeepCopy())
	}
	ended := executorState(pod).Terminated
	switch found := obstacleOf(pod); {
	case apierrors.IsNotFound(err), err != nil && refusalOf(err).hopeless:
		return giveUp(err.Error())
	case apierrors.IsForbidden(err):
		return false, nil // The quota is full.
	case err != nil:
		return false, err
	case ended != nil && ended.ExitCode == 0:
		return true, nil
	case found.hopeless && (found.reason == fault.MissingReference || s.now().Sub(pod.CreationTimestamp.Time) > sweepPause):
		return giveUp(found.message)
	case lossOf(pod) != nil && s.now().Sub(pod.CreationTimestamp.Time) >= sweepPause:
		log.FromContext(ctx).Info("Trying a sweep again", "cause", lossOf(pod).message)
		return false, deletePod(ctx, s.client, pod, 0)
	}
	return false, nil
}

// discard deletes the pod first: a crash in between repeats the sweep, and leaves nothing behind.
func (s *sweeper) discard(ctx context.Context, holder *corev1.ConfigMap, record *sweepRecord) error {
	if record.Due != nil {
		err := s.client.Delete(ctx, &record.Pod, client.GracePeriodSeconds(0))
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return client.IgnoreNotFound(s.client.Delete(ctx, holder))
}
