package dataset

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// fileBufferBytes gathers a compressor's small writes. Batches of records pass straight through.
	fileBufferBytes = 64 << 10
	// abortTimeout bounds the clean-up after a cancelled task. The commit or a sweep gets the rest.
	abortTimeout = 5 * time.Second
)

// Writer is a record stream that stages one partition of a save.
type Writer interface {
	io.Writer
	// Finish offers the files to the commit.
	Finish() error
	// Abort removes what was staged. After a Finish that succeeded it does nothing.
	Abort()
}

// NewWriter starts one attempt at a partition.
func (s Save) NewWriter(ctx context.Context, partition int, task protocol.TaskID, m *events.TaskMetrics) (Writer, error) {
	d, err := openDestination(s.Step.Path)
	if err != nil {
		return nil, err
	}
	return s.newWriter(ctx, d, partition, task, m), nil
}

func (s Save) newWriter(ctx context.Context, d destination, partition int, task protocol.TaskID, m *events.TaskMetrics) *writer {
	w := &writer{
		ctx: ctx, d: d, format: s.Step.Format, metrics: m, pageBuffers: s.pageBuffers,
		folder: s.staging()[0], attempt: attemptName(partition, task), name: partName(partition, s.Step.Format),
		rows:     newRowSource(s.Step.Format.Columns),
		manifest: manifest{Version: storedVersion},
	}
	if len(s.Step.PartitionBy) > 0 {
		w.sorter = newFolderSorter(s.Step.PartitionBy, s.Memory, s.TempDir)
	}
	return w
}

// writer has at most one file open.
type writer struct {
	ctx                   context.Context
	d                     destination
	format                dag.Format
	metrics               *events.TaskMetrics
	folder, attempt, name string
	rows                  *rowSource
	pageBuffers           func() (parquet.BufferPool, error)
	// sorter holds the records until Finish when there is a partitionBy.
	sorter   *folderSorter
	open     *openFile
	buffer   *bufio.Writer
	manifest manifest
	// offered is set once the manifest may be visible. From then on the files must stay.
	offered bool
}

// openFile is the way from records to a staged file.
type openFile struct {
	stagedFile
	storage storage.Writer
	encoder io.WriteCloser
	endPack func() error
}

func (f *openFile) Write(p []byte) (int, error) {
	n, err := f.storage.Write(p)
	f.Size += int64(n)
	return n, err
}

func (w *writer) Write(batch []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.manifest.Records += int64(record.Count(batch))
	if w.sorter != nil {
		return len(batch), w.sorter.add(batch)
	}
	if w.open == nil {
		if err := w.begin(""); err != nil {
			return 0, err
		}
	}
	return w.open.encoder.Write(batch)
}

func (w *writer) begin(folder string) (err error) {
	file := &openFile{stagedFile: stagedFile{
		From: w.folder + "/" + w.attempt + "." + strconv.Itoa(len(w.manifest.Files)),
		To:   folder + w.name,
	}}
	if file.storage, err = w.d.fs.Create(w.ctx, w.d.path(file.From)); err != nil {
		return err
	}
	if w.buffer == nil {
		w.buffer = bufio.NewWriterSize(nil, fileBufferBytes)
	}
	w.buffer.Reset(file)
	packing := w.format.Compression
	if w.format.Type == dag.Parquet {
		packing = dag.Uncompressed // It packs its own pages.
	}
	var packed io.Writer
	packed, file.endPack = pack(w.buffer, packing)
	switch w.format.Type {
	case dag.CSV:
		file.encoder = newCSVEncoder(packed, w.format, w.rows)
	case dag.Parquet:
		pages, err := w.pageBuffers()
		if err != nil {
			file.storage.Abort()
			return err
		}
		file.encoder = newParquetEncoder(packed, w.format, w.rows, pages)
	default:
		file.encoder = textEncoder{packed}
	}
	w.open = file
	return nil
}

type textEncoder struct{ io.Writer }

func (textEncoder) Close() error { return nil }

func (w *writer) end() error {
	for _, step := range []func() error{w.open.encoder.Close, w.open.endPack, w.buffer.Flush, w.open.storage.Commit} {
		if err := step(); err != nil {
			return err
		}
	}
	w.manifest.Files, w.open = append(w.manifest.Files, w.open.stagedFile), nil
	return nil
}

func (w *writer) Finish() error {
	if err := w.writeRest(); err != nil {
		return err
	}
	w.manifest.Unseen = append(w.manifest.Unseen, w.rows.unseen()...)
	if w.rows.positions != nil && !w.format.Header {
		w.manifest.Members = w.rows.names
	}
	w.offered = true
	if err := storage.WriteFile(w.ctx, w.d.fs, w.d.path(fmt.Sprintf("%s/%s.json", w.folder, w.attempt)), encodeStored(&w.manifest)); err != nil {
		return err
	}
	w.metrics.OutputRecords += w.manifest.Records
	for _, file := range w.manifest.Files {
		w.metrics.OutputBytes += file.Size
	}
	return nil
}

func (w *writer) writeRest() error {
	if w.sorter != nil {
		return w.writeFolders()
	}
	if w.open == nil {
		if w.format.Type == dag.CSV && len(w.format.Columns) == 0 {
			return nil // With no names for a header, other tools would refuse the file.
		}
		if err := w.begin(""); err != nil {
			return err
		}
	}
	return w.end()
}

func (w *writer) writeFolders() error {
	defer w.sorter.close()
	w.manifest.Unseen = w.sorter.fields.unseen()
	w.metrics.SpilledBytes += w.sorter.spilled
	for _, folder := range w.sorter.names() {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		if err := w.begin(folder); err != nil {
			return err
		}
		if err := w.sorter.drain(folder, w.open.encoder); err != nil {
			return err
		}
		if err := w.end(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Abort() {
	if w.offered {
		return
	}
	if w.sorter != nil {
		w.sorter.close()
	}
	if w.open != nil {
		w.open.storage.Abort()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortTimeout)
	defer cancel()
	_ = forEach(ctx, len(w.manifest.Files), parallelRequests, func(ctx context.Context, i int) error {
		return w.d.fs.Remove(ctx, w.d.file(w.manifest.Files[i].From))
	})
	w.d.prune(w.folder)
}
