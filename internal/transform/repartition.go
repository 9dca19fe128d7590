package transform

import (
	"bytes"
	"context"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// repartitionMapper stores records as they come. An entry's value is a batch of them, and a chunk's
// size is its number of records.
type repartitionMapper struct {
	task        *Task
	data, index *keyed.Writer
	totals      dag.Totals
	// bucket, size and records describe the open chunk.
	bucket, size, records int
}

func newRepartitionMapper(t *Task, out block.Writer) *repartitionMapper {
	return &repartitionMapper{task: t, data: keyed.NewWriter(out), index: keyed.NewWriter(out), bucket: firstChunk}
}

// Write ends a chunk with the record that fills it, wherever the batches end.
func (m *repartitionMapper) Write(batch []byte) (int, error) {
	for rest := batch; len(rest) > 0; {
		last := min(chunkBytes-m.size, len(rest)) - 1
		_, after := record.Next(rest[last:])
		part := rest[:len(rest)-len(after)]
		if err := m.data.Add(m.bucket, nil, part); err != nil {
			return 0, err
		}
		m.size, m.records, rest = m.size+len(part), m.records+record.Count(part), after
		if m.size >= chunkBytes {
			if err := m.endChunk(); err != nil {
				return 0, err
			}
		}
	}
	return len(batch), nil
}

func (m *repartitionMapper) endChunk() error {
	if m.records == 0 {
		return nil
	}
	m.totals.Merge(dag.Totals{Records: int64(m.records), Weight: int64(m.size)})
	chunk := triple{0, int64(m.bucket), int64(m.records)}
	m.bucket, m.size, m.records = m.bucket+1, 0, 0
	return addTriple(m.index, indexBucket, nil, chunk)
}

func (m *repartitionMapper) Finish() (dag.Totals, error) {
	for _, step := range []func() error{m.endChunk, m.data.Flush, m.index.Flush} {
		if err := step(); err != nil {
			return dag.Totals{}, err
		}
	}
	m.task.Metrics.ShuffleWriteRecords += m.totals.Records
	return m.totals, nil
}

func (m *repartitionMapper) Close() {}

// repartitionCuts gives the width, and the number of records that precede each partition.
func repartitionCuts(step *dag.Step, totals dag.Totals) (width int, start func(partition int) int64, err error) {
	if step.Records == 0 {
		width = guidedWidth(step, totals.Weight)
		return width, func(p int) int64 { return share(totals.Records, p, width) }, nil
	}
	size := min(step.Records, max(totals.Records, 1))
	needed := (totals.Records + size - 1) / size
	if needed > dag.MaxPartitions {
		return 0, nil, fault.Finalf(fault.LimitExceeded, "%d records in partitions of %d would make %d partitions, over the limit of %d: raise repartition.records",
			totals.Records, size, needed, dag.MaxPartitions)
	}
	return int(needed), func(p int) int64 { return min(int64(p)*size, totals.Records) }, nil
}

// repartitionBounds writes guides whose edges count records from the start of their first span.
func repartitionBounds(ctx context.Context, t *Task, maps Side, out *keyed.Writer) (int, error) {
	width, start, err := repartitionCuts(t.Step, maps.Summary.Totals)
	if err != nil {
		return 0, err
	}
	var g guide
	var passed int64
	partition := 0
	return width, readIndexes(ctx, maps, func(_ []byte, chunk triple) error {
		source, bucket, first := int(chunk[0]), int(chunk[1]), passed
		for passed += chunk[2]; partition < width && start(partition) < passed; partition++ {
			if len(g.spans) == 0 {
				g.from.values[0], g.to.values[0] = start(partition)-first, start(partition+1)-first
			}
			if n := len(g.spans); n == 0 || g.spans[n-1].Partition != source {
				g.spans = append(g.spans, block.Span{Partition: source, Lo: bucket})
			}
			g.spans[len(g.spans)-1].Hi = bucket + 1
			if start(partition+1) > passed {
				break
			}
			if start(partition+1) > start(partition) {
				if err := g.write(out, partition); err != nil {
					return err
				}
			}
			g.spans = g.spans[:0]
		}
		return nil
	})
}

func (r *reducer) repartition(ctx context.Context) error {
	g, err := r.readGuide(ctx)
	if err != nil {
		return err
	}
	skip := g.from.values[0]
	r.entries = g.to.values[0] - skip
	take := r.entries
	keep := func(_, batch []byte) error {
		_, batch = cutRecords(batch, &skip)
		batch, _ = cutRecords(batch, &take)
		return r.out.AddBatch(batch)
	}
	return readSegments(ctx, r.sides[0].Blocks, g.spans, func(segment block.Segment) error { return keyed.ReadSegment(segment.Data, keep) })
}

// cutRecords splits a batch after at most *count records, and deducts them.
func cutRecords(batch []byte, count *int64) (head, tail []byte) {
	// Counting a stretch at a time is far quicker than finding each line end.
	const stretch = 256
	tail = batch
	for *count > 0 && len(tail) > 0 {
		part := tail[:min(len(tail), stretch)]
		if n := int64(record.Count(part)); n < *count {
			*count, tail = *count-n, tail[len(part):]
		} else {
			*count, tail = *count-1, tail[bytes.IndexByte(part, '\n')+1:]
		}
	}
	return batch[:len(batch)-len(tail)], tail
}
