package transform

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// A sort passes over its input once, since the commands that make it may not run twice. So each
// map sorts its own records, and the first keys of its chunks are the sample from which Bounds
// cuts ranges. The total order is by key, map partition and position; a cut is the start of a
// chunk, so it can fall between equal keys.
//
// An index entry has a chunk's first key, and its weight for a size. A last one, of no
// weight, has the map's last key and the bucket after its last.
const (
	// minChunks and chunksPerPartition make a small map's sample fine enough for even ranges.
	minChunks          = 32
	chunksPerPartition = 4
	// keysPerChunk keeps the index a small part of the data when keys are long.
	keysPerChunk = 16
)

type sortSink struct {
	*Mapper
	order []dag.Order
	// ownKey says that a record, as a line, is its own key. A line then needs no payload.
	ownKey     bool
	packer     recordPacker
	sorter     *keyed.Sorter
	key, value []byte
	weight     int64
}

func newSortSink(m *Mapper) sink {
	order := orderOf(m.task.Step)
	return &sortSink{
		Mapper: m, order: order, ownKey: len(order) == 1 && order[0].Field == dag.Field{} && !order[0].Numeric && !order[0].Descending,
		packer: recordPacker{mapper: m}, sorter: m.task.newSorter(m.task.Memory),
	}
}

func (s *sortSink) add(in *input) error {
	err := s.packer.load(in)
	for row := 0; row < in.len && err == nil; row++ {
		var key []byte
		if s.ownKey {
			key = in.fields[0].At(row)
		} else if s.key, err = s.appendOrder(s.key[:0], s.order, in, row); err == nil {
			key = s.key
		} else {
			return err
		}
		if s.value = s.value[:0]; !s.ownKey || in.lines == nil {
			s.value = s.packer.append(s.value, row)
		}
		s.weight += weigh(key, s.value)
		err = s.sorter.Add(key, s.value)
	}
	return err
}

func (s *sortSink) finish() (int64, error) {
	data, index := keyed.NewWriter(s.out), keyed.NewWriter(s.out)
	write := func(key, value []byte) error { return data.Add(0, key, value) }
	if s.task.Step.Guided() {
		write = s.chunker(data, index)
	}
	for _, step := range []func() error{func() error { return s.sorter.Each(write) }, data.Flush, index.Flush} {
		if err := step(); err != nil {
			return 0, err
		}
	}
	s.task.Metrics.ShuffleWriteRecords += data.Entries
	return s.weight, nil
}

// chunker files the sorted entries as chunks, and indexes them.
func (s *sortSink) chunker(data, index *keyed.Writer) keyed.Visit {
	bucket := int64(firstChunk)
	fine := s.weight / int64(max(minChunks, chunksPerPartition*s.task.Step.Partitions))
	var first []byte
	var weight, target int64
	return func(key, value []byte) error {
		if weight == 0 {
			first = append(first[:0], key...)
			target = min(fine, int64(max(chunkBytes, keysPerChunk*len(key))))
			if bucket == firstChunk {
				// Maps of like data would otherwise all sample the same quantiles.
				target = int64(keyed.Bucket(uint64(s.task.Partition)*keyed.Golden, int(target)))
			}
		}
		if err := data.Add(int(bucket), key, value); err != nil {
			return err
		}
		weight += weigh(key, value)
		last := data.Entries == s.records
		if weight < target && !last {
			return nil
		}
		if err := addTriple(index, indexBucket, first, triple{0, bucket, weight}); err != nil {
			return err
		}
		if bucket, weight = bucket+1, 0; last {
			return addTriple(index, indexBucket, key, triple{0, bucket, 0})
		}
		return nil
	}
}

func (s *sortSink) close() { s.sorter.Close() }

func sortBounds(ctx context.Context, t *Task, maps Side, out *keyed.Writer) (int, error) {
	samples := t.newSorter(t.Memory)
	defer samples.Close()
	var value []byte
	err := readIndexes(ctx, maps, func(key []byte, chunk triple) error {
		value = chunk.append(value[:0])
		return samples.Add(key, value)
	})
	if err != nil {
		return 0, err
	}
	total := maps.Summary.Totals.Weight
	c := rangeCutter{out: out, total: total, width: guidedWidth(t.Step, total), open: map[int]*openSpan{}}
	if err := samples.Each(c.pass); err != nil {
		return 0, err
	}
	return c.width, c.cut(edge{})
}

// rangeCutter sweeps over the index entries of all maps in the total order.
type rangeCutter struct {
	out              *keyed.Writer
	total, passed    int64
	width, partition int
	guide            guide
	// open holds the chunks, by map, that may have entries in the current range.
	open map[int]*openSpan
}

type openSpan struct {
	block.Span
	ended bool
}

func (c *rangeCutter) pass(key, value []byte) error {
	chunk, err := parseTriple(value)
	if err != nil {
		return err
	}
	source, bucket, weight := int(chunk[0]), int(chunk[1]), chunk[2]
	// A chunk goes to the range that holds its middle.
	if weight > 0 && c.passed > 0 && c.partition+1 < c.width && c.passed+weight/2 >= share(c.total, c.partition+1, c.width) {
		if err := c.cut(edge{slices.Clone(key), chunk}); err != nil {
			return err
		}
	}
	c.passed += weight
	span := c.open[source]
	if span == nil {
		span = &openSpan{Span: block.Span{Partition: source, Lo: bucket}}
		c.open[source] = span
	}
	if span.ended = weight == 0; !span.ended {
		span.Hi = bucket + 1
	}
	return nil
}

// cut ends the current range at an edge, which is the zero edge for the last one.
func (c *rangeCutter) cut(at edge) error {
	g := &c.guide
	g.to, g.spans = at, g.spans[:0]
	for source, span := range c.open {
		g.spans = append(g.spans, span.Span)
		if span.Lo = span.Hi - 1; span.ended {
			delete(c.open, source)
		}
	}
	slices.SortFunc(g.spans, func(a, b block.Span) int { return cmp.Compare(a.Partition, b.Partition) })
	err := g.write(c.out, c.partition)
	g.from = at
	c.partition++
	return err
}

// follows reports whether an entry of a segment lies at or after the edge, which is not the zero edge.
func (e *edge) follows(key []byte, segment *block.Segment) bool {
	if order := bytes.Compare(key, e.key); order != 0 {
		return order > 0
	}
	return cmp.Or(cmp.Compare(int64(segment.Partition), e.values[0]), cmp.Compare(int64(segment.Bucket), e.values[1])) >= 0
}

func (r *reducer) sort(ctx context.Context) error {
	if !r.Step.Guided() {
		return r.arrange(ctx)
	}
	g, err := r.readGuide(ctx)
	if err != nil {
		return err
	}
	sorter := r.newSorter(r.Memory)
	defer sorter.Close()
	spans := g.spans
	err = readSegments(ctx, r.sides[0].Blocks, spans, func(segment block.Segment) error {
		for spans[0].Partition != segment.Partition {
			spans = spans[1:]
		}
		// Only the chunks at the ends of a span can reach outside the range.
		checkFrom := segment.Bucket == spans[0].Lo && g.from.values != triple{}
		checkTo := segment.Bucket == spans[0].Hi-1 && g.to.values != triple{}
		return keyed.ReadSegment(segment.Data, func(key, value []byte) error {
			if checkFrom && !g.from.follows(key, &segment) || checkTo && g.to.follows(key, &segment) {
				return nil
			}
			r.entries++
			return sorter.Add(key, value)
		})
	})
	if err != nil {
		return err
	}
	return r.writeRecords(sorter)
}
