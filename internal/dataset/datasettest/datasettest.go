// Package datasettest holds the helpers that the tests of dataset and its subpackages share.
package datasettest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/dataset/commit"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/dataset/staging"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

// Tester is what testing.T and rapid.T share.
type Tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

// CSVFormat is CSV with a header and no other setting.
var CSVFormat = dag.Format{Type: dag.CSV, Header: true}

// Must ends the test on an error.
func Must(t Tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Same ends the test if the values differ. Nil and empty are equal.
func Same[T any](t Tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%.3000s", diff)
	}
}

// WantFinal checks for a failure that is not retried and whose message holds all the parts.
func WantFinal(t Tester, err error, reason fault.Reason, parts ...string) {
	t.Helper()
	var failure *fault.Error
	if !errors.As(err, &failure) || failure.Reason != reason || !failure.Final {
		t.Fatalf("got %v (%+v), want a final %s", err, failure, reason)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Fatalf("%q lacks %q", err, part)
		}
	}
}

// FSOf returns the file system that holds a path.
func FSOf(t Tester, path string) storage.FS {
	t.Helper()
	fsys, err := storage.For(path)
	Must(t, err)
	return fsys
}

// Tree returns the content of every file below root, hidden ones too, by relative path.
func Tree(t Tester, root string) map[string]string {
	t.Helper()
	fsys, contents := FSOf(t, root), map[string]string{}
	Must(t, fsys.Walk(t.Context(), storage.Query{Folder: root}, func(file storage.File) error {
		data, _, err := storage.ReadFile(t.Context(), fsys, file)
		contents[storage.Relative(root, file.Path)] = string(data)
		return err
	}))
	return contents
}

// Put writes a file and returns its path.
func Put(t Tester, path, content string) string {
	t.Helper()
	Must(t, storage.WriteFile(t.Context(), FSOf(t, path), path, []byte(content)))
	return path
}

// Gzipped compresses text with the standard library.
func Gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// Lines returns the lines of a text without their ends.
func Lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		all = append(all, strings.TrimSuffix(line, "\n"))
	}
	return all
}

// MemoryBlock is one block, by bucket.
type MemoryBlock map[int][][]byte

// Append implements block.Writer.
func (b MemoryBlock) Append(bucket int, segment []byte) error {
	b[bucket] = append(b[bucket], bytes.Clone(segment))
	return nil
}

// Partitions implements block.Reader.
func (MemoryBlock) Partitions() int { return 1 }

func (b MemoryBlock) Read(_ context.Context, spans []block.Span, visit func(block.Segment) error) error {
	for _, span := range spans {
		for bucket := span.Lo; bucket < span.Hi; bucket++ {
			for _, data := range b[bucket] {
				if err := visit(block.Segment{Bucket: bucket, Data: data}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// WriterFunc makes an io.Writer of a function.
type WriterFunc func([]byte) error

func (f WriterFunc) Write(p []byte) (int, error) { return len(p), f(p) }

// ReadStep returns a read step.
func ReadStep(path string, format dag.Format, partitions int) *dag.Step {
	return &dag.Step{Kind: dag.KindRead, Path: path, Format: format, Partitions: partitions}
}

// Scan lists and reads a step, giving each partition to the writer that out makes.
func Scan(ctx context.Context, step *dag.Step, out func() io.Writer) error {
	splits := MemoryBlock{}
	totals, err := dataset.List(ctx, step, splits)
	for p := 0; p < int(totals.Width) && err == nil; p++ {
		err = dataset.Read(ctx, step, dag.Scan{}, splits, p, table.AsLines(out()), &events.TaskMetrics{})
	}
	return err
}

// ReadPartitions returns the records of each partition of a step.
func ReadPartitions(ctx context.Context, step *dag.Step) (partitions [][]string, err error) {
	err = Scan(ctx, step, func() io.Writer {
		partitions = append(partitions, nil)
		return WriterFunc(func(batch []byte) error {
			if !bytes.HasSuffix(batch, []byte{'\n'}) {
				return errors.New("a batch does not end with a whole record")
			}
			partitions[len(partitions)-1] = append(partitions[len(partitions)-1], Lines(string(batch))...)
			return nil
		})
	})
	return partitions, err
}

// TryRead returns the records of all partitions of a step, in order.
func TryRead(ctx context.Context, step *dag.Step) (records []string, err error) {
	partitions, err := ReadPartitions(ctx, step)
	for _, partition := range partitions {
		records = append(records, partition...)
	}
	return records, err
}

// ReadAll is TryRead for a read that must succeed.
func ReadAll(t Tester, path string, format dag.Format, partitions int) []string {
	t.Helper()
	records, err := TryRead(t.Context(), ReadStep(path, format, partitions))
	Must(t, err)
	return records
}

// Named makes columns of strings of the form NAME or NAME:TYPE.
func Named(names ...string) []dag.Column {
	var columns []dag.Column
	for _, name := range names {
		name, kind, _ := strings.Cut(name, ":")
		columns = append(columns, dag.Column{Name: name, Type: dag.ColumnType(kind)})
	}
	return columns
}

// Save is a save step together with the resources of its writers.
type Save struct {
	commit.Save
	fileformat.Resources
	// Schema is nil where each task finds it for itself.
	Schema *table.Schema
}

// NewWriter starts one task's attempt at a partition.
func (s Save) NewWriter(ctx context.Context, partition int, task protocol.TaskID, m *events.TaskMetrics) (*staging.Writer, error) {
	return staging.NewWriter(ctx, s.Save, s.Schema, partition, task, s.Resources, m)
}

// NewSave returns a save of text by the DAGJob uid.
func NewSave(root, uid string, overwrite bool, by ...dag.Field) Save {
	step := &dag.Step{Name: "out", Kind: dag.KindSave, Path: root, Overwrite: overwrite, PartitionBy: by, Format: dag.Format{Type: dag.Text}}
	return Save{Save: commit.Save{Step: step, UID: uid, Fingerprint: 7}, Resources: fileformat.Resources{Memory: 64 << 20}}
}

// StageOne stages one partition as the given task.
func StageOne(ctx context.Context, s Save, partition int, task protocol.TaskID, batches ...string) error {
	w, err := s.NewWriter(ctx, partition, task, &events.TaskMetrics{})
	if err != nil {
		return err
	}
	defer w.Abort()
	for _, batch := range batches {
		if batch == "" {
			continue
		}
		if _, err := w.Write([]byte(batch)); err != nil {
			return err
		}
	}
	return w.Finish()
}

// Stage stages each string as a partition.
func Stage(t Tester, s Save, partitions ...string) {
	t.Helper()
	for p, records := range partitions {
		Must(t, StageOne(t.Context(), s, p, protocol.TaskID(100+p), records))
	}
}

// TrySave runs the preflight, stages each string as a partition, and commits.
func TrySave(ctx context.Context, s Save, partitions ...string) error {
	if err := s.Preflight(ctx); err != nil {
		return err
	}
	for p, records := range partitions {
		if err := StageOne(ctx, s, p, protocol.TaskID(200+p), records); err != nil {
			return err
		}
	}
	return s.Commit(ctx, len(partitions))
}

// MustSave is TrySave for a save that must succeed.
func MustSave(t Tester, s Save, partitions ...string) {
	t.Helper()
	Must(t, TrySave(t.Context(), s, partitions...))
}

// WantResult checks that root holds exactly these files and a _SUCCESS from uid.
func WantResult(t Tester, root, uid string, files map[string]string) {
	t.Helper()
	got := Tree(t, root)
	if !strings.Contains(got[layout.SuccessFile], `"uid":"`+uid+`"`) {
		t.Fatalf("_SUCCESS is not %s's: %q", uid, got)
	}
	delete(got, layout.SuccessFile)
	Same(t, got, files)
	if _, err := os.Stat(root + "/" + layout.WorkFolder); err == nil {
		t.Fatalf("%s is left in %s", layout.WorkFolder, root)
	}
}

// CSVWith returns CSV settings, with columns as for Named.
func CSVWith(delimiter string, header bool, columns ...string) dag.Format {
	return dag.Format{Type: dag.CSV, Delimiter: delimiter, Header: header, Columns: Named(columns...)}
}

// ParquetWith returns Parquet settings, with columns as for Named.
func ParquetWith(columns ...string) dag.Format {
	return dag.Format{Type: dag.Parquet, Columns: Named(columns...)}
}
