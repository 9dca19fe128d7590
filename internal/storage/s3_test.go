package storage

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// mockS3 points a clean AWS environment at a handler.
func mockS3(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL)
	t.Setenv("AWS_REGION", "us-east-1")
	return server.URL
}

func bucketFS(t *testing.T) FS {
	fsys, err := For("s3://bucket")
	must(t, err)
	return fsys
}

func serveObject(w http.ResponseWriter, r *http.Request, content string) {
	w.Header().Set("ETag", `"v1"`)
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(content))
}

// cutOff passes on only the first bytes of a body.
type cutOff struct {
	http.ResponseWriter
	bytes int
}

func (c cutOff) Write(p []byte) (int, error) { return c.ResponseWriter.Write(p[:min(len(p), c.bytes)]) }

func TestDownloadsAreRetriedAndResumed(t *testing.T) {
	const content = "0123456789abcdefghijklmnopqrstuvwxyz"
	var requests, passed atomic.Int32
	passed.Store(3)
	mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		serveObject(cutOff{w, int(passed.Load())}, r, content)
	})
	got, file, err := ReadFile(t.Context(), bucketFS(t), File{Path: "s3://bucket/key"})
	if err != nil || string(got) != content {
		t.Fatalf("got %q and %v", got, err)
	}
	passed.Store(0)
	if _, _, err = ReadFile(t.Context(), bucketFS(t), file); err == nil || !strings.Contains(err.Error(), "keeps breaking off") {
		t.Fatalf("got %v", err)
	}
}

func TestRemovalIsConditional(t *testing.T) {
	conditionalTransport := make(chan string, 1)
	mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodDelete {
			serveObject(w, r, "x")
			return
		}
		conditionalTransport <- r.Header.Get("If-Match")
		w.WriteHeader(http.StatusPreconditionFailed)
	})
	must(t, bucketFS(t).Remove(t.Context(), File{Path: "s3://bucket/key", Size: 1, Version: "v1"}))
	if got := <-conditionalTransport; got != `"v1"` {
		t.Fatalf("If-Match was %q", got)
	}
}

func TestABadBucketNameIsNotRetried(t *testing.T) {
	mockS3(t, http.NotFound)
	_, err := For("s3://logs-*/day")
	wantAdvice(t, err, true, "s3://logs-*/day: Bucket name")
}

func TestAServerWithoutConditionalCopies(t *testing.T) {
	var copies atomic.Int32
	mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusNoContent)
		case r.Method != http.MethodPut:
			serveObject(w, r, "x")
		case r.Header.Get("If-Match") != "":
			w.WriteHeader(http.StatusNotImplemented)
		default:
			copies.Add(1)
			_, _ = fmt.Fprint(w, "<CopyObjectResult><ETag>v2</ETag></CopyObjectResult>")
		}
	})
	from := File{Path: "s3://bucket/from", Size: 1}
	wantError(t, bucketFS(t).Rename(t.Context(), from, File{Path: "s3://bucket/to", Version: "v0"}), ErrChanged)
	must(t, bucketFS(t).Rename(t.Context(), from, File{Path: "s3://bucket/to", Version: "v1"}))
	if copies.Load() != 1 {
		t.Fatalf("%d copies were made", copies.Load())
	}
}

func TestCredentialSources(t *testing.T) {
	const identity = `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult>
<Credentials><AccessKeyId>identity</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>
</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch authorization := r.Header.Get("Authorization"); {
		case r.Method == http.MethodPost && r.FormValue("WebIdentityToken") == "token":
			_, _ = fmt.Fprint(w, identity)
		case r.URL.Path == "/agent" && authorization == "token":
			_, _ = fmt.Fprint(w, `{"AccessKeyId":"agent","SecretAccessKey":"s","Expiration":"2999-01-01T00:00:00Z"}`)
		case authorization == "":
			w.WriteHeader(http.StatusForbidden)
		default:
			serveObject(w, r, strings.Split(authorization, "/")[0])
		}
	}
	files := place{t, local{}, t.TempDir()}
	token := files.put("token", "token").Path
	profiles := files.put("profiles", "[work]\naws_access_key_id = profile\naws_secret_access_key = s\n").Path
	url := mockS3(t, handler)
	_, err := bucketFS(t).Stat(t.Context(), "s3://bucket/key")
	wantAdvice(t, err, false, "no credentials were found")

	// Each source is added to those before it, and takes precedence over them.
	for _, source := range [][]string{
		{"agent", "AWS_CONTAINER_CREDENTIALS_FULL_URI", url + "/agent", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token},
		{"profile", "AWS_SHARED_CREDENTIALS_FILE", profiles, "AWS_PROFILE", "work"},
		{"identity", "AWS_WEB_IDENTITY_TOKEN_FILE", token, "AWS_ROLE_ARN", "role"},
		{"static", "AWS_ACCESS_KEY_ID", "static", "AWS_SECRET_ACCESS_KEY", "s"},
	} {
		t.Setenv(source[1], source[2])
		t.Setenv(source[3], source[4])
		got, _, err := ReadFile(t.Context(), bucketFS(t), File{Path: "s3://bucket/key"})
		if err != nil || !strings.HasSuffix(string(got), "Credential="+source[0]) {
			t.Fatalf("%s: got %q and %v", source[0], got, err)
		}
	}

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	_, err = For("s3://bucket")
	wantAdvice(t, err, true, "AWS_ACCESS_KEY_ID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token+".missing")
	_, err = For("s3://bucket")
	wantError(t, err, fs.ErrNotExist)
	t.Setenv("AWS_ENDPOINT_URL", strings.TrimPrefix(url, "http://"))
	_, err = For("s3://bucket")
	wantAdvice(t, err, true, "http://")
}
