package pipeline

import (
	"io"
	"math/bits"
	"strconv"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform"
)

// produce writes the records that the leg starts from.
func (t *task) produce(leg share, out io.Writer) error {
	step := &t.plan.Steps[leg.Step]
	switch {
	case leg.Cached != dag.NoStage:
		return t.readCached(leg, out)
	case step.Kind.Shuffles():
		return t.reduce(step, leg, out)
	case step.Kind == dag.KindRead, step.Kind == dag.KindList:
		return dataset.Read(t.ctx, step, dag.Scan{}, t.blocksOf(leg.Guide), leg.index, table.AsLines(t.checkedForLaterStages(leg, out)), &t.report.Metrics)
	case step.Kind == dag.KindItems:
		return t.generate(leg, uint64(len(step.Items)), out, func(dst []byte, i uint64) []byte {
			return append(dst, step.Items[i]...)
		})
	case step.Kind == dag.KindRange && step.End > step.Start:
		return t.generate(leg, uint64(step.End-step.Start), out, func(dst []byte, i uint64) []byte {
			return strconv.AppendInt(dst, step.Start+int64(i), 10)
		})
	case step.Kind == dag.KindRange, step.Kind == dag.KindRun:
		return nil
	default:
		return fault.Finalf(fault.InternalError, "this executor does not know the step kind %q", step.Kind)
	}
}

func (t *task) readCached(leg share, out io.Writer) error {
	blocks := t.runner.config.Blocks.NewReader(leg.Cached, leg.index, []protocol.Block{*t.Cached}, &t.traffic)
	span := block.Span{Partition: leg.index, Lo: recordsBucket, Hi: recordsBucket + 1}
	return blocks.Read(t.ctx, []block.Span{span}, func(segment block.Segment) error {
		t.report.Metrics.ShuffleReadRecords += int64(record.Count(segment.Data))
		_, err := out.Write(segment.Data)
		return err
	})
}

func (t *task) reduce(step *dag.Step, leg share, out io.Writer) error {
	sides := make([]transform.Side, len(leg.Maps))
	for i, stage := range leg.Maps {
		sides[i] = t.side(stage)
	}
	if step.Kind == dag.KindJoin {
		release, err := t.reserve(transform.JoinMemory(sides, leg.layout))
		if err != nil {
			return err
		}
		defer release()
	}
	var guide block.Reader
	if leg.Guide != dag.NoStage {
		guide = t.blocksOf(leg.Guide)
	}
	return transform.Reduce(t.ctx, t.transformTask(step, leg.index, leg.layout.Partitions), sides, guide, leg.layout, out)
}

// generate writes the partition's even share of count records.
func (t *task) generate(leg share, count uint64, out io.Writer, appendRecord func(dst []byte, i uint64) []byte) error {
	first, end := cut(count, leg.index, leg.layout.Partitions), cut(count, leg.index+1, leg.layout.Partitions)
	batcher := record.NewBatcher(out)
	metrics := &t.report.Metrics
	for i := first; i < end; i++ {
		before := batcher.Begin()
		after := appendRecord(before, i)
		metrics.InputRecords++
		metrics.InputBytes += int64(len(after) - len(before) + 1)
		if err := batcher.End(after); err != nil {
			return err
		}
	}
	return batcher.Flush()
}

// cut is count*part/parts, which may not fit 64 bits on the way.
func cut(count uint64, part, parts int) uint64 {
	high, low := bits.Mul64(count, uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(parts))
	return quotient
}
