package pipeline

import (
	"sync"

	"dagjob.dev/dagjob/internal/dag"
)

// A take wants the first records in the order of partitions. So once earlier partitions have given enough,
// a later one cannot matter, and its task writes an empty block without reading anything. Each executor finds
// that out from its own tasks, which costs the scheduler nothing.
//
// The empty block is right only while the earlier partitions keep their records. That holds within a leg that
// has no command and no cached input: its partitions share one input digest, so they are discarded together.

// takenLegs holds what an executor's tasks have given to takes.
type takenLegs struct {
	mu   sync.Mutex
	legs map[takenKey]*taken
}

type takenKey struct {
	leg   int
	stage int
	input uint64
}

type taken struct {
	// counted holds the partitions whose records add up to records. last is the highest of them.
	counted map[int]bool
	records int64
	last    int
	// totals merges those of all the tasks.
	totals dag.Totals
}

// withTaken calls use with the record of the task's leg, if that leg can stop early.
func (t *task) withTaken(leg share, use func(*taken)) {
	if t.stage.Role != dag.RoleTake || leg.Cached != dag.NoStage || len(t.plan.Commands(leg.Leg)) > 0 {
		return
	}
	number, _ := t.Inputs.Layout.Locate(t.Partition)
	all, key := &t.runner.taken, takenKey{leg: number, stage: t.Stage, input: t.Input}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.legs == nil {
		all.legs = map[takenKey]*taken{}
	}
	if all.legs[key] == nil {
		all.legs[key] = &taken{counted: map[int]bool{}}
	}
	use(all.legs[key])
}

// noteTaken records what a take's task has given.
func (t *task) noteTaken(leg share) {
	records := t.report.Output.Totals.Records
	t.withTaken(leg, func(so *taken) {
		so.totals.Merge(t.report.Output.Totals)
		if records > 0 && so.records < t.step().Limit && !so.counted[leg.index] {
			so.counted[leg.index], so.records, so.last = true, so.records+records, max(so.last, leg.index)
		}
	})
}

// unneeded reports whether the task's records cannot reach the result.
func (t *task) unneeded(leg share) bool {
	enough := false
	t.withTaken(leg, func(so *taken) {
		// A field that no record has fails its select, so the search for one that is still missing goes on.
		enough = so.records >= t.step().Limit && leg.index > so.last && so.totals.Sought&^so.totals.Found == 0
	})
	return enough || t.plan.Peek.LeavesOut(t.Stage, t.Partition)
}

// writeNothing ends an unneeded task.
func (t *task) writeNothing(leg share) error {
	// Its input was not set aside, so the step has not failed on every input.
	t.report.Output.Totals.Accepted = true
	end, err := t.openSink(leg)
	if err == nil {
		defer end.close()
		err = end.finish()
	}
	return blame(t.step(), err)
}
