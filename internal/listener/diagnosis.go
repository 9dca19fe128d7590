package listener

import (
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
)

const (
	// maxMeasures bounds the sample from which an attempt's medians are taken.
	maxMeasures = 512
	// maxFindings is more than anyone reads.
	maxFindings = 100
)

// Finding is something that made the run slower than it need be.
type Finding struct {
	// Kind is Skew, Straggler, Spill, TooFewPartitions, TooManyPartitions or WaitingForPods.
	Kind string `json:"kind"`
	// Stage is NoStage for a finding about the whole run.
	Stage    int    `json:"stageId"`
	Title    string `json:"title"`
	Evidence string `json:"evidence"`
	// Field is the path in the manifest that Advice is about.
	Field  string `json:"field"`
	Advice string `json:"advice"`
}

// NoStage stands where a stage id is optional.
const NoStage = -1

// measure is what the rules need to know of a task that succeeded.
type measure struct {
	partition, executor int
	time                time.Duration
	records, bytes      int64
	// running marks the exception: a task whose time is that so far, and whose input is unknown.
	running bool
}

// observation gathers a stage's measures, in bounded space. It lasts until an attempt succeeds,
// since tasks outlive those that do not.
type observation struct {
	stage      events.Stage
	partitions int
	// attempt and span are those of the latest attempt.
	attempt int
	span    Span
	// slots is the most that the stage's pool had meanwhile.
	slots   int
	totals  Totals
	running map[int64]events.Task
	// sample holds one in 2^level of the tasks, by their place in the order of ending.
	sample           []measure
	level            int
	slowest, largest measure
	// hotKey is that of the largest task.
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

// typical has the lower median of each figure.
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

// diagnosis watches each unfinished stage and judges it when an attempt closes.
type diagnosis struct {
	stages   []events.Stage
	kinds    map[string]events.Step
	open     map[int]*observation
	pods     podWaits
	findings []Finding
	// now is the time of the latest task, executor or heartbeat.
	now time.Time
}

func newDiagnosis() *diagnosis {
	return &diagnosis{open: map[int]*observation{}, pods: newPodWaits()}
}

func (d *diagnosis) OnEvent(e events.Event) {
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
		d.stages, d.kinds, d.pods = e.Stages, Graph{Steps: e.Steps}.ByName(), newPodWaits()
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

func (d *diagnosis) submit(e *events.StageSubmitted) {
	stage := at(d.stages, e.Stage)
	if stage == nil {
		return
	}
	o := d.open[e.Stage]
	if o == nil {
		o = &observation{stage: *stage, running: map[int64]events.Task{}}
		d.open[e.Stage] = o
	}
	o.attempt, o.partitions, o.span, o.slots = e.Attempt, e.Partitions, Span{Start: e.Time}, d.pods.slots[stage.Pool]
}

func (d *diagnosis) complete(e *events.StageCompleted) {
	o := d.open[e.Stage]
	if o == nil || o.attempt != e.Attempt {
		return
	}
	o.span.End, o.totals.Metrics = e.Time, e.Metrics
	d.findings = merge(d.findings, d.judge(o))
	if e.Result == events.Succeeded {
		delete(d.open, e.Stage)
	} else {
		// The tasks that still run may be about to be killed, and then leave no measure.
		o.slowest = o.soFar(e.Time).slowest
	}
}

// merge adds the findings whose kind is new for their stage. It leaves known as it was.
func merge(known, found []Finding) []Finding {
	known = slices.Clip(known)
	for _, f := range found {
		same := func(g Finding) bool { return g.Kind == f.Kind && g.Stage == f.Stage }
		if len(known) < maxFindings && !slices.ContainsFunc(known, same) {
			known = append(known, f)
		}
	}
	return known
}

// soFar also judges the unfinished stages that are half done, by which time their medians mean something.
func (d *diagnosis) soFar(now time.Time) []Finding {
	found := merge(d.findings, d.pods.judge(now))
	for _, id := range slices.Sorted(maps.Keys(d.open)) {
		if o := d.open[id]; 2*o.totals.Succeeded >= o.partitions {
			found = merge(found, d.judge(o.soFar(now)))
		}
	}
	return found
}

func (d *diagnosis) fill(s *State) { s.Findings = d.soFar(d.now) }

func (d *diagnosis) restore(s *State) { d.findings = s.Findings }
