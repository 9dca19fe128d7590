// Package staging turns the records of one partition of a save step into part files. It groups the
// records by their partitionBy folder, encodes them in the step's format, and stages the files for
// package commit to publish.
package staging

import (
	"context"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/savetypes"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// encoder is the stream for one format. It writes to the parts.
type encoder interface {
	table.Stream
	// finish passes on what it has held back, and describes the records.
	finish() (commit.Contents, error)
}

// Writer is a table.Stream that stages one partition of a save.
type Writer struct {
	ctx       context.Context
	save      commit.Save
	partition int
	schema    *table.Schema
	metrics   *events.TaskMetrics
	records   int64
	parts     *parts
	// encoder is nil until the first batch, which may be needed for the schema.
	encoder encoder
}

// NewWriter starts one task's attempt at a partition. schema is what a savetypes.Merger made for a CSV or
// Parquet save. If it is nil, the step and the first batch decide, and the commit refuses parts that differ.
func NewWriter(ctx context.Context, save commit.Save, schema *table.Schema, partition int, task protocol.TaskID, resources fileformat.Resources, m *events.TaskMetrics) (*Writer, error) {
	attempt, err := save.NewAttempt(ctx, partition, task)
	if err != nil {
		return nil, err
	}
	return &Writer{ctx: ctx, save: save, partition: partition, schema: schema, metrics: m, parts: newParts(attempt, save.Step, partition, resources)}, nil
}

func (w *Writer) Write(batch []byte) (int, error) {
	return len(batch), w.write(record.Count(batch), func(out table.Stream) error {
		_, err := out.Write(batch)
		return err
	})
}

// WriteRows implements table.Stream.
func (w *Writer) WriteRows(batch *table.Batch) error {
	return w.write(batch.Len, func(out table.Stream) error { return out.WriteRows(batch) })
}

func (w *Writer) write(records int, pass func(table.Stream) error) (err error) {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if w.encoder == nil {
		if w.encoder, err = w.newEncoder(pass); err != nil {
			return err
		}
	}
	w.records += int64(records)
	return pass(w.encoder)
}

func (w *Writer) newEncoder(first func(table.Stream) error) (_ encoder, err error) {
	step, schema := w.save.Step, w.schema
	if step.Format.Type != dag.CSV && step.Format.Type != dag.Parquet {
		return newTextEncoder(step, w.parts), nil
	}
	if schema == nil {
		if schema, err = savetypes.FromFirst(step, first); err != nil {
			return nil, err
		}
	}
	joins, err := w.save.Joins(w.ctx)
	if err != nil {
		return nil, err
	}
	if schema = savetypes.Join(step, schema, joins); step.Format.Type == dag.CSV {
		return newCSVEncoder(step, schema, w.partition, w.parts), nil
	}
	return newParquetEncoder(step, schema, w.parts), nil
}

// Finish completes the files and offers them to the commit.
func (w *Writer) Finish() error {
	if err := w.write(0, func(table.Stream) error { return nil }); err != nil {
		return err
	}
	contents, err := w.encoder.finish()
	if err != nil {
		return err
	}
	if err := w.parts.finish(w.ctx); err != nil {
		return err
	}
	if err := w.parts.attempt.Offer(contents); err != nil {
		return err
	}
	w.metrics.OutputRecords += w.records
	w.metrics.OutputBytes += w.parts.attempt.Bytes()
	w.metrics.SpilledBytes += w.parts.spilled()
	return nil
}

// Abort removes what was staged. After a Finish that succeeded it does nothing.
func (w *Writer) Abort() { w.parts.abort() }
