package pipeline

import (
	"io"
	"math/bits"
	"slices"
	"strconv"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform"
)

// produce writes the records that the leg starts from.
func (t *task) produce(leg share, out table.Stream) error {
	if done, err := t.produceForFiles(leg, out); done {
		return err
	}
	if leg.Cached != dag.NoStage {
		return t.readCached(leg, out)
	}
	switch step := &t.plan.Steps[leg.Step]; step.Kind {
	case dag.KindRead, dag.KindList:
		return t.readFiles(step, leg, out)
	case dag.KindItems:
		return t.generate(leg, uint64(len(step.Items)), out, func(dst []byte, i uint64) []byte {
			return append(dst, step.Items[i]...)
		})
	case dag.KindRange:
		return t.generate(leg, uint64(max(step.End, step.Start)-step.Start), out, func(dst []byte, i uint64) []byte {
			return strconv.AppendInt(dst, step.Start+int64(i), 10)
		})
	case dag.KindRejects:
		return t.readRejects(leg, out)
	case dag.KindRun:
		return nil // Its command starts on empty input.
	case dag.KindAggregate, dag.KindWindow, dag.KindGroup, dag.KindSort, dag.KindDistinct, dag.KindJoin, dag.KindRepartition:
		return t.reduce(step, leg, out)
	case dag.KindSelect, dag.KindGroupFiles, dag.KindSave, dag.KindCount, dag.KindTake:
	}
	return fault.Finalf(fault.InternalError, "this executor knows no source of the kind %q", t.plan.Steps[leg.Step].Kind)
}

func (t *task) cachedBlock(leg share) block.Reader {
	return t.runner.config.Blocks.NewReader(leg.Cached, leg.index, []protocol.Block{*t.Cached}, &t.traffic)
}

func (t *task) readCached(leg share, out table.Stream) error {
	blocks := t.cachedBlock(leg)
	spans := []block.Span{{Partition: leg.index, Lo: linesBucket, Hi: linesBucket + 1}, {Partition: leg.index, Lo: rowsBucket, Hi: rowsBucket + 1}}
	cached := cachedRecords{out: out}
	defer func() { t.report.Metrics.ShuffleReadRecords += cached.records }()
	return blocks.Read(t.ctx, spans, cached.pass)
}

func (t *task) reduce(step *dag.Step, leg share, out table.Stream) error {
	sides := make([]transform.Side, len(leg.Maps))
	for i, stage := range leg.Maps {
		sides[i] = t.side(stage)
	}
	if step.Kind == dag.KindJoin {
		if dag.Swapped(sides[0].Summary, sides[1].Summary) {
			slices.Reverse(sides)
			leg.layout = leg.layout.Mirrored()
		}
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
	first, end := leg.bounds(count)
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
