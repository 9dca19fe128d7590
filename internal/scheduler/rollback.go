package scheduler

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// registerBlock makes a partition available, and rolls back its readers if it came out different.
func (s *Scheduler) registerBlock(st *stage, out *protocol.Output, holder protocol.Holder) {
	allKnown := st.blocks.AllKnown()
	changed := st.blocks.Register(out, holder)
	s.blocksChanged(st)
	switch {
	case st.seal == nil:
		// Nothing has read the stage yet.
	case !allKnown && st.blocks.AllKnown() && st.seal.Digest != st.blocks.Digest():
		// The ledger cannot tell which partition differs.
		s.changed = st
		s.rollBack(st, st.all())
	case changed:
		s.changed = st
		s.rollBack(st, bitset.New(uint(st.width)).Set(uint(out.Partition)))
	}
	if !st.blocks.AllKnown() {
		return
	}
	st.sealStale = false
	if (st.seal == nil || st.seal.Digest != st.blocks.Digest()) && !st.blocks.AnyStale() {
		st.seal = &ledger.Seal{Digest: st.blocks.Digest(), Totals: st.blocks.Summary().Totals}
		s.revise()
	}
}

// rollBack undoes all that was computed, directly or not, from some partitions of a stage.
// It does not wait to see whether the stages between come out the same: one that is never
// recomputed would pass old data on.
func (s *Scheduler) rollBack(origin *stage, partitions *bitset.BitSet) {
	affected := map[int]*bitset.BitSet{origin.ID: partitions}
	reached := func(id int) bool { return affected[id] != nil }
	for _, st := range s.order {
		if !slices.ContainsFunc(st.Parents, reached) {
			continue
		}
		affected[st.ID] = st.readersOf(affected)
		s.undo(st, affected[st.ID])
	}
}

// readersOf finds the stage's partitions that read any of the affected ones.
func (st *stage) readersOf(affected map[int]*bitset.BitSet) *bitset.BitSet {
	if st.shape == nil {
		return bitset.New(0)
	}
	if len(st.Legs) == 0 {
		return st.all()
	}
	readers := bitset.New(uint(st.width))
	st.legs(func(leg *dag.Leg, lo, hi int) {
		if slices.ContainsFunc(leg.Whole(), func(id int) bool { return affected[id] != nil }) {
			readers.FlipRange(uint(lo), uint(hi))
		} else if cached := affected[leg.Cached]; cached != nil {
			for p := range cached.EachSet() {
				if lo+int(p) < hi {
					readers.Set(uint(lo) + p)
				}
			}
		}
	})
	return readers
}

// undo discards some partitions of a stage, whose input has changed, and reopens or fails its action.
func (s *Scheduler) undo(st *stage, partitions *bitset.BitSet) {
	switch j := st.action; {
	case j == nil:
	case j.over() && !j.succeeded():
		// Its commit may have landed unreported.
		j.outcome.Tainted = j.outcome.Tainted || st.Role == dag.RoleSave && st.irreversible(partitions)
	default:
		if st.irreversible(partitions) {
			s.spoil(j)
		}
		s.reopen(j)
	}
	s.discard(st, partitions)
}

// discard forgets some partitions of a stage, and kills their tasks.
func (s *Scheduler) discard(st *stage, partitions *bitset.BitSet) {
	s.resubmit = true
	s.revise()
	if st.shape == nil {
		return
	}
	st.outdated, st.inputs, st.floor = true, nil, s.nextTask
	if st.Role == dag.RoleCount {
		partitions = st.all() // Only the sum is kept.
	}
	s.killTasks(st, partitions)
	if st.blocks == nil {
		st.done.InPlaceDifference(partitions)
		st.doneCount, st.records, st.taken = int(st.done.Count()), 0, nil
		return
	}
	st.sealStale = st.seal != nil && !st.blocks.AllKnown()
	st.blocks.Invalidate(partitions, s.forgetBlock)
	s.blocksChanged(st)
}

func (s *Scheduler) forgetBlock(block protocol.Block) {
	s.forget(s.byID[protocol.ExecutorID(block.Holder)], block.Task)
}

// irreversible reports whether the world may have seen what an action made of the partitions.
func (st *stage) irreversible(partitions *bitset.BitSet) bool {
	switch {
	case st.Role != dag.RoleCommand && st.Role != dag.RoleSave:
		return false
	case st.action.succeeded():
		return true
	case st.shape == nil:
		return false
	case st.Role == dag.RoleSave:
		return st.shaped() && st.done.All() // The commit may have begun.
	}
	for p := range st.tasks {
		if partitions.Test(uint(p)) {
			return true
		}
	}
	return partitions.IntersectionCardinality(st.done) > 0
}

// spoil fails a job that has acted on changed data, and with it the other readers of that data:
// their results would stand beside one that they do not match.
func (s *Scheduler) spoil(acted *job) {
	why := s.nonDeterminism(acted)
	acted.spoiled, acted.doom = true, why
	for _, j := range s.jobs {
		if j.doom == nil && slices.Contains(j.Stages, s.changed.ID) {
			j.doom = why
		}
	}
}

func (s *Scheduler) reopen(j *job) {
	if j.over() {
		j.state, j.announced, j.outcome = jobActive, false, ledger.Job{}
		s.ended = slices.DeleteFunc(s.ended, func(other *job) bool { return other == j })
	}
}

func (s *Scheduler) nonDeterminism(j *job) *ledger.Failure {
	if s.changed.Role == dag.RoleList {
		return failure(fault.InputChanged, "the files of step %q (%s) have changed since %q used them, which cannot be taken back",
			s.plan.Steps[s.changed.Step].Name, s.plan.Steps[s.changed.Step].Path, j.name)
	}
	culprit := s.plan.Steps[s.changed.Step].Name
	for _, step := range s.changed.Steps {
		if s.plan.Steps[step].Kind == dag.KindRun {
			culprit = s.plan.Steps[step].Name
		}
	}
	return failure(fault.NonDeterministic, "step %q gave different records when it was recomputed, and %q has already acted on the "+
		"old ones; set checkpoint: true on step %q, or make it deterministic", culprit, j.name, culprit)
}
