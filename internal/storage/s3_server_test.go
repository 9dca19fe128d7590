//go:build integration

package storage

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestS3(t *testing.T) {
	bucket := s3test.Start(t).URL
	testContract(t, bucket)

	t.Run("pages", func(t *testing.T) {
		p := place{t, bucketFS(t), Join(bucket, "pages")}
		var names []string
		for i := range 1005 { // A page holds 1,000.
			names = append(names, fmt.Sprintf("%04d", i))
			must(t, WriteFile(t.Context(), p.FS, Join(p.root, names[i]), nil))
		}
		p.wantNames(Query{}, names...)
		must(t, p.RemoveAll(t.Context(), p.root))
		p.wantNames(Query{})
	})

	t.Run("refusals", func(t *testing.T) {
		ignore := func(File) error { return nil }
		wantAdvice(t, bucketFS(t).Walk(t.Context(), Query{Folder: "s3://absent"}, ignore), true, "the bucket does not exist")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
		wantAdvice(t, bucketFS(t).Walk(t.Context(), Query{Folder: bucket}, ignore), true, "check the credentials")
	})
}
