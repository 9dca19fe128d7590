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

// repartitionSink stores records as they come. An entry is a batch of lines under an empty key, or a
// row's payload under rowKey. A chunk's size is its number of records.
type repartitionSink struct {
	*Mapper
	data, index *keyed.Writer
	packer      recordPacker
	value       []byte
	weight      int64
	// bucket, size and count describe the open chunk.
	bucket, size, count int
}

var rowKey = []byte{1}

func newRepartitionSink(m *Mapper) sink {
	return &repartitionSink{Mapper: m, data: keyed.NewWriter(m.out), index: keyed.NewWriter(m.out), packer: recordPacker{mapper: m}, bucket: firstChunk}
}

// takeLines ends a chunk with the record that fills it, wherever the batches end.
func (s *repartitionSink) takeLines(batch []byte) (rest []byte, err error) {
	for rest = batch; len(rest) > 0 && err == nil; {
		last := min(chunkBytes-s.size, len(rest)) - 1
		_, after := record.Next(rest[last:])
		part := rest[:len(rest)-len(after)]
		count := record.Count(part)
		s.records, rest, err = s.records+int64(count), after, s.put(nil, part, count)
	}
	return nil, err
}

func (s *repartitionSink) add(in *input) error {
	err := s.packer.load(in)
	for row := 0; row < in.len && err == nil; row++ {
		s.value = s.packer.append(s.value[:0], row)
		s.weight += rowWeight
		err = s.put(rowKey, s.value, 1)
	}
	return err
}

func (s *repartitionSink) put(key, value []byte, count int) error {
	s.weight, s.size, s.count = s.weight+int64(len(value)), s.size+len(value), s.count+count
	if err := s.data.Add(s.bucket, key, value); err != nil || s.size < chunkBytes {
		return err
	}
	return s.endChunk()
}

func (s *repartitionSink) endChunk() error {
	if s.count == 0 {
		return nil
	}
	chunk := triple{0, int64(s.bucket), int64(s.count)}
	s.bucket, s.size, s.count = s.bucket+1, 0, 0
	return addTriple(s.index, indexBucket, nil, chunk)
}

func (s *repartitionSink) finish() (int64, error) {
	for _, step := range []func() error{s.endChunk, s.data.Flush, s.index.Flush} {
		if err := step(); err != nil {
			return 0, err
		}
	}
	s.task.Metrics.ShuffleWriteRecords += s.records
	return s.weight, nil
}

func (s *repartitionSink) close() {}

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
	if maps.Shared.notes.Rows {
		width = max(width, 1) // Without a partition, no reader would learn the columns of no rows.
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
	out, err := r.newRecordOutput()
	if err != nil {
		return err
	}
	keep := func(key, value []byte) error {
		if len(key) == 0 {
			_, value = cutRecords(value, &skip)
			value, _ = cutRecords(value, &take)
			return out.lines.AddBatch(value)
		}
		if skip > 0 || take == 0 {
			skip = max(skip-1, 0)
			return nil
		}
		take--
		return out.add(nil, value)
	}
	err = readSegments(ctx, r.sides[0].Blocks, g.spans, func(segment block.Segment) error { return keyed.ReadSegment(segment.Data, keep) })
	if err != nil {
		return err
	}
	return out.flush()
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
