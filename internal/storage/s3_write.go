package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// An upload holds one part in memory. S3 allows 10,000 parts, so they double in size after every
	// partsPerSize: the first 16 GB take 8 MiB, and the largest file is about 500 GB.
	firstPartBytes = 8 << 20
	partsPerSize   = 2000
	// maxCopyBytes is the most that S3 copies in one request.
	maxCopyBytes = 5 << 30
	// abortTimeout bounds the clean-up of an upload whose task has been cancelled.
	abortTimeout = 5 * time.Second
)

// putOptions leaves integrity to Content-MD5, which every server checks, instead of also signing
// the payload chunk by chunk.
func putOptions() minio.PutObjectOptions { return minio.PutObjectOptions{DisableContentSha256: true} }

func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (s *s3) put(ctx context.Context, path string, data []byte, options minio.PutObjectOptions) error {
	bucket, key := splitURL(path)
	_, err := s.core.PutObject(ctx, bucket, key, bytes.NewReader(data), int64(len(data)), contentMD5(data), "", options)
	return err
}

func (s *s3) CreateNew(ctx context.Context, path string, data []byte) error {
	options := putOptions()
	options.SetMatchETagExcept("*")
	err := s.put(ctx, path, data, options)
	if answer := minio.ToErrorResponse(err); answer.StatusCode == http.StatusPreconditionFailed || answer.Code == "ConditionalRequestConflict" {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	return s.translateError(path, err)
}

func (s *s3) Create(ctx context.Context, path string) (Writer, error) {
	return &upload{s3: s, ctx: ctx, path: path}, nil
}

// upload sends a small file in one request, and a large one in parts.
type upload struct {
	s3     *s3
	ctx    context.Context
	path   string
	buffer []byte
	// id is set while a multipart upload is open.
	id    string
	parts []minio.CompletePart
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := firstPartBytes << (len(u.parts) / partsPerSize)
		if len(u.buffer) == size {
			if err := u.sendPart(); err != nil {
				return len(p) - len(rest), u.s3.translateError(u.path, err)
			}
			continue
		}
		n := min(len(rest), size-len(u.buffer))
		if need := len(u.buffer) + n; need > cap(u.buffer) {
			u.buffer = append(make([]byte, 0, min(4*need, size)), u.buffer...)
		}
		u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (u *upload) sendPart() (err error) {
	bucket, key := splitURL(u.path)
	if u.id == "" {
		if u.id, err = u.s3.core.NewMultipartUpload(u.ctx, bucket, key, putOptions()); err != nil {
			return err
		}
	}
	number := len(u.parts) + 1
	part, err := u.s3.core.PutObjectPart(u.ctx, bucket, key, u.id, number, bytes.NewReader(u.buffer), int64(len(u.buffer)),
		minio.PutObjectPartOptions{Md5Base64: contentMD5(u.buffer), DisableContentSha256: true})
	if err != nil {
		return err
	}
	u.parts = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag})
	u.buffer = u.buffer[:0]
	return nil
}

func (u *upload) Commit() error {
	if u.id == "" {
		return u.s3.translateError(u.path, u.s3.put(u.ctx, u.path, u.buffer, putOptions()))
	}
	if err := u.sendPart(); err != nil {
		return u.s3.translateError(u.path, err)
	}
	bucket, key := splitURL(u.path)
	if _, err := u.s3.core.CompleteMultipartUpload(u.ctx, bucket, key, u.id, u.parts, putOptions()); err != nil {
		return u.s3.translateError(u.path, err)
	}
	u.id = ""
	return nil
}

func (u *upload) Abort() {
	if u.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
	defer cancel()
	bucket, key := splitURL(u.path)
	_ = u.s3.core.AbortMultipartUpload(ctx, bucket, key, u.id) // If this fails, RemoveAll aborts the upload later.
	u.id = ""
}

func (s *s3) Rename(ctx context.Context, from, to File) error {
	err := s.copy(withExpectedETag(ctx, to.Version), from, to.Path)
	if err != nil {
		// Servers report a missing source, a changed target and an unsupported condition with different
		// errors, so the two files are examined to find the cause. If both are as expected, the server
		// refused the condition itself, and the copy is repeated without it.
		if _, missing := s.Stat(ctx, from.Path); errors.Is(missing, fs.ErrNotExist) {
			return missing
		}
		now, statErr := s.Stat(ctx, to.Path)
		switch status := minio.ToErrorResponse(err).StatusCode; {
		case ignoreMissing(statErr) != nil:
			return statErr
		case now.Version != to.Version, status == http.StatusConflict:
			return fmt.Errorf("%s: %w", to.Path, ErrChanged)
		case status == http.StatusNotImplemented, status == http.StatusBadRequest, status == http.StatusPreconditionFailed:
			err = s.copy(ctx, from, to.Path)
		}
	}
	if err != nil {
		return s.translateError(to.Path, err)
	}
	return s.Remove(ctx, File{Path: from.Path})
}

func (s *s3) copy(ctx context.Context, from File, to string) (err error) {
	var source minio.CopySrcOptions
	var target minio.CopyDestOptions
	source.Bucket, source.Object = splitURL(from.Path)
	target.Bucket, target.Object = splitURL(to)
	if from.Size > maxCopyBytes {
		_, err = s.core.ComposeObject(ctx, target, source)
	} else {
		_, err = s.core.Client.CopyObject(ctx, target, source)
	}
	return err
}

// Sync has nothing to do: an object is durable once it is acknowledged.
func (*s3) Sync(context.Context, string) error { return nil }

// Prune has nothing to do: a bucket has no folders.
func (*s3) Prune(_, _ string) {}

func (s *s3) Remove(ctx context.Context, file File) error {
	bucket, key := splitURL(file.Path)
	remove := func(ctx context.Context) error {
		return s.core.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
	}
	if file.Version == "" {
		return ignoreMissing(s.translateError(file.Path, remove(ctx)))
	}
	// Some servers ignore If-Match on a removal, so the version is checked here first.
	if now, err := s.Stat(ctx, file.Path); err != nil || now != file {
		return ignoreMissing(err)
	}
	err := remove(withExpectedETag(ctx, file.Version))
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusPreconditionFailed:
		return nil
	case http.StatusNotImplemented:
		err = remove(ctx)
	}
	return ignoreMissing(s.translateError(file.Path, err))
}

func (s *s3) RemoveAll(ctx context.Context, folder string) error {
	bucket, prefix := splitURL(Join(folder, ""))
	var listErr error
	objects := func(yield func(minio.ObjectInfo) bool) {
		for object := range s.core.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
			if listErr = object.Err; listErr != nil || !yield(object) {
				return
			}
		}
	}
	results, err := s.core.RemoveObjectsWithIter(ctx, bucket, objects, minio.RemoveObjectsOptions{})
	if err != nil {
		return s.translateError(folder, err)
	}
	for result := range results {
		if err := ignoreMissing(s.translateError(folder, result.Err)); err != nil {
			return err
		}
	}
	if listErr != nil {
		return s.translateError(folder, listErr)
	}
	// Errors are ignored here, because many policies do not allow listing unfinished uploads. The bucket's
	// lifecycle rule must then remove them.
	for open := range s.core.ListIncompleteUploads(ctx, bucket, prefix, true) {
		if open.Err == nil {
			_ = s.core.AbortMultipartUpload(ctx, bucket, open.Key, open.UploadID)
		}
	}
	return ctx.Err()
}
