package dataset

import (
	"context"
	"io"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/text"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

// Read writes one partition of a read or list step to out. splits holds what List wrote. Rows come in at
// least one batch, all with the same schema, and those that fail one of scan.Filters may be left out.
// An error from out is returned, with the file and line where it is a record.Error about a line.
func Read(ctx context.Context, step *dag.Step, scan dag.Scan, splits block.Reader, partition int, out table.Stream, m *events.TaskMetrics) error {
	return read(ctx, step, scan, splits, partition, out, nil, m)
}

func read(ctx context.Context, step *dag.Step, scan dag.Scan, splits block.Reader, partition int, out table.Stream, tolerance *Tolerance, m *events.TaskMetrics) error {
	pieces, err := readSplit(ctx, splits, partition)
	if err == nil {
		pieces, err = tolerance.withoutUnreadable(pieces)
	}
	if err != nil {
		return err
	}
	fsys, err := storage.For(step.Path)
	if err != nil {
		return err
	}
	if step.Kind == dag.KindRead && step.Format.Type.GivesRows() {
		return readRows(ctx, fsys, step, scan, splits, pieces, out, tolerance, m)
	}
	counted := fileformat.NewOutput(ctx, out)
	defer func() { m.InputRecords += counted.Records() }()
	if step.Kind == dag.KindList {
		return writePaths(pieces, counted)
	}
	return readPieces(ctx, fsys, pieces, text.NewReader(counted), tolerance, m)
}

// Schema returns the columns of the rows that a read gives. It is nil for lines, and for a list of
// version 1, which has no columns.
func Schema(ctx context.Context, splits block.Reader) (*table.Schema, error) {
	listed, err := readColumns(ctx, splits)
	if listed == nil || err != nil {
		return nil, err
	}
	return listed.rows, nil
}

func readPieces(ctx context.Context, fsys storage.FS, pieces split, read fileformat.PieceReader, tolerance *Tolerance, m *events.TaskMetrics) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if fsys.Traits().HighLatency {
		fsys = &prefetcher{FS: fsys, upcoming: pieces}
	}
	for _, p := range pieces {
		open := func(use func(*fileformat.Input) error) error { return fileformat.WithInput(ctx, fsys, p.File, use) }
		if err := tolerance.readPiece(open, p, read); err != nil {
			return err
		}
		m.InputBytes += p.End - p.Start
	}
	return nil
}

func writePaths(pieces split, out io.Writer) error {
	batcher := record.NewBatcher(out)
	for _, p := range pieces {
		if err := CheckRecord(p.Path); err != nil {
			return err
		}
		if err := batcher.End(append(batcher.Begin(), p.Path...)); err != nil {
			return err
		}
	}
	return batcher.Flush()
}
