//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// strayGoroutines covers idle connections, which come and go. It is less than one per DAGJob.
const strayGoroutines = 6

// metrics reads an operator pod's series.
func (e *env) metrics(pod *corev1.Pod) map[string]float64 {
	e.Helper()
	text, err := clientset.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, "8081", "metrics", nil).DoRaw(e.ctx)
	e.check(err)
	series := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if gap := strings.LastIndexByte(line, ' '); !strings.HasPrefix(line, "#") && gap > 0 {
			series[line[:gap]], err = strconv.ParseFloat(strings.TrimSpace(line[gap:]), 64)
			e.check(err)
		}
	}
	return series
}

// finishMany applies n small DAGJobs at once and waits for all of them.
func (e *env) finishMany(n int) {
	e.Helper()
	for i := range n {
		e.submit(fmt.Sprint("transient-", i), countSpec)
	}
	e.await("every DAGJob to succeed", func() bool {
		var jobs v1alpha1.DAGJobList
		e.check(cluster.List(e.ctx, &jobs, client.InNamespace(e.box.Namespace)))
		succeeded := 0
		for _, j := range jobs.Items {
			switch status := j.Status; {
			case status.Phase == v1alpha1.PhaseSucceeded && status.Results[0].Count == 100:
				succeeded++
			case status.Phase.Terminal():
				e.Fatalf("%s ended %s with %v: %s", j.Name, status.Phase, status.Results, status.Message)
			}
		}
		return succeeded == n
	})
}

func (e *env) comeAndGo(n int) {
	e.Helper()
	e.finishMany(n)
	e.kubectl("delete", "dagjobs", "--all", "--wait=false")
	e.await("the DAGJobs, their pods and their history to go", func() bool {
		return e.kubectl("get", "dagjobs,pods,configmaps", "-o", "name") == "configmap/kube-root-ca.crt\n"
	})
}

func (e *env) leavesNothing(n int) {
	e.Helper()
	leader := e.leader()
	// The first DAGJob starts what all later ones share.
	e.comeAndGo(1)
	before := e.metrics(leader)
	e.comeAndGo(n)

	var after map[string]float64
	e.await(fmt.Sprintf("the %g goroutines of before", before["go_goroutines"]), func() bool {
		after = e.metrics(leader)
		return after["go_goroutines"] <= before["go_goroutines"]+strayGoroutines
	})
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, old := before[name]; !old && (strings.HasPrefix(name, "dagjob_") || strings.Contains(name, "transient")) {
			e.Errorf("left the series %s", name)
		}
	}
}

func TestDAGJobsLeaveNothing(t *testing.T) { alone(t).leavesNothing(10) }
