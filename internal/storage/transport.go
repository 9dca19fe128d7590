package storage

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

// idleConnections is enough for the requests that a commit runs at once, so that connections are reused.
const idleConnections = 64

// useFallbackRoots installs built-in CA certificates for images that have none. Importing
// x509roots/fallback would do the same, but at the start of every process, and most processes never use
// a bucket.
var useFallbackRoots = sync.OnceFunc(func() {
	roots := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	x509.SetFallbackRoots(roots)
})

// newTransport uses minio's settings for every cloud. They leave the bytes of an object as they are stored.
func newTransport(scheme bucketurl.Scheme) (*http.Transport, error) {
	useFallbackRoots()
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = idleConnections
	if path := os.Getenv("AWS_CA_BUNDLE"); path != "" && scheme == bucketurl.S3 {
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

// watchedTransport tells the operation in a request's context how the request fares. The clouds' libraries
// wrap errors in different ways, and some drop the cause, so an outage is recognized here, below them.
type watchedTransport struct{ http.RoundTripper }

func (t watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	op := operationOf(request.Context())
	if op == nil {
		return t.RoundTripper.RoundTrip(request)
	}
	if request.Body != nil && request.Body != http.NoBody {
		request = request.WithContext(request.Context())
		request.Body = watchedBody{request.Body, op}
	}
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		op.noteOutage(networkOutage(err))
		return nil, err
	}
	op.noteProgress()
	op.noteOutage(statusOutage(response.StatusCode))
	response.Body = watchedBody{response.Body, op}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	op *operation
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.op.noteProgress()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.op.noteOutage(networkOutage(err))
	}
	return n, err
}

// networkOutage describes a failure that may pass. It returns "" for the signs of a wrong address or
// certificate, which no waiting mends.
func networkOutage(err error) string {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	if isLookup && lookup.IsNotFound || untrusted || notTLS {
		return ""
	}
	// The outer errors name ports, which would make the status change with every request.
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// statusOutage describes an answer that asks for the request to be repeated, and returns "" for any other.
func statusOutage(status int) string {
	switch {
	case status == http.StatusNotImplemented, status == http.StatusHTTPVersionNotSupported, status == http.StatusInsufficientStorage:
		return ""
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return "it answers " + statusText(status)
	default:
		return ""
	}
}

func statusText(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}
