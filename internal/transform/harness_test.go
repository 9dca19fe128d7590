package transform

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

const ample = 48 << 20

// memoryBlock holds segments by bucket.
type memoryBlock map[int][][]byte

func (b memoryBlock) Append(bucket int, segment []byte) error {
	b[bucket] = append(b[bucket], slices.Clone(segment))
	return nil
}

type memoryBlocks []memoryBlock

func (m memoryBlocks) Partitions() int { return len(m) }

func (m memoryBlocks) Read(_ context.Context, spans []block.Span, visit func(block.Segment) error) error {
	var data []byte
	for _, span := range spans {
		b := m[span.Partition]
		for _, bucket := range slices.Sorted(maps.Keys(b)) {
			if bucket < span.Lo || bucket >= span.Hi {
				continue
			}
			for _, segment := range b[bucket] {
				data = append(data[:0], segment...)
				if err := visit(block.Segment{Partition: span.Partition, Bucket: bucket, Data: data}); err != nil {
					return fmt.Errorf("reading a block: %w", err)
				}
				clear(data)
			}
		}
	}
	return nil
}

// partitioned is records by partition.
type partitioned [][]string

func (t partitioned) flat() []string { return slices.Concat(t...) }

// conditions is all that may vary between runs of one shuffle.
type conditions struct {
	// memory is asked for each task, and batch for the records in each Write.
	memory func() int64
	batch  func() int
	// These two may change the order of a join, but not its records.
	lookupWeight int64
	layout       *dag.LegLayout
}

func fixed(memory int64) conditions {
	return conditions{memory: func() int64 { return memory }, batch: func() int { return 1000 }}
}

type outcome struct {
	Output  partitioned
	Totals  []dag.Totals
	Guide   memoryBlock
	metrics events.TaskMetrics
}

// shuffle runs a step's stages as the scheduler and executors do.
type shuffle struct {
	conditions
	outcome
	step *dag.Step
	dir  string
}

func newShuffle(t testing.TB, step dag.Step, c conditions) *shuffle {
	return &shuffle{conditions: c, step: &step, dir: t.TempDir()}
}

func (s *shuffle) task(partition, partitions int) Task {
	return Task{
		Step: s.step, Partition: partition, Partitions: partitions, Memory: s.memory(), Metrics: &s.metrics,
		TempDir: func() (string, error) { return s.dir, nil }, lookupWeight: s.lookupWeight,
	}
}

func (s *shuffle) run(ctx context.Context, inputs ...partitioned) (outcome, error) {
	sides := make([]Side, len(inputs))
	for i, input := range inputs {
		blocks, summary := make(memoryBlocks, len(input)), dag.Summary{Partitions: len(input)}
		for p, records := range input {
			blocks[p] = memoryBlock{}
			totals, err := s.mapTask(s.newMapper(s.task(p, len(input)), i, blocks[p]), records)
			if err != nil {
				return outcome{}, err
			}
			summary.Totals.Merge(totals)
			s.Totals = append(s.Totals, totals)
		}
		sides[i] = Side{blocks, summary, new(Shared)}
	}
	err := s.reduce(ctx, sides)
	return s.outcome, err
}

func (s *shuffle) newMapper(t Task, side int, out block.Writer) *Mapper {
	m, err := NewMapper(t, MapInput{Side: side}, out)
	must(err)
	return m
}

func (s *shuffle) mapTask(m *Mapper, records []string) (dag.Totals, error) {
	defer m.Close()
	for len(records) > 0 {
		n := min(s.batch(), len(records))
		batch := []byte(strings.Join(records[:n], "\n") + "\n")
		if _, err := m.Write(batch); err != nil {
			return dag.Totals{}, err
		}
		clear(batch)
		records = records[n:]
	}
	return m.Finish()
}

func (s *shuffle) plan(ctx context.Context, sides []Side) (block.Reader, dag.LegLayout, error) {
	if s.step.Guided() {
		s.Guide = memoryBlock{}
		totals, err := Bounds(ctx, s.task(0, 1), sides[0], s.Guide)
		return memoryBlocks{s.Guide}, dag.LegLayout{Partitions: int(totals.Width), Streamed: dag.NoSide}, err
	}
	if s.layout != nil {
		return nil, *s.layout, nil
	}
	leg := dag.Leg{Cached: dag.NoStage, Guide: dag.NoStage, Maps: []int{0, 1}[:len(sides)]}
	plan := dag.Plan{Steps: []dag.Step{*s.step}, Stages: []dag.Stage{{Legs: []dag.Leg{leg}}}}
	return nil, plan.Layout(0, func(side int) dag.Summary { return sides[side].Summary }).Legs[0], nil
}

func (s *shuffle) reduce(ctx context.Context, sides []Side) error {
	guide, layout, err := s.plan(ctx, sides)
	if err != nil {
		return err
	}
	for p := range layout.Partitions {
		var out bytes.Buffer
		if err := Reduce(ctx, s.task(p, layout.Partitions), sides, guide, layout, table.AsLines(&out)); err != nil {
			return err
		}
		lines := strings.Split(out.String(), "\n")
		s.Output = append(s.Output, lines[:len(lines)-1])
	}
	return nil
}

func mustRun(t testing.TB, step dag.Step, c conditions, inputs ...partitioned) outcome {
	t.Helper()
	result, err := newShuffle(t, step, c).run(t.Context(), inputs...)
	if err != nil {
		t.Fatalf("%s: %v", describe(step), err)
	}
	return result
}

func describe(step dag.Step) string {
	return fmt.Sprintf("%s key %v order %v compute %v join %v limit %d records %d partitions %d",
		step.Kind, step.Key, step.Order, step.Compute, step.Join, step.Limit, step.Records, step.Partitions)
}

func columns(numbers ...int) (fields []dag.Field) {
	for _, n := range numbers {
		fields = append(fields, dag.Field{Column: n})
	}
	return fields
}

func paths(names ...string) (fields []dag.Field) {
	for _, name := range names {
		fields = append(fields, dag.Field{Path: name})
	}
	return fields
}

func joinStep(t dag.JoinType, key, rightKey []dag.Field, prefix string) dag.Step {
	return dag.Step{Kind: dag.KindJoin, Key: key, Join: &dag.Join{Type: t, RightKey: rightKey, RightPrefix: prefix}}
}

var joinTypes = []dag.JoinType{dag.JoinInner, dag.JoinLeft, dag.JoinRight, dag.JoinFull, dag.JoinSemi, dag.JoinAnti}

func sorted(records []string) []string { return slices.Sorted(slices.Values(records)) }
