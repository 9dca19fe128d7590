package commit_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
)

var firstColumn = dag.Field{Column: 1}

func TestOverwriteRules(t *testing.T) { testOverwriteRules(t, t.TempDir()) }

func testOverwriteRules(t *testing.T, root string) {
	Put(t, root+"/_notes.txt", "mine")
	MustSave(t, NewSave(root, "A", false), "a0\n", "", "a2\n")
	first := map[string]string{"_notes.txt": "mine", "part-00000": "a0\n", "part-00001": "", "part-00002": "a2\n"}
	WantResult(t, root, "A", first)

	WantFinal(t, NewSave(root, "B", false).Preflight(t.Context()), fault.OutputExists, root, "overwrite: true")
	WantFinal(t, NewSave(root, "B", true, firstColumn).Preflight(t.Context()), fault.OutputExists, "would mix")
	WantFinal(t, NewSave(root+"/_notes.txt", "B", true).Preflight(t.Context()), fault.OutputExists, "is a file")
	Must(t, commit.Sweep(t.Context(), root+"/_notes.txt", "B"))
	WantResult(t, root, "A", first)

	MustSave(t, NewSave(root, "B", true), "b0\n")
	WantResult(t, root, "B", map[string]string{"_notes.txt": "mine", "part-00000": "b0\n"})

	Put(t, root+"/part-00009", "not from a save")
	WantFinal(t, NewSave(root, "C", true).Preflight(t.Context()), fault.OutputExists, root+"/part-00009")
}

func TestAnotherToolsResultIsLeftAlone(t *testing.T) {
	root := t.TempDir()
	Put(t, root+"/_SUCCESS", "")
	Put(t, root+"/1=old/part-00000-uuid.parquet", "theirs")
	WantFinal(t, NewSave(root, "A", false, firstColumn).Preflight(t.Context()), fault.OutputExists)
	WantFinal(t, NewSave(root, "A", true).Preflight(t.Context()), fault.OutputExists, "part-00000-uuid.parquet")
	WantFinal(t, TrySave(t.Context(), NewSave(root, "A", true, firstColumn), "old\n"), fault.OutputExists, "part-00000-uuid.parquet")
	Must(t, commit.Sweep(t.Context(), root, "A"))
	MustSave(t, NewSave(root, "B", true, firstColumn), "new\n")
	WantResult(t, root, "B", map[string]string{"1=old/part-00000-uuid.parquet": "theirs", "1=new/part-00000": "new\n"})
}

func TestOwnResultIsAccepted(t *testing.T) {
	root := t.TempDir()
	MustSave(t, NewSave(root, "A", false), "a\n")
	resumed := NewSave(root, "B", false)
	resumed.Ancestors = []string{"A"}
	for _, s := range []Save{NewSave(root, "A", false), resumed} {
		MustSave(t, s, "again\n")
		WantResult(t, root, "A", map[string]string{"part-00000": "a\n"})
	}
	resumed.Fingerprint++
	WantFinal(t, resumed.Preflight(t.Context()), fault.OutputExists)
}

func TestHighestTaskWins(t *testing.T) {
	root := t.TempDir()
	old, other, s := NewSave(root, "A", false), NewSave(root, "stranger", false), NewSave(root, "B", false)
	s.Ancestors = []string{"A"}
	Must(t, StageOne(t.Context(), old, 0, 5, "inherited\n"))
	Must(t, StageOne(t.Context(), old, 1, 6, "replaced\n"))
	Must(t, StageOne(t.Context(), s, 1, 10, "winner\n"))
	Must(t, StageOne(t.Context(), s, 1, 9, "late loser\n"))
	Must(t, StageOne(t.Context(), s, 2, 11, "from a wider attempt\n"))
	Must(t, StageOne(t.Context(), other, 0, 99, "not ours\n"))
	unfinished, err := s.NewWriter(t.Context(), 0, 12, &events.TaskMetrics{})
	Must(t, err)
	defer unfinished.Abort()
	_, err = unfinished.Write([]byte("unfinished\n"))
	Must(t, err)
	Must(t, s.Commit(t.Context(), 2))
	Must(t, commit.Sweep(t.Context(), root, "stranger"))
	WantResult(t, root, "B", map[string]string{"part-00000": "inherited\n", "part-00001": "winner\n"})
}

func TestMissingStagedFilesLeaveTheOldResult(t *testing.T) {
	for name, damage := range map[string]func(stem string) error{
		"manifest gone":  func(stem string) error { return os.Remove(stem + ".json") },
		"manifest empty": func(stem string) error { return os.Truncate(stem+".json", 0) },
		"file gone":      func(stem string) error { return os.Remove(stem + ".0") },
		"file short":     func(stem string) error { return os.Truncate(stem+".0", 1) },
	} {
		root := t.TempDir()
		MustSave(t, NewSave(root, "old", false), "old\n")
		s := NewSave(root, "A", true)
		Stage(t, s, "a0\n", "a1\n")
		Must(t, damage(root+"/"+s.StagingFolder()+"/1-101"))
		if err := s.Commit(t.Context(), 2); !errors.Is(err, commit.ErrStagedFilesMissing) {
			t.Fatalf("%s: got %v", name, err)
		}
		Must(t, commit.Sweep(t.Context(), root, "A"))
		WantResult(t, root, "old", map[string]string{"part-00000": "old\n"})
	}
}

func TestAnEmptyResultReadsAsEmpty(t *testing.T) {
	root := t.TempDir() + "/new/folder"
	MustSave(t, NewSave(root, "A", false))
	WantResult(t, root, "A", nil)
	Same(t, ReadAll(t, root, dag.Format{}, 0), nil)
}

func TestPartitionBy(t *testing.T) { testPartitionBy(t, t.TempDir()) }

func testPartitionBy(t *testing.T, root string) {
	by := []dag.Field{{Path: "_d"}, {Path: "k"}}
	const a, b, c, d = `{"_d":1,"k":"../../x"}` + "\n", `{"_d":1}` + "\n", `{"_d":2,"k":"é 5%\n"}` + "\n", `{"_d":1,"k":null,"new":1}` + "\n"
	const escaped, null, other = "%5Fd=1/k=..%2F..%2Fx/", "%5Fd=1/k=__HIVE_DEFAULT_PARTITION__/", "%5Fd=2/k=é 5%25%0A/"
	MustSave(t, NewSave(root, "A", false, by...), a+c+a, b)
	WantResult(t, root, "A", map[string]string{escaped + "part-00000": a + a, other + "part-00000": c, null + "part-00001": b})
	MustSave(t, NewSave(root, "B", true, by...), d)
	WantResult(t, root, "B", map[string]string{escaped + "part-00000": a + a, other + "part-00000": c, null + "part-00000": d})
	Same(t, ReadAll(t, root, dag.Format{}, 0), Lines(a+a+d+c))
	MustSave(t, NewSave(root, "C", true), "flat\n")
	WantResult(t, root, "C", map[string]string{"part-00000": "flat\n"})
	if _, err := os.Stat(root + "/%5Fd=1"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("an emptied folder is left: %v", err)
	}
}

func TestStoredVersions(t *testing.T) {
	// The sample is an overwrite of two parts by one, interrupted just after its claim.
	root := t.TempDir()
	Must(t, os.CopyFS(root, os.DirFS("testdata/version1")))
	staged, err := commit.ReadManifest(t.Context(), FSOf(t, root), root+"/_dagjob/B/0000000000000007/0-100.json")
	Must(t, err)
	Same(t, staged, []commit.StagedFile{{From: "_dagjob/B/0000000000000007/0-100.0", To: "part-00000", Size: 4}})
	Must(t, commit.Sweep(t.Context(), root, "B"))
	WantResult(t, root, "B", map[string]string{"part-00000": "new\n"})
	Must(t, NewSave(root, "B", false).Preflight(t.Context()))

	for _, name := range []string{layout.SuccessFile, layout.ClaimFile, layout.AbandonedFile} {
		root := t.TempDir()
		Put(t, root+"/"+name, `{"version":3,"files":{}}`)
		WantFinal(t, NewSave(root, "A", true).Preflight(t.Context()), fault.StorageError, name, "version 3", "upgrade")
	}
}
