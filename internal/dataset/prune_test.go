package dataset_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/table"
)

func where(text string) dag.Scan {
	return dag.Scan{Filters: []dag.Filter{{Where: dag.Expression{Text: text}}}}
}

// readWhere lists for all the scans, and reads for the first. Nothing else applies its filters.
func readWhere(t *testing.T, path string, format dag.Format, scans ...dag.Scan) (rows string, listed int64) {
	t.Helper()
	step, splits := ReadStep(path, format, 1), MemoryBlock{}
	step.Scans = scans
	totals, err := dataset.List(t.Context(), step, splits)
	Must(t, err)
	var out strings.Builder
	Must(t, dataset.Read(t.Context(), step, scans[0], splits, 0, table.AsLines(&out), &events.TaskMetrics{}))
	return strings.Join(Lines(out.String()), " "), totals.Records
}

func TestFoldersThatAreRuledOutAreNotOpened(t *testing.T) { testPruning(t, t.TempDir()) }

func testPruning(t *testing.T, root string) {
	const unreadable = "PK\x03\x04"
	files{"y=2023/m=10/f": unreadable, "y=2024/m=10/f": "v\na\n", "y=2024/m=9/f": unreadable, "y=__HIVE_DEFAULT_PARTITION__/f": unreadable}.putIn(t, root)
	if FSOf(t, root).Traits().RealFolders {
		// Listing this folder would fail.
		Must(t, os.Symlink("nowhere", root+"/y=2023/broken"))
	}
	for _, filter := range []string{"y = 2024 and m > 9 and v <> ''", "Y * 100 + m = 202410 and y > 2023"} {
		rows, listed := readWhere(t, root, CSVFormat, where(filter))
		Same(t, fmt.Sprint(listed, rows), `1{"v":"a","y":2024,"m":10}`)
	}
}

func TestOnlyWhatAllReadersRuleOutIsLeftOut(t *testing.T) {
	root := files{"k=1/f": "v\na\n", "k=2/f": "v\nb\n", "k=3/f": "v\nc\n"}.putIn(t, t.TempDir())
	rows, listed := readWhere(t, root, CSVFormat, where("k = 1"), where("k = 3"), dag.Scan{Reader: dag.AllReaders})
	Same(t, fmt.Sprint(listed, rows), `2{"v":"a","k":1}`)
	unsure := where("k = 1")
	unsure.Filters[0].Unless = []int{0}
	_, listed = readWhere(t, root, CSVFormat, unsure)
	Same(t, listed, 3)
	// Here k is not a column of the read.
	_, listed = readWhere(t, root, CSVWith("", true, "v"), where("k = 1"))
	Same(t, listed, 3)

	none := ReadStep(root, CSVFormat, 0)
	none.Scans = []dag.Scan{where("k = 4")}
	Same(t, schemaOf(t, none), "Struct(v Text, k Int64)")
}

func TestPruningLosesNoRow(t *testing.T) {
	const null = "k=__HIVE_DEFAULT_PARTITION__/part-0"
	type kRow struct {
		K string `parquet:"k"`
	}
	for name, c := range map[string]struct {
		files        files
		format       dag.Format
		filter, want string
	}{
		"a later folder makes the column text": {files{"k=10/f": "v\na\n", "k=x/f": "v\nb\n"}, CSVFormat, "k = '10' or length(k) = 2", `{"v":"a","k":"10"}`},
		"text orders otherwise than numbers":   {files{"k=10/f": "v\na\n", "k=x/f": "v\nb\n"}, CSVFormat, "k < '9'", `{"v":"a","k":"10"}`},
		"the files have the column":            {files{"k=1/f": "k\n2\n"}, CSVFormat, "k = 2", `{"k":"2"}`},
		"only other folders have a column":     {files{"k=1/f": "v\na\n", "k=2/f": "w\nb\n"}, CSVWith("", true, "k", "w"), "k = 1", `{"k":1,"w":null}`},
		"a save's null folder holds the empty string": {
			files{"k=a/part-0": parquetOf(t, idRow{1}), null: parquetOf(t, kRow{""}), "_SUCCESS": firstRelease(`"k"`, `"k=a/part-0","`+null+`"`)},
			ParquetWith("k"), "k = ''", `{"k":""}`,
		},
	} {
		rows, _ := readWhere(t, c.files.putIn(t, t.TempDir()), c.format, where(c.filter))
		Same(t, name+": "+rows, name+": "+c.want)
	}
}

func TestFoldersOfASaveArePrunedThoughItsFilesHaveTheColumn(t *testing.T) {
	root := files{"k=1/part-0": "k\n1\n", "k=2/part-0": "PK\x03\x04", "_SUCCESS": firstRelease(`"k"`, `"k=1/part-0","k=2/part-0","k=3/part-0"`)}.putIn(t, t.TempDir())
	rows, _ := readWhere(t, root, CSVFormat, where("k = 1"))
	Same(t, rows, `{"k":"1"}`)
}

func TestRowGroupsAreSkipped(t *testing.T) {
	root := files{"k=1/f": parquetOf(t, idRow{1}, idRow{5}), "k=2/f": parquetOf(t, widerRow{"x", 1}, widerRow{"y", 6})}.putIn(t, t.TempDir())
	for filter, want := range map[string]string{
		"id > 4":           `{"id":5,"extra":null,"k":1} {"id":6,"extra":"y","k":2}`,
		"extra = 'x'":      `{"id":1,"extra":"x","k":2}`,
		"k = 1 or id >= 6": `{"id":1,"extra":null,"k":1} {"id":5,"extra":null,"k":1} {"id":6,"extra":"y","k":2}`,
	} {
		rows, _ := readWhere(t, root, ParquetWith(), where(filter))
		Same(t, rows, want)
	}
}
