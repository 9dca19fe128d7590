package dataset

import (
	"context"
	"io"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
)

// Read writes one partition of a read or list step to a record stream. splits holds what List wrote.
// An error from out is returned, wrapped with the file and line where it is about a line of broken JSON.
// If out is a record.Projection too, Parquet rows go to that where they can.
func Read(ctx context.Context, step *dag.Step, splits block.Reader, partition int, out io.Writer, m *events.TaskMetrics) error {
	var pieces []piece
	err := splits.Read(ctx, []block.Span{{Lo: partition, Hi: partition + 1}}, func(segment block.Segment) (err error) {
		pieces, err = parsePieces(pieces, segment.Data)
		return err
	})
	if err != nil {
		return err
	}
	counted := &counter{ctx: ctx, dst: out}
	defer func() { m.InputRecords += counted.records }()
	if step.Kind == dag.KindList {
		return writePaths(pieces, counted)
	}
	fsys, err := storage.For(step.Path)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	open := fsys.Open
	if storage.IsS3(step.Path) {
		open = openAhead(ctx, fsys, pieces)
	}
	read := newPieceReader(step.Format, counted)
	for _, p := range pieces {
		if err := withInput(ctx, open, p.File, func(in *input) error { return read(in, p) }); err != nil {
			return err
		}
		m.InputBytes += p.End - p.Start
	}
	return nil
}

func newPieceReader(format dag.Format, out *counter) func(*input, piece) error {
	switch format.Type {
	case dag.CSV:
		return (&csvReader{format: format, out: record.NewBatcher(out)}).read
	case dag.Parquet:
		projection, _ := out.dst.(record.Projection)
		return (&parquetReader{columns: format.Columns, out: record.NewBatcher(out), counted: out, projection: projection}).read
	default:
		return (&textReader{out: out}).read
	}
}

func writePaths(pieces []piece, out io.Writer) error {
	batcher := record.NewBatcher(out)
	for _, p := range pieces {
		if err := batcher.End(append(batcher.Begin(), p.Path...)); err != nil {
			return err
		}
	}
	return batcher.Flush()
}

// counter counts the records of a stream, and ends it when the task is cancelled.
type counter struct {
	ctx     context.Context
	dst     io.Writer
	records int64
}

func (c *counter) Write(batch []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.dst.Write(batch)
	if err == nil {
		c.records += int64(record.Count(batch))
	}
	return n, err
}
