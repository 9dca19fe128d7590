// Package diagnosis explains why a run was slow. Its Tracker applies rules to each stage's tasks,
// and FindCriticalPath names the stages that decided the run's length.
package diagnosis

import (
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

const (
	// maxMeasures bounds the sample of tasks from which a stage's medians are taken.
	maxMeasures = 512
	// maxFindings bounds the findings of a run. Nobody would read more.
	maxFindings = 100
)

// measure is what the rules need to know of a task that succeeded.
type measure struct {
	partition, executor int
	time                time.Duration
	records, bytes      int64
	// running is set if the task has not ended yet. Its time is then the time so far, and its input is
	// unknown.
	running bool
}

// observation gathers the measures of a stage's tasks, in bounded memory. It is kept across attempts until
// one succeeds, because the tasks of a failed attempt keep running.
type observation struct {
	stage      events.Stage
	partitions int
	// attempt and span are those of the latest attempt.
	attempt int
	span    runstate.Span
	// slots is the largest number of slots that the stage's pool had during the attempt.
	slots   int
	totals  runstate.Totals
	running map[int64]events.Task
	// sample holds every 2^level-th task, in the order in which they ended.
	sample           []measure
	level            int
	slowest, largest measure
	// hotKey is the commonest key of the largest task.
	hotKey        string
	hotKeyRecords int64
}

func (o *observation) add(e *events.TaskEnd) {
	if delete(o.running, e.Task.ID); e.Result != events.Succeeded {
		return
	}
	m := measure{
		partition: e.Task.Partition, executor: e.Task.Executor, time: e.Metrics.RunTime,
		records: e.Metrics.InputRecords + e.Metrics.ShuffleReadRecords,
		bytes:   e.Metrics.InputBytes + e.Metrics.ShuffleReadBytes,
	}
	if o.totals.Succeeded%(1<<o.level) == 0 {
		o.sample = append(o.sample, m)
	}
	if len(o.sample) > maxMeasures {
		for i := 0; i < len(o.sample); i += 2 {
			o.sample[i/2] = o.sample[i]
		}
		o.sample = o.sample[:maxMeasures/2+1]
		o.level++
	}
	o.totals.Count(e.Result, &e.Metrics)
	if m.time > o.slowest.time {
		o.slowest = m
	}
	if m.records > o.largest.records || m.records == o.largest.records && m.bytes > o.largest.bytes {
		o.largest, o.hotKey, o.hotKeyRecords = m, e.Metrics.HotKey, e.Metrics.HotKeyRecords
	}
}

// soFar is the observation as if the attempt and its tasks ended now.
func (o observation) soFar(now time.Time) *observation {
	o.span.End = o.span.Until(now)
	for _, id := range slices.Sorted(maps.Keys(o.running)) {
		if t := o.running[id]; now.Sub(t.Started) > o.slowest.time {
			o.slowest = measure{partition: t.Partition, executor: t.Executor, time: now.Sub(t.Started), running: true}
		}
	}
	return &o
}

// typical returns the median of each figure. Of two middle values it takes the lower.
func (o *observation) typical() measure {
	median := func(of func(measure) int64) int64 {
		values := make([]int64, len(o.sample))
		for i, m := range o.sample {
			values[i] = of(m)
		}
		slices.Sort(values)
		return values[(len(values)-1)/2]
	}
	return measure{
		time:    time.Duration(median(func(m measure) int64 { return int64(m.time) })),
		records: median(func(m measure) int64 { return m.records }),
		bytes:   median(func(m measure) int64 { return m.bytes }),
	}
}

// Tracker observes each unfinished stage, and applies the rules to it whenever an attempt closes.
type Tracker struct {
	stages   []events.Stage
	kinds    map[string]events.Step
	open     map[int]*observation
	pods     podWaits
	findings []runstate.Finding
	// now is the time of the latest task, executor or heartbeat.
	now time.Time
}

// NewTracker returns a tracker without findings.
func NewTracker() *Tracker {
	return &Tracker{open: map[int]*observation{}, pods: newPodWaits()}
}

// OnEvent implements runstate.Tracker.
func (d *Tracker) OnEvent(e events.Event) {
	switch e := e.(type) {
	case events.TaskStart:
		if o := d.open[e.Task.Stage]; o != nil {
			o.running[e.Task.ID] = e.Task
		}
	case events.TaskEnd:
		if o := d.open[e.Task.Stage]; o != nil {
			d.now = e.Time
			o.add(&e)
		}
	case events.ExecutorMetricsUpdate:
		d.now = e.Time
	case events.Dropped:
		for _, o := range d.open {
			clear(o.running)
		}
	case events.ApplicationStart:
		d.stages, d.kinds, d.pods = e.Stages, runstate.Graph{Steps: e.Steps}.ByName(), newPodWaits()
		d.pods.start = e.Time
		clear(d.open)
	case events.StageSubmitted:
		d.submit(&e)
	case events.StageCompleted:
		d.complete(&e)
	case events.ExecutorAdded:
		d.now = e.Time
		d.pods.add(&e, d.open)
	case events.ExecutorRemoved:
		d.pods.remove(&e)
	case events.ApplicationEnd:
		d.findings = d.soFar(e.Time)
		d.pods = newPodWaits()
		clear(d.open)
	}
}

func (d *Tracker) submit(e *events.StageSubmitted) {
	if e.Stage < 0 || e.Stage >= len(d.stages) {
		return
	}
	stage := &d.stages[e.Stage]
	o := d.open[e.Stage]
	if o == nil {
		o = &observation{stage: *stage, running: map[int64]events.Task{}}
		d.open[e.Stage] = o
	}
	o.attempt, o.partitions, o.span, o.slots = e.Attempt, e.Partitions, runstate.Span{Start: e.Time}, d.pods.slots[stage.Pool]
}

func (d *Tracker) complete(e *events.StageCompleted) {
	o := d.open[e.Stage]
	if o == nil || o.attempt != e.Attempt {
		return
	}
	o.span.End, o.totals.Metrics = e.Time, e.Metrics
	d.findings = merge(d.findings, d.diagnose(o))
	if e.Result == events.Succeeded {
		delete(d.open, e.Stage)
	} else {
		// Tasks that still run may be killed next, and a killed task gives no measure. So the slowest is
		// recorded now.
		o.slowest = o.soFar(e.Time).slowest
	}
}

// merge returns known with those of found whose kind is new for their stage. It does not change known.
func merge(known, found []runstate.Finding) []runstate.Finding {
	known = slices.Clip(known)
	for _, f := range found {
		same := func(g runstate.Finding) bool { return g.Kind == f.Kind && g.Stage == f.Stage }
		if len(known) < maxFindings && !slices.ContainsFunc(known, same) {
			known = append(known, f)
		}
	}
	return known
}

// soFar returns the findings up to now. It includes unfinished stages that are at least half done, as their
// medians are reliable by then.
func (d *Tracker) soFar(now time.Time) []runstate.Finding {
	found := merge(d.findings, d.pods.diagnose(now))
	for _, id := range slices.Sorted(maps.Keys(d.open)) {
		if o := d.open[id]; 2*o.totals.Succeeded >= o.partitions {
			found = merge(found, d.diagnose(o.soFar(now)))
		}
	}
	return found
}

// Fill implements runstate.Tracker.
func (d *Tracker) Fill(s *runstate.State) { s.Findings = d.soFar(d.now) }

// Restore implements runstate.Tracker.
func (d *Tracker) Restore(s *runstate.State) { d.findings = s.Findings }
