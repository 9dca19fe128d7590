//go:build integration

package shuffle

import (
	"testing"

	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestSurveyInABucket(t *testing.T) {
	testSurvey(t, s3test.Start(t).URL+"/store", func(string) {})
}
