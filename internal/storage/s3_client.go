package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"dagjob.dev/dagjob/internal/fault"
)

const (
	defaultEndpoint = "https://s3.amazonaws.com"
	// metadataTimeout bounds the wait for an instance role on a machine that has none.
	metadataTimeout = 2 * time.Second
	// anonymousRecheck is how long a client that found no credentials is used before they are looked for
	// again.
	anonymousRecheck = time.Minute
	// idleConnections is enough for the requests that a commit runs at once, so that connections are
	// reused.
	idleConnections = 64
)

// sharedClient holds the process's one client, so that tasks share connections and credentials.
var sharedClient struct {
	sync.Mutex
	client      *s3
	environment []string
	made        time.Time
}

func s3FromEnvironment() (FS, error) {
	environment := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !strings.HasPrefix(pair, "AWS_") })
	sharedClient.Lock()
	defer sharedClient.Unlock()
	if sharedClient.client == nil || !slices.Equal(environment, sharedClient.environment) ||
		sharedClient.client.anonymous && time.Since(sharedClient.made) > anonymousRecheck {
		client, err := newS3()
		if err != nil {
			return nil, err
		}
		sharedClient.client, sharedClient.environment, sharedClient.made = client, environment, time.Now()
	}
	return sharedClient.client, nil
}

func newS3() (*s3, error) {
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), defaultEndpoint)
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fault.Finalf(fault.StorageError, "AWS_ENDPOINT_URL must be http:// or https:// and a host, with no path")
	}
	transport, err := newTransport()
	if err != nil {
		return nil, err
	}
	keys, anonymous, err := findCredentials(transport)
	if err != nil {
		return nil, err
	}
	core, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:     keys,
		Secure:    endpoint.Scheme == "https",
		Region:    cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		Transport: conditionalTransport{transport},
	})
	if err != nil {
		return nil, fault.Finalf(fault.StorageError, "AWS_ENDPOINT_URL: %w", err)
	}
	return &s3{core: core, anonymous: anonymous}, nil
}

// useFallbackRoots installs built-in CA certificates for images that have none. Importing
// x509roots/fallback would do the same, but at the start of every process, and most processes never use
// S3.
var useFallbackRoots = sync.OnceFunc(func() {
	roots := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	x509.SetFallbackRoots(roots)
})

func newTransport() (*http.Transport, error) {
	useFallbackRoots()
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = idleConnections
	if path := os.Getenv("AWS_CA_BUNDLE"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fault.Finalf(fault.StorageError, "AWS_CA_BUNDLE: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fault.Finalf(fault.StorageError, "AWS_CA_BUNDLE: %s holds no PEM certificate", path)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return transport, nil
}

// findCredentials tries the sources of credentials in the same order as the AWS SDKs. If the environment
// configures a source and that source fails, the failure is returned. minio's own chain would hide it and
// continue anonymously.
func findCredentials(transport http.RoundTripper) (keys *credentials.Credentials, anonymous bool, err error) {
	isSet := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return os.Getenv(name) != "" })
	}
	client := &http.Client{Transport: transport}
	sources := []struct {
		name                       string
		configured, triedByDefault bool
		provider                   credentials.Provider
	}{
		{"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", isSet("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), false, &credentials.EnvAWS{}},
		{"AWS_WEB_IDENTITY_TOKEN_FILE", isSet("AWS_WEB_IDENTITY_TOKEN_FILE"), false, &credentials.IAM{Client: client, Endpoint: os.Getenv("AWS_ENDPOINT_URL_STS")}},
		{"the profile in AWS_PROFILE", isSet("AWS_PROFILE"), true, &credentials.FileAWSCredentials{}},
		{"the container credentials service", isSet("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), false, &credentials.IAM{Client: client}},
		{"the instance role", false, !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"), &credentials.IAM{Client: &http.Client{Transport: transport, Timeout: metadataTimeout}}},
	}
	for _, source := range sources {
		if !source.configured && !source.triedByDefault {
			continue
		}
		keys = credentials.New(source.provider)
		value, err := keys.GetWithContext(&credentials.CredContext{Client: client})
		switch {
		case err == nil && value.AccessKeyID != "" && value.SecretAccessKey != "":
			return keys, false, nil
		case source.configured && err != nil:
			return nil, false, fmt.Errorf("cannot get S3 credentials from %s: %w", source.name, err)
		case source.configured:
			return nil, false, fault.Finalf(fault.StorageError, "the S3 credentials from %s lack the key id or the secret", source.name)
		}
	}
	return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), true, nil
}

// conditionalTransport adds the condition from withExpectedETag to a removal or a copy, because minio has
// no option for that.
type conditionalTransport struct{ http.RoundTripper }

type expectedETagKey struct{}

// withExpectedETag returns a context whose requests change an object only if it has this ETag. With an
// empty ETag, they succeed only if the object does not exist.
func withExpectedETag(ctx context.Context, etag string) context.Context {
	return context.WithValue(ctx, expectedETagKey{}, etag)
}

func (t conditionalTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if etag, ok := request.Context().Value(expectedETagKey{}).(string); ok && changesObject(request) {
		request = request.Clone(request.Context())
		if etag == "" {
			request.Header.Set("If-None-Match", "*")
		} else {
			request.Header.Set("If-Match", `"`+etag+`"`)
		}
	}
	return t.RoundTripper.RoundTrip(request)
}

// changesObject reports whether a request replaces or removes an object. In a multipart copy, only the
// final POST does.
func changesObject(request *http.Request) bool {
	if request.URL.Query().Has("uploadId") {
		return request.Method == http.MethodPost
	}
	return request.Method == http.MethodPut || request.Method == http.MethodDelete
}
