package staging_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
)

func TestSavedBytesDependOnRecordsAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var records []string
	for i := range 20_000 {
		records = append(records, fmt.Sprintf("{\"v\":\"%d-%x\",\"k\":\"k%d\"}\n", i, random.Uint32(), random.IntN(3)))
	}
	want := slices.Clone(records)
	slices.SortStableFunc(want, func(a, b string) int { return strings.Compare(a[len(a)-5:], b[len(b)-5:]) })
	for _, format := range []dag.Format{
		{Type: dag.Text}, {Type: dag.Text, Compression: dag.Gzip}, {Type: dag.CSV, Header: true, Compression: dag.Zstd},
		{Type: dag.Parquet, Columns: Named("v:String", "k:String")},
	} {
		var trees []map[string]string
		for memory, batchRecords := range map[int64]int{1: 7, 64 << 20: len(records)} {
			s, scratch := NewSave(t.TempDir(), "A", false, dag.Field{Path: "k"}), ""
			s.Step.Format, s.Memory = format, memory
			s.TempDir = func() (string, error) { scratch = t.TempDir(); return scratch, nil }
			var batches []string
			for batch := range slices.Chunk(records, batchRecords) {
				batches = append(batches, strings.Join(batch, ""))
			}
			Must(t, StageOne(t.Context(), s, 0, 1, batches...))
			Must(t, s.Commit(t.Context(), 1))
			Same(t, scratch != "", memory == 1)
			Same(t, strings.Join(ReadAll(t, s.Step.Path, dag.Format{Type: format.Type, Header: true}, 0), "\n")+"\n", strings.Join(want, ""))
			files := Tree(t, s.Step.Path)
			delete(files, layout.SuccessFile)
			trees = append(trees, files)
		}
		Same(t, trees[0], trees[1])
	}
}

func TestEmptyPartsAreValidFiles(t *testing.T) {
	for name, format := range map[string]dag.Format{
		"part-00000.gz":      {Type: dag.Text, Compression: dag.Gzip},
		"part-00000.zst":     {Type: dag.Text, Compression: dag.Zstd},
		"part-00000.parquet": {Type: dag.Parquet, Compression: dag.Gzip, Columns: Named("a:Int64")},
	} {
		s := NewSave(t.TempDir(), "A", false)
		s.Step.Format = format
		MustSave(t, s, "")
		Same(t, ReadAll(t, s.Step.Path+"/"+name, dag.Format{Type: format.Type}, 3), nil)
	}
}

func TestRecordsThatCannotBeSaved(t *testing.T) {
	parquetOf := func(column string) dag.Format { return dag.Format{Type: dag.Parquet, Columns: Named(column)} }
	for _, c := range []struct {
		format        dag.Format
		by            []dag.Field
		records, want string
	}{
		{CSVFormat, nil, "{\"a\":1}\n{\"a\"\n", "not one valid JSON object"},
		{CSVFormat, nil, "a\":1}\n{\"a\":2}\n", "JSON objects follow it"},
		{CSVWith("", true, "a"), nil, "Export of Monday\n{\"a\":2}\n", "not a JSON object, and JSON objects follow it"},
		{parquetOf("a:String"), nil, " \n{\"a\":2}\n", "JSON objects follow it"},
		{CSVWith("", true, "a"), nil, "a\na\tb\n", "has 2 columns but the file has 1"},
		{CSVWith("", true, "a", "typo"), nil, "{\"a\":1}\n", `no record has field "typo"`},
		{dag.Format{}, []dag.Field{{Path: "typo"}}, "{\"a\":1}\n", `no record has field "typo"`},
		{parquetOf("a:Int64"), nil, "{\"a\":1.5}\n", "gets a value that is not a whole number"},
		{parquetOf("a:Int64"), nil, "9223372036854775808\n", "within its range"},
		{parquetOf("a:Int64"), nil, "1e-999999999\n", "whole number"},
		{parquetOf("a:Double"), nil, "1,5\n", "not a number"},
		{parquetOf("a:Date"), nil, "01/02/2024\n", "not a date like"},
		{parquetOf("a:Timestamp"), nil, "noon\n", "not a time like"},
		{parquetOf("a:Binary"), nil, "!\n", "not base64"},
		{parquetOf("a:String"), nil, "\xff\n", "not UTF-8"},
	} {
		s := NewSave(t.TempDir(), "A", false, c.by...)
		s.Step.Format = c.format
		WantFinal(t, TrySave(t.Context(), s, c.records, ""), fault.BadInput, c.want)
		Must(t, commit.Sweep(t.Context(), s.Step.Path, "A"))
		Same(t, Tree(t, s.Step.Path), nil)
	}
	err := TrySave(t.Context(), NewSave(t.TempDir(), "A", false, dag.Field{Column: 1}), strings.Repeat("/", 90)+"\n")
	WantFinal(t, err, fault.LimitExceeded, "255 bytes")
}
