package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// maxCopyBytes is the most that S3 copies in one request.
const maxCopyBytes = 5 << 30

// putOptions leaves integrity to Content-MD5, which every server checks, instead of also signing
// the payload chunk by chunk.
func putOptions() minio.PutObjectOptions { return minio.PutObjectOptions{DisableContentSha256: true} }

func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// refusesCondition reports whether an error may mean that the server does not know a conditional header.
func refusesCondition(err error) bool {
	answer := s3Answer(err)
	return answer.StatusCode == http.StatusNotImplemented || answer.Code == minio.NotImplemented
}

func (s *s3) put(ctx context.Context, key string, data []byte, onlyNew bool) error {
	options := putOptions()
	if onlyNew {
		options.SetMatchETagExcept("*")
	}
	err := s.call(ctx, func(session s3Session) error {
		_, err := session.PutObject(ctx, s.bucket, key, bytes.NewReader(data), int64(len(data)), contentMD5(data), "", options)
		return err
	})
	if onlyNew && refusesCondition(err) {
		return ErrNoConditionalWrites
	}
	return err
}

type s3Upload struct {
	*s3
	key, id string
	parts   []minio.CompletePart
}

func (s *s3) beginUpload(ctx context.Context, key string) (multipart, error) {
	u := &s3Upload{s3: s, key: key}
	err := s.call(ctx, func(session s3Session) (err error) {
		u.id, err = session.NewMultipartUpload(ctx, s.bucket, key, putOptions())
		return err
	})
	if err != nil {
		return nil, err
	}
	return u, nil
}

func (u *s3Upload) send(ctx context.Context, data []byte, _ bool) error {
	return u.call(ctx, func(session s3Session) error {
		number := len(u.parts) + 1
		part, err := session.PutObjectPart(ctx, u.bucket, u.key, u.id, number, bytes.NewReader(data), int64(len(data)),
			minio.PutObjectPartOptions{Md5Base64: contentMD5(data), DisableContentSha256: true})
		if err == nil {
			u.parts = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag})
		}
		return err
	})
}

func (u *s3Upload) finish(ctx context.Context) error {
	return u.call(ctx, func(session s3Session) error {
		_, err := session.CompleteMultipartUpload(ctx, u.bucket, u.key, u.id, u.parts, putOptions())
		return err
	})
}

// abort ignores a failure, because RemoveAll aborts the upload later.
func (u *s3Upload) abort(ctx context.Context) {
	if session, err := u.currentSession(ctx, ""); err == nil {
		_ = session.AbortMultipartUpload(ctx, u.bucket, u.key, u.id)
	}
}

func (s *s3) copy(ctx context.Context, from, to object) error {
	source, target := minio.CopySrcOptions{Bucket: s.bucket, Object: from.key}, minio.CopyDestOptions{Bucket: s.bucket, Object: to.key}
	send := func(ctx context.Context) error {
		return s.call(ctx, func(session s3Session) (err error) {
			if from.size > maxCopyBytes {
				_, err = session.ComposeObject(ctx, target, source)
			} else {
				_, err = session.Client.CopyObject(ctx, target, source)
			}
			return err
		})
	}
	err := send(withExpectedETag(ctx, to.version))
	switch answer := s3Answer(err); {
	case answer.StatusCode == http.StatusConflict:
		return ErrChanged
	case !refusesCondition(err) && !errors.Is(err, ErrChanged) && (answer.StatusCode != http.StatusBadRequest || answer.Code == "RequestTimeout"):
		return err
	}
	// Servers report a missing source, a changed target and an unsupported condition with different errors,
	// so the two objects are examined to find the cause. If both are as expected, the server refused the
	// condition itself, and the copy is repeated without it.
	if _, err := s.stat(ctx, from.key); err != nil {
		return err
	}
	if now, err := s.stat(ctx, to.key); ignoreMissing(err) != nil {
		return err
	} else if now.version != to.version {
		return ErrChanged
	}
	return send(ctx)
}

func (s *s3) remove(ctx context.Context, key, version string) error {
	send := func(ctx context.Context) error {
		return s.call(ctx, func(session s3Session) error {
			return session.RemoveObject(ctx, s.bucket, key, minio.RemoveObjectOptions{})
		})
	}
	if version == "" {
		return send(ctx)
	}
	// Some servers ignore If-Match on a removal, so the version is checked here first.
	if now, err := s.stat(ctx, key); errors.Is(err, errDenied) {
		return explainDenial(ctx, s, key, err)
	} else if err != nil {
		return err
	} else if now.version != version {
		return ErrChanged
	}
	if err := send(withExpectedETag(ctx, version)); !refusesCondition(err) {
		return err
	}
	return send(ctx)
}

func (s *s3) removeBatch(ctx context.Context, objects []object) error {
	keys := func(yield func(minio.ObjectInfo) bool) {
		for _, entry := range objects {
			if !yield(minio.ObjectInfo{Key: entry.key}) {
				return
			}
		}
	}
	return s.call(ctx, func(session s3Session) error {
		results, err := session.RemoveObjectsWithIter(ctx, s.bucket, keys, minio.RemoveObjectsOptions{})
		if err != nil {
			return err
		}
		for result := range results {
			if result.Err != nil && s3Answer(result.Err).Code != minio.NoSuchKey {
				return result.Err
			}
		}
		return ctx.Err()
	})
}

// removeRemains aborts unfinished uploads. It ignores errors, because many policies do not allow listing
// them. The bucket's lifecycle rule must then remove them.
func (s *s3) removeRemains(ctx context.Context, prefix string) error {
	return s.call(ctx, func(session s3Session) error {
		for open := range session.ListIncompleteUploads(ctx, s.bucket, prefix, true) {
			if open.Err == nil {
				_ = session.AbortMultipartUpload(ctx, s.bucket, open.Key, open.UploadID)
			}
		}
		return ctx.Err()
	})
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
