package transform

import (
	"context"
	"encoding/binary"
	"math"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// The map side of a guided shuffle cuts its output into chunks, one to a bucket, and describes
// each chunk with an entry in indexBucket. Bounds reads only those. It gives each reducer a guide:
// entries for where its share begins and ends, then one for each span of chunks that it overlaps.
const (
	indexBucket = 0
	firstChunk  = 1
	// chunkBytes is about the most that a reducer reads in vain from each map. Smaller chunks
	// would make more work for Bounds, which is one task.
	chunkBytes = 16 << 10
)

// triple is the value of an entry in an index or a guide.
type triple [3]int64

func (t triple) append(dst []byte) []byte {
	for _, n := range t {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

func parseTriple(value []byte) (t triple, err error) {
	for i := range t {
		n, size := binary.Uvarint(value)
		if size <= 0 || n > math.MaxInt64 {
			return t, keyed.Damaged()
		}
		t[i], value = int64(n), value[size:]
	}
	return t, nil
}

func addTriple(w *keyed.Writer, bucket int, key []byte, t triple) error {
	var scratch [len(t) * binary.MaxVarintLen64]byte
	return w.Add(bucket, key, t.append(scratch[:0]))
}

// edge is one end of a reducer's share. What it holds depends on the kind.
type edge struct {
	key    []byte
	values triple
}

type guide struct {
	from, to edge
	spans    []block.Span
}

func (g *guide) write(w *keyed.Writer, partition int) error {
	for _, e := range [...]edge{g.from, g.to} {
		if err := addTriple(w, partition, e.key, e.values); err != nil {
			return err
		}
	}
	for _, span := range g.spans {
		if err := addTriple(w, partition, nil, triple{int64(span.Partition), int64(span.Lo), int64(span.Hi)}); err != nil {
			return err
		}
	}
	return nil
}

// readGuide gives a guide without spans to a partition for which none was written.
func (r *reducer) readGuide(ctx context.Context) (guide, error) {
	var g guide
	edges := []*edge{&g.from, &g.to}
	err := readSegments(ctx, r.guide, block.Across(r.guide, r.Partition, r.Partition+1), func(segment block.Segment) error {
		return keyed.ReadSegment(segment.Data, func(key, value []byte) error {
			t, err := parseTriple(value)
			if len(edges) > 0 {
				*edges[0], edges = edge{append([]byte(nil), key...), t}, edges[1:]
			} else {
				g.spans = append(g.spans, block.Span{Partition: int(t[0]), Lo: int(t[1]), Hi: int(t[2])})
			}
			return err
		})
	})
	return g, err
}

// readIndexes visits the index entries of every map, in order. A chunk is a map partition, which
// its reader fills in, a bucket and a size.
func readIndexes(ctx context.Context, maps Side, visit func(key []byte, chunk triple) error) error {
	return readSegments(ctx, maps.Blocks, block.Across(maps.Blocks, indexBucket, indexBucket+1), func(segment block.Segment) error {
		return keyed.ReadSegment(segment.Data, func(key, value []byte) error {
			chunk, err := parseTriple(value)
			if err != nil {
				return err
			}
			chunk[0] = int64(segment.Partition)
			return visit(key, chunk)
		})
	})
}

func guidedWidth(step *dag.Step, weight int64) int {
	if step.Partitions > 0 {
		return step.Partitions
	}
	return int(min(max((weight+dag.PartitionWeight-1)/dag.PartitionWeight, 1), dag.MaxPartitions))
}

// share is total * part / parts, rounded up, without overflow.
func share(total int64, part, parts int) int64 {
	p, n := int64(part), int64(parts)
	return total/n*p + (total%n*p+n-1)/n
}
