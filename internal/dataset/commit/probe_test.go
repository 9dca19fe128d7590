package commit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
)

func TestAServerWithoutConditionalWritesIsRefusedBeforeAnyWork(t *testing.T) {
	for _, answer := range []int{http.StatusOK, http.StatusNotImplemented} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.Method {
			case http.MethodHead:
				w.WriteHeader(http.StatusNotFound)
			case http.MethodGet:
				_, _ = fmt.Fprint(w, "<ListBucketResult/>")
			case http.MethodDelete:
				w.WriteHeader(http.StatusNoContent)
			default:
				w.WriteHeader(answer)
			}
		}))
		t.Cleanup(server.Close)
		for name, value := range map[string]string{"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"} {
			t.Setenv(name, value)
		}
		WantFinal(t, NewSave("s3://bucket/out", "A", false).Preflight(t.Context()), fault.StorageError, "conditional writes")
	}
}
