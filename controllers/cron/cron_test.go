package cron_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/controllers/cron"
	"dagjob.dev/dagjob/controllers/stored"
)

// world is an API server with one CronDAGJob, and a clock.
type world struct {
	*testing.T
	client.Client
	now time.Time
	// fails says whether the next write fails. days holds the DAY of each DAGJob that was ever created.
	fails  func() bool
	days   []string
	events events.FakeRecorder
}

var key = client.ObjectKey{Namespace: "team", Name: "nightly"}

func newWorld(t *testing.T, created time.Time, steps string) *world {
	w := &world{T: t, now: created, fails: func() bool { return false }}
	scheme := runtime.NewScheme()
	w.check(stored.AddToScheme(scheme))
	object := &stored.Cron{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: "uid", CreationTimestamp: metav1.NewTime(created)},
		Spec: fmt.Appendf(nil, `{"schedule": "30 2 * * *", "timeZone": "Europe/Oslo", "successfulJobsHistoryLimit": 0,
			"timeParams": [{"name": "DAY", "format": "%%F"}], "jobTemplate": {"spec": {"steps": %s}}}`, steps),
	}
	lost := errors.New("the connection broke")
	w.Client = fake.NewClientBuilder().WithScheme(scheme).WithObjects(object).WithStatusSubresource(object).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			if w.fails() {
				return lost
			}
			object.SetCreationTimestamp(metav1.NewTime(w.now))
			if err := c.Create(ctx, object); err != nil {
				return err
			}
			spec, err := object.(*stored.Job).DecodeSpec()
			w.check(err)
			if w.days = append(w.days, spec.Params["DAY"]); w.fails() {
				return lost
			}
			return nil
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, object client.Object, _ ...client.SubResourceUpdateOption) error {
			if w.fails() {
				return lost
			}
			return c.Status().Update(ctx, object)
		},
	}).Build()
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// reconcile is one pass of an operator that has just started.
func (w *world) reconcile() (reconcile.Result, error) {
	r := &cron.Reconciler{Client: w.Client, Live: w.Client, Events: &w.events, Now: func() time.Time { return w.now }}
	return r.Reconcile(w.Context(), reconcile.Request{NamespacedName: key})
}

// endJobs ends every DAGJob, and deletes it as a time to live of 0 would.
func (w *world) endJobs(timeToLive bool) {
	var list stored.JobList
	w.check(w.List(w.Context(), &list))
	for i := range list.Items {
		job := &list.Items[i]
		job.Status.Phase = v1alpha1.PhaseSucceeded
		w.check(w.Update(w.Context(), job))
		wait, err := cron.AwaitsCursor(w.Context(), w.Client, job)
		if w.check(err); timeToLive && !wait {
			w.check(w.Delete(w.Context(), job))
		}
	}
}

func TestEachNightRunsOnceThroughOutagesAndClockChanges(t *testing.T) {
	const nights = 8
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		start := []time.Time{time.Date(2026, 3, 24, 12, 0, 0, 0, time.UTC), time.Date(2026, 10, 20, 12, 0, 0, 0, time.UTC)}[seed%2]
		w, end := newWorld(t, start, `[{"name": "a", "run": {"script": "true"}}]`), start.AddDate(0, 0, nights)
		w.fails = func() bool { return random.IntN(4) == 0 }
		for {
			result, err := w.reconcile()
			w.endJobs(random.IntN(2) == 0)
			if err == nil && w.now.Equal(end) && result.RequeueAfter > time.Minute {
				break
			} else if w.now.Equal(end) {
				end = end.Add(10 * time.Second)
			}
			if w.now = w.now.Add(result.RequeueAfter); random.IntN(8) == 0 {
				w.now = w.now.Add(time.Duration(random.IntN(60)) * time.Hour)
			}
			if w.now.After(end) {
				w.now = end
			}
		}
		var want []string
		for night := range nights {
			want = append(want, start.AddDate(0, 0, night+1).Format(time.DateOnly))
		}
		if diff := cmp.Diff(want, w.days); diff != "" {
			t.Errorf("seed %d: %s", seed, diff)
		}
	}
}

func TestAnInvalidTemplateShowsBeforeItsTime(t *testing.T) {
	w := newWorld(t, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), `[{"name": "a", "from": ["b"], "count": {}}]`)
	w.events.Events = make(chan string, 10)
	for range 2 {
		_, err := w.reconcile()
		w.check(err)
	}
	var object stored.Cron
	w.check(w.Get(t.Context(), key, &object))
	const want = "spec.jobTemplate.spec.steps[0].from[0]"
	if ready := object.Status.Conditions[0]; ready.Status != metav1.ConditionFalse || !strings.HasPrefix(ready.Message, want) {
		t.Errorf("the condition is %+v", ready)
	}
	if count := len(w.events.Events); count != 1 || !strings.HasPrefix(<-w.events.Events, "Warning InvalidSpec "+want) {
		t.Errorf("%d Events, or the wrong one", count)
	}
}
