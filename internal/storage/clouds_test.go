package storage

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

// mockGoogleAndAzure sets an environment in which neither cloud's library looks for an identity.
func mockGoogleAndAzure(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AZURE_") || strings.HasPrefix(name, "GOOGLE_") {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("STORAGE_EMULATOR_HOST", "127.0.0.1:1")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "WorkloadIdentityCredential")
	t.Setenv("AZURE_STORAGE_ACCOUNT_NAME", "account")
	t.Setenv("AZURE_STORAGE_ACCOUNT_KEY", "a2V5")
}

// over returns a path's FS on a network without sockets.
func over(path string, handler http.HandlerFunc) FS {
	url, _ := bucketurl.Parse(path)
	return newBuckets(url.Scheme, answering(handler))
}

// requestFor reads a path, and returns the request that reached the bucket.
func requestFor(t *testing.T, path string, others http.HandlerFunc) (request *http.Request, err error) {
	fsys := over(path, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/key") {
			others(w, r)
			return
		}
		request = r
		serveObject(w, r, "x")
	})
	_, _, err = ReadFile(t.Context(), fsys, File{Path: path, Size: 1, Version: "v1"})
	return request, err
}

func TestGKEWorkloadIdentity(t *testing.T) {
	mockGoogleAndAzure(t)
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/computeMetadata/v1/instance/service-accounts/default/token" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprint(w, `{"access_token":"of-the-pod","expires_in":3600,"token_type":"Bearer"}`)
	}))
	defer metadata.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	request, err := requestFor(t, "gs://bucket/key", http.NotFound)
	must(t, err)
	if request.URL.Host != "storage.googleapis.com" || request.Header.Get("Authorization") != "Bearer of-the-pod" || request.Header.Get("Accept-Encoding") != "gzip" {
		t.Errorf("the request went to %s with %v", request.URL, request.Header)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", Join(t.TempDir(), "absent.json"))
	_, err = requestFor(t, "gs://bucket/key", http.NotFound)
	wantAdvice(t, err, true, "absent.json")
}

func TestAzureAddressesAndCredentials(t *testing.T) {
	mockGoogleAndAzure(t)
	t.Setenv("AZURE_CLIENT_ID", "client")
	t.Setenv("AZURE_TENANT_ID", "tenant")
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", place{t, local{}, t.TempDir()}.put("token", "of-the-service-account").Path)
	entra := func(w http.ResponseWriter, r *http.Request) {
		const tenant = "https://login.microsoftonline.com/tenant"
		switch body, _ := io.ReadAll(bodyOf(r)); {
		case r.Method == http.MethodGet:
			_, _ = fmt.Fprintf(w, `{"tenant_discovery_endpoint":"%[1]s/v2.0/.well-known/openid-configuration","issuer":"%[1]s/v2.0",
"token_endpoint":"%[1]s/oauth2/v2.0/token","authorization_endpoint":"%[1]s/oauth2/v2.0/authorize"}`, tenant)
		case strings.Contains(string(body), "client_assertion=of-the-service-account"):
			_, _ = fmt.Fprint(w, `{"access_token":"of-the-pod","expires_in":3600,"token_type":"Bearer"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	for path, want := range map[string]string{
		"az://box/key": "account.blob.core.windows.net/box/key SharedKey account:",
		"abfss://box@account.dfs.core.windows.net/key": "account.blob.core.windows.net/box/key SharedKey account:",
		"abfss://box@other.dfs.core.windows.net/key":   "other.blob.core.windows.net/box/key Bearer of-the-pod",
	} {
		request, err := requestFor(t, path, entra)
		must(t, err)
		if got := request.URL.Host + request.URL.Path + " " + request.Header.Get("Authorization"); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	_, err := requestFor(t, "abfss://box@other.dfs.elsewhere.invalid/key", entra)
	wantAdvice(t, err, true, "dfs.core.windows.net")
	must(t, os.Unsetenv("AZURE_FEDERATED_TOKEN_FILE"))
	_, err = requestFor(t, "abfss://box@other.dfs.core.windows.net/key", entra)
	wantAdvice(t, err, true, "cannot get credentials")
	t.Setenv("AZURE_STORAGE_ACCOUNT_NAME", "")
	_, err = requestFor(t, "az://box/key", entra)
	wantAdvice(t, err, true, "AZURE_STORAGE_ACCOUNT_NAME")
}

// bodyOf returns a request's body, which a client leaves nil if there is none.
func bodyOf(r *http.Request) io.Reader {
	if r.Body == nil {
		return http.NoBody
	}
	return r.Body
}

func TestAzuresRealFolders(t *testing.T) {
	mockGoogleAndAzure(t)
	var removed []string
	p := place{t, over("az://box", func(w http.ResponseWriter, r *http.Request) {
		const folder = "<Properties/><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>"
		switch r.Method {
		case http.MethodGet:
			_, _ = fmt.Fprintf(w, "<EnumerationResults><Blobs><Blob><Name>top/a</Name>%s</Blob><Blob><Name>top/a/b</Name>%[1]s</Blob>"+
				"<Blob><Name>top/a/b/file</Name><Properties/></Blob></Blobs></EnumerationResults>", folder)
		case http.MethodHead:
			w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
		default:
			removed = append(removed, r.URL.Path)
			w.WriteHeader(http.StatusAccepted)
		}
	}), "az://box/top"}
	_, err := p.Stat(t.Context(), p.root)
	wantError(t, err, ErrFolder)
	p.wantNames(Query{}, "a/b/file")
	must(t, p.RemoveAll(t.Context(), p.root))
	if want := []string{"/box/top/a/b/file", "/box/top/a/b", "/box/top/a", "/box/top"}; !slices.Equal(removed, want) {
		t.Errorf("removed %q, want %q", removed, want)
	}
}

func TestAnAzureCopyKeepsItsSourceUntilItEnds(t *testing.T) {
	mockGoogleAndAzure(t)
	synctest.Test(t, func(t *testing.T) {
		var methods []string
		fsys := over("az://box", func(w http.ResponseWriter, r *http.Request) {
			methods = append(methods, r.Method)
			w.Header().Set("X-Ms-Copy-Id", "1")
			if w.Header().Set("X-Ms-Copy-Status", "pending"); len(methods) > 2 {
				w.Header().Set("X-Ms-Copy-Status", "success")
			}
			if r.Method != http.MethodHead {
				w.WriteHeader(http.StatusAccepted)
			}
		})
		must(t, fsys.Rename(t.Context(), File{Path: "az://box/from"}, File{Path: "az://box/to"}))
		if got := strings.Join(methods, " "); got != "PUT HEAD HEAD DELETE" {
			t.Errorf("the requests were %s", got)
		}
	})
}
