//go:build integration

package shuffle

import (
	"testing"

	"dagjob.dev/dagjob/internal/storage/buckettest"
)

func TestSurveyInABucket(t *testing.T) {
	buckettest.Each(t, func(t *testing.T, bucket string) { testSurvey(t, bucket+"/store", func(string) {}) })
}
