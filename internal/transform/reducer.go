package transform

import (
	"context"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// reducer is one call of Reduce.
type reducer struct {
	*Task
	sides  []Side
	guide  block.Reader
	layout dag.LegLayout
	out    *record.Batcher
	// entries counts what has been read.
	entries int64
	hot     hotKeys
}

// readSegments passes on the segments of spans until ctx ends.
func readSegments(ctx context.Context, blocks block.Reader, spans []block.Span, visit func(block.Segment) error) error {
	if len(spans) == 0 {
		return ctx.Err()
	}
	return blocks.Read(ctx, spans, func(segment block.Segment) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(segment)
	})
}

// read visits this partition's share of a side of an unguided shuffle. The entries of one key
// come by map partition, then position.
func (r *reducer) read(ctx context.Context, side int, visit keyed.Visit) error {
	blocks := r.sides[side].Blocks
	var spans []block.Span
	switch {
	case r.Step.Kind != dag.KindJoin || r.layout.Streamed == dag.NoSide:
		lo, hi := r.Step.BucketRange(r.Partition, r.layout.Partitions)
		spans = block.Across(blocks, lo, hi)
	case r.layout.Streamed == side:
		spans = []block.Span{{Partition: r.Partition, Hi: r.Step.Buckets()}}
	default:
		spans = block.Across(blocks, 0, r.Step.Buckets())
	}
	codec := newKeyCodec(r.Step)
	// Only these kinds bring all the records of a key to one reducer.
	skews := r.Step.Kind == dag.KindGroup || r.Step.Kind == dag.KindJoin
	count := func(key, value []byte) error {
		if r.entries++; skews && r.hot.wants(r.entries) {
			r.hot.add(r.entries, codec, key)
		}
		return visit(key, value)
	}
	return readSegments(ctx, blocks, spans, func(segment block.Segment) error { return keyed.ReadSegment(segment.Data, count) })
}

// arrange is the reduce side of group, distinct and a sort with a limit.
func (r *reducer) arrange(ctx context.Context) error {
	var combine keyed.Combine
	if r.Step.Kind == dag.KindDistinct {
		combine = keepFirst
	}
	sorter := r.newSorter(r.Memory, combine)
	defer sorter.Close()
	if err := r.read(ctx, 0, sorter.Add); err != nil {
		return err
	}
	return r.writeRecords(sorter)
}

func (r *reducer) writeRecords(sorter *keyed.Sorter) error {
	codec := newKeyCodec(r.Step)
	return sorter.Each(func(key, value []byte) error { return r.out.Add(codec.record(key, value)) })
}
