package staging_test

import (
	"fmt"
	"sync"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

var byDay = []string{"day"}

func saveDays(t Tester, root, uid string, format dag.Format, records ...string) error {
	return newJob(t, root, uid, format, byDay, lines(records...)).run()
}

// partTypes is typesIn for a part, away from the folders that would add columns.
func partTypes(t *testing.T, part string) string {
	content, _, err := storage.ReadFile(t.Context(), FSOf(t, part), storage.File{Path: part})
	Must(t, err)
	return typesIn(t, Put(t, t.TempDir()+"/part.parquet", string(content)))
}

func TestParquetLeavesOutWhatItsFoldersSay(t *testing.T) {
	root := t.TempDir()
	records := []string{`{"v":1,"day":""}`, `{"v":2,"day":null}`, `{"v":3,"day":"__HIVE_DEFAULT_PARTITION__"}`, `{"v":4,"day":"a/b"}`}
	Must(t, saveDays(t, root, "A", ParquetWith(), records...))
	Same(t, partTypes(t, root+"/day=a%2Fb/part-00000.parquet"), "v Int64")
	Same(t, ReadAll(t, root, ParquetWith(), 0), records)

	root = t.TempDir()
	Must(t, saveDays(t, root, "A", ParquetWith(), `{"day":"mon"}`, `{"day":"mon"}`))
	Same(t, ReadAll(t, root, ParquetWith(), 0), []string{`{"day":"mon"}`, `{"day":"mon"}`})

	root = t.TempDir()
	Must(t, saveDays(t, root, "A", ParquetWith("v:Int8", "day"), "1\tmon"))
	Same(t, ReadAll(t, root, ParquetWith(), 0), []string{`{"v":1,"day":"mon"}`})
}

func TestASaveTakesTheTypesOfTheResultThatItJoins(t *testing.T) {
	declared := ParquetWith("day", "price:Double", "at:Timestamp", "note:String", "n:Int32")
	const monday = `{"day":"mon","price":0.5,"at":"2024-01-01","note":"x","n":1}`
	for name, change := range map[string]func(root string){
		"as _SUCCESS records them": func(string) {},
		"as its files show them": func(root string) {
			Put(t, root+"/"+layout.SuccessFile, `{"version":1,"commit":"c","partitionBy":["day"],"files":["day=mon/part-00000.parquet"]}`)
		},
		"from another tool": func(root string) { Put(t, root+"/"+layout.SuccessFile, "") },
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			Must(t, saveDays(t, root, "A", declared, monday))
			change(root)
			before := Tree(t, root)
			for record, want := range map[string]string{
				`{"day":"tue","n":1.5}`:                              `Int32 column "n"`,
				`{"day":"tue","note":7}`:                             `String column "note"`,
				`{"day":"tue","price":9007199254740993}`:             `Double column "price"`,
				`{"day":"tue","at":"2024-01-02T00:00:00.123456789"}`: `Timestamp column "at"`,
			} {
				WantFinal(t, saveDays(t, root, "B", ParquetWith(), record), fault.BadInput, want, "the result that this save joins")
			}
			WantFinal(t, saveDays(t, root, "B", ParquetWith("n:Int64"), `{"day":"tue","n":1}`), fault.OutputExists, `"n" is Int64, but Int32`)
			Same(t, Tree(t, root), before)

			Must(t, saveDays(t, root, "C", ParquetWith(), `{"extra":true,"n":null,"at":"2024-01-02T00:00:00Z","price":2,"day":"tue"}`))
			Same(t, partTypes(t, root+"/day=tue/part-00000.parquet"), "price Double, at Timestamp, note String, n Int32, extra Boolean")
			WantFinal(t, saveDays(t, root, "D", ParquetWith(), `{"day":"wed","extra":1}`), fault.BadInput, `Boolean column "extra"`)
		})
	}
}

func TestASaveThatReplacesEveryFolderJoinsNothing(t *testing.T) {
	root := t.TempDir()
	Must(t, saveDays(t, root, "A", ParquetWith(), `{"day":"mon","v":1,"old":1}`))
	Must(t, saveDays(t, root, "B", ParquetWith(), `{"day":"mon","v":"one"}`))
	Same(t, partTypes(t, root+"/day=mon/part-00000.parquet"), "v String")
}

func TestCSVKeepsTheColumnOrderOfTheResult(t *testing.T) {
	root := t.TempDir()
	Must(t, saveDays(t, root, "A", CSVFormat, `{"day":"mon","a":1,"b":2}`))
	Must(t, saveDays(t, root, "B", CSVFormat, `{"b":20,"day":"tue"}`))
	WantFinal(t, saveDays(t, root, "C", CSVWith("", true, "day", "b"), `{"b":20,"day":"wed"}`), fault.OutputExists, `column 2 is "b", but "a"`)
	WantFinal(t, saveDays(t, root, "C", ParquetWith(), `{"b":20,"day":"wed"}`), fault.OutputExists, "is CSV", "Parquet")
	WantResult(t, root, "B", map[string]string{"day=mon/part-00000.csv": "day,a,b\nmon,1,2\n", "day=tue/part-00000.csv": "day,a,b\ntue,,20\n"})
}

func TestSavesOfDifferentFoldersAllLand(t *testing.T) {
	for round := range 10 {
		root := t.TempDir()
		var jobs []*job
		var want []string
		for i := range 4 {
			// The order of the members differs, so the later saves must adopt that of the first.
			record := fmt.Sprintf([]string{`{"day":"d%d","a":1,"b":2}`, `{"b":2,"a":1,"day":"d%d"}`}[i%2], i)
			j := newJob(t, root, fmt.Sprint("job", i), ParquetWith(), byDay, lines(record))
			j.Step.Overwrite = round%2 == 0
			Must(t, j.Preflight(t.Context()))
			Must(t, j.stage())
			jobs, want = append(jobs, j), append(want, fmt.Sprintf(`{"day":"d%d","a":1,"b":2}`, i))
		}
		errs := make([]error, len(jobs))
		var racers sync.WaitGroup
		for i, j := range jobs {
			racers.Go(func() { errs[i] = j.commit() })
		}
		racers.Wait()
		for i, err := range errs {
			Must(t, err)
			Same(t, partTypes(t, fmt.Sprintf("%s/day=d%d/part-00000.parquet", root, i)), partTypes(t, root+"/day=d0/part-00000.parquet"))
		}
		Same(t, ReadAll(t, root, ParquetWith("day", "a", "b"), 0), want)
	}
}

func TestWithoutOverwriteNoFolderIsReplaced(t *testing.T) {
	root := t.TempDir()
	late := newJob(t, root, "B", CSVFormat, byDay, lines(`{"day":"mon","v":2}`))
	late.Step.Overwrite = false
	Must(t, late.Preflight(t.Context()))
	Must(t, late.stage())
	Must(t, saveDays(t, root, "A", CSVFormat, `{"day":"mon","v":1}`))
	WantFinal(t, late.commit(), fault.OutputExists, "overwrite: true")
	WantFinal(t, late.run(), fault.OutputExists, "overwrite: true")
	WantResult(t, root, "A", map[string]string{"day=mon/part-00000.csv": "day,v\nmon,1\n"})
}

func TestFolderColumnsComeBackAsTheyWereSaved(t *testing.T) {
	for typ, value := range map[string]string{
		"String": `"7"`, "Int8": `7`, "Boolean": `true`, "Decimal(4,2)": `1.50`, "Double": `1e+300`, "Binary": `"AP8="`,
		"Timestamp": `"2024-01-31T08:00:00.5Z"`, "List(Date)": `["2024-01-31"]`,
	} {
		root, records := t.TempDir(), []string{`{"day":` + value + `,"v":1}`}
		Must(t, saveDays(t, root, "A", ParquetWith("day:"+typ, "v"), records...))
		Same(t, typesIn(t, root), "day "+typ+", v Int64")
		Same(t, ReadAll(t, root, ParquetWith(), 0), records)
	}
}
