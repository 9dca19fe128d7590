package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
)

// inheritance is what a stage that makes blocks was left by an earlier scheduler. The ledger may
// lag behind it, so nothing is used until it is known to have read what the parents hold now.
type inheritance struct {
	// blocks may hold several for one partition.
	blocks []inheritedBlock
	// grown means that blocks has changed since it was last compared with the seal.
	grown bool
}

type inheritedBlock struct {
	protocol.Output
	holder protocol.Holder
}

// recovered reports whether the wait for the existing executors is over, and ends it when it can.
func (s *Scheduler) recovered() bool {
	if s.recoverBy.IsZero() {
		return true
	}
	absent := func(e *executor) bool {
		return e.awaited && !e.added && (e.blocked.Reason == "" || e.blocked.Reason == fault.OperatorUnreachable)
	}
	if s.now.Before(s.recoverBy) && slices.ContainsFunc(s.executors, absent) {
		return false
	}
	s.recoverBy = time.Time{}
	for _, e := range slices.Clone(s.executors) {
		switch {
		case absent(e):
			ExecutorLost{Executor: e.ID, Message: "it did not return after the operator restarted"}.apply(s)
		case e.inventory != nil:
			s.takeResults(e)
		}
	}
	for _, e := range s.executors {
		if e.inventory != nil {
			s.takeTasks(e)
		}
	}
	return true
}

// amendInventory keeps up with the tasks that end while other inventories are awaited.
func (s *Scheduler) amendInventory(ev TaskEnd) {
	e := s.byID[ev.Executor]
	if e == nil || e.inventory == nil {
		return
	}
	if i := slices.IndexFunc(e.inventory.Tasks, func(t protocol.Task) bool { return t.ID == ev.Report.Output.Task }); i >= 0 {
		e.inventory.Tasks = slices.Delete(e.inventory.Tasks, i, i+1)
		if ev.Report.Outcome == protocol.Succeeded {
			e.inventory.Held = append(e.inventory.Held, ev.Report.Output)
		}
	}
}

// heirOf returns the stage that may use an earlier scheduler's task, or nil.
// A stage that makes no blocks checks it at once: thanks to the gate, a task at or above the floor
// read just what the ledger says.
func (s *Scheduler) heirOf(id protocol.TaskID, stageID, partition int) *stage {
	if stageID < 0 || stageID >= len(s.stages) || partition < 0 || id >= s.nextTask {
		return nil
	}
	st := s.stages[stageID]
	if st.Role.MakesBlocks() {
		if s.mainJobsOver() {
			return nil
		}
		return st
	}
	if st.Role == dag.RoleSurvey || st.action.over() || !st.shaped() || id < st.floor || partition >= st.width || st.done.Test(uint(partition)) {
		return nil
	}
	return st
}

func (s *Scheduler) takeResults(e *executor) {
	for i := range e.inventory.Held {
		out := &e.inventory.Held[i]
		switch st := s.heirOf(out.Task, out.Stage, out.Partition); {
		case st == nil:
			s.forget(e, out.Task)
		case st.Role.MakesBlocks():
			s.inherit(out, e)
		default:
			s.registerResult(st, out, e)
		}
	}
}

func (s *Scheduler) takeTasks(e *executor) {
	for _, spec := range e.inventory.Tasks {
		st := s.heirOf(spec.ID, spec.Stage, spec.Partition)
		if st == nil || s.tasks[spec.ID] != nil {
			orders := s.orders(e)
			orders.Kill = append(orders.Kill, spec.ID)
			continue
		}
		if st.Role.MakesBlocks() && st.inherited == nil {
			st.inherited = new(inheritance)
		}
		s.addTask(&task{Task: spec, stage: st, executor: e, adopted: true, raced: true})
	}
	e.inventory = nil
}

// announceAdopted tells listeners of the tasks that a new attempt finds already running.
func (s *Scheduler) announceAdopted(st *stage) {
	for _, p := range slices.Sorted(maps.Keys(st.tasks)) {
		for _, t := range st.tasks[p] {
			if t.adopted {
				if t.adopted, t.stageAttempt = false, st.attempts-1; !t.started.IsZero() {
					s.post(events.TaskStart{Task: t.event()})
				}
			}
		}
	}
}

// inherit notes a block on an executor, or with nil in the store, for checking.
func (s *Scheduler) inherit(out *protocol.Output, e *executor) {
	st := s.stages[out.Stage]
	if st.inherited == nil {
		st.inherited = new(inheritance)
	}
	st.inherited.blocks = append(st.inherited.blocks, inheritedBlock{Output: *out, holder: s.holderOf(out, e)})
	st.inherited.grown, s.resubmit = true, true
}

func (s *Scheduler) surveyed(found []protocol.Output) {
	s.closeAttempt(s.survey, events.Succeeded, "")
	s.survey = nil
	for i := range found {
		out := &found[i]
		st := s.heirOf(out.Task, out.Stage, out.Partition)
		// A resumed DAGJob lists files afresh, since they may have been mended.
		if st != nil && st.Role.MakesBlocks() && out.Stored < 0 && (st.Role != dag.RoleList || out.Stored == protocol.InStore) {
			s.inherit(out, nil)
		}
	}
}

// checkInheritance takes up what is good of a stage's inheritance, as soon as that can be told.
func (s *Scheduler) checkInheritance(st *stage) {
	if st.inherited == nil || !st.shaped() {
		return
	}
	uncheckable := slices.ContainsFunc(st.Legs, func(leg dag.Leg) bool {
		return leg.Cached != dag.NoStage && !s.stages[leg.Cached].blocks.AllKnown()
	})
	if uncheckable && !st.inherited.grown {
		return
	}
	st.inherited.grown = false
	blocks := s.newestBlocks(st)
	if uncheckable {
		// What it read is gone; but a whole stage that matches its seal is as the ledger saw it.
		if blocks = slices.CompactFunc(blocks, samePartition); !st.matchesSeal(blocks) {
			return
		}
		s.killTasks(st, nil)
	} else {
		blocks = s.keepCurrent(st, blocks)
	}
	st.inherited = nil
	for i := range blocks {
		if b := &blocks[i]; !st.blocks.Has(b.Partition) {
			s.killCopies(st, b.Partition)
			s.registerBlock(st, &b.Output, b.holder)
		}
	}
}

func samePartition(a, b inheritedBlock) bool { return a.Partition == b.Partition }

// newestBlocks lists the inherited blocks that still exist, by partition and then newest first.
func (s *Scheduler) newestBlocks(st *stage) []inheritedBlock {
	blocks := slices.DeleteFunc(slices.Clone(st.inherited.blocks), func(b inheritedBlock) bool {
		return b.Partition >= st.width || b.holder > 0 && s.byID[protocol.ExecutorID(b.holder)] == nil
	})
	slices.SortFunc(blocks, func(a, b inheritedBlock) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(b.Task, a.Task), cmp.Compare(a.holder, b.holder))
	})
	return blocks
}

func (st *stage) matchesSeal(blocks []inheritedBlock) bool {
	var digest uint64
	for _, b := range blocks {
		digest += outputs.Share(b.Partition, b.Digest)
	}
	return len(blocks) == st.width && st.settled() && digest == st.seal.Digest
}

// keepCurrent kills the adopted tasks that read anything but the current input,
// and returns the blocks that read just that.
func (s *Scheduler) keepCurrent(st *stage, blocks []inheritedBlock) []inheritedBlock {
	legDigests := s.legDigests(st)
	outdated := func(partition int, input uint64) bool {
		if partition >= st.width {
			return true
		}
		current, _ := s.inputOf(st, legDigests, partition)
		return input != current
	}
	for _, p := range slices.Sorted(maps.Keys(st.tasks)) {
		if slices.ContainsFunc(st.tasks[p], func(t *task) bool { return outdated(p, t.Input) }) {
			s.killCopies(st, p)
		}
	}
	return slices.DeleteFunc(blocks, func(b inheritedBlock) bool { return outdated(b.Partition, b.Input) })
}
