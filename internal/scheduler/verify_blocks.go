package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
)

// unverifiedBlocks holds the blocks of one stage that an earlier scheduler's tasks wrote. A parent may have
// been recomputed with different content since, and the ledger may be too old to show that. So no block is
// used until verifyBlocks has checked it.
type unverifiedBlocks struct {
	// blocks lists the blocks by holder. A partition may have several, from different tasks.
	blocks map[protocol.Holder][]protocol.Output
	// hasNew means that a block was added since verifyBlocks last compared them with the ledger's digest.
	hasNew bool
}

type unverifiedBlock struct {
	protocol.Output
	holder protocol.Holder
}

func newUnverifiedBlocks() *unverifiedBlocks {
	return &unverifiedBlocks{blocks: map[protocol.Holder][]protocol.Output{}}
}

func (in *unverifiedBlocks) holds(e *executor) bool {
	return in != nil && len(in.blocks[protocol.Holder(e.ID)]) > 0
}

// relocate records that a block was copied to another holder, and reports whether it was one of these. It
// checks only the holder's first block, because a move copies them in order.
func (in *unverifiedBlocks) relocate(block protocol.Block, to protocol.Holder) bool {
	if in == nil || len(in.blocks[block.Holder]) == 0 || in.blocks[block.Holder][0].Task != block.Task {
		return false
	}
	in.blocks[to], in.blocks[block.Holder] = append(in.blocks[to], in.blocks[block.Holder][0]), in.blocks[block.Holder][1:]
	return true
}

// addUnverified puts a block aside for verifyBlocks. e is the executor that reported the block, or nil if
// the survey found it.
func (s *Scheduler) addUnverified(out *protocol.Output, e *executor) {
	if !validOutput(out) {
		s.forget(e, out.Task)
		return
	}
	st := s.stages[out.Stage]
	if st.unverified == nil {
		st.unverified = newUnverifiedBlocks()
	}
	holder := s.holderOf(out, e)
	st.unverified.blocks[holder] = append(st.unverified.blocks[holder], *out)
	st.unverified.hasNew, st.released, s.resubmit = true, false, true
}

// verifyBlocks registers the unverified blocks of a stage that are still valid, and discards the rest. There
// are two ways to prove blocks valid, and the stage stays unverified until one of them applies:
//
//   - Each block and task carries the digest of what it read. It is valid if that equals the digest of its
//     current input.
//   - The digest of a parent's single partition is unknown once that block is gone, since the ledger holds
//     only one digest for each stage. The blocks are then valid if they cover the whole stage and add up to
//     the stage's own digest in the ledger. The same goes for a stage that predates its input.
func (s *Scheduler) verifyBlocks(st *stage) {
	if st.unverified == nil || !st.laidOut() {
		return
	}
	inputUnknown := !s.inputDigestsKnown(st)
	if inputUnknown && !st.unverified.hasNew {
		return
	}
	st.unverified.hasNew = false
	blocks := st.unverified.list(st.width)
	switch newest := slices.CompactFunc(slices.Clone(blocks), samePartition); {
	case st.matchesDigest(newest):
		blocks = newest
		s.killTasks(st, nil)
	case inputUnknown:
		return
	default:
		blocks = s.dropOutdated(st, blocks)
	}
	st.unverified = nil
	for i := range blocks {
		if b := &blocks[i]; !st.blocks.Has(b.Partition) {
			s.killCopies(st, b.Partition)
			s.registerBlock(st, &b.Output, b.holder)
		}
	}
}

func samePartition(a, b unverifiedBlock) bool { return a.Partition == b.Partition }

// list returns the blocks of the partitions below width, sorted by partition and then newest first.
func (in *unverifiedBlocks) list(width int) []unverifiedBlock {
	var blocks []unverifiedBlock
	for holder, held := range in.blocks {
		for _, out := range held {
			if out.Partition < width {
				blocks = append(blocks, unverifiedBlock{Output: out, holder: holder})
			}
		}
	}
	slices.SortFunc(blocks, func(a, b unverifiedBlock) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(b.Task, a.Task), cmp.Compare(a.holder, b.holder))
	})
	return blocks
}

// matchesDigest reports whether the blocks are the stage's whole output as the ledger recorded it.
func (st *stage) matchesDigest(blocks []unverifiedBlock) bool {
	var digest uint64
	for _, b := range blocks {
		digest += outputs.DigestTerm(b.Partition, b.Digest)
	}
	return len(blocks) == st.width && st.outputKnown() && digest == st.output.Digest
}

// dropOutdated kills the adopted tasks whose input digest differs from the current one, and returns only the
// blocks whose input digest equals it.
func (s *Scheduler) dropOutdated(st *stage, blocks []unverifiedBlock) []unverifiedBlock {
	current, legDigests := s.inputDigests(st), s.legDigests(st)
	outdated := func(partition int, input uint64) bool {
		if partition >= st.width {
			return true
		}
		// Work that was done without pipelining, as by release 0.1.0, names the content of its block.
		if cached, leg, index := s.cachedInput(st, partition); cached != nil && cached.blocks.Has(index) &&
			input == outputs.Mix(legDigests[leg], cached.blocks.Output(cached.ID, index).Digest) {
			return false
		}
		return input != current(partition)
	}
	for _, p := range slices.Sorted(maps.Keys(st.tasks)) {
		if slices.ContainsFunc(st.tasks[p], func(t *task) bool { return outdated(p, t.Input) }) {
			s.killCopies(st, p)
		}
	}
	return slices.DeleteFunc(blocks, func(b unverifiedBlock) bool { return outdated(b.Partition, b.Input) })
}
