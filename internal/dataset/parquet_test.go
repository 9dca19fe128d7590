package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

func parquetWith(columns ...string) dag.Format {
	return dag.Format{Type: dag.Parquet, Columns: named(columns...)}
}

func TestParquetTypes(t *testing.T) {
	const path = "testdata/types.parquet"
	same(t, readAll(t, path, parquetWith(), 0), []string{
		`{"yes":true,"tiny":-5,"u32":4294967295,"u64":18446744073709551615,"f32":0.1,"f64":1e+21,"d32":-0.05,"d64":12.300,` +
			`"d128":-12345678901234567890123.45,"text":"é\"\n","bytes":"AP8=","day":"1969-12-31","clock":"01:02:03.5",` +
			`"naive":"2024-02-29T01:02:03.000004","instant":"2024-02-28T23:02:03Z","id":"00112233-4455-6677-8899-aabbccddeeff",` +
			`"list":[1,null,3],"lists":[[1],[],null,[2,3]],"map":{"1":"a","2":null},"user":{"name":"n","tags":[{"k":1},null]}}`,
		`{"yes":false,"tiny":null,"u32":null,"u64":null,"f32":null,"f64":"NaN","d32":null,"d64":null,"d128":-1.50,"text":null,` +
			`"bytes":null,"day":null,"clock":null,"naive":null,"instant":null,"id":null,"list":[],"lists":null,"map":{},"user":null}`,
	})
	same(t, readAll(t, path, parquetWith("user.name", "Yes"), 0), []string{`{"user.name":"n","Yes":true}`, `{"user.name":null,"Yes":false}`})
	_, err := tryRead(t.Context(), readStep(path, parquetWith("typo"), 0))
	wantFinal(t, err, fault.BadInput, path, `no column "typo"`)
}

func TestOldSparkParquet(t *testing.T) {
	same(t, readAll(t, "testdata/spark.parquet", parquetWith(), 0), []string{
		`{"at":"1969-12-31T23:59:58.25Z","price":-1.50,"list":[1,2],"rows":[{"a":1}],"holes":["x",null],"map":{"k":[3]}}`,
	})
}

// manyGroups has ten row groups of many pages, with plain, dictionary, optional and repeated columns.
func manyGroups(t tester) (content string, want []string) {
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
		must(t, err)
		want = append(want, fmt.Sprintf(`{"id":%d,"word":%q,"odd":%s,"steps":%s}`, i, r.Word, odd, strings.ReplaceAll(fmt.Sprint(r.Steps), " ", ",")))
	}
	must(t, w.Close())
	return file.String(), want
}

func TestRowGroupsAreSplits(t *testing.T) { testRowGroups(t, t.TempDir()) }

func testRowGroups(t *testing.T, root string) {
	content, want := manyGroups(t)
	path := put(t, root+"/f.parquet", content)
	for width, filled := range map[int]int{1: 1, 3: 3, 10: 10, 37: 10} {
		partitions, err := readPartitions(t.Context(), readStep(path, parquetWith(), width))
		must(t, err)
		same(t, strings.Join(slices.Concat(partitions...), "\n"), strings.Join(want, "\n"))
		same(t, len(slices.DeleteFunc(partitions, func(p []string) bool { return len(p) == 0 })), filled)
	}
}

func TestDamagedParquet(t *testing.T) {
	content, _ := manyGroups(t)
	path := t.TempDir() + "/f.parquet"
	for _, damaged := range []string{"", "a,b\n1,2\n3,4\n", content[:len(content)/2]} {
		_, err := tryRead(t.Context(), readStep(put(t, path, damaged), parquetWith(), 0))
		wantFinal(t, err, fault.BadInput, path, "truncated, damaged or not Parquet")
	}
	// The damage is in the first column, so the others can still be read.
	put(t, path, content[:200]+"damage"+content[206:])
	_, err := tryRead(t.Context(), readStep(path, parquetWith(), 0))
	wantFinal(t, err, fault.BadInput, path+", row group 1")
	same(t, len(readAll(t, path, parquetWith("word"), 0)), 20_000)
}

func TestDamageAnywhereIsAFault(t *testing.T) {
	content, path := sample(t, "types.parquet"), t.TempDir()+"/f.parquet"
	for i := 0; i < len(content); i += 7 {
		damaged := []byte(content)
		damaged[i] ^= 0x15
		var failure *fault.Error
		if _, err := tryRead(t.Context(), readStep(put(t, path, string(damaged)), parquetWith(), 0)); err != nil && !errors.As(err, &failure) {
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
		s := newSave(t.TempDir(), "A", false)
		s.Step.Format = parquetWith(savedColumns...)
		s.Step.Format.Compression = compression
		save(t, s, savedRecords, "word\t7\nzero\t0E-10\n")
		same(t, readAll(t, s.Step.Path, parquetWith(), 0), []string{
			`{"s":"é\n","i":-9223372036854775808,"d":0.1,"b":true,"day":"1969-12-31","at":"2024-02-28T23:02:03.5Z","raw":"AP8="}`,
			`{"s":"{\"k\":1}","i":100,"d":1e+300,"b":false,"day":null,"at":"2024-02-29T01:02:03Z","raw":null}`,
			`{"s":"","i":null,"d":null,"b":null,"day":null,"at":null,"raw":null}`,
			`{"s":"word","i":7,"d":null,"b":null,"day":null,"at":null,"raw":null}`,
			`{"s":"zero","i":0,"d":null,"b":null,"day":null,"at":null,"raw":null}`,
		})
	}
}

func TestShortWayForDoublesIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := float64(rapid.Int64Range(-1e17, 1e17).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 4).Draw(t, "scale"))
		same(t, string(appendDouble([]byte("-"), v)), "-"+strconv.FormatFloat(v, 'f', -1, 64))
	})
}

func TestScansDoNotAllocatePerRecord(t *testing.T) {
	root := t.TempDir()
	content, _ := manyGroups(t)
	table := "a,b\r\n" + strings.Repeat("1,\"x\"\"y\"\r\n", 20_000)
	for _, step := range []*dag.Step{
		readStep(put(t, root+"/text", table), dag.Format{}, 1),
		readStep(root+"/text", csvFormat, 1),
		readStep(put(t, root+"/parquet", content), parquetWith(), 1),
	} {
		allocations := testing.AllocsPerRun(1, func() { must(t, scan(t.Context(), step, func() io.Writer { return io.Discard })) })
		if allocations > 5000 {
			t.Fatalf("%q took %v allocations for 20,000 records", step.Format.Type, allocations)
		}
	}
}
