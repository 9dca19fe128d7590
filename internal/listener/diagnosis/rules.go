package diagnosis

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// Each rule has a ratio, which detects that a figure is unusual, and a minimum, below which it is too small
// to be worth reporting.
const (
	outlierRatio = 4

	minSkewRecords = 10_000
	minSkewBytes   = 8 << 20
	// A key is named in a finding if it has at least 1/hotKeyShare of its partition's records.
	hotKeyShare = 4

	minStragglerDelay = 2 * time.Second
	// With fewer tasks there is no typical one to compare with.
	minStragglerTasks = 3
	// A straggler's extra time must be at least 1/stragglerShare of its stage's duration.
	stragglerShare = 4

	minSpillBytes = 1 << 20

	// Tasks that take this long are worth splitting if half of the slots are idle.
	longTask = 20 * time.Second
	// A stage with this many tasks that are this short spends most of its time starting and ending them.
	shortTask, manyTasks = 10 * time.Millisecond, 10_000
)

// evidence is an attempt with what the rules derive from it.
type evidence struct {
	*observation
	median measure
	// source is the step that decides the stage's partitions, and kind is that step's kind.
	source, kind string
	worker       string
}

func (d *Tracker) diagnose(o *observation) (found []runstate.Finding) {
	if o.stage.Chore || len(o.sample) == 0 || len(o.stage.Steps) == 0 {
		return nil
	}
	steps := o.stage.Steps
	e := evidence{observation: o, median: o.typical(), source: steps[0], worker: busiestStep(d.kinds, &o.stage)}
	// A command, or a step that reads a cached one, has the partitions of its input.
	for range len(d.kinds) {
		step := d.kinds[e.source]
		if len(step.From) == 0 || shuffles(step.Kind) {
			break
		}
		e.source = step.From[0]
	}
	e.kind = d.kinds[e.source].Kind
	for _, rule := range []func() (runstate.Finding, bool){e.skew, e.straggler, e.spill, e.tooFew, e.tooMany} {
		if f, ok := rule(); ok {
			f.Stage = o.stage.ID
			found = append(found, f)
		}
	}
	return found
}

// busiestStep is the step that a stage's time most likely goes to: its last command, or else its first step.
func busiestStep(steps map[string]events.Step, stage *events.Stage) (name string) {
	for i, step := range stage.Steps {
		if i == 0 || steps[step].Kind == "run" {
			name = step
		}
	}
	return name
}

func shuffles(kind string) bool {
	switch kind {
	case "aggregate", "group", "sort", "distinct", "join", "repartition":
		return true
	default:
		return false
	}
}

func stepField(step, field string) string { return fmt.Sprintf("steps[%s].%s", step, field) }

func (e *evidence) oversized(m measure) bool {
	return m.records >= outlierRatio*e.median.records && m.records-e.median.records >= minSkewRecords ||
		m.bytes >= outlierRatio*e.median.bytes && m.bytes-e.median.bytes >= minSkewBytes
}

func (e *evidence) overdue(m measure) bool {
	extra := m.time - e.median.time
	return m.time >= outlierRatio*e.median.time && extra >= minStragglerDelay &&
		extra*stragglerShare >= e.span.Duration(e.span.Start)
}

func (e *evidence) skew() (runstate.Finding, bool) {
	// Input files often differ in size, so a large partition of a source is reported only if it also took
	// long.
	if !e.oversized(e.largest) || !shuffles(e.kind) && !e.overdue(e.largest) {
		return runstate.Finding{}, false
	}
	f := runstate.Finding{
		Kind:  "Skew",
		Title: fmt.Sprintf("One partition of %s is far larger than the rest", e.source),
		Evidence: fmt.Sprintf("Partition %d read %s records (%s) in %s; the median task read %s (%s) in %s.",
			e.largest.partition, humanize.Comma(e.largest.records), runstate.FormatBytes(e.largest.bytes), runstate.FormatDuration(e.largest.time),
			humanize.Comma(e.median.records), runstate.FormatBytes(e.median.bytes), runstate.FormatDuration(e.median.time)),
		Field:  stepField(e.source, "partitions"),
		Advice: "Choose another number of partitions, or add a repartition step after it.",
	}
	switch {
	case e.hotKeyRecords > 0 && e.hotKeyRecords*hotKeyShare >= e.largest.records:
		f.Evidence += fmt.Sprintf(" The hot key is %q, with about %s records.", e.hotKey, humanize.Comma(e.hotKeyRecords))
		f.Field = stepField(e.source, e.kind+".key")
		if e.kind == "sort" {
			f.Field = stepField(e.source, "sort.order")
		}
		f.Advice = "A key cannot be split between partitions. Add a field to it, filter that key out first, " +
			"or use aggregate, which combines records before the shuffle."
	case e.kind == "read":
		f.Field = stepField(e.source, "read.path")
		f.Advice = "A compressed file is read by one task. Cut the large file into several, or add a repartition step after it."
	}
	return f, true
}

func (e *evidence) straggler() (runstate.Finding, bool) {
	if e.totals.Succeeded < minStragglerTasks || !e.overdue(e.slowest) || e.oversized(e.slowest) {
		return runstate.Finding{}, false
	}
	format := "Partition %d took %s on executor %d, against a median of %s, though its input was of a like size."
	if e.slowest.running {
		format = "Partition %d has run for %s on executor %d, against a median of %s."
	}
	return runstate.Finding{
		Kind:  "Straggler",
		Title: fmt.Sprintf("One task of %s held up its stage", e.worker),
		Evidence: fmt.Sprintf(format,
			e.slowest.partition, runstate.FormatDuration(e.slowest.time), e.slowest.executor, runstate.FormatDuration(e.median.time)),
		Field:  stepField(e.worker, "speculate"),
		Advice: "Set it to true, if the step is safe to run twice, to race a copy on another executor; or bound it with timeoutSeconds.",
	}, true
}

func (e *evidence) spill() (runstate.Finding, bool) {
	spilled := e.totals.Metrics.SpilledBytes
	return runstate.Finding{
		Kind:  "Spill",
		Title: fmt.Sprintf("Stage %d ran short of memory and spilled to disk", e.stage.ID),
		Evidence: fmt.Sprintf("Its tasks spilled %s; the largest read %s.",
			runstate.FormatBytes(spilled), runstate.FormatBytes(e.largest.bytes)),
		Field:  fmt.Sprintf("pools[%s].resources.limits.memory", e.stage.Pool),
		Advice: fmt.Sprintf("Raise it, give the pool fewer slots to share it, or raise %s.", stepField(e.source, "partitions")),
	}, spilled >= minSpillBytes
}

func (e *evidence) tooFew() (runstate.Finding, bool) {
	return runstate.Finding{
		Kind:  "TooFewPartitions",
		Title: fmt.Sprintf("%s has too few partitions to fill its pool", e.source),
		Evidence: fmt.Sprintf("Stage %d could use only %d of the %d slots of pool %s, and the median task took %s.",
			e.stage.ID, e.partitions, e.slots, e.stage.Pool, runstate.FormatDuration(e.median.time)),
		Field:  stepField(e.source, "partitions"),
		Advice: fmt.Sprintf("Raise it to at least %d.", e.slots),
	}, 2*e.partitions <= e.slots && e.median.time >= longTask && e.median.records > 1
}

func (e *evidence) tooMany() (runstate.Finding, bool) {
	return runstate.Finding{
		Kind:  "TooManyPartitions",
		Title: fmt.Sprintf("%s has so many partitions that its tasks do next to nothing", e.source),
		Evidence: fmt.Sprintf("Stage %d had %s partitions, and the median task took %s to read %s.",
			e.stage.ID, humanize.Comma(int64(e.partitions)), runstate.FormatDuration(e.median.time), runstate.FormatBytes(e.median.bytes)),
		Field:  stepField(e.source, "partitions"),
		Advice: "Lower it, or leave it unset so that it is chosen from the size of the data.",
	}, e.partitions >= manyTasks && e.median.time < shortTask
}
