//go:build integration

package csv_test

import (
	"testing"

	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestOnS3(t *testing.T) { testLargeCSV(t, s3test.Start(t).URL+"/csv") }
