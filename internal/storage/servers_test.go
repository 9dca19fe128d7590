//go:build integration

package storage

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"dagjob.dev/dagjob/internal/storage/buckettest"
	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

func TestBuckets(t *testing.T) { buckettest.Each(t, testBucket) }

func testBucket(t *testing.T, bucket string) {
	fsys, err := For(bucket)
	must(t, err)
	testContract(t, bucket)

	t.Run("pages", func(t *testing.T) {
		p := place{t, fsys, Join(bucket, "pages")}
		var names []string
		for i := range 1005 { // A page holds 1,000.
			names = append(names, fmt.Sprintf("%04d", i))
		}
		must(t, ForEach(t.Context(), len(names), 8, func(ctx context.Context, i int) error { return WriteFile(ctx, p.FS, Join(p.root, names[i]), nil) }))
		p.wantNames(Query{}, names...)
		must(t, p.RemoveAll(t.Context(), p.root))
		p.wantNames(Query{})
	})

	t.Run("throttled", func(t *testing.T) {
		url, _ := bucketurl.Parse(bucket)
		transport, err := newTransport(url.Scheme)
		must(t, err)
		// Each distinct request is throttled the first time that it is made.
		var seen sync.Map
		throttled := newBuckets(url.Scheme, network(func(r *http.Request) (*http.Response, error) {
			if _, again := seen.LoadOrStore(r.Method+r.URL.String()+r.Header.Get("Content-Range"), nil); !again {
				_, _ = io.Copy(io.Discard, bodyOf(r))
				return status(http.StatusServiceUnavailable)(r)
			}
			return transport.RoundTrip(r)
		}))
		testLargeFile(place{t, throttled, Join(bucket, "throttled", "large")})
		testRenameAndRemove(place{t, throttled, Join(bucket, "throttled", "moves")})
	})

	t.Run("refusals", func(t *testing.T) {
		ignore := func(File) error { return nil }
		wantAdvice(t, fsys.Walk(t.Context(), Query{Folder: bucket + "-absent"}, ignore), true, "does not exist")
		if strings.HasPrefix(bucket, "gs://") {
			return // fake-gcs-server checks no credentials.
		}
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), "AccountKey=", "AccountKey=AAAA", 1))
		t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
		mistyped, err := For(bucket)
		must(t, err)
		wantAdvice(t, mistyped.Walk(t.Context(), Query{Folder: bucket}, ignore), true, "check the credentials")
	})
}
