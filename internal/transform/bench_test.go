package transform

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// flatBlocks reuses its memory, so that a profile shows the transform and not the test.
type flatBlocks struct {
	data []byte
	// segments is indexed by partition and bucket.
	segments [][][][]byte
}

func (f *flatBlocks) Append(bucket int, segment []byte) error {
	buckets := &f.segments[len(f.segments)-1]
	for len(*buckets) <= bucket {
		*buckets = append(*buckets, nil)
	}
	f.data = append(f.data, segment...)
	(*buckets)[bucket] = append((*buckets)[bucket], f.data[len(f.data)-len(segment):])
	return nil
}

func (f *flatBlocks) Partitions() int { return len(f.segments) }

func (f *flatBlocks) Read(_ context.Context, spans []block.Span, visit func(block.Segment) error) error {
	for _, span := range spans {
		buckets := f.segments[span.Partition]
		for bucket := span.Lo; bucket < min(span.Hi, len(buckets)); bucket++ {
			for _, data := range buckets[bucket] {
				if err := visit(block.Segment{Partition: span.Partition, Bucket: bucket, Data: data}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func generate(records int, row func(dst []byte, i int) []byte) (data []byte) {
	for i := range records {
		data = append(row(data, i), '\n')
	}
	return data
}

// benchmark runs each input as two map tasks, then the reducers.
func benchmark(b *testing.B, step dag.Step, inputs ...[]byte) {
	const maps = 2
	blocks, size := make([]flatBlocks, len(inputs)), 0
	for i, input := range inputs {
		blocks[i].data, size = make([]byte, 0, 2*len(input)), size+maps*len(input)
	}
	b.SetBytes(int64(size))
	s := newShuffle(b, step, fixed(ample))
	for b.Loop() {
		sides := make([]Side, len(inputs))
		for i, input := range inputs {
			blocks[i] = flatBlocks{data: blocks[i].data[:0]}
			sides[i] = Side{&blocks[i], dag.Summary{Partitions: maps}, new(Shared)}
			for p := range maps {
				blocks[i].segments = append(blocks[i].segments, nil)
				m := s.newMapper(s.task(p, maps), i, &blocks[i])
				_, err := record.NewFramer(m).Write(input)
				must(err)
				totals, err := m.Finish()
				must(err)
				m.Close()
				sides[i].Summary.Totals.Merge(totals)
			}
		}
		guide, layout, err := s.plan(b.Context(), sides)
		must(err)
		for p := range layout.Partitions {
			must(Reduce(b.Context(), s.task(p, layout.Partitions), sides, guide, layout, table.AsLines(io.Discard)))
		}
	}
}

func BenchmarkShuffle(b *testing.B) {
	r := rand.New(rand.NewPCG(7, 7))
	letters := func(n int) []byte {
		text := make([]byte, n)
		for i := range text {
			text[i] = byte('a' + r.IntN(26))
		}
		return text
	}
	b.Run("words", func(b *testing.B) {
		words := make([][]byte, 1e6)
		for i := range words {
			words[i] = letters(3 + r.IntN(8))
		}
		zipf := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
		benchmark(b, wordCount, generate(4e6, func(dst []byte, _ int) []byte { return append(dst, words[zipf.Uint64()]...) }))
	})
	b.Run("sort", func(b *testing.B) {
		benchmark(b, sortStep(dag.Order{Field: dag.Field{Column: 1}}),
			generate(3e5, func(dst []byte, _ int) []byte { return fmt.Appendf(dst, "%s\t%s", letters(10), letters(88)) }))
	})
	b.Run("join", func(b *testing.B) {
		benchmark(b, joinStep(dag.JoinInner, columns(1), columns(1), ""),
			generate(7e5, func(dst []byte, _ int) []byte {
				return fmt.Appendf(dst, "u%d\t%d\t%s", r.IntN(14e4), r.IntN(1e4), letters(30))
			}),
			generate(7e4, func(dst []byte, i int) []byte { return fmt.Appendf(dst, "u%d\t%s", i, letters(30)) }))
	})
	b.Run("rollup", func(b *testing.B) {
		benchmark(b, aggregateStep(paths("user.id"), dag.Field{Path: "bytes"}, dag.OpSum), generate(5e5, func(dst []byte, i int) []byte {
			return fmt.Appendf(dst, `{"ts":%d,"user":{"id":"u%d","plan":"%s"},"path":"/%s","bytes":%d,"agent":"%s"}`,
				1700000000+i, r.IntN(2e5), letters(1), letters(3+r.IntN(8)), r.IntN(1e5), letters(24))
		}))
	})
	b.Run("few keys", func(b *testing.B) {
		benchmark(b, aggregateStep(columns(2), dag.Field{Column: 3}, dag.OpCount, dag.OpSum),
			generate(1e6, func(dst []byte, i int) []byte {
				return fmt.Appendf(dst, "%d\t%s\t%.2f", i, letters(1), 1000*r.Float64())
			}))
	})
	b.Run("unique keys", func(b *testing.B) {
		benchmark(b, dag.Step{Kind: dag.KindDistinct}, generate(1e6, func(dst []byte, _ int) []byte { return append(dst, letters(20)...) }))
	})
	b.Run("tiny", func(b *testing.B) { benchmark(b, wordCount, []byte("a\nb\na\n")) })
}
