package transform

import (
	"context"
	"encoding/binary"
	"slices"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// In a wide hashed shuffle with little data, most maps have nothing for most reducers, and asking each map
// would cost more than the data. So a map lists the buckets that it wrote, and an executor reads those lists
// once for many reducers. Its reducers then ask only the maps that have something for them.
const (
	// Below these numbers of maps and of reducers, asking every map costs little.
	minSparseMaps, minSparseReducers = 32, 8
	// denseWeight is the mean weight from one map to one reducer that takes longer to read than to ask for.
	denseWeight = 1024
	// occupancyWeight is the share of a shuffle that one occupancy covers. That takes a few megabytes.
	occupancyWeight = 32 << 20
)

// bucketRecorder notes the buckets that a map writes.
type bucketRecorder struct {
	block.Writer
	buckets []uint32
}

func (r *bucketRecorder) Append(bucket int, segment []byte) error {
	if bucket < notesBucket {
		r.buckets = append(r.buckets, uint32(bucket))
	}
	return r.Writer.Append(bucket, segment)
}

// recordBuckets makes the map list its buckets, if its shuffle is wide enough to gain from that.
func (m *Mapper) recordBuckets() {
	if step := m.task.Step; !step.Guided() && m.task.Partitions >= minSparseMaps && step.Buckets() >= minSparseReducers {
		m.recorder = &bucketRecorder{Writer: m.out}
		m.out = m.recorder
	}
}

// listBuckets writes the gaps between the map's buckets, as varints after a zero that keeps the segment from
// being empty. A map that wrote most buckets lists none, and every reducer asks it.
func (m *Mapper) listBuckets(noted bool) error {
	if m.recorder == nil || len(m.recorder.buckets) == 0 && !noted {
		return nil
	}
	slices.Sort(m.recorder.buckets)
	buckets := slices.Compact(m.recorder.buckets)
	if len(buckets) > m.task.Step.Buckets()/2 {
		return nil
	}
	list, last := []byte{0}, uint32(0)
	for _, bucket := range buckets {
		list, last = binary.AppendUvarint(list, uint64(bucket-last)), bucket
	}
	return m.out.Append(bucketListBucket, list)
}

// occupancy says which maps wrote the buckets from lo up to hi.
type occupancy struct {
	lo, hi int
	// pairs is sorted. Each has a bucket in its high half, and a map in its low half.
	pairs []uint64
	// unlisted holds the maps that have segments, but no list.
	unlisted []int
}

// emptyBlocks is a block.Reader that knows which of its blocks have no segments.
type emptyBlocks interface{ Empty(partition int) bool }

func readOccupancy(ctx context.Context, blocks block.Reader, lo, hi int) (*occupancy, error) {
	o, listed := &occupancy{lo: lo, hi: hi}, make([]bool, blocks.Partitions())
	err := readSegments(ctx, blocks, block.Across(blocks, bucketListBucket, bucketListBucket+1), func(segment block.Segment) error {
		listed[segment.Partition] = true
		for list, bucket := segment.Data[min(1, len(segment.Data)):], uint64(0); len(list) > 0 && bucket < uint64(hi); {
			gap, n := binary.Uvarint(list)
			if n <= 0 {
				return keyed.Damaged()
			}
			if list, bucket = list[n:], bucket+gap; bucket >= uint64(lo) && bucket < uint64(hi) {
				o.pairs = append(o.pairs, bucket<<32|uint64(segment.Partition))
			}
		}
		return nil
	})
	slices.Sort(o.pairs)
	known, _ := blocks.(emptyBlocks)
	for p := range listed {
		if !listed[p] && (known == nil || !known.Empty(p)) {
			o.unlisted = append(o.unlisted, p)
		}
	}
	return o, err
}

// spans gives the buckets from lo up to hi in each map that may have written one, by ascending map.
func (o *occupancy) spans(lo, hi int) []block.Span {
	first, _ := slices.BinarySearch(o.pairs, uint64(lo)<<32)
	end, _ := slices.BinarySearch(o.pairs, uint64(hi)<<32)
	maps := slices.Clone(o.unlisted)
	for _, pair := range o.pairs[first:end] {
		maps = append(maps, int(uint32(pair)))
	}
	slices.Sort(maps)
	maps = slices.Compact(maps)
	spans := make([]block.Span, len(maps))
	for i, p := range maps {
		spans[i] = block.Span{Partition: p, Lo: lo, Hi: hi}
	}
	return spans
}

// spansOf is block.Across for some of this reducer's buckets. It may leave out maps that wrote none of them.
func (r *reducer) spansOf(ctx context.Context, side Side, lo, hi int) ([]block.Span, error) {
	maps, reducers, weight := side.Blocks.Partitions(), r.layout.Partitions, side.Summary.Totals.Weight
	if maps < minSparseMaps || reducers < minSparseReducers || weight/int64(maps)/int64(reducers) >= denseWeight {
		return block.Across(side.Blocks, lo, hi), nil
	}
	shared := side.Shared
	shared.mu.Lock()
	defer shared.mu.Unlock()
	for _, o := range shared.occupancies {
		if o != nil && o.lo <= lo && hi <= o.hi {
			return o.spans(lo, hi), nil
		}
	}
	covered := max(reducers/int(weight/occupancyWeight+1), 1)
	first := r.Partition / covered * covered
	from, _ := r.Step.BucketRange(first, reducers)
	_, to := r.Step.BucketRange(min(first+covered, reducers)-1, reducers)
	o, err := readOccupancy(ctx, side.Blocks, from, to)
	if err != nil {
		return nil, err
	}
	// Reducers start roughly in order, so only those near a boundary need the one before.
	shared.occupancies = [...]*occupancy{o, shared.occupancies[0]}
	return o.spans(lo, hi), nil
}
