package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
)

// The simulation's bad inputs. Whether a step fails on a record follows from the record's id, so the model
// knows what must be set aside whatever the partitions and the faults are.

// mayTolerate gives some steps a limit. A command that sets whole partitions aside gets one only where those
// are still the source's, as the model knows no others.
func mayTolerate(r *rand.Rand, steps []dag.Step, step *dag.Step) {
	able := step.Kind == dag.KindRead || step.Kind == dag.KindRun && (step.Run.Persistent || hasSourcePartitions(steps, step))
	if able && !step.Finally && r.IntN(4) == 0 {
		step.Tolerate = dag.Tolerance{Enabled: true, Inputs: []int64{1, 2, 1000, 1000}[r.IntN(4)]}
	}
}

func hasSourcePartitions(steps []dag.Step, step *dag.Step) bool {
	return !step.Kind.Shuffles() && step.Kind != dag.KindRejects && !slices.ContainsFunc(step.From, func(from int) bool {
		return steps[from].Tolerate.Enabled || !hasSourcePartitions(steps, &steps[from])
	})
}

func rejectsPartitions(step *dag.Step) bool { return step.Kind == dag.KindRun && !step.Run.Persistent }

// judge says whether a step leaves a record out, and whether it makes a reject of it. A partition's reject is
// its first record.
func judge(plan *dag.Plan, step int, id uint32) (bad, listed bool) {
	input := id
	if rejectsPartitions(&plan.Steps[step]) {
		input -= id % 1000 % simRecordsPerPartition
	}
	bad = plan.Steps[step].Tolerate.Enabled && outputs.Mix(uint64(input), uint64(step))%5 == 0
	return bad, bad && input == id
}

// siftIDs divides the records that a step is given.
func siftIDs(plan *dag.Plan, step int, ids []uint32) (kept, rejects []uint32) {
	for _, id := range ids {
		if bad, listed := judge(plan, step, id); listed {
			rejects = append(rejects, id)
		} else if !bad {
			kept = append(kept, id)
		}
	}
	return kept, rejects
}

func expectedRejects(plan *dag.Plan, step int) []uint32 {
	_, rejects := siftIDs(plan, step, givenIDs(plan, step))
	return rejects
}

// rejectsTooMuch reports whether a step must fail for its rejects, or reads or waits for one that must.
// A skipped step may or may not wait for others.
func rejectsTooMuch(plan *dag.Plan, step int, evenIfSkipped bool) bool {
	if !evenIfSkipped && isSkipped(plan, step) {
		return false
	}
	s := &plan.Steps[step]
	if rejects := int64(len(expectedRejects(plan, step))); rejects > s.Tolerate.Inputs || rejects > 0 && len(expectedIDs(plan, step)) == 0 {
		return true
	}
	return slices.ContainsFunc(slices.Concat(s.From, s.Broadcast, s.After, s.RejectsOf), func(other int) bool { return rejectsTooMuch(plan, other, evenIfSkipped) })
}

// takeRejects is the source of a rejects step, which has just fetched all the blocks of the step that it names.
func (c *computation) takeRejects() {
	for _, source := range c.result.read {
		c.result.records = append(c.result.records, source.rejects...)
	}
}

// setAside takes the bad records out of a task's result. It returns false if the task fails on them instead.
func (c *computation) setAside(stage *dag.Stage) bool {
	plan, at := c.config.Plan, [2]int{c.Stage, c.Partition}
	step := plan.Tolerant(stage)
	if step == nil || c.missing != nil {
		return true
	}
	c.result.records = slices.DeleteFunc(c.result.records, func(record simRecord) bool {
		bad, listed := judge(plan, stage.Step, record.id)
		if listed {
			c.result.rejects = append(c.result.rejects, record)
		}
		return bad
	})
	switch bad := len(c.result.rejects) > 0; {
	case c.SetAside != nil && (!bad || c.crashes[at]+simBlames-c.blames <= step.Retries):
		panic(fmt.Sprintf("task %+v sets aside an input that has crashed %d times", c.Task, c.crashes[at]))
	case !bad || c.SetAside != nil || !rejectsPartitions(step):
		return true
	}
	c.crashes[at]++
	if c.faultMode == allFaults && len(c.pod.queue) == 1 && c.rand.IntN(8) == 0 {
		c.lose(c.pod, fault.OutOfMemory)
	} else {
		why := &protocol.Failure{Reason: fault.CommandFailed, Step: step.Name, Rejection: "crashed"}
		c.report(c.pod, c.podTask, &protocol.Report{Outcome: protocol.Failed, Failure: why})
	}
	return false
}

func (c *computation) countRejects(role dag.Role, totals *dag.Totals) {
	totals.Rejected, totals.Accepted = int64(len(c.result.rejects)), len(c.result.records) > 0
	if role == dag.RoleCommand {
		totals.Records = totals.Rejected
	}
}

// checkRejects fails if a job got past a step's limit, or if the status miscounts.
func (sim *simulation) checkRejects(snapshot *Snapshot) error {
	plan := sim.config.Plan
	for _, j := range sim.s.jobs {
		if j.succeeded() && rejectsTooMuch(plan, j.Step, false) {
			return fmt.Errorf("%s succeeded, though too much was set aside", j.name)
		}
	}
	want, allRan := 0, snapshot.Phase == Succeeded && sim.retries == 0
	for step := range plan.Steps {
		want, allRan = want+len(expectedRejects(plan, step)), allRan && !isSkipped(plan, step)
	}
	// A run does not count the rejects of stages that it has no need of.
	if got := int(snapshot.Rejected); got > want || got < want && allRan {
		return fmt.Errorf("the status counts %d rejects, want %d", got, want)
	}
	return nil
}

func (sim *simulation) mustRefuseRejects() bool {
	return slices.ContainsFunc(sim.s.jobs, func(j *job) bool { return rejectsTooMuch(sim.config.Plan, j.Step, true) })
}
