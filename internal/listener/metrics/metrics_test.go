package metrics_test

import (
	"encoding/json"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/listener/metrics"
)

func newMetrics(t testing.TB) (*metrics.Metrics, *prometheus.Registry) {
	registry := prometheus.NewPedanticRegistry()
	m, err := metrics.New(registry)
	if err != nil {
		t.Fatal(err)
	}
	return m, registry
}

// series maps each name, with its label's value, to its value or its count of observations.
func series(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		values[family.GetName()] = 0
		for _, m := range family.GetMetric() {
			name := family.GetName()
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return values
}

func TestARunLeavesCountsButNoSeries(t *testing.T) {
	m, registry := newMetrics(t)
	expect := func(when string, want map[string]float64) {
		got := series(t, registry)
		for name, value := range want {
			if found, ok := got["dagjob_"+name]; !ok || found != value {
				t.Errorf("%s, %s is %v, want %v", when, name, found, value)
			}
		}
	}
	before := len(series(t, registry))
	finished, abandoned, s := m.Listener(), m.Listener(), listenertest.Start()
	s.Submit(listenertest.MapStage, 0, 2)
	s.Launch(listenertest.MapStage, 0)
	s.Add(events.BlockUpdated{Holdings: []events.Holding{{Bytes: 5}}}, events.BlockUpdated{Holdings: []events.Holding{{Bytes: 7}}})
	for _, e := range s.Events {
		abandoned.OnEvent(e)
	}
	expect("mid-run", map[string]float64{"runs_active": 2, "executors": 2, "slots": 4, "tasks_running": 1, "block_bytes": 7})

	for _, e := range listenertest.Sample().Events {
		finished.OnEvent(e)
	}
	finished.Close()
	abandoned.Close()
	expect("at the end", map[string]float64{
		"runs_active": 0, "executors": 0, "slots": 0, "tasks_running": 0, "block_bytes": 0, "runs_total Succeeded": 1,
		"jobs_total Succeeded": 1, "stages_total Succeeded": 3, "tasks_total Succeeded": 9, "tasks_total Failed": 2,
		"bytes_total Input": 8000, "task_duration_seconds": 11, "executor_start_seconds": 4,
	})
	if after := len(series(t, registry)); after != before {
		t.Errorf("there were %d series, and now there are %d", before, after)
	}
}

func TestTheDashboardShowsEveryMetricAndNoOther(t *testing.T) {
	dashboard, err := os.ReadFile("../../../charts/dagjob/dashboards/dagjob.json")
	if err != nil || !json.Valid(dashboard) {
		t.Fatal("the dashboard is missing or is not JSON:", err)
	}
	_, registry := newMetrics(t)
	known, shown := series(t, registry), map[string]bool{}
	for _, match := range regexp.MustCompile(`(dagjob_\w+?)(_bucket)?\b`).FindAllSubmatch(dashboard, -1) {
		shown[string(match[1])] = true
		if _, ok := known[string(match[1])]; !ok {
			t.Errorf("the dashboard asks for %s", match[0])
		}
	}
	for name := range known {
		if name = regexp.MustCompile(`\w+`).FindString(name); !shown[name] {
			t.Errorf("the dashboard leaves out %s", name)
		}
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkListeners measures the CPU time that the operator's listeners take per task, posting and
// garbage collection included, with a batch per task, which is the worst case.
func BenchmarkListeners(b *testing.B) {
	m, _ := newMetrics(b)
	s := listenertest.Start()
	run := listener.NewRun(listener.RunOptions{})
	run.Add("Metrics", m.Listener())
	s.Submit(listenertest.MapStage, 0, 1_000_000)
	s.PostTo(run)
	start, task := cpuTime(b), events.Task{Executor: 1, Started: s.Now}
	for b.Loop() {
		task.ID++
		run.Post([]events.Event{
			events.TaskStart{Task: task},
			events.TaskEnd{Time: s.Now, Task: task, Result: events.Succeeded, Metrics: listenertest.Even(0)},
		})
		// This many gather between deliveries at 30,000 tasks a second.
		if task.ID%600 == 0 {
			run.Sync()
		}
	}
	run.Close()
	perTask := float64(cpuTime(b)-start) / float64(task.ID)
	b.ReportMetric(perTask, "cpu-ns/task")
	b.ReportMetric(100*perTask*30_000/float64(time.Second), "%core-at-30k-tasks/s")
	if dropped := run.State().Application.Dropped; dropped > 0 {
		b.Fatalf("%d events were dropped", dropped)
	}
}
