//go:build integration

package dataset

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestOnS3(t *testing.T) {
	bucket := s3test.Start(t).URL
	for name, test := range map[string]func(*testing.T, string){
		"matching":    testMatching,
		"changed":     testChangedInput,
		"csv":         testLargeCSV,
		"parquet":     testRowGroups,
		"overwrite":   testOverwriteRules,
		"partitionBy": testPartitionBy,
		"small-files": testSmallFiles,
		"crashes":     func(t *testing.T, root string) { testCrashes(t, root, 7) },
		"zombies":     func(t *testing.T, root string) { testZombies(t, root, 7) },
		"races":       func(t *testing.T, root string) { testRaces(t, root, 12) },
	} {
		t.Run(name, func(t *testing.T) { test(t, bucket+"/"+name) })
	}
}

func testSmallFiles(t *testing.T, root string) {
	var want []string
	for i := range 3 * prefetchFiles {
		want = append(want, fmt.Sprint(i))
		put(t, fmt.Sprintf("%s/%03d.gz", root, i), gzipped(want[i]))
	}
	put(t, root+"/empty", "")
	same(t, readAll(t, root, dag.Format{}, 0), want)
}
