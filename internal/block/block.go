// Package block is the contract between the steps that shuffle records and the storage under them.
//
// A block is one task's output: a list of segments, each an opaque run of bytes filed under a
// bucket number. Segments are checksummed, and come back whole.
package block

import "context"

// Writer fills one block.
type Writer interface {
	// Append adds a segment to a bucket. Buckets may come in any order and more than once.
	// The caller may reuse segment as soon as Append returns.
	Append(bucket int, segment []byte) error
}

// Span names the buckets from Lo up to, not including, Hi in one of a stage's blocks.
type Span struct {
	// Partition is that of the task that wrote the block.
	Partition int
	Lo, Hi    int
}

// Segment is a piece of a block. Data is valid only during the call that receives it.
type Segment struct {
	Partition, Bucket int
	Data              []byte
}

// Reader reads the blocks of one stage, wherever they lie.
type Reader interface {
	// Partitions is the number of blocks.
	Partitions() int
	// Read passes on every segment of the spans: span by span, within a span by ascending bucket,
	// and within a bucket in the order written. It batches and overlaps remote fetches, in bounded
	// memory and connections. Any error, from visit too, is returned so that errors.As finds it.
	Read(ctx context.Context, spans []Span, visit func(Segment) error) error
}

// Across gives the same span of buckets in every block of r.
func Across(r Reader, lo, hi int) []Span {
	spans := make([]Span, r.Partitions())
	for p := range spans {
		spans[p] = Span{Partition: p, Lo: lo, Hi: hi}
	}
	return spans
}
