package commit_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
)

func replacingForeign(root string, by ...dag.Field) Save {
	s := NewSave(root, "A", true, by...)
	s.Step.OverwriteForeign = true
	return s
}

func putAll(t *testing.T, root string, names ...string) {
	for _, name := range names {
		Put(t, root+"/"+name, "theirs\n")
	}
}

func TestForeignFiles(t *testing.T) { testForeignFiles(t, t.TempDir()) }

func testForeignFiles(t *testing.T, base string) {
	for i, name := range []string{"part.0.parquet", "data_0.parquet", "0.part", "part-00000", "deep/down/x", "_k=1/x", "_SUCCESS"} {
		root := fmt.Sprint(base, "/", i)
		putAll(t, root, name, "_notes", "copy._COPYING_", "_metadata", ".part-00000.crc")
		for _, overwrite := range []bool{false, true} {
			WantFinal(t, NewSave(root, "A", overwrite).Preflight(t.Context()), fault.OutputExists, root+"/"+name, "overwriteForeign")
			WantFinal(t, NewSave(root, "A", overwrite, firstColumn).Preflight(t.Context()), fault.OutputExists, root+"/"+name, "overwriteForeign")
		}
		MustSave(t, replacingForeign(root), "new\n")
		WantResult(t, root, "A", map[string]string{"part-00000": "new\n", "_notes": "theirs\n", "copy._COPYING_": "theirs\n"})
	}
}

func TestForeignFoldersThatAreNotWrittenStay(t *testing.T) {
	root := t.TempDir()
	putAll(t, root, "flat", "1=a/x", "1=a/_SUCCESS", "1=a/hour=1/x", "1=b/x", "1=b/.x.crc")
	MustSave(t, replacingForeign(root, firstColumn), "a\n")
	WantResult(t, root, "A", map[string]string{"1=a/part-00000": "a\n", "1=b/x": "theirs\n", "1=b/.x.crc": "theirs\n"})
}

func TestWhatOverwriteForeignStillRefuses(t *testing.T) {
	for _, c := range []struct {
		names []string
		by    []dag.Field
		want  string
	}{
		{[]string{"x", "_delta_log/0.json"}, nil, "Delta"},
		{[]string{"year=1/x"}, []dag.Field{firstColumn}, "lies in no folder by [1]"},
		{[]string{"1=a"}, []dag.Field{firstColumn}, "where the save needs a folder"},
		{[]string{"part-00000/x"}, nil, "where the save needs a file"},
	} {
		root := t.TempDir()
		putAll(t, root, c.names...)
		before := Tree(t, root)
		WantFinal(t, TrySave(t.Context(), replacingForeign(root, c.by...), "a\n"), fault.OutputExists, c.want)
		Must(t, commit.Sweep(t.Context(), root, "A"))
		Same(t, Tree(t, root), before)
	}
	root, elsewhere := t.TempDir(), t.TempDir()
	putAll(t, elsewhere, "x")
	Must(t, os.Symlink(elsewhere, root+"/link"))
	WantFinal(t, replacingForeign(root).Preflight(t.Context()), fault.OutputExists, "link to a folder")
}

func TestCrashesWhileForeignFilesAreReplaced(t *testing.T) {
	for step, crashed := int32(1), true; crashed; step++ {
		root := t.TempDir()
		putAll(t, root, "data_0", "sub/data_1")
		Put(t, root+"/"+layout.SuccessFile, "")
		s := overwriteCase{t, root, replacingForeign(root)}
		Stage(t, s.a, "a0\n", "a1\n")
		var count atomic.Int32
		_ = s.commit(s.a, 2, func(string) error {
			if count.Add(1) >= step {
				return errCrash
			}
			return nil
		})
		crashed = count.Load() >= step
		if got, err := TryRead(t.Context(), ReadStep(root, dag.Format{}, 0)); err == nil && fmt.Sprint(got) != "[theirs theirs]" {
			Same(t, got, []string{"a0", "a1"})
		}
		Must(t, s.commit(s.a, 2, noHook))
		WantResult(t, root, "A", partsOfA)
	}
}
