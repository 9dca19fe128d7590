package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

// The simulation's retries. Between two DAGJobs, files and images may change, saved results may be deleted,
// and a release with other shuffle keys may take over.

const maxSimRetries = 2

// outside is the part of the world that a plan only names.
type outside struct {
	// files counts the changes to each read step's files, and images those to each pool's image.
	files, images map[int]uint64
	// keys is 1 once the shuffle keys have changed.
	keys uint32
}

func hasKeys(role dag.Role) bool {
	return role == dag.RoleMap || role == dag.RoleBounds || role == dag.RoleList
}

// changeKeys gives the stages that decide a partitioning new fingerprints, and leaves the later stages theirs.
func changeKeys(plan *dag.Plan) {
	for i := range plan.Stages {
		if hasKeys(plan.Stages[i].Role) {
			plan.Stages[i].Fingerprint++
		}
	}
}

// outsideOf returns the state of what a stage's tasks take from outside the plan.
func (sim *simulation) outsideOf(stage *dag.Stage) uint64 {
	switch {
	case stage.Role == dag.RoleList:
		return sim.files[stage.Step]
	case stage.HasCommand:
		return sim.images[stage.Pool]
	default:
		return 0
	}
}

func (sim *simulation) reportVersion(pool int) {
	sim.trace("pool %d shows its version", pool)
	sim.handle(PoolVersionSeen{Pool: pool, Version: 1 + sim.images[pool]})
}

// resume follows every stopped DAGJob, and some others, with one that has resumeFrom.
func (sim *simulation) resume() bool {
	if !sim.killed && (sim.faultMode != allFaults || sim.retries == maxSimRetries || sim.rand.IntN(3) > 0) {
		return false
	}
	// The host keeps an ended DAGJob until its pods have shown their versions.
	for pool := range sim.config.Plan.Pools {
		sim.reportVersion(pool)
	}
	last := sim.s.Snapshot()
	sim.persist(&last)
	for _, j := range sim.s.jobs {
		if j.succeeded() && !j.outcome.Skipped && !j.final.predatesInput() {
			sim.widths[j.ID] = j.final.width
		}
	}
	sim.trace("resume")
	sim.killed, sim.pods, sim.faults = false, nil, sim.faults+sim.rand.IntN(4)
	sim.retries++
	sim.config.Ledger, sim.config.Inherited, sim.stored = sim.stored, true, nil
	for id, out := range sim.store {
		out.Stored--
		sim.store[id] = out
	}
	sim.undisturbed = last.Phase == Succeeded && !slices.Contains(sim.random, true) && sim.keys == 0
	for range sim.rand.IntN(3) {
		sim.undisturbed = false
		sim.changeOutside()
	}
	sim.restart()
	return true
}

func (sim *simulation) changeOutside() {
	plan := sim.config.Plan
	switch kind := sim.rand.IntN(4); {
	case kind == 0:
		for step := range plan.Steps {
			sim.files[step] += sim.rand.Uint64N(2)
		}
	case kind == 1:
		sim.images[sim.rand.IntN(len(plan.Pools))]++
	case kind == 2:
		clear(sim.committed)
	case sim.keys == 0 && sim.retries == 1:
		sim.keys = 1
		changeKeys(plan)
		maps.DeleteFunc(sim.store, func(_ protocol.TaskID, out protocol.Output) bool { return hasKeys(plan.Stages[out.Stage].Role) })
	}
	sim.trace("outside: %+v, saved: %d", sim.outside, len(sim.committed))
}

// checkCurrent fails if a result goes back to files or an image that have since changed.
func (sim *simulation) checkCurrent(products []*product, seen map[*product]bool) error {
	for _, p := range products {
		if seen[p] {
			continue
		}
		if seen[p] = true; p.outside != sim.outsideOf(&sim.config.Plan.Stages[p.stage]) {
			return fmt.Errorf("a result uses task %d of partition %d.%d, which is stale", p.task, p.stage, p.partition)
		}
		if err := sim.checkCurrent(p.read, seen); err != nil {
			return err
		}
	}
	return nil
}
