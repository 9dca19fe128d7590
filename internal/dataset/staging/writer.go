// Package staging turns the records of one partition of a save step into part files. It groups the
// records by their partitionBy folder, encodes them in the step's format, and stages the files for
// package commit to publish.
package staging

import (
	"bufio"
	"context"
	"io"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/dataset/commit"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
)

// fileBufferBytes gathers a compressor's small writes. Batches of records are larger, and skip the buffer.
const fileBufferBytes = 64 << 10

// Writer is a record stream that stages one partition of a save.
type Writer struct {
	ctx       context.Context
	attempt   *commit.Attempt
	format    fileformat.Format
	settings  dag.Format
	resources fileformat.Resources
	metrics   *events.TaskMetrics
	partName  string
	rows      *fileformat.RowSource
	contents  commit.Contents
	// sorter is nil without a partitionBy. With one, it holds all records until Finish, so that only one
	// file is open at a time.
	sorter *folderSorter
	// encoder writes the open file through buffer. It is nil while no file is open.
	encoder io.WriteCloser
	buffer  *bufio.Writer
}

// NewWriter starts one task's attempt at a partition.
func NewWriter(ctx context.Context, save commit.Save, partition int, task protocol.TaskID, resources fileformat.Resources, m *events.TaskMetrics) (*Writer, error) {
	format, err := dataset.FormatOf(save.Step)
	if err != nil {
		return nil, err
	}
	attempt, err := save.NewAttempt(ctx, partition, task)
	if err != nil {
		return nil, err
	}
	settings := save.Step.Format
	w := &Writer{
		ctx: ctx, attempt: attempt, format: format, settings: settings, resources: resources, metrics: m,
		partName: layout.PartName(partition) + format.Extension(settings),
		rows:     fileformat.NewRowSource(settings.Columns),
	}
	if len(save.Step.PartitionBy) > 0 {
		w.sorter = newFolderSorter(save.Step.PartitionBy, resources.Memory, resources.TempDir)
	}
	return w, nil
}

func (w *Writer) Write(batch []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.contents.Records += int64(record.Count(batch))
	if w.sorter != nil {
		return len(batch), w.sorter.add(batch)
	}
	if w.encoder == nil {
		if err := w.beginFile(""); err != nil {
			return 0, err
		}
	}
	return w.encoder.Write(batch)
}

// beginFile starts this partition's part in a folder, which is empty or ends with a slash.
func (w *Writer) beginFile(folder string) error {
	file, err := w.attempt.BeginFile(folder + w.partName)
	if err != nil {
		return err
	}
	if w.buffer == nil {
		w.buffer = bufio.NewWriterSize(nil, fileBufferBytes)
	}
	w.buffer.Reset(file)
	w.encoder, err = w.format.NewEncoder(w.buffer, w.settings, w.rows, w.resources)
	return err
}

func (w *Writer) endFile() error {
	for _, step := range []func() error{w.encoder.Close, w.buffer.Flush, w.attempt.EndFile} {
		if err := step(); err != nil {
			return err
		}
	}
	w.encoder = nil
	return nil
}

// Finish completes the files and offers them to the commit.
func (w *Writer) Finish() error {
	if err := w.completeFiles(); err != nil {
		return err
	}
	w.contents.Unseen = append(w.contents.Unseen, w.rows.Unseen()...)
	if !w.settings.Header {
		w.contents.Members = w.rows.Members()
	}
	if err := w.attempt.Offer(w.contents); err != nil {
		return err
	}
	w.metrics.OutputRecords += w.contents.Records
	w.metrics.OutputBytes += w.attempt.Bytes()
	return nil
}

func (w *Writer) completeFiles() error {
	if w.sorter != nil {
		return w.writeFolders()
	}
	if w.encoder == nil {
		if !w.format.SavesEmptyPart(w.settings) {
			return nil
		}
		if err := w.beginFile(""); err != nil {
			return err
		}
	}
	return w.endFile()
}

func (w *Writer) writeFolders() error {
	defer w.sorter.close()
	w.contents.Unseen = w.sorter.fields.Unseen()
	w.metrics.SpilledBytes += w.sorter.spilled
	for _, folder := range w.sorter.names() {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		if err := w.beginFile(folder); err != nil {
			return err
		}
		if err := w.sorter.writeFolder(folder, w.encoder); err != nil {
			return err
		}
		if err := w.endFile(); err != nil {
			return err
		}
	}
	return nil
}

// Abort removes what was staged. After a Finish that succeeded it does nothing.
func (w *Writer) Abort() {
	if w.sorter != nil {
		w.sorter.close()
	}
	w.attempt.Abort()
}
