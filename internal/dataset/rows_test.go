package dataset_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

var jsonFormat = dag.Format{Type: dag.JSON}

type files map[string]string

func (f files) putIn(t Tester, root string) string {
	for name, content := range f {
		Put(t, root+"/"+name, content)
	}
	return root
}

// parquetOf writes each row as a row group.
func parquetOf[Row any](t Tester, rows ...Row) string {
	var content bytes.Buffer
	Must(t, parquet.Write(&content, rows, parquet.MaxRowsPerRowGroup(1)))
	return content.String()
}

type (
	idRow struct {
		ID int32 `parquet:"id"`
	}
	widerRow struct {
		Extra string `parquet:"extra"`
		ID    int64  `parquet:"ID"`
	}
	textRow struct {
		ID string `parquet:"id"`
	}
)

func schemaOf(t Tester, step *dag.Step) string {
	t.Helper()
	splits := MemoryBlock{}
	_, err := dataset.List(t.Context(), step, splits)
	Must(t, err)
	schema, err := dataset.Schema(t.Context(), splits)
	Must(t, err)
	return table.Type{Kind: table.Struct, Members: schema.Columns}.String()
}

func TestFilesAreUnitedByName(t *testing.T) {
	csv := files{"a.csv": "id,amount\n1,10\n", "b.csv": "", "c.csv": "Amount,note,id\n20,x,2\n"}.putIn(t, t.TempDir())
	typed := files{"a": parquetOf(t, idRow{1}), "b": parquetOf(t, widerRow{"x", 1 << 40})}.putIn(t, t.TempDir())
	for partitions := range 4 {
		Same(t, ReadAll(t, csv, CSVFormat, partitions), []string{`{"id":"1","amount":"10","note":null}`, `{"id":"2","amount":"20","note":"x"}`})
		Same(t, ReadAll(t, csv, CSVWith("", true, "note", "ID"), partitions), []string{`{"note":null,"ID":"1"}`, `{"note":"x","ID":"2"}`})
		Same(t, ReadAll(t, typed, ParquetWith(), partitions), []string{`{"id":1,"extra":null}`, `{"id":1099511627776,"extra":"x"}`})
		Same(t, ReadAll(t, typed, ParquetWith("extra"), partitions), []string{`{"extra":null}`, `{"extra":"x"}`})
	}
	for _, step := range []*dag.Step{ReadStep(csv, CSVWith("", true, "extras"), 0), ReadStep(typed, ParquetWith("id", "extras"), 0)} {
		_, err := TryRead(t.Context(), step)
		WantFinal(t, err, fault.BadInput, `no column "extras"`)
	}
	Put(t, typed+"/c", parquetOf(t, textRow{"3"}))
	_, err := TryRead(t.Context(), ReadStep(typed, ParquetWith(), 0))
	WantFinal(t, err, fault.BadInput, typed+"/a", typed+"/c", `"id"`)
}

func TestFoldersAreColumns(t *testing.T) {
	root := files{
		"day=2024-01-31/n=-7/zip=007/_k%3D=a%2Fb c/f":                          "v\n1\n",
		"day=2024-02-01/n=__HIVE_DEFAULT_PARTITION__/zip=12/_k%3D=100%/more/f": "v\n2\n",
		"day=2024-02-02/f": "v,DAY2\n3,\n",
	}.putIn(t, t.TempDir()+"/run=5")
	Same(t, schemaOf(t, ReadStep(root, CSVFormat, 0)), "Struct(v Text, DAY2 Text, run Int64, day Date, n Int64, zip Text, _k= Text)")
	Same(t, ReadAll(t, root, CSVWith("", true, "v", "Day", "n", "zip", "_k="), 0), []string{
		`{"v":"1","Day":"2024-01-31","n":-7,"zip":"007","_k=":"a/b c"}`,
		`{"v":"2","Day":"2024-02-01","n":null,"zip":"12","_k=":"100%"}`,
		`{"v":"3","Day":"2024-02-02","n":null,"zip":null,"_k=":null}`,
	})
	Same(t, ReadAll(t, root+"/day=2024-02-02/f", CSVWith("", false, "a", "b"), 0)[1], `{"a":"3","b":null,"run":5,"day":"2024-02-02"}`)
	Same(t, ReadAll(t, root+"/day=2024-02-02", dag.Format{}, 0), []string{"v,DAY2", "3,"})

	_, err := TryRead(t.Context(), ReadStep(files{"k=1/k=2/f": "v\n"}.putIn(t, t.TempDir()), CSVFormat, 0))
	WantFinal(t, err, fault.BadInput, "k=1/k=2", `"k"`)
}

func TestAFilesOwnColumnWins(t *testing.T) {
	typed := files{"id=1/f": parquetOf(t, textRow{"own"}), "id=2/f": parquetOf(t, struct{ V bool }{})}.putIn(t, t.TempDir())
	Same(t, ReadAll(t, typed, ParquetWith("id"), 0), []string{`{"id":"own"}`, `{"id":"2"}`})
	json := files{"k=1/f": `{"k":"own"}`, "k=2/f": "{}", "k=x/f": "{}"}.putIn(t, t.TempDir())
	Same(t, ReadAll(t, json, jsonFormat, 0), []string{`{"k":"own"}`, `{"k":2}`, `{"k":"x"}`})
}

// firstRelease makes a _SUCCESS as 0.1.0 wrote it.
func firstRelease(partitionBy, parts string) string {
	return `{"version":1,"uid":"A","step":"out","fingerprint":"0000000000000007","commit":"C","partitionBy":[` + partitionBy + `],"files":[` + parts + "]}\n"
}

func TestResultsOfTheFirstReleaseReadTheSame(t *testing.T) {
	const part = "1=x/k=07/u.id=5/part-00000.csv"
	root := files{part: "_c0,k,u\nx,07,y\n", "_SUCCESS": firstRelease(`"1","k","u.id"`, `"`+part+`"`)}.putIn(t, t.TempDir())
	Same(t, ReadAll(t, root, CSVFormat, 0), []string{`{"_c0":"x","k":"07","u":"y"}`})
}

func TestAListOfVersion1StillGivesRows(t *testing.T) {
	path := Put(t, t.TempDir()+"/f", "a\n1\n")
	file, err := FSOf(t, path).Stat(t.Context(), path)
	Must(t, err)
	segment := fmt.Appendf(nil, "\x01\x04\x00\x04%s%c%s%s", binary.AppendUvarint(nil, uint64(len(path))), len(file.Version), path, file.Version)
	var out strings.Builder
	Must(t, dataset.Read(t.Context(), ReadStep(path, CSVFormat, 0), dag.Scan{}, MemoryBlock{0: {segment}}, 0, table.AsLines(&out), &events.TaskMetrics{}))
	Same(t, out.String(), `{"a":"1"}`+"\n")
}

// schemaLog notes the number of columns of each batch.
type schemaLog struct {
	io.Writer
	widths []int
}

func (l *schemaLog) WriteRows(b *table.Batch) error {
	l.widths = append(l.widths, len(b.Schema.Columns))
	return nil
}

func TestEveryPartitionShowsTheSchema(t *testing.T) {
	for _, c := range []struct {
		step *dag.Step
		want []int
	}{
		{ReadStep(files{"f": "a,b\n1,2\n"}.putIn(t, t.TempDir()), CSVFormat, 3), []int{2, 2, 2}},
		{ReadStep(files{"_SUCCESS": ""}.putIn(t, t.TempDir()), ParquetWith("a"), 0), []int{1}},
		{ReadStep(files{"f": ""}.putIn(t, t.TempDir()), CSVWith("", true, "a"), 0), []int{1}},
	} {
		splits, log := MemoryBlock{}, &schemaLog{}
		totals, err := dataset.List(t.Context(), c.step, splits)
		Must(t, err)
		for p := range int(totals.Width) {
			Must(t, dataset.Read(t.Context(), c.step, dag.Scan{}, splits, p, log, &events.TaskMetrics{}))
		}
		Same(t, log.widths, c.want)
	}
}

func TestAScanOfJSONStopsAtTheNeededNames(t *testing.T) {
	step := ReadStep(files{"a": "{\"x\":1}\n", "b": "{\"Y\":1}\n{\"z\":1}\nbroken"}.putIn(t, t.TempDir()), jsonFormat, 0)
	step.Scans = []dag.Scan{{Needs: dag.Needs{Some: true, Names: []string{"x"}}}, {Needs: dag.Needs{Some: true, Names: []string{"y"}}}}
	Same(t, schemaOf(t, step), "Struct(x JSON, Y JSON)")
	Put(t, storage.Join(step.Path, "b"), `{"z":1}`)
	Same(t, schemaOf(t, step), "Struct(x JSON)")
}
