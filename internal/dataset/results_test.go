package dataset_test

import (
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

func TestLeftoversAreSkipped(t *testing.T) { testLeftovers(t, t.TempDir()) }

func testLeftovers(t *testing.T, root string) {
	all := files{"0.part": "dask\n", "y=1/a.txt": "a\n", "y=1_$folder$": ""}
	for _, name := range []string{"b.txt._COPYING_", "b.csv.part", "b.tmp", "b.csv.crdownload", "b.csv.1f.partial", "b.txt.crc", "~$b.csv", "Thumbs.db", "_temporary/0/b"} {
		all[name] = "half\n"
	}
	all.putIn(t, root)
	for _, path := range []string{root, root + "/*"} {
		listed, err := TryRead(t.Context(), &dag.Step{Kind: dag.KindList, Path: path})
		Must(t, err)
		Same(t, listed, []string{root + "/0.part", root + "/y=1/a.txt"})
	}
	Same(t, ReadAll(t, root+"/*.tmp", dag.Format{}, 0), []string{"half"})
}

// Only a bucket can hold an object and a folder of one name, and SeaweedFS cannot.
func TestAnEmptyObjectNamedLikeAFolderIsAMarker(t *testing.T) {
	all := []storage.File{{Path: "a"}, {Path: "a-b"}, {Path: "a/f"}, {Path: "c", Size: 1}, {Path: "c/f"}}
	Same(t, dataset.WithoutFolderMarkers(all), all[1:])
}

func TestTablesWithALogAreRefused(t *testing.T) { testTables(t, t.TempDir()) }

func testTables(t *testing.T, root string) {
	for name, log := range map[string]string{"Delta": "_delta_log/00.json", "Hudi": ".hoodie/hoodie.properties", "Iceberg": "metadata/v1.metadata.json"} {
		lake := root + "/" + name
		top := files{log: "{}\n", "data/k=1/f": "row\n"}.putIn(t, lake+"/t")
		for _, path := range []string{lake, top, top + "/d*/*/f", lake + "/*/data", lake + "/*/data/**/f", top + "/data/k=1", top + "/data/k=1/f"} {
			_, err := TryRead(t.Context(), ReadStep(path, dag.Format{}, 0))
			WantFinal(t, err, fault.BadInput, top, " "+name)
		}
		Same(t, ReadAll(t, top+"/"+log, dag.Format{}, 0), []string{"{}"})
		Put(t, lake+"/plain/metadata/notes.json", "row\n")
		Same(t, ReadAll(t, lake+"/**/notes.json", dag.Format{}, 0), []string{"row"})
	}
}

func TestAFolderIsCheckedAgainstItsSuccess(t *testing.T) { testSuccess(t, t.TempDir()) }

func testSuccess(t *testing.T, root string) {
	for name, success := range map[string]string{
		"save":   firstRelease(`"k"`, `"k=1/part-0","k=2/part-1"`),
		"hadoop": `{"name":"org.apache.hadoop.fs.s3a.commit.files.SuccessData/1","committer":"magic","filenames":["/old/run=1/k=1/part-0","/old/run=1/k=2/part-1"]}`,
	} {
		top := files{"_SUCCESS": success, "k=1/part-0": "a\n"}.putIn(t, root+"/"+name+"/run=1")
		for _, path := range []string{root + "/" + name, top, top + "/k=*/part-*", top + "/k=2", root + "/" + name + "/*/k=*"} {
			_, err := TryRead(t.Context(), ReadStep(path, dag.Format{}, 0))
			WantFinal(t, err, fault.InputNotFound, top+"/k=2/part-1 is missing")
		}
		for _, path := range []string{top + "/k=1", top + "/*/part-0"} {
			Same(t, ReadAll(t, path, dag.Format{}, 0), []string{"a"})
		}
		Put(t, top+"/k=2/part-1", "b\n")
		Same(t, ReadAll(t, top, dag.Format{}, 0), []string{"a", "b"})
	}
	Same(t, ReadAll(t, files{"_SUCCESS": "done", "f": "a\n"}.putIn(t, root+"/other"), dag.Format{}, 0), []string{"a"})
}
