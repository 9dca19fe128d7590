package parquet_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/parquet"
)

func stringColumns(count int) (columns []string) {
	for i := range count {
		columns = append(columns, fmt.Sprintf("c%d:String", i))
	}
	return columns
}

func liveHeap() int64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestParquetIsSavedInLittleMemory(t *testing.T) {
	const limit = 24 << 20
	for name, c := range map[string]struct{ columns, values, digits, alike int }{
		"long strings":              {1, 30_000, 1000, 0},
		"strings as long as a page": {1, 100, 300_000, 0},
		"short strings":             {20, 1_000_000, 6, 0},
		"strings that turn unique":  {20, 1_000_000, 6, 200_000},
		"many columns":              {300, 600_000, 40, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewSave(t.TempDir(), "A", false)
			s.Step.Format, s.Memory = ParquetWith(stringColumns(c.columns)...), 4<<20
			s.TempDir = func() (string, error) { return t.TempDir(), nil }
			before := liveHeap()
			w, err := s.NewWriter(t.Context(), 0, 1, &events.TaskMetrics{})
			Must(t, err)
			defer w.Abort()
			var row []byte
			for i := 1; i <= c.values; i++ {
				if row = fmt.Appendf(row, "%0*x\t", c.digits, max(i, c.alike)); i%c.columns == 0 {
					_, err := w.Write(append(row[:len(row)-1], '\n'))
					Must(t, err)
					row = row[:0]
				}
				if i%(c.values/10) == 0 {
					if held := liveHeap() - before; held > limit {
						t.Fatalf("the writer holds %d MiB after %d values", held>>20, i)
					}
				}
			}
			Must(t, w.Finish())
		})
	}
}

func TestSpooledPagesMakeTheSameFile(t *testing.T) {
	// The columns' pages alternate in the spool, and the dictionaries end several row groups.
	const columns, rows = 3, 12_000
	var records, want strings.Builder
	for i := range rows {
		text := fmt.Sprintf("%01000d", i/3)
		fmt.Fprintf(&records, "%s\t%0100d\t%[1]s\n", text, i)
		fmt.Fprintf(&want, `{"c0":%q,"c1":"%0100d","c2":%[1]q}`+"\n", text, i)
	}
	var files [][]byte
	var scratch []string
	for _, memory := range []int64{parquet.RoomyBytes, 4 << 20} {
		s := NewSave(t.TempDir(), "A", false)
		s.Step.Format, s.Memory = ParquetWith(stringColumns(columns)...), memory
		s.TempDir = func() (string, error) { scratch = append(scratch, t.TempDir()); return scratch[0], nil }
		MustSave(t, s, records.String())
		saved, err := os.ReadFile(s.Step.Path + "/part-00000.parquet")
		Must(t, err)
		files = append(files, saved)
		Same(t, slices.Equal(ReadAll(t, s.Step.Path, ParquetWith(), 0), Lines(want.String())), true)
	}
	Same(t, bytes.Equal(files[0], files[1]), true)
	Same(t, len(scratch), 1)
	Same(t, Tree(t, scratch[0]), nil)
}

func TestLongValuesAreStoredAboutOnce(t *testing.T) {
	records := strings.Repeat(strings.Repeat("x", 300_000)+"\n", 20)
	s := NewSave(t.TempDir(), "A", false)
	s.Step.Format = dag.Format{Type: dag.Parquet, Compression: dag.Uncompressed, Columns: Named("a:Binary")}
	MustSave(t, s, records)
	if size := len(Tree(t, s.Step.Path)["part-00000.parquet"]); size == 0 || size > len(records) {
		t.Fatalf("%d bytes of base64 were saved in %d", len(records), size)
	}
}
