package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"dagjob.dev/dagjob/internal/fault"
)

const (
	s3Scheme = "s3://"
	// resumeAttempts bounds how many times in a row a broken download is resumed. minio retries a request
	// that fails, but not a response body that breaks off.
	resumeAttempts = 5
	// stallTimeout is how long a download may deliver no bytes before it counts as broken.
	stallTimeout = time.Minute
)

// s3 is the FS of buckets.
type s3 struct {
	core      *minio.Core
	anonymous bool
}

func (*s3) Traits() Traits {
	return Traits{HighLatency: true, RenameCopies: true, VersionsFollowContent: true}
}

func splitURL(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, s3Scheme), "/")
	return bucket, key
}

// translateError turns a server's error into one of this package's, or into a fault that says what to
// change.
func (s *s3) translateError(path string, err error) error {
	if err == nil {
		return nil
	}
	var answer minio.ErrorResponse
	errors.As(err, &answer)
	switch {
	case answer.Code == minio.NoSuchBucket:
		return fault.Finalf(fault.StorageError, "%s: the bucket does not exist at %s: create it, or set AWS_ENDPOINT_URL", path, s.core.EndpointURL().Host)
	case answer.Code == minio.NoSuchKey:
		return fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case answer.StatusCode == http.StatusPreconditionFailed, answer.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%s: %w", path, ErrChanged)
	case answer.StatusCode == http.StatusForbidden && s.anonymous:
		// This fault is not final, because the instance role may only have been slow to answer.
		return fault.Errorf(fault.StorageError, "%s: access is denied and no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the pool's env, or give its service account a role", path)
	case answer.StatusCode == http.StatusForbidden:
		return fault.Finalf(fault.StorageError, "%s: %s (%w): check the credentials in the pool's env, and that their policy allows this", path, answer.Code, err)
	case answer.StatusCode == http.StatusMovedPermanently, answer.Code == minio.AuthorizationHeaderMalformed:
		return fault.Finalf(fault.StorageError, "%s: %w: set AWS_REGION to the bucket's region", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (s *s3) Stat(ctx context.Context, path string) (File, error) {
	bucket, key := splitURL(path)
	if key == "" || strings.HasSuffix(key, "/") {
		return File{}, fmt.Errorf("%s: %w", path, ErrFolder)
	}
	info, err := s.core.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
	if err != nil {
		return File{}, s.translateError(path, err)
	}
	// Some servers store real folders, and report them as empty objects with one of these types.
	if info.Size == 0 && (info.ContentType == "application/x-directory" || info.ContentType == "httpd/unix-directory") {
		return File{}, fmt.Errorf("%s: %w", path, ErrFolder)
	}
	return File{Path: path, Size: info.Size, Version: info.ETag}, nil
}

func (s *s3) Walk(ctx context.Context, query Query, visit func(File) error) error {
	if query.ByFolder {
		return s.walkByFolder(ctx, query, visit)
	}
	return s.list(ctx, query.Folder, query.Prefix, !query.Flat, func(relative string, file File) error {
		if !query.wantsKey(relative) {
			return nil
		}
		return visit(file)
	})
}

// walkByFolder lists all the wanted folders of one depth at once, and then visits their entries in order.
func (s *s3) walkByFolder(ctx context.Context, query Query, visit func(File) error) error {
	for prefixes := []string{query.Prefix}; len(prefixes) > 0; {
		entries := make([][]File, len(prefixes))
		err := ForEach(ctx, len(prefixes), ParallelRequests, func(ctx context.Context, i int) error {
			return s.list(ctx, query.Folder, prefixes[i], false, func(relative string, entry File) error {
				// Some tools make an empty object for the folder itself.
				if relative != prefixes[i] || !strings.HasSuffix(relative, "/") {
					entries[i] = append(entries[i], entry)
				}
				return nil
			})
		})
		prefixes = nil
		for _, entry := range slices.Concat(entries...) {
			switch name, isFolder := strings.CutSuffix(Relative(query.Folder, entry.Path), "/"); {
			case err != nil || name == "" || !query.wants(name, isFolder):
			case isFolder:
				prefixes = append(prefixes, name+"/")
			default:
				err = visit(entry)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list visits the keys below a folder that start with a prefix. Unless it is recursive, it gives each
// subfolder as one key that ends in a slash.
func (s *s3) list(ctx context.Context, folder, prefix string, recursive bool, visit func(relative string, file File) error) error {
	bucket, top := splitURL(Join(folder, ""))
	for object := range s.core.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: top + prefix, Recursive: recursive}) {
		if object.Err != nil {
			return s.translateError(folder, object.Err)
		}
		relative := strings.TrimPrefix(object.Key, top)
		if err := visit(relative, File{Path: Join(folder, relative), Size: object.Size, Version: strings.Trim(object.ETag, `"`)}); err != nil {
			return err
		}
	}
	// minio ends a cancelled listing without an error, so the context must be checked.
	return ctx.Err()
}

// wantsKey applies the query to a key and to each folder in it. A bucket lists keys without folders, and
// this gives the same selection as a walk through real folders.
func (q Query) wantsKey(relative string) bool {
	if relative == "" || strings.HasSuffix(relative, "/") {
		return false
	}
	for i := range len(relative) {
		if relative[i] == '/' && !q.wants(relative[:i], true) {
			return false
		}
	}
	return q.wants(relative, false)
}

func (s *s3) Open(ctx context.Context, file File) (Reader, error) {
	if file.Version == "" {
		var err error
		if file, err = s.Stat(ctx, file.Path); err != nil {
			return nil, err
		}
	}
	return &s3Reader{s3: s, ctx: ctx, file: file}, nil
}

type s3Reader struct {
	s3   *s3
	ctx  context.Context
	file File
}

func (r *s3Reader) File() File   { return r.file }
func (r *s3Reader) Close() error { return nil }

// Verify has nothing to do, as every request names the version.
func (r *s3Reader) Verify() error { return nil }

func (r *s3Reader) Section(offset, length int64) io.ReadCloser {
	return &download{s3Reader: r, offset: offset, end: offset + min(length, r.file.Size-offset)}
}

func (r *s3Reader) ReadAt(p []byte, offset int64) (int, error) {
	section := r.Section(offset, int64(len(p)))
	defer func() { _ = section.Close() }()
	n, err := io.ReadFull(section, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// download streams a range of an object. If the connection breaks, it requests the rest of the range.
type download struct {
	*s3Reader
	offset, end int64
	body        io.ReadCloser
	cancel      context.CancelFunc
}

func (d *download) Read(p []byte) (int, error) {
	if d.offset >= d.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), d.end-d.offset)]
	for attempt := 1; ; attempt++ {
		if d.body == nil {
			if err := d.request(); err != nil {
				return 0, err
			}
		}
		stallTimer := time.AfterFunc(stallTimeout, d.cancel)
		n, err := d.body.Read(p)
		stallTimer.Stop()
		d.offset += int64(n)
		if err != nil {
			_ = d.Close()
		}
		switch {
		case n > 0 || err == nil:
			return n, nil
		case d.ctx.Err() != nil:
			return 0, d.ctx.Err()
		case attempt == resumeAttempts:
			// The error is not wrapped, because callers take io.ErrUnexpectedEOF to mean a truncated file.
			return 0, fmt.Errorf("%s: the download keeps breaking off at byte %d: %s", d.file.Path, d.offset, err.Error())
		}
	}
}

func (d *download) request() error {
	var options minio.GetObjectOptions
	if err := errors.Join(options.SetRange(d.offset, d.end-1), options.SetMatchETag(d.file.Version)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(d.ctx)
	bucket, key := splitURL(d.file.Path)
	body, _, _, err := d.s3.core.GetObject(ctx, bucket, key, options)
	if err != nil {
		cancel()
		return d.s3.translateError(d.file.Path, err)
	}
	d.body, d.cancel = body, cancel
	return nil
}

func (d *download) Close() error {
	if d.body == nil {
		return nil
	}
	err := d.body.Close()
	d.cancel()
	d.body = nil
	return err
}
