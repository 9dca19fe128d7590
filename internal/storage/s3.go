package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"dagjob.dev/dagjob/internal/fault"
)

const defaultS3Endpoint = "https://s3.amazonaws.com"

// s3 is the client of a bucket on AWS or a compatible server.
type s3 struct {
	bucket    string
	endpoint  *url.URL
	transport http.RoundTripper
	identity  *s3Identity

	mu sync.Mutex
	// session is replaced when the bucket's region or the source of credentials turns out to be another.
	session s3Session
}

type s3Session struct {
	*minio.Core
	region string
	keys   *credentials.Credentials
}

func connectS3(bucket string, transport http.RoundTripper) (client, error) {
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return nil, fault.Finalf(fault.StorageError, "%w", err)
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), defaultS3Endpoint))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fault.Finalf(fault.StorageError, "AWS_ENDPOINT_URL must be http:// or https:// and a host, with no path")
	}
	s := &s3{bucket: bucket, endpoint: endpoint, transport: conditionalTransport{transport}, identity: &s3Identity{transport: transport}}
	s.session, err = s.newSession(regionFromEnvironment(), anonymousKeys, s.transport)
	return s, err
}

func regionFromEnvironment() string {
	return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

func (s *s3) newSession(region string, keys *credentials.Credentials, transport http.RoundTripper) (s3Session, error) {
	core, err := minio.NewCore(s.endpoint.Host, &minio.Options{
		Creds: keys, Secure: s.endpoint.Scheme == "https", Region: region, Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		err = fault.Finalf(fault.StorageError, "AWS_ENDPOINT_URL: %w", err)
	}
	return s3Session{core, region, keys}, err
}

// currentSession moves to another region first, unless that is empty.
func (s *s3) currentSession(ctx context.Context, region string) (s3Session, error) {
	keys, err := s.identity.find(ctx)
	if err != nil {
		return s3Session{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if region = cmp.Or(region, s.session.region); region != s.session.region || keys != s.session.keys {
		s.session, err = s.newSession(region, keys, s.transport)
	}
	return s.session, err
}

// call makes a request and translates its error. AWS_REGION is where the pod runs, which need not be where
// the bucket is, so a request that the server sends to another region is repeated there.
func (s *s3) call(ctx context.Context, request func(s3Session) error) error {
	for region := ""; ; {
		session, err := s.currentSession(ctx, region)
		if err != nil {
			return err
		}
		err = request(session)
		switch answer := s3Answer(err); {
		case region == "" && namesAnotherRegion(answer, session.region):
			region = answer.Region
		case answer.StatusCode == http.StatusForbidden && session.keys == anonymousKeys && s.identity.doubtAnonymity():
		default:
			return s.translateError(ctx, session, err)
		}
	}
}

func s3Answer(err error) minio.ErrorResponse {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer
}

func namesAnotherRegion(answer minio.ErrorResponse, region string) bool {
	return answer.Region != "" && answer.Region != region && (answer.StatusCode == http.StatusMovedPermanently ||
		answer.StatusCode == http.StatusTemporaryRedirect || answer.StatusCode == http.StatusBadRequest)
}

// translateError turns a server's error into one of this package's, or into a fault that says what to
// change.
func (s *s3) translateError(ctx context.Context, session s3Session, err error) error {
	switch answer := s3Answer(err); {
	case answer.Code == minio.NoSuchBucket:
		return fault.Finalf(fault.StorageError, "the bucket does not exist at %s: create it, or set AWS_ENDPOINT_URL", s.endpoint.Host)
	case answer.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case answer.StatusCode == http.StatusPreconditionFailed, answer.StatusCode == http.StatusRequestedRangeNotSatisfiable,
		answer.Code == "ConditionalRequestConflict":
		return ErrChanged
	case answer.StatusCode == http.StatusForbidden && session.keys == anonymousKeys:
		return denied("no credentials were found", "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the pool's env, or give its service account a role")
	case answer.StatusCode == http.StatusForbidden, answer.StatusCode == http.StatusUnauthorized, answer.Code == minio.AccessDenied:
		return denied(answer.Code+": "+err.Error(), "check the credentials in the pool's env, and that their policy allows this")
	case answer.StatusCode == http.StatusMovedPermanently, answer.Code == minio.AuthorizationHeaderMalformed:
		return fault.Finalf(fault.StorageError, "%w: set AWS_REGION to the bucket's region", err)
	// These can come with the status 200 or 400, which the transport takes for an answer.
	case answer.StatusCode < http.StatusInternalServerError && (answer.Code == "InternalError" || answer.Code == "SlowDown" || answer.Code == "RequestTimeout"):
		operationOf(ctx).noteOutage("it answers " + answer.Code)
	}
	return err
}

func (s *s3) stat(ctx context.Context, key string) (object, error) {
	var info minio.ObjectInfo
	err := s.call(ctx, func(session s3Session) (err error) {
		info, err = session.StatObject(ctx, s.bucket, key, minio.StatObjectOptions{})
		return err
	})
	// Some servers store real folders, and report them as empty objects with one of these types.
	isFolder := info.Size == 0 && (info.ContentType == "application/x-directory" || info.ContentType == "httpd/unix-directory")
	return object{key: key, size: info.Size, version: info.ETag, isFolder: isFolder}, err
}

func (s *s3) list(ctx context.Context, request listRequest) (objects []object, next string, err error) {
	var page minio.ListBucketV2Result
	err = s.call(ctx, func(session s3Session) error {
		region, err := session.GetBucketLocation(ctx, s.bucket)
		if err != nil {
			return err
		}
		// minio's call for a single page takes no context, so a transport of its own supplies one.
		if session, err = s.newSession(region, session.keys, boundTransport{ctx, s.transport}); err == nil {
			page, err = session.ListObjectsV2(s.bucket, request.prefix, "", request.token, request.delimiter, request.limit)
		}
		return err
	})
	for _, entry := range page.Contents {
		objects = append(objects, object{key: entry.Key, size: entry.Size, version: strings.Trim(entry.ETag, `"`)})
	}
	for _, folder := range page.CommonPrefixes {
		objects = append(objects, object{key: folder.Prefix})
	}
	if page.IsTruncated {
		next = page.NextContinuationToken
	}
	return objects, next, err
}

type boundTransport struct {
	ctx context.Context
	http.RoundTripper
}

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.RoundTripper.RoundTrip(request.WithContext(t.ctx))
}

func (s *s3) get(ctx context.Context, key, version string, offset, end int64) (body io.ReadCloser, err error) {
	var options minio.GetObjectOptions
	if err := errors.Join(options.SetRange(offset, end-1), options.SetMatchETag(version)); err != nil {
		return nil, err
	}
	err = s.call(ctx, func(session s3Session) (err error) {
		body, _, _, err = session.GetObject(ctx, s.bucket, key, options)
		return err
	})
	return body, err
}
