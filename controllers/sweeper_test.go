package controllers

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"dagjob.dev/dagjob/internal/scheduler"
)

const (
	saveSpec  = "steps: [{name: a, items: [x]}, {name: out, from: [a], save: {path: 's3://bucket/out'}}]\n"
	storeSpec = saveSpec + "store: {path: 's3://bucket/store'}\n"
)

// ran leaves a DAGJob named job that has had a pod and has ended.
func ran(t *testing.T, spec string, phase scheduler.Phase) *world {
	w := started(t, spec, 1)
	w.pass("job")
	w.pass("job")
	w.finish("job", phase)
	return w
}

// sweep takes every record as far as it can go, and counts the records and pods that are left.
func (w *world) sweep() []int {
	w.Helper()
	s := &sweeper{client: w.api, live: w.api, namespace: "home", now: w.now}
	var records corev1.ConfigMapList
	for range 3 {
		for i := range records.Items {
			_, err := s.Reconcile(w.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&records.Items[i])})
			w.must(err)
		}
		w.must(w.api.List(w.Context(), &records))
	}
	return []int{len(records.Items), len(w.pods())}
}

func TestStoreIsSweptOnceNoJobNeedsIt(t *testing.T) {
	w := ran(t, storeSpec, scheduler.Succeeded)
	uid := string(w.job("job").UID)
	w.equal("while the DAGJob exists", w.sweep(), []int{1, 0})
	w.submit("heir", storeSpec+"resumeFrom: job")
	w.must(w.api.Delete(t.Context(), w.job("job")))
	w.equal("while its heir exists", w.sweep(), []int{1, 0})
	w.must(w.api.Delete(t.Context(), w.job("heir")))
	w.equal("once both are gone", w.sweep(), []int{1, 1})
	w.equal("arguments", strings.Join(w.pods()[0].Spec.Containers[0].Args, " "), "sweep --uid "+uid+" --store s3://bucket/store --save s3://bucket/out")

	failed := w.pods()[0]
	w.place(failed, "node1", "containerStatuses: [{name: executor, state: {terminated: {reason: Error, exitCode: 1}}}]")
	w.wait(sweepPause)
	w.equal("after a failure", []any{w.sweep(), w.pods()[0].UID != failed.UID}, []any{[]int{1, 1}, true})
	w.place(w.pods()[0], "node1", "containerStatuses: [{name: executor, state: {terminated: {reason: Completed, exitCode: 0}}}]")
	w.equal("after success", w.sweep(), []int{0, 0})
}

func TestSucceededSaveNeedsNoSweep(t *testing.T) {
	w := ran(t, saveSpec, scheduler.Succeeded)
	w.equal("succeeded", w.sweep(), []int{0, 0})
	w.equal("failed", ran(t, saveSpec, scheduler.Failed).sweep(), []int{1, 0})
}

func TestSweepIsGivenUp(t *testing.T) {
	deleted := func(refusal error) *world {
		w := ran(t, storeSpec, scheduler.Failed)
		w.must(w.api.Delete(t.Context(), w.job("job")))
		w.refuse = func(*corev1.Pod) error { return refusal }
		return w
	}
	w := deleted(forbidden("unable to create new content in namespace ns because it is being terminated"))
	w.equal("with the namespace", w.sweep(), []int{0, 0})

	w = deleted(nil)
	w.sweep()
	w.place(w.pods()[0], "", `conditions: [{type: PodScheduled, status: 'False', message: 'persistentvolumeclaim "data" is being deleted'}]`)
	w.equal("with the claim", w.sweep(), []int{0, 0})

	w = deleted(forbidden("exceeded quota: q"))
	w.equal("a full quota, at first", w.sweep(), []int{1, 0})
	w.wait(sweepPatience + sweepPause)
	w.equal("a full quota, in the end", w.sweep(), []int{0, 0})
}

func TestStoredSweepRecord(t *testing.T) {
	sample, err := os.ReadFile("testdata/sweep-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	record, err := readSweepRecord(&corev1.ConfigMap{Data: map[string]string{"sweep.json": string(sample)}})
	if err != nil || !record.Store || record.Pod.Name != "job-1a2b3c4d-sweep-0" || record.Due.Year() != 2027 {
		t.Errorf("version 1: %+v, %v", record, err)
	}
	_, err = readSweepRecord(&corev1.ConfigMap{Data: map[string]string{"sweep.json": `{"format": 2, "pod": []}`}})
	if err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("version 2: %v", err)
	}
}
