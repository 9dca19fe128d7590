//go:build integration

package commit_test

import (
	"testing"

	"dagjob.dev/dagjob/internal/storage/buckettest"
)

func TestInBuckets(t *testing.T) { buckettest.Each(t, testInBucket) }

func testInBucket(t *testing.T, bucket string) {
	t.Run("overwrite", func(t *testing.T) { testOverwriteRules(t, bucket+"/overwrite") })
	t.Run("partitionBy", func(t *testing.T) { testPartitionBy(t, bucket+"/partitionBy") })
	t.Run("foreign", func(t *testing.T) { testForeignFiles(t, bucket+"/foreign") })
	t.Run("crashes", func(t *testing.T) { testCrashes(t, bucket+"/crashes", 7) })
	t.Run("pauses", func(t *testing.T) { testPauses(t, bucket+"/pauses", 7) })
	t.Run("races", func(t *testing.T) { testRaces(t, bucket+"/races", 12) })
}
