package dataset

import (
	"context"
	"io"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

// Read writes one partition of a read or list step to a record stream. splits holds what List wrote.
// An error from out is returned, wrapped with the file and line where it is about a line of broken JSON.
// If out is a record.Projection too, Parquet rows go to that where they can.
func Read(ctx context.Context, step *dag.Step, _ dag.Scan, splits block.Reader, partition int, out table.Stream, m *events.TaskMetrics) error {
	var pieces []fileformat.Piece
	err := splits.Read(ctx, []block.Span{{Lo: partition, Hi: partition + 1}}, func(segment block.Segment) (err error) {
		pieces, err = parsePieces(pieces, segment.Data)
		return err
	})
	if err != nil {
		return err
	}
	counted := fileformat.NewOutput(ctx, out)
	defer func() { m.InputRecords += counted.Records() }()
	if step.Kind == dag.KindList {
		return writePaths(pieces, counted)
	}
	format, err := FormatOf(step)
	if err != nil {
		return err
	}
	fsys, err := storage.For(step.Path)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if fsys.Traits().HighLatency {
		fsys = &prefetcher{FS: fsys, upcoming: pieces}
	}
	read := format.NewReader(step.Format, counted)
	for _, p := range pieces {
		if err := fileformat.WithInput(ctx, fsys, p.File, func(in *fileformat.Input) error { return read(in, p) }); err != nil {
			return err
		}
		m.InputBytes += p.End - p.Start
	}
	return nil
}

// Schema returns the columns of the rows that a read gives, or nil if it gives lines.
func Schema(context.Context, block.Reader) (*table.Schema, error) { return nil, nil }

func writePaths(pieces []fileformat.Piece, out io.Writer) error {
	batcher := record.NewBatcher(out)
	for _, p := range pieces {
		if err := batcher.End(append(batcher.Begin(), p.Path...)); err != nil {
			return err
		}
	}
	return batcher.Flush()
}
