package dataset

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
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/storage"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

var csvFormat = dag.Format{Type: dag.CSV, Header: true}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%.3000s", diff)
	}
}

// wantFinal checks for a failure that is not retried and whose message holds all the parts.
func wantFinal(t tester, err error, reason fault.Reason, parts ...string) {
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

func destinationAt(t tester, root string) destination {
	t.Helper()
	d, err := openDestination(root)
	must(t, err)
	return d
}

func put(t tester, path, content string) string {
	t.Helper()
	must(t, storage.WriteFile(t.Context(), destinationAt(t, path).fs, path, []byte(content)))
	return path
}

// tree gives the content of every file below root, hidden ones too.
func tree(t tester, root string) map[string]string {
	t.Helper()
	d := destinationAt(t, root)
	files, err := d.list(t.Context(), storage.Query{Folder: root})
	must(t, err)
	contents := map[string]string{}
	for name, file := range files {
		data, _, err := storage.ReadFile(t.Context(), d.fs, file)
		must(t, err)
		contents[name] = string(data)
	}
	return contents
}

func sample(t tester, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return string(data)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func lines(text string) []string {
	var all []string
	for line := range strings.Lines(text) {
		all = append(all, strings.TrimSuffix(line, "\n"))
	}
	return all
}

// memoryBlock is one block, by bucket.
type memoryBlock map[int][][]byte

func (b memoryBlock) Append(bucket int, segment []byte) error {
	b[bucket] = append(b[bucket], bytes.Clone(segment))
	return nil
}

func (memoryBlock) Partitions() int { return 1 }

func (b memoryBlock) Read(_ context.Context, spans []block.Span, visit func(block.Segment) error) error {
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

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func readStep(path string, format dag.Format, partitions int) *dag.Step {
	return &dag.Step{Kind: dag.KindRead, Path: path, Format: format, Partitions: partitions}
}

// scan lists and reads a step, giving each partition to the writer that out makes.
func scan(ctx context.Context, step *dag.Step, out func() io.Writer) error {
	splits := memoryBlock{}
	totals, err := List(ctx, step, splits)
	for p := 0; p < int(totals.Width) && err == nil; p++ {
		err = Read(ctx, step, splits, p, out(), &events.TaskMetrics{})
	}
	return err
}

func readPartitions(ctx context.Context, step *dag.Step) (partitions [][]string, err error) {
	err = scan(ctx, step, func() io.Writer {
		partitions = append(partitions, nil)
		return writerFunc(func(batch []byte) error {
			if !bytes.HasSuffix(batch, []byte{'\n'}) {
				return errors.New("a batch does not end with a whole record")
			}
			partitions[len(partitions)-1] = append(partitions[len(partitions)-1], lines(string(batch))...)
			return nil
		})
	})
	return partitions, err
}

func tryRead(ctx context.Context, step *dag.Step) (records []string, err error) {
	partitions, err := readPartitions(ctx, step)
	for _, partition := range partitions {
		records = append(records, partition...)
	}
	return records, err
}

func readAll(t tester, path string, format dag.Format, partitions int) []string {
	t.Helper()
	records, err := tryRead(t.Context(), readStep(path, format, partitions))
	must(t, err)
	return records
}

func named(names ...string) []dag.Column {
	var columns []dag.Column
	for _, name := range names {
		name, kind, _ := strings.Cut(name, ":")
		columns = append(columns, dag.Column{Name: name, Type: dag.ColumnType(kind)})
	}
	return columns
}

func newSave(root, uid string, overwrite bool, by ...dag.Field) Save {
	step := &dag.Step{Name: "out", Kind: dag.KindSave, Path: root, Overwrite: overwrite, PartitionBy: by, Format: dag.Format{Type: dag.Text}}
	return Save{Step: step, UID: uid, Fingerprint: 7, Memory: 64 << 20}
}

func stageOne(ctx context.Context, s Save, partition int, task protocol.TaskID, batches ...string) error {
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

func stage(t tester, s Save, partitions ...string) {
	t.Helper()
	for p, records := range partitions {
		must(t, stageOne(t.Context(), s, p, protocol.TaskID(100+p), records))
	}
}

func trySave(ctx context.Context, s Save, partitions ...string) error {
	if err := s.Preflight(ctx); err != nil {
		return err
	}
	for p, records := range partitions {
		if err := stageOne(ctx, s, p, protocol.TaskID(200+p), records); err != nil {
			return err
		}
	}
	return s.Commit(ctx, len(partitions))
}

func save(t tester, s Save, partitions ...string) {
	t.Helper()
	must(t, trySave(t.Context(), s, partitions...))
}

// wantResult checks that root holds exactly these files and a _SUCCESS from uid.
func wantResult(t tester, root, uid string, files map[string]string) {
	t.Helper()
	got := tree(t, root)
	if !strings.Contains(got[successName], `"uid":"`+uid+`"`) {
		t.Fatalf("_SUCCESS is not %s's: %q", uid, got)
	}
	delete(got, successName)
	same(t, got, files)
	if _, err := os.Stat(root + "/" + workFolder); err == nil {
		t.Fatalf("%s is left in %s", workFolder, root)
	}
}
