// Package transform runs the two sides of every kind of shuffle.
//
// A map task turns records into entries whose keys sort and hash as the step's rules say, and a
// reducer turns entries back into records. Records, their order and dag.Totals depend on the step
// and the data alone. Memory decides only when entries are flushed or spilled, which no reader
// can tell: a reducer may read blocks that were made under different budgets.
package transform

import (
	"context"
	"io"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// entryWeight is what an entry weighs beyond its bytes, for the work and the memory that it takes.
const entryWeight = 24

// Task is one task's part in a shuffle.
type Task struct {
	Step                  *dag.Step
	Partition, Partitions int
	// Memory is this call's budget in bytes. A join needs its JoinMemory whatever it is given, and
	// a few copies of the longest record come on top.
	Memory int64
	// TempDir makes a folder on first use. The caller removes it.
	TempDir func() (string, error)
	// Metrics gains SpilledBytes, ShuffleReadRecords, ShuffleWriteRecords and the hot key.
	Metrics *events.TaskMetrics
	// Canceled, if set, lets a Mapper stop in the middle of a long merge. Pass a context's Err.
	Canceled func() error

	// lookupWeight replaces maxLookupWeight when it is not 0.
	lookupWeight int64
}

// Side is the output of one map stage.
type Side struct {
	Blocks  block.Reader
	Summary dag.Summary
}

// Mapper is a record stream into one map task's block. That of an aggregate is a
// record.Projection too, unless it names fields by number.
type Mapper interface {
	io.Writer
	// Finish writes what is still held.
	Finish() (dag.Totals, error)
	// Close frees memory and files, with or without Finish.
	Close()
}

// NewMapper starts the map side of t.Step. side is 1 for the right input of a join, else 0.
func NewMapper(t Task, side int, out block.Writer) Mapper {
	t.prepare(t.Canceled)
	switch step := t.Step; {
	case step.Kind == dag.KindRepartition:
		return newRepartitionMapper(&t, out)
	case step.Kind == dag.KindSort:
		return newFieldMapper(&t, side, newSortSink(&t, out))
	case step.Kind == dag.KindGroup:
		return newFieldMapper(&t, side, newGroupSink(&t, out))
	case step.Kind == dag.KindJoin:
		return newFieldMapper(&t, side, newJoinSink(&t, side, out))
	case countsFirstColumn(step):
		return newTallyMapper(&t, out)
	case step.Kind == dag.KindAggregate && !readsColumns(step):
		return newColumnMapper(&t, newCombiningSink(&t, t.Memory, out))
	default:
		return newFieldMapper(&t, side, newCombiningSink(&t, t.Memory, out))
	}
}

// Bounds reads the map side of a guided shuffle, and writes in bucket p what reducer p must read.
func Bounds(ctx context.Context, t Task, maps Side, out block.Writer) (dag.Totals, error) {
	t.prepare(ctx.Err)
	if err := checkFields(t.Step, 0, maps.Summary.Totals); err != nil {
		return dag.Totals{}, err
	}
	plan := sortBounds
	if t.Step.Kind == dag.KindRepartition {
		plan = repartitionBounds
	}
	guide := keyed.NewWriter(out)
	width, err := plan(ctx, &t, maps, guide)
	if err != nil {
		return dag.Totals{}, err
	}
	return dag.Totals{Width: int32(width)}, guide.Flush()
}

// Reduce writes partition t.Partition of the shuffle's layout to the record stream out.
// guide is the output of Bounds, or nil if the step is not guided.
func Reduce(ctx context.Context, t Task, sides []Side, guide block.Reader, layout dag.LegLayout, out io.Writer) error {
	t.prepare(ctx.Err)
	for i, side := range sides {
		if err := checkFields(t.Step, i, side.Summary.Totals); err != nil {
			return err
		}
	}
	r := &reducer{
		Task: &t, sides: sides, guide: guide, layout: layout, codec: newKeyCodec(t.Step), out: record.NewBatcher(cancelable{ctx.Err, out}),
		skews: t.Step.Kind == dag.KindGroup || t.Step.Kind == dag.KindJoin,
	}
	var err error
	switch step := t.Step; {
	case step.Kind == dag.KindRepartition:
		err = r.repartition(ctx)
	case step.Kind == dag.KindJoin:
		err = r.join(ctx)
	case step.Kind == dag.KindAggregate:
		err = r.aggregate(ctx)
	case step.Guided():
		err = r.sortRange(ctx)
	default:
		err = r.arrange(ctx)
	}
	if err != nil {
		return err
	}
	t.Metrics.ShuffleReadRecords += r.entries
	r.hot.report(t.Metrics)
	return r.out.Flush()
}

func (t *Task) prepare(canceled func() error) {
	if t.Canceled = canceled; canceled == nil {
		t.Canceled = context.Background().Err
	}
	if t.Metrics == nil {
		t.Metrics = &events.TaskMetrics{}
	}
}

func (t *Task) newSorter(memory int64, combine keyed.Combine) *keyed.Sorter {
	return keyed.NewSorter(keyed.Options{
		Memory: memory, Combine: combine, Limit: t.Step.Limit,
		TempDir: t.TempDir, Canceled: t.Canceled, Spilled: &t.Metrics.SpilledBytes,
	})
}

func weigh(key, value []byte) int64 { return int64(len(key) + len(value) + entryWeight) }

// cancelable stops a reducer that writes much for what it reads.
type cancelable struct {
	canceled func() error
	out      io.Writer
}

func (c cancelable) Write(batch []byte) (int, error) {
	if err := c.canceled(); err != nil {
		return 0, err
	}
	return c.out.Write(batch)
}
