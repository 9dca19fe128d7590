package transform

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
)

// countedBlocks counts the spans that are asked for.
type countedBlocks struct {
	memoryBlocks
	spans int
}

func (c *countedBlocks) Empty(partition int) bool { return len(c.memoryBlocks[partition]) == 0 }

func (c *countedBlocks) Read(ctx context.Context, spans []block.Span, visit func(block.Segment) error) error {
	c.spans += len(spans)
	return c.memoryBlocks.Read(ctx, spans, visit)
}

func TestANearlyEmptyShuffleAsksOnlyTheMapsThatHaveData(t *testing.T) {
	const width, perMap = 200, 3
	key := []dag.Field{{Column: 1}}
	for _, step := range []dag.Step{
		{Kind: dag.KindGroup, Key: key, Partitions: width},
		{Kind: dag.KindDistinct, Partitions: width},
		{Kind: dag.KindAggregate, Key: key, Compute: []dag.Compute{{Op: dag.OpCount}}, Partitions: width},
	} {
		s := newShuffle(t, step, fixed(ample))
		blocks, summary := &countedBlocks{memoryBlocks: make(memoryBlocks, width)}, dag.Summary{Partitions: width}
		for p := range width {
			// Every other map is empty, and one writes nearly all the buckets.
			count := p % 2 * perMap
			if p == 7 {
				count = 3 * width
			}
			var records []string
			for i := range count {
				records = append(records, fmt.Sprintf("k%d\t%d", (p+31*i)%500, p%3))
			}
			blocks.memoryBlocks[p] = memoryBlock{}
			totals, err := s.mapTask(s.newMapper(s.task(p, width), left, blocks.memoryBlocks[p]), records)
			must(err)
			summary.Totals.Merge(totals)
		}
		reduce := func(weight int64) partitioned {
			s.Output, blocks.spans = nil, 0
			side := Side{Blocks: blocks, Summary: summary, Shared: new(Shared)}
			side.Summary.Totals.Weight = weight
			must(s.reduce(t.Context(), []Side{side}))
			return s.Output
		}
		got := reduce(summary.Totals.Weight)
		if blocks.spans > 10*width {
			t.Errorf("%s: %d maps and reducers asked for %d spans", step.Kind, width, blocks.spans)
		}
		inSeveralPasses := reduce(occupancyWeight + 1)
		// Blocks of an earlier release have no lists, so every map is asked.
		for _, b := range blocks.memoryBlocks {
			delete(b, bucketListBucket)
		}
		want := reduce(summary.Totals.Weight)
		if diff := cmp.Diff(want, got) + cmp.Diff(want, inSeveralPasses); diff != "" || len(slices.Concat(want...)) < 500 {
			t.Errorf("%s: %d records: %s", step.Kind, len(want.flat()), diff)
		}
	}
}
