//go:build integration

package dataset_test

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestOnS3(t *testing.T) {
	bucket := s3test.Start(t).URL
	t.Run("matching", func(t *testing.T) { testMatching(t, bucket+"/matching") })
	t.Run("changed", func(t *testing.T) { testChangedInput(t, bucket+"/changed") })
	t.Run("pruning", func(t *testing.T) { testPruning(t, bucket+"/pruning") })
	t.Run("leftovers", func(t *testing.T) { testLeftovers(t, bucket+"/leftovers") })
	t.Run("tables", func(t *testing.T) { testTables(t, bucket+"/tables") })
	t.Run("success", func(t *testing.T) { testSuccess(t, bucket+"/success") })
	t.Run("small-files", func(t *testing.T) { testSmallFiles(t, bucket+"/small-files") })
}

func testSmallFiles(t *testing.T, root string) {
	var want []string
	for i := range 3 * dataset.PrefetchFiles {
		want = append(want, fmt.Sprint(i))
		Put(t, fmt.Sprintf("%s/%03d.gz", root, i), Gzipped(want[i]))
	}
	Put(t, root+"/empty", "")
	Same(t, ReadAll(t, root, dag.Format{}, 0), want)
}
