package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
)

// inheritance is what a stage that makes blocks was left by an earlier scheduler. The ledger may
// lag behind it, so nothing is used until it is known to have read what the parents hold now.
type inheritance struct {
	// blocks may hold several for one partition.
	blocks map[protocol.Holder][]protocol.Output
	// grown means that blocks has changed since it was last compared with the seal.
	grown bool
}

type inheritedBlock struct {
	protocol.Output
	holder protocol.Holder
}

func newInheritance() *inheritance {
	return &inheritance{blocks: map[protocol.Holder][]protocol.Output{}}
}

func (in *inheritance) holds(e *executor) bool {
	return in != nil && len(in.blocks[protocol.Holder(e.ID)]) > 0
}

// relocate follows a hand-over, which takes each executor's blocks in order.
func (in *inheritance) relocate(block protocol.Block, to protocol.Holder) bool {
	if in == nil || len(in.blocks[block.Holder]) == 0 || in.blocks[block.Holder][0].Task != block.Task {
		return false
	}
	in.blocks[to], in.blocks[block.Holder] = append(in.blocks[to], in.blocks[block.Holder][0]), in.blocks[block.Holder][1:]
	return true
}

// inherit notes a block on an executor, or with nil in the store, for checking.
func (s *Scheduler) inherit(out *protocol.Output, e *executor) {
	if !plausible(out) {
		s.forget(e, out.Task)
		return
	}
	st := s.stages[out.Stage]
	if st.inherited == nil {
		st.inherited = newInheritance()
	}
	holder := s.holderOf(out, e)
	st.inherited.blocks[holder] = append(st.inherited.blocks[holder], *out)
	st.inherited.grown, s.resubmit = true, true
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
	blocks := st.inherited.list(st.width)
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

// list gives the blocks within a width, by partition and then newest first.
func (in *inheritance) list(width int) []inheritedBlock {
	var blocks []inheritedBlock
	for holder, held := range in.blocks {
		for _, out := range held {
			if out.Partition < width {
				blocks = append(blocks, inheritedBlock{Output: out, holder: holder})
			}
		}
	}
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
