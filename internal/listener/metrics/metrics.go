// Package metrics is the listener that feeds Prometheus. No label names a DAGJob or a namespace,
// so the number of series is fixed.
package metrics

import (
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// Metrics holds the series that all runs share.
type Metrics struct {
	active, executors, slots, running, blockBytes prometheus.Gauge
	finished, jobs, stages, tasks, removed, bytes *prometheus.CounterVec
	dropped                                       prometheus.Counter
	runSeconds, taskSeconds, startSeconds         prometheus.Histogram
}

// New registers the series.
func New(registerer prometheus.Registerer) (*Metrics, error) {
	var errs []error
	register := func(c prometheus.Collector) { errs = append(errs, registerer.Register(c)) }
	gauge := func(name, help string) prometheus.Gauge {
		g := prometheus.NewGauge(prometheus.GaugeOpts{Name: "dagjob_" + name, Help: help})
		register(g)
		return g
	}
	counter := func(name, help, label, values string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "dagjob_" + name, Help: help}, []string{label})
		// Each series is created at 0, so that Prometheus's increase() counts its first increment.
		for value := range strings.FieldsSeq(values) {
			c.WithLabelValues(value)
		}
		register(c)
		return c
	}
	histogram := func(name, help string, least float64, buckets int) prometheus.Histogram {
		h := prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "dagjob_" + name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 2, buckets),
		})
		register(h)
		return h
	}
	const results = "Succeeded Failed Killed"
	m := &Metrics{
		active:       gauge("runs_active", "DAGJobs that this operator is driving."),
		executors:    gauge("executors", "Executors that are ready."),
		slots:        gauge("slots", "Task slots of the executors that are ready."),
		running:      gauge("tasks_running", "Tasks in a slot."),
		blockBytes:   gauge("block_bytes", "Cached, shuffled and checkpointed data held for running DAGJobs."),
		finished:     counter("runs_total", "DAGJobs that have ended.", "phase", "Succeeded Failed Cancelled"),
		jobs:         counter("jobs_total", "Jobs that have ended.", "result", results),
		stages:       counter("stages_total", "Stage attempts that have ended.", "result", results),
		tasks:        counter("tasks_total", "Tasks that have ended.", "result", results+" FetchFailed ExecutorLost"),
		removed:      counter("executors_removed_total", "Executors that have left.", "cause", "Released Lost"),
		bytes:        counter("bytes_total", "Data moved by the stages that have ended.", "kind", "Input Output ShuffleRead ShuffleWrite Spill"),
		runSeconds:   histogram("run_duration_seconds", "Time from a DAGJob's start, or take-over, to its end.", 1, 17),
		taskSeconds:  histogram("task_duration_seconds", "Time of a task in its slot.", 0.001, 23),
		startSeconds: histogram("executor_start_seconds", "Time from asking for a pod to its executor being ready.", 0.25, 12),
		dropped: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "dagjob_events_dropped_total", Help: "Task-level events that these metrics missed by falling behind.",
		}),
	}
	register(m.dropped)
	return m, errors.Join(errs...)
}

// Listener counts the events of one run. It remembers what it has added to the gauges, so that Close can
// subtract it.
type Listener struct {
	*Metrics
	start     time.Time
	executors map[int]int
	running   map[int64]int
	blocks    map[int]int64
	jobs      map[int]bool
	// ended caches the counter for result, the last task's result. The next task nearly always has the same,
	// so this saves a lookup.
	result events.Result
	ended  prometheus.Counter
}

// Listener returns the listener for a new run, which must be closed.
func (m *Metrics) Listener() *Listener {
	m.active.Inc()
	return &Listener{
		Metrics: m, executors: map[int]int{}, running: map[int64]int{}, blocks: map[int]int64{}, jobs: map[int]bool{},
	}
}

// OnEvent implements bus.Listener.
func (l *Listener) OnEvent(e events.Event) {
	switch e := e.(type) {
	case events.TaskStart:
		if _, known := l.running[e.Task.ID]; !known {
			l.running[e.Task.ID] = e.Task.Executor
			l.Metrics.running.Inc()
		}
	case events.TaskEnd:
		l.endTask(e.Task.ID)
		if l.ended == nil || l.result != e.Result {
			l.result, l.ended = e.Result, l.tasks.WithLabelValues(string(e.Result))
		}
		l.ended.Inc()
		l.taskSeconds.Observe(e.Metrics.RunTime.Seconds())
	case events.Dropped:
		l.dropped.Add(float64(e.Count))
		l.endTasks()
	case events.StageCompleted:
		l.countStage(&e)
	case events.JobStart:
		l.jobs[e.Job] = true
	case events.JobEnd:
		// After a take-over, JobEnd is posted again for jobs that had already ended. Those have no JobStart
		// and are not counted again.
		if l.jobs[e.Job] {
			delete(l.jobs, e.Job)
			l.Metrics.jobs.WithLabelValues(string(e.Result)).Inc()
		}
	case events.ExecutorAdded:
		l.addExecutor(&e)
	case events.ExecutorRemoved:
		l.removed.WithLabelValues(map[bool]string{false: "Released", true: "Lost"}[e.Lost]).Inc()
		l.removeExecutor(e.Executor)
	case events.BlockUpdated:
		held := (&runstate.Dataset{Holdings: e.Holdings}).Held().Bytes
		l.blockBytes.Add(float64(held - l.blocks[e.Stage]))
		l.blocks[e.Stage] = held
	case events.ApplicationStart:
		l.start = e.Time
	case events.ApplicationEnd:
		l.finished.WithLabelValues(e.Phase).Inc()
		l.runSeconds.Observe(runstate.Span{Start: l.start}.Duration(e.Time).Seconds())
	}
}

func (l *Listener) endTask(id int64) {
	if _, known := l.running[id]; known {
		delete(l.running, id)
		l.Metrics.running.Dec()
	}
}

func (l *Listener) endTasks() {
	l.Metrics.running.Sub(float64(len(l.running)))
	clear(l.running)
}

func (l *Listener) countStage(e *events.StageCompleted) {
	l.stages.WithLabelValues(string(e.Result)).Inc()
	for kind, n := range map[string]int64{
		"Input": e.Metrics.InputBytes, "Output": e.Metrics.OutputBytes, "Spill": e.Metrics.SpilledBytes,
		"ShuffleRead": e.Metrics.ShuffleReadBytes, "ShuffleWrite": e.Metrics.ShuffleWriteBytes,
	} {
		l.bytes.WithLabelValues(kind).Add(float64(max(n, 0)))
	}
}

func (l *Listener) addExecutor(e *events.ExecutorAdded) {
	if _, known := l.executors[e.Executor]; known {
		return
	}
	l.executors[e.Executor] = e.Slots
	l.Metrics.executors.Inc()
	l.slots.Add(float64(e.Slots))
	if !e.Requested.IsZero() {
		l.startSeconds.Observe(e.Time.Sub(e.Requested).Seconds())
	}
}

func (l *Listener) removeExecutor(id int) {
	if slots, known := l.executors[id]; known {
		delete(l.executors, id)
		l.Metrics.executors.Dec()
		l.slots.Sub(float64(slots))
	}
	for task, executor := range l.running {
		if executor == id {
			l.endTask(task)
		}
	}
}

// Close takes the run out of the gauges. Call it once, after the bus has stopped.
func (l *Listener) Close() {
	l.endTasks()
	for id := range l.executors {
		l.removeExecutor(id)
	}
	for _, held := range l.blocks {
		l.blockBytes.Sub(float64(held))
	}
	l.active.Dec()
}
