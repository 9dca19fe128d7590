package transform

import (
	"context"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// reducer is one call of Reduce.
type reducer struct {
	*Task
	sides  []Side
	notes  []*notes
	guide  block.Reader
	layout dag.LegLayout
	out    table.Stream
	// mixed marks the key fields in which text meets numbers. It is nil if there are none.
	mixed   []bool
	rekeyed []byte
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

// readShare passes on this partition's share of a side of an unguided shuffle. The entries of one
// key come by map partition, then position.
func (r *reducer) readShare(ctx context.Context, side int, visit func(segment []byte) error) (err error) {
	blocks := r.sides[side].Blocks
	var spans []block.Span
	switch {
	case r.Step.Kind != dag.KindJoin || r.layout.Streamed == dag.NoSide:
		lo, hi := r.Step.BucketRange(r.Partition, r.layout.Partitions)
		if spans, err = r.spansOf(ctx, r.sides[side], lo, hi); err != nil {
			return err
		}
	case r.layout.Streamed == side:
		spans = []block.Span{{Partition: r.Partition, Hi: r.Step.Buckets()}}
	default:
		spans = block.Across(blocks, 0, r.Step.Buckets())
	}
	return readSegments(ctx, blocks, spans, func(segment block.Segment) error { return visit(segment.Data) })
}

// read visits the entries of a share.
func (r *reducer) read(ctx context.Context, side int, visit keyed.Visit) error {
	counted := r.counted(visit)
	return r.readShare(ctx, side, func(segment []byte) error { return keyed.ReadSegment(segment, counted) })
}

// counted counts the entries that it passes on. In a mixed field, it gives text the key of its number.
func (r *reducer) counted(visit keyed.Visit) keyed.Visit {
	return func(key, value []byte) error {
		if r.mixed != nil {
			key = r.rekey(key)
		}
		r.count(key)
		return visit(key, value)
	}
}

const (
	// rangeWeight is the part of a share whose keys fit a table that stays in a core's cache.
	rangeWeight = 1 << 20
	// maxRangeSpans bounds the reads that this adds.
	maxRangeSpans = 1024
)

// readInRanges is read for a step that combines entries. It reads a few buckets at a time from all
// the maps, and calls endRange between them, when no key that has come can come again.
func (r *reducer) readInRanges(ctx context.Context, visit keyed.Visit, endRange func() error) error {
	maps := r.sides[left]
	lo, hi := r.Step.BucketRange(r.Partition, r.layout.Partitions)
	wanted := int(maps.Summary.Totals.Weight / int64(r.layout.Partitions) / rangeWeight)
	ranges := max(min(wanted, maxRangeSpans/max(maps.Blocks.Partitions(), 1)), 1)
	width := (hi - lo + ranges - 1) / ranges
	var spans []block.Span
	for from := lo; from < hi; from += width {
		next, err := r.spansOf(ctx, maps, from, min(from+width, hi))
		if err != nil {
			return err
		}
		if spans == nil {
			spans = next // A copy of a million spans would be a large part of the task's memory.
		} else {
			spans = append(spans, next...)
		}
	}
	counted, current := r.counted(visit), 0
	return readSegments(ctx, maps.Blocks, spans, func(segment block.Segment) error {
		if next := (segment.Bucket - lo) / width; next != current {
			if err := endRange(); err != nil {
				return err
			}
			current = next
		}
		return keyed.ReadSegment(segment.Data, counted)
	})
}

func (r *reducer) rekey(rest []byte) []byte {
	r.rekeyed = r.rekeyed[:0]
	for _, mixed := range r.mixed {
		var field []byte
		if field, rest = key.Next(rest); mixed {
			r.rekeyed = key.AppendByValue(r.rekeyed, field)
		} else {
			r.rekeyed = append(r.rekeyed, field...)
		}
	}
	r.rekeyed = append(r.rekeyed, rest...)
	return r.rekeyed
}

func (r *reducer) count(key []byte) {
	if r.entries++; r.hot.fields > 0 && r.hot.wants(r.entries) {
		r.hot.add(r.entries, key)
	}
}

// arrange is the reduce side of group, and of a sort with a limit.
func (r *reducer) arrange(ctx context.Context) error {
	r.hot.fields = len(r.Step.Key)
	sorter := r.newSorter(r.Memory)
	defer sorter.Close()
	if err := r.read(ctx, 0, sorter.Add); err != nil {
		return err
	}
	return r.writeRecords(sorter)
}

func (r *reducer) writeRecords(sorter *keyed.Sorter) error {
	out, err := r.newRecordOutput()
	if err == nil {
		err = sorter.Each(out.add)
	}
	if err != nil {
		return err
	}
	return out.flush()
}
