//go:build integration

package dataset_test

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/storage/buckettest"
)

func TestInBuckets(t *testing.T) { buckettest.Each(t, testInBucket) }

func testInBucket(t *testing.T, bucket string) {
	if strings.HasPrefix(bucket, "s3://") {
		t.Run("requests", func(t *testing.T) { testRequests(t, bucket+"/requests") })
	}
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

// testRequests reads through a proxy, which sees every request.
func testRequests(t *testing.T, root string) {
	files{"k=in/f": "v\na\n", "k=out/m=1/f": "v\nb\n"}.putIn(t, root)
	server, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	Must(t, err)
	var requests atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		r.Out.Host = r.In.Host
		requests.Add(1)
		query := r.In.URL.Query()
		listsAll := query.Get("prefix") == "requests/" && query.Get("delimiter") == ""
		if listsAll || strings.Contains(r.In.URL.Path+query.Get("prefix"), "k=out") {
			t.Errorf("%s reaches into the folder that is ruled out", r.In.URL)
		}
	}})
	defer proxy.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", proxy.URL)
	rows, _ := readWhere(t, root, CSVFormat, where("k = 'in'"))
	Same(t, rows, `{"v":"a","k":"in"}`)
	Same(t, requests.Load() > 0, true)
}
