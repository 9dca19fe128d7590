package transform

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// gauge finds the most that the heap grows by, and is a record stream and a block that keep nothing.
type gauge struct {
	base, peak, calls, records int
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func newGauge() *gauge {
	runtime.GC() // Pools take two collections to empty.
	return &gauge{base: liveHeap()}
}

func (g *gauge) sample(every int) {
	if g.calls++; g.calls%every == 0 {
		g.peak = max(g.peak, liveHeap()-g.base)
	}
}

func (g *gauge) Append(int, []byte) error { return nil }

func (g *gauge) Write(batch []byte) (int, error) {
	g.sample(16)
	g.records += record.Count(batch)
	return len(batch), nil
}

func TestMappersStayWithinMemory(t *testing.T) {
	// The slack is for a slab, a batch and a segment that are partly used.
	const memory, slack, records = 4 << 20, 3 << 19, 400_000
	for _, step := range []dag.Step{
		wordCount, aggregateStep(columns(1), second, allOps...), {Kind: dag.KindDistinct}, sortStep(),
		{Kind: dag.KindGroup, Key: columns(2)}, joinStep(dag.JoinFull, columns(2), columns(2), ""),
	} {
		g := newGauge()
		s := newShuffle(t, step, fixed(memory))
		m := s.newMapper(s.task(0, 1), left, g)
		var batch []byte
		for i := range records {
			if batch = append(strconv.AppendInt(batch, int64(i), 10), "\t7\tsome more text to carry along\n"...); i%5000 == 0 {
				_, err := m.Write(batch)
				must(err)
				batch = batch[:0]
				g.sample(3)
			}
		}
		_, err := m.Finish()
		must(err)
		m.Close()
		if g.peak < memory/4 || g.peak > memory+slack {
			t.Errorf("%s held %d bytes of a budget of %d", describe(step), g.peak, memory)
		}
	}
}

// repeatedBlock is a stage whose every block is the same.
type repeatedBlock struct {
	block memoryBlock
	times int
	gauge *gauge
}

func (r repeatedBlock) Partitions() int { return r.times }

func (r repeatedBlock) Read(ctx context.Context, spans []block.Span, visit func(block.Segment) error) error {
	for _, span := range spans {
		r.gauge.sample(8)
		if err := (memoryBlocks{r.block}).Read(ctx, []block.Span{{Lo: span.Lo, Hi: span.Hi}}, visit); err != nil {
			return err
		}
	}
	return nil
}

func TestJoinStaysWithinMemoryWithAHotKeyOnEachSide(t *testing.T) {
	const memory, maps, each = 16 << 20, 60, 2000
	step := joinStep(dag.JoinFull, columns(1), columns(1), "")
	step.Partitions = 1
	s := newShuffle(t, step, fixed(memory))
	var blocks [2]memoryBlock
	for side := range blocks {
		blocks[side] = memoryBlock{}
		input := numbered(1, each, func(int) string { return fmt.Sprintf("hot%d\t%s", side, strings.Repeat("x", 300)) })
		_, err := s.mapTask(s.newMapper(s.task(0, maps), side, blocks[side]), input[0])
		must(err)
	}
	g := newGauge()
	summary := dag.Summary{Totals: dag.Totals{Noted: true}}
	sides := []Side{{repeatedBlock{blocks[left], maps, g}, summary, new(Shared)}, {repeatedBlock{blocks[right], maps, g}, summary, new(Shared)}}
	must(Reduce(t.Context(), s.task(0, 1), sides, nil, dag.LegLayout{Partitions: 1, Streamed: dag.NoSide}, table.AsLines(g)))
	if g.records != 2*maps*each || g.peak > memory {
		t.Errorf("wrote %d records, want %d, and held %d bytes of a budget of %d", g.records, 2*maps*each, g.peak, memory)
	}
}
