package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
)

func TestParquetTypes(t *testing.T) {
	const path = "testdata/types.parquet"
	Same(t, ReadAll(t, path, ParquetWith(), 0), []string{
		`{"yes":true,"tiny":-5,"u32":4294967295,"u64":18446744073709551615,"f32":0.1,"f64":1e+21,"d32":-0.05,"d64":12.300,` +
			`"d128":-12345678901234567890123.45,"text":"é\"\n","bytes":"AP8=","day":"1969-12-31","clock":"01:02:03.5",` +
			`"naive":"2024-02-29T01:02:03.000004","instant":"2024-02-28T23:02:03Z","id":"00112233-4455-6677-8899-aabbccddeeff",` +
			`"list":[1,null,3],"lists":[[1],[],null,[2,3]],"map":{"1":"a","2":null},"user":{"name":"n","tags":[{"k":1},null]}}`,
		`{"yes":false,"tiny":null,"u32":null,"u64":null,"f32":null,"f64":"NaN","d32":null,"d64":null,"d128":-1.50,"text":null,` +
			`"bytes":null,"day":null,"clock":null,"naive":null,"instant":null,"id":null,"list":[],"lists":null,"map":{},"user":null}`,
	})
	Same(t, ReadAll(t, path, ParquetWith("user.name", "Yes"), 0), []string{`{"user.name":"n","Yes":true}`, `{"user.name":null,"Yes":false}`})
}

func TestOldSparkParquet(t *testing.T) {
	Same(t, ReadAll(t, "testdata/spark.parquet", ParquetWith(), 0), []string{
		`{"at":"1969-12-31T23:59:58.25Z","price":-1.50,"list":[1,2],"rows":[{"a":1}],"holes":["x",null],"map":{"k":[3]}}`,
	})
}

// manyGroups has ten row groups of many pages, with plain, dictionary, optional and repeated columns.
func manyGroups(t Tester) (content string, want []string) {
	type row struct {
		ID    int64   `parquet:"id"`
		Word  string  `parquet:"word,dict"`
		Odd   *bool   `parquet:"odd,optional"`
		Steps []int32 `parquet:"steps"`
	}
	var file bytes.Buffer
	w := parquet.NewGenericWriter[row](&file, parquet.MaxRowsPerRowGroup(2000), parquet.PageBufferSize(4096))
	for i := range 20_000 {
		r, odd := row{ID: int64(i), Word: fmt.Sprint("w", i%7+i/2000), Steps: []int32{1, 2, 3}[:i%4]}, "null"
		if i%5 > 0 {
			r.Odd, odd = new(i%2 == 1), fmt.Sprint(i%2 == 1)
		}
		_, err := w.Write([]row{r})
		Must(t, err)
		want = append(want, fmt.Sprintf(`{"id":%d,"word":%q,"odd":%s,"steps":%s}`, i, r.Word, odd, strings.ReplaceAll(fmt.Sprint(r.Steps), " ", ",")))
	}
	Must(t, w.Close())
	return file.String(), want
}

func TestRowGroupsAreSplits(t *testing.T) { testRowGroups(t, t.TempDir()) }

func testRowGroups(t *testing.T, root string) {
	content, want := manyGroups(t)
	path := Put(t, root+"/f.parquet", content)
	for width, filled := range map[int]int{1: 1, 3: 3, 10: 10, 37: 10} {
		partitions, err := ReadPartitions(t.Context(), ReadStep(path, ParquetWith(), width))
		Must(t, err)
		Same(t, strings.Join(slices.Concat(partitions...), "\n"), strings.Join(want, "\n"))
		Same(t, len(slices.DeleteFunc(partitions, func(p []string) bool { return len(p) == 0 })), filled)
	}
}

func TestDamagedParquet(t *testing.T) {
	content, _ := manyGroups(t)
	path := t.TempDir() + "/f.parquet"
	for _, damaged := range []string{"", "a,b\n1,2\n3,4\n", content[:len(content)/2]} {
		_, err := TryRead(t.Context(), ReadStep(Put(t, path, damaged), ParquetWith(), 0))
		WantFinal(t, err, fault.BadInput, path, "truncated, damaged or not Parquet")
	}
	// The damage is in the first column, so the others can still be read.
	Put(t, path, content[:200]+"damage"+content[206:])
	_, err := TryRead(t.Context(), ReadStep(path, ParquetWith(), 0))
	WantFinal(t, err, fault.BadInput, path+", row group 1")
	Same(t, len(ReadAll(t, path, ParquetWith("word"), 0)), 20_000)
}

func TestDamageAnywhereIsAFault(t *testing.T) {
	content, path := sample(t, "types.parquet"), t.TempDir()+"/f.parquet"
	for i := 0; i < len(content); i += 7 {
		damaged := []byte(content)
		damaged[i] ^= 0x15
		var failure *fault.Error
		if _, err := TryRead(t.Context(), ReadStep(Put(t, path, string(damaged)), ParquetWith(), 0)); err != nil && !errors.As(err, &failure) {
			t.Fatalf("byte %d: %v", i, err)
		}
	}
}

var savedColumns = []string{"s:String", "i:Int64", "d:Double", "b:Boolean", "day:Date", "at:Timestamp", "raw:Binary"}

const savedRecords = `{"s":"é\n","i":-9223372036854775808,"d":0.1,"b":true,"day":"1969-12-31","at":"2024-02-29T01:02:03.5+02:00","raw":"AP8="}
{"s":{"k": 1},"i":" 1.0e2","d":"1e300","b":"FALSE","day":"","at":"2024-02-29 01:02:03","other":1}
{"s":"","i":null}
`

func TestSavedParquet(t *testing.T) {
	for _, compression := range []dag.Compression{"", dag.Uncompressed, dag.Gzip, dag.Zstd} {
		s := NewSave(t.TempDir(), "A", false)
		s.Step.Format = ParquetWith(savedColumns...)
		s.Step.Format.Compression = compression
		MustSave(t, s, savedRecords, "word\t7\nzero\t0E-10\n")
		Same(t, ReadAll(t, s.Step.Path, ParquetWith(), 0), []string{
			`{"s":"é\n","i":-9223372036854775808,"d":0.1,"b":true,"day":"1969-12-31","at":"2024-02-28T23:02:03.5Z","raw":"AP8="}`,
			`{"s":"{\"k\":1}","i":100,"d":1e+300,"b":false,"day":null,"at":"2024-02-29T01:02:03Z","raw":null}`,
			`{"s":"","i":null,"d":null,"b":null,"day":null,"at":null,"raw":null}`,
			`{"s":"word","i":7,"d":null,"b":null,"day":null,"at":null,"raw":null}`,
			`{"s":"zero","i":0,"d":null,"b":null,"day":null,"at":null,"raw":null}`,
		})
	}
}

func TestScansDoNotAllocatePerRecord(t *testing.T) {
	root := t.TempDir()
	content, _ := manyGroups(t)
	table := "a,b\r\n" + strings.Repeat("1,\"x\"\"y\"\r\n", 20_000)
	for _, step := range []*dag.Step{
		ReadStep(Put(t, root+"/text", table), dag.Format{}, 1),
		ReadStep(root+"/text", CSVFormat, 1),
		ReadStep(Put(t, root+"/parquet", content), ParquetWith(), 1),
	} {
		allocations := testing.AllocsPerRun(1, func() { Must(t, Scan(t.Context(), step, func() io.Writer { return io.Discard })) })
		if allocations > 5000 {
			t.Fatalf("%q took %v allocations for 20,000 records", step.Format.Type, allocations)
		}
	}
}

func sample(t Tester, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	Must(t, err)
	return string(data)
}
