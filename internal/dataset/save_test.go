package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

var firstColumn = dag.Field{Column: 1}

func TestOverwriteRules(t *testing.T) { testOverwriteRules(t, t.TempDir()) }

func testOverwriteRules(t *testing.T, root string) {
	put(t, root+"/notes.txt", "mine")
	save(t, newSave(root, "A", false), "a0\n", "", "a2\n")
	first := map[string]string{"notes.txt": "mine", "part-00000": "a0\n", "part-00001": "", "part-00002": "a2\n"}
	wantResult(t, root, "A", first)

	wantFinal(t, newSave(root, "B", false).Preflight(t.Context()), fault.OutputExists, root, "overwrite: true")
	wantFinal(t, newSave(root, "B", true, firstColumn).Preflight(t.Context()), fault.OutputExists, "would mix")
	wantFinal(t, newSave(root+"/notes.txt", "B", true).Preflight(t.Context()), fault.OutputExists, "is a file")
	must(t, Sweep(t.Context(), root+"/notes.txt", "B"))
	wantResult(t, root, "A", first)

	save(t, newSave(root, "B", true), "b0\n")
	wantResult(t, root, "B", map[string]string{"notes.txt": "mine", "part-00000": "b0\n"})

	put(t, root+"/part-00009", "not from a save")
	wantFinal(t, newSave(root, "C", true).Preflight(t.Context()), fault.OutputExists, root+"/part-00009")
}

func TestAnotherToolsResultIsLeftAlone(t *testing.T) {
	root := t.TempDir()
	put(t, root+"/_SUCCESS", "")
	put(t, root+"/1=old/part-00000-uuid.parquet", "theirs")
	wantFinal(t, newSave(root, "A", false, firstColumn).Preflight(t.Context()), fault.OutputExists)
	wantFinal(t, newSave(root, "A", true).Preflight(t.Context()), fault.OutputExists, "part-00000-uuid.parquet")
	wantFinal(t, trySave(t.Context(), newSave(root, "A", true, firstColumn), "old\n"), fault.OutputExists, "part-00000-uuid.parquet")
	must(t, Sweep(t.Context(), root, "A"))
	save(t, newSave(root, "B", true, firstColumn), "new\n")
	wantResult(t, root, "B", map[string]string{"1=old/part-00000-uuid.parquet": "theirs", "1=new/part-00000": "new\n"})
}

func TestOwnResultIsAccepted(t *testing.T) {
	root := t.TempDir()
	save(t, newSave(root, "A", false), "a\n")
	heir := newSave(root, "B", false)
	heir.Ancestors = []string{"A"}
	for _, s := range []Save{newSave(root, "A", false), heir} {
		save(t, s, "again\n")
		wantResult(t, root, "A", map[string]string{"part-00000": "a\n"})
	}
	heir.Fingerprint++
	wantFinal(t, heir.Preflight(t.Context()), fault.OutputExists)
}

func TestHighestTaskWins(t *testing.T) {
	root := t.TempDir()
	old, other, s := newSave(root, "A", false), newSave(root, "stranger", false), newSave(root, "B", false)
	s.Ancestors = []string{"A"}
	must(t, stageOne(t.Context(), old, 0, 5, "inherited\n"))
	must(t, stageOne(t.Context(), old, 1, 6, "replaced\n"))
	must(t, stageOne(t.Context(), s, 1, 10, "winner\n"))
	must(t, stageOne(t.Context(), s, 1, 9, "late loser\n"))
	must(t, stageOne(t.Context(), s, 2, 11, "from a wider attempt\n"))
	must(t, stageOne(t.Context(), other, 0, 99, "not ours\n"))
	unfinished, err := s.NewWriter(t.Context(), 0, 12, &events.TaskMetrics{})
	must(t, err)
	defer unfinished.Abort()
	_, err = unfinished.Write([]byte("unfinished\n"))
	must(t, err)
	must(t, s.Commit(t.Context(), 2))
	must(t, Sweep(t.Context(), root, "stranger"))
	wantResult(t, root, "B", map[string]string{"part-00000": "inherited\n", "part-00001": "winner\n"})
}

func TestMissingStagedFilesLeaveTheOldResult(t *testing.T) {
	for name, damage := range map[string]func(stem string) error{
		"manifest gone":  func(stem string) error { return os.Remove(stem + ".json") },
		"manifest empty": func(stem string) error { return os.Truncate(stem+".json", 0) },
		"file gone":      func(stem string) error { return os.Remove(stem + ".0") },
		"file short":     func(stem string) error { return os.Truncate(stem+".0", 1) },
	} {
		root := t.TempDir()
		save(t, newSave(root, "old", false), "old\n")
		s := newSave(root, "A", true)
		stage(t, s, "a0\n", "a1\n")
		must(t, damage(root+"/"+s.staging()[0]+"/1-101"))
		if err := s.Commit(t.Context(), 2); !errors.Is(err, ErrStagedFilesMissing) {
			t.Fatalf("%s: got %v", name, err)
		}
		must(t, Sweep(t.Context(), root, "A"))
		wantResult(t, root, "old", map[string]string{"part-00000": "old\n"})
	}
}

func TestAnEmptyResultReadsAsEmpty(t *testing.T) {
	root := t.TempDir() + "/new/folder"
	save(t, newSave(root, "A", false))
	wantResult(t, root, "A", nil)
	same(t, readAll(t, root, dag.Format{}, 0), nil)
}

func TestPartitionBy(t *testing.T) { testPartitionBy(t, t.TempDir()) }

func testPartitionBy(t *testing.T, root string) {
	by := []dag.Field{{Path: "_d"}, {Path: "k"}}
	const a, b, c, d = `{"_d":1,"k":"../../x"}` + "\n", `{"_d":1}` + "\n", `{"_d":2,"k":"é 5%\n"}` + "\n", `{"_d":1,"k":null,"new":1}` + "\n"
	const escaped, null, other = "%5Fd=1/k=..%2F..%2Fx/", "%5Fd=1/k=__HIVE_DEFAULT_PARTITION__/", "%5Fd=2/k=é 5%25%0A/"
	save(t, newSave(root, "A", false, by...), a+c+a, b)
	wantResult(t, root, "A", map[string]string{escaped + "part-00000": a + a, other + "part-00000": c, null + "part-00001": b})
	save(t, newSave(root, "B", true, by...), d)
	wantResult(t, root, "B", map[string]string{escaped + "part-00000": a + a, other + "part-00000": c, null + "part-00000": d})
	same(t, readAll(t, root, dag.Format{}, 0), lines(a+a+d+c))
	save(t, newSave(root, "C", true), "flat\n")
	wantResult(t, root, "C", map[string]string{"part-00000": "flat\n"})
	if _, err := os.Stat(root + "/%5Fd=1"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("an emptied folder is left: %v", err)
	}
}

func TestSavedBytesDependOnRecordsAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var records []string
	for i := range 20_000 {
		records = append(records, fmt.Sprintf("{\"k\":\"%d\",\"v\":\"%d-%x\"}\n", random.IntN(3), i, random.Uint32()))
	}
	want := slices.Clone(records)
	slices.SortStableFunc(want, func(a, b string) int { return strings.Compare(a[:8], b[:8]) })
	for _, format := range []dag.Format{
		{Type: dag.Text}, {Type: dag.Text, Compression: dag.Gzip}, {Type: dag.CSV, Header: true, Compression: dag.Zstd},
		{Type: dag.Parquet, Columns: named("k:String", "v:String")},
	} {
		var trees []map[string]string
		for memory, batchRecords := range map[int64]int{1: 7, 64 << 20: len(records)} {
			s, scratch := newSave(t.TempDir(), "A", false, dag.Field{Path: "k"}), ""
			s.Step.Format, s.Memory = format, memory
			s.TempDir = func() (string, error) { scratch = t.TempDir(); return scratch, nil }
			var batches []string
			for batch := range slices.Chunk(records, batchRecords) {
				batches = append(batches, strings.Join(batch, ""))
			}
			must(t, stageOne(t.Context(), s, 0, 1, batches...))
			must(t, s.Commit(t.Context(), 1))
			same(t, scratch != "", memory == 1)
			same(t, strings.Join(readAll(t, s.Step.Path, dag.Format{Type: format.Type, Header: true}, 0), "\n")+"\n", strings.Join(want, ""))
			files := tree(t, s.Step.Path)
			delete(files, successName)
			trees = append(trees, files)
		}
		same(t, trees[0], trees[1])
	}
}

func TestEmptyPartsAreValidFiles(t *testing.T) {
	for name, format := range map[string]dag.Format{
		"part-00000.gz":      {Type: dag.Text, Compression: dag.Gzip},
		"part-00000.zst":     {Type: dag.Text, Compression: dag.Zstd},
		"part-00000.parquet": {Type: dag.Parquet, Compression: dag.Gzip, Columns: named("a:Int64")},
	} {
		s := newSave(t.TempDir(), "A", false)
		s.Step.Format = format
		save(t, s, "")
		same(t, readAll(t, s.Step.Path+"/"+name, dag.Format{Type: format.Type}, 3), nil)
	}
}

func TestRecordsThatCannotBeSaved(t *testing.T) {
	parquetOf := func(column string) dag.Format { return dag.Format{Type: dag.Parquet, Columns: named(column)} }
	for _, c := range []struct {
		format        dag.Format
		by            []dag.Field
		records, want string
	}{
		{csvFormat, nil, "{\"a\":1}\n{\"a\":1,\"b\":2}\n", `the field "b", which the first did not`},
		{csvFormat, nil, "{\"a\":1}\n{\"a\"\n", "not one valid JSON object"},
		{csvFormat, nil, "a\":1}\n{\"a\":2}\n", "JSON objects follow it"},
		{csvWith("", true, "a"), nil, "Export of Monday\n{\"a\":2}\n", "`Export of Monday`, and JSON objects follow it"},
		{parquetOf("a:String"), nil, " \n{\"a\":2}\n", "JSON objects follow it"},
		{csvFormat, nil, "a\na\tb\n", "has 2 columns but the file has 1"},
		{csvWith("", true, "a", "typo"), nil, "{\"a\":1}\n", `no record has field "typo"`},
		{dag.Format{}, []dag.Field{{Path: "typo"}}, "{\"a\":1}\n", `no record has field "typo"`},
		{parquetOf("a:Int64"), nil, "{\"a\":1.5}\n", "`1.5`, which is not a whole number"},
		{parquetOf("a:Int64"), nil, "9223372036854775808\n", "within 64 bits"},
		{parquetOf("a:Int64"), nil, "1e-999999999\n", "whole number"},
		{parquetOf("a:Double"), nil, "1,5\n", "not a number"},
		{parquetOf("a:Date"), nil, "01/02/2024\n", "not a date like"},
		{parquetOf("a:Timestamp"), nil, "noon\n", "not a time like"},
		{parquetOf("a:Binary"), nil, "!\n", "not base64"},
		{parquetOf("a:String"), nil, "\xff\n", "not UTF-8"},
	} {
		s := newSave(t.TempDir(), "A", false, c.by...)
		s.Step.Format = c.format
		wantFinal(t, trySave(t.Context(), s, c.records, ""), fault.BadInput, c.want)
		must(t, Sweep(t.Context(), s.Step.Path, "A"))
		same(t, tree(t, s.Step.Path), nil)
	}
	err := trySave(t.Context(), newSave(t.TempDir(), "A", false, firstColumn), strings.Repeat("/", 90)+"\n")
	wantFinal(t, err, fault.LimitExceeded, "255 bytes")
}

func TestStoredVersions(t *testing.T) {
	// The sample is an overwrite of two parts by one, interrupted just after its claim.
	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS("testdata/version1")))
	staged, _, err := readStored[manifest](t.Context(), destinationAt(t, root).fs, destinationAt(t, root).file("_dagjob/B/0000000000000007/0-100.json"))
	must(t, err)
	same(t, staged.Files, []stagedFile{{From: "_dagjob/B/0000000000000007/0-100.0", To: "part-00000", Size: 4}})
	must(t, Sweep(t.Context(), root, "B"))
	wantResult(t, root, "B", map[string]string{"part-00000": "new\n"})
	must(t, newSave(root, "B", false).Preflight(t.Context()))

	for _, name := range []string{successName, claimName, remainsName} {
		root := t.TempDir()
		put(t, root+"/"+name, `{"version":2,"files":{}}`)
		wantFinal(t, newSave(root, "A", true).Preflight(t.Context()), fault.StorageError, name, "version 2", "upgrade")
	}
}
