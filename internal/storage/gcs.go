package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	gcsapi "google.golang.org/api/storage/v1"

	"dagjob.dev/dagjob/internal/fault"
)

const defaultGCSEndpoint = "https://storage.googleapis.com"

// gcs is the client of a bucket in Google Cloud Storage. An object's version is its generation.
type gcs struct {
	bucket, endpoint string
	http             *http.Client
	objects          *gcsapi.ObjectsService
	// credentials returns nil for an emulator, and errNoGoogleCredentials if there are none.
	credentials func() (*auth.Credentials, error)
	transport   http.RoundTripper
}

var errNoGoogleCredentials = errors.New("no credentials were found")

func connectGCS(bucket string, transport http.RoundTripper) (client, error) {
	if bucket == "" || strings.Trim(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return nil, fault.Finalf(fault.StorageError, "a bucket's name holds only lower-case letters, digits, -, _ and .")
	}
	g := &gcs{bucket: bucket, endpoint: defaultGCSEndpoint, transport: transport}
	g.http = &http.Client{Transport: g, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	g.credentials = sync.OnceValues(g.findCredentials)
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); emulator != "" {
		if g.endpoint = strings.TrimRight(emulator, "/"); !strings.Contains(emulator, "://") {
			g.endpoint = "http://" + g.endpoint
		}
		g.credentials = func() (*auth.Credentials, error) { return nil, nil }
	}
	api, err := gcsapi.NewService(context.Background(), option.WithHTTPClient(g.http), option.WithEndpoint(g.endpoint+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	g.objects = api.Objects
	return g, nil
}

// findCredentials finds Google's application default credentials, of which workload identity is the last.
func (g *gcs) findCredentials() (*auth.Credentials, error) {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{gcsapi.CloudPlatformScope}, Client: &http.Client{Transport: g.transport}})
	switch {
	case err == nil:
		return found, nil
	// The library has no error value for this case.
	case strings.Contains(err.Error(), "could not find default credentials"):
		return nil, errNoGoogleCredentials
	default:
		return nil, noCredentials(cmp.Or(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), "gcloud's login"), err)
	}
}

// RoundTrip signs a request, unless there are no credentials, which is enough for a public bucket.
func (g *gcs) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := g.authorize(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	// Without this, an object that is stored with Content-Encoding: gzip is unpacked on its way, and
	// ranges are ignored. The library does not let a call set the header.
	if request.URL.Query().Get("alt") == "media" {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return g.transport.RoundTrip(request)
}

func (g *gcs) authorize(request *http.Request) error {
	found, err := g.credentials()
	if found == nil {
		if errors.Is(err, errNoGoogleCredentials) {
			return nil
		}
		return err
	}
	token, err := found.Token(request.Context())
	switch {
	case err == nil:
		request.Header.Set("Authorization", "Bearer "+token.Value)
		return nil
	case len(found.JSON()) > 0:
		return noCredentials("the application default credentials", err)
	default:
		// This is not final, because GKE's metadata server refuses a pod in its first seconds.
		return fault.Errorf(fault.StorageError, "cannot get credentials from the metadata server: %w", err)
	}
}

func (g *gcs) translateError(err error) error {
	answer, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	switch answer.Code {
	case http.StatusNotFound:
		return fs.ErrNotExist
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return ErrChanged
	case http.StatusUnauthorized, http.StatusForbidden:
		if _, err := g.credentials(); err != nil {
			return denied(err.Error(), "give the pool's service account workload identity, or set GOOGLE_APPLICATION_CREDENTIALS")
		}
		return denied(cmp.Or(answer.Message, strings.TrimSpace(answer.Body), statusText(answer.Code)), "grant roles/storage.objectViewer on the bucket, or roles/storage.objectUser to write")
	}
	return err
}

// translateBucketError is translateError for a request that needs no object to exist.
func (g *gcs) translateBucketError(err error) error {
	if err = g.translateError(err); errors.Is(err, fs.ErrNotExist) {
		return fault.Finalf(fault.StorageError, "the bucket does not exist: create it")
	}
	return err
}

func gcsObject(stored *gcsapi.Object) object {
	return object{key: stored.Name, size: int64(stored.Size), version: strconv.FormatInt(stored.Generation, 10)}
}

// generation turns a version into a condition. No version gives 0, which stands for a missing object.
func generation(version string) int64 {
	number, _ := strconv.ParseInt(version, 10, 64)
	return number
}

func (g *gcs) stat(ctx context.Context, key string) (object, error) {
	stored, err := g.objects.Get(g.bucket, key).Fields("name,size,generation").Context(ctx).Do()
	if err != nil {
		return object{}, g.translateError(err)
	}
	return gcsObject(stored), nil
}

func (g *gcs) list(ctx context.Context, request listRequest) (objects []object, next string, err error) {
	call := g.objects.List(g.bucket).Prefix(request.prefix).Delimiter(request.delimiter).MaxResults(int64(request.limit))
	if request.token != "" {
		call.PageToken(request.token)
	}
	page, err := call.Fields("nextPageToken,prefixes,items(name,size,generation)").Context(ctx).Do()
	if err != nil {
		return nil, "", g.translateBucketError(err)
	}
	for _, stored := range page.Items {
		objects = append(objects, gcsObject(stored))
	}
	for _, folder := range page.Prefixes {
		objects = append(objects, object{key: folder})
	}
	return objects, page.NextPageToken, nil
}

func (g *gcs) get(ctx context.Context, key, version string, offset, end int64) (io.ReadCloser, error) {
	call := g.objects.Get(g.bucket, key).IfGenerationMatch(generation(version)).Context(ctx)
	call.Header().Set("Range", fmt.Sprintf("bytes=%d-%d", offset, end-1))
	response, err := call.Download()
	if err != nil {
		return nil, g.translateError(err)
	}
	if offset > 0 && response.StatusCode != http.StatusPartialContent {
		_ = response.Body.Close()
		return nil, fault.Finalf(fault.StorageError, "the server ignores the range of a download: store the object without a Content-Encoding")
	}
	return response.Body, nil
}
