// Package listeners_test measures what listening costs a real run.
package listeners_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/executor"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/metrics"
	"dagjob.dev/dagjob/internal/local"
)

const (
	executorVerb = "executor"
	tasks        = 100_000
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == executorVerb {
		os.Exit(executor.Main(os.Args[2:]))
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// drive runs n tasks of one record each, the kind on which listeners weigh most.
func drive(t testing.TB, n int, post func([]events.Event)) {
	job := &v1alpha1.DAGJob{}
	must(t, yaml.UnmarshalStrict(fmt.Appendf(nil,
		"steps: [{name: ns, range: {end: %d}, partitions: %[1]d}, {name: total, from: [ns], count: {}}]", n), &job.Spec))
	self, err := os.Executable()
	must(t, err)
	host, err := local.New(job, local.Options{Executor: []string{self, executorVerb}, Stderr: os.Stderr})
	must(t, err)
	must(t, host.Run(t.Context(), post))
	if job.Status.Phase != v1alpha1.PhaseSucceeded {
		t.Fatalf("%s: %s", job.Status.Phase, job.Status.Message)
	}
}

// driveHeard is drive with the operator's listeners, which must hear of every task.
func driveHeard(t testing.TB, n int) {
	m, err := metrics.New(prometheus.NewRegistry())
	must(t, err)
	run := listener.NewRun(listener.RunOptions{})
	run.Add("Metrics", m.Listener())
	drive(t, n, run.Post)
	run.Close()
	s := run.State()
	if done := s.Stages[0].Totals().Succeeded; done != n || s.Application.Dropped > 0 {
		t.Fatalf("the listeners counted %d of %d tasks, and missed %d events", done, n, s.Application.Dropped)
	}
}

func TestListenersHearEveryTaskOfARealRun(t *testing.T) { driveHeard(t, 200) }

// BenchmarkListenerCost makes the same local run without listeners and with them, in turn, and
// compares the medians. Give it -benchtime 5x or more.
func BenchmarkListenerCost(b *testing.B) {
	rate := func(run func()) float64 {
		start := time.Now()
		run()
		return tasks / time.Since(start).Seconds()
	}
	var off, on []float64
	for b.Loop() {
		off = append(off, rate(func() { drive(b, tasks, func([]events.Event) {}) }))
		on = append(on, rate(func() { driveHeard(b, tasks) }))
	}
	median := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
	b.ReportMetric(median(off), "tasks/s-off")
	b.ReportMetric(median(on), "tasks/s-on")
	b.ReportMetric(100*(1-median(on)/median(off)), "%-of-throughput")
}
