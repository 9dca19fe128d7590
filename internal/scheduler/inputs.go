package scheduler

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/outputs"
)

// inputs tells executors where a stage's input blocks are. It is built once for a stage and shared by all
// executors, so the driver's memory grows with maps plus reducers and not with their product.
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
	if j := st.action; j != nil && j.final.Role == dag.RoleCommit {
		in.Generation = uint64(s.stages[j.final.Input].validFrom)
	}
	var holders []protocol.Holder
	for _, parent := range st.parents {
		whole := func(leg dag.Leg) bool { return slices.Contains(leg.Whole(), parent.ID) }
		if parent.ID != st.Input && !slices.ContainsFunc(st.Legs, whole) {
			continue
		}
		described := protocol.Parent{Stage: parent.ID, Summary: parent.summary()}
		if parent.blocks != nil {
			described.Digest, described.Blocks = parent.output.Digest, make([]protocol.Block, parent.width)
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

// legDigests returns, for each leg, a digest of the input that all of its partitions share. A chore has no
// legs and gets one digest. Blocks in the store carry these digests, so the way that they are computed is a
// stored format and must not change.
func (s *Scheduler) legDigests(st *stage) []uint64 {
	if len(st.Legs) == 0 {
		if st.Input == dag.NoStage || s.stages[st.Input].output == nil {
			return []uint64{0}
		}
		return []uint64{s.stages[st.Input].output.Digest}
	}
	var widths uint64
	for _, leg := range st.layout.Legs {
		widths = outputs.Mix(widths, uint64(leg.Partitions))
	}
	digests := make([]uint64, len(st.Legs))
	for l := range st.Legs {
		digests[l] = widths
		for _, id := range st.Legs[l].Whole() {
			digests[l] = outputs.Mix(digests[l], s.stages[id].output.Digest)
		}
	}
	return digests
}

// inputOf returns the digest of everything that a partition reads. If the partition reads one partition of a
// cached parent, it also returns that block.
func (s *Scheduler) inputOf(st *stage, legDigests []uint64, partition int) (uint64, *protocol.Block) {
	l, index := st.layout.Locate(partition)
	if len(st.Legs) == 0 || st.Legs[l].Cached == dag.NoStage {
		return legDigests[l], nil
	}
	cached := s.stages[st.Legs[l].Cached]
	block := cached.blocks.Source(index)
	return outputs.Mix(legDigests[l], cached.blocks.Output(cached.ID, index).Digest), &block
}
