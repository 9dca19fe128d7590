//go:build integration

package parquet_test

import (
	"testing"

	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestOnS3(t *testing.T) { testRowGroups(t, s3test.Start(t).URL+"/parquet") }
