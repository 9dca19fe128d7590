package scheduler

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
)

// inputs is built once for a stage and shared by every executor, so that the driver holds
// O(maps + reducers) and never their product.
type inputs struct {
	protocol.StageInputs
	peers      []protocol.Peer
	legDigests []uint64
}

func (e *executor) peer() protocol.Peer { return protocol.Peer{ID: e.ID, Address: e.address} }

func (s *Scheduler) inputsOf(st *stage) *inputs {
	if st.inputs != nil {
		return st.inputs
	}
	in := &inputs{StageInputs: protocol.StageInputs{Stage: st.ID, Layout: st.layout}, legDigests: s.legDigests(st)}
	if st.action != nil && st.action.Finally {
		in.Env = s.finallyEnv()
	}
	var holders []protocol.Holder
	for _, parent := range st.parents {
		whole := func(leg dag.Leg) bool { return slices.Contains(leg.Whole(), parent.ID) }
		if parent.ID != st.Input && !slices.ContainsFunc(st.Legs, whole) {
			continue
		}
		described := protocol.Parent{Stage: parent.ID, Summary: parent.summary()}
		if parent.blocks != nil {
			described.Digest, described.Blocks = parent.seal.Digest, make([]protocol.Block, parent.width)
			for p := range described.Blocks {
				described.Blocks[p] = parent.blocks.Source(p)
			}
			holders = append(holders, parent.blocks.Holders()...)
		}
		in.Parents = append(in.Parents, described)
	}
	slices.Sort(holders)
	for _, holder := range slices.Compact(holders) {
		if holder > 0 {
			in.peers = append(in.peers, s.byID[protocol.ExecutorID(holder)].peer())
		}
	}
	st.inputs = in
	return in
}

// legDigests stands, for each leg, for what all its partitions read. A chore has one.
// Blocks in the store carry these, so the way that they are mixed is a stored format.
func (s *Scheduler) legDigests(st *stage) []uint64 {
	if len(st.Legs) == 0 {
		if st.Input == dag.NoStage || s.stages[st.Input].seal == nil {
			return []uint64{0}
		}
		return []uint64{s.stages[st.Input].seal.Digest}
	}
	var shape uint64
	for _, leg := range st.layout.Legs {
		shape = outputs.Mix(shape, uint64(leg.Partitions))
	}
	digests := make([]uint64, len(st.Legs))
	for l := range st.Legs {
		digests[l] = shape
		for _, id := range st.Legs[l].Whole() {
			digests[l] = outputs.Mix(digests[l], s.stages[id].seal.Digest)
		}
	}
	return digests
}

// inputOf gives the digest of all that a partition reads, and the block that it reads one to one.
func (s *Scheduler) inputOf(st *stage, legDigests []uint64, partition int) (uint64, *protocol.Block) {
	l, index := st.layout.Locate(partition)
	if len(st.Legs) == 0 || st.Legs[l].Cached == dag.NoStage {
		return legDigests[l], nil
	}
	cached := s.stages[st.Legs[l].Cached]
	block := cached.blocks.Source(index)
	return outputs.Mix(legDigests[l], cached.blocks.Output(cached.ID, index).Digest), &block
}
