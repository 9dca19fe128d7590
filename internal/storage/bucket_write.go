package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

const (
	// An upload holds one part in memory. S3 allows 10,000 parts, so they double in size after every
	// partsPerSize: the first 16 GB take 8 MiB, and the largest file is about 500 GB.
	firstPartBytes = 8 << 20
	partsPerSize   = 2000
	// abortTimeout bounds the clean-up of an upload whose task has been cancelled.
	abortTimeout = 2 * time.Second
)

func (b *buckets) CreateNew(ctx context.Context, path string, data []byte) error {
	return b.do(ctx, path, func(ctx context.Context, c client, key string) error {
		if err := c.put(ctx, key, data, true); !errors.Is(err, ErrChanged) {
			return err
		}
		return fs.ErrExist
	})
}

func (b *buckets) Create(ctx context.Context, path string) (Writer, error) {
	return &upload{buckets: b, ctx: ctx, path: path}, nil
}

// upload sends a small file in one request, and a large one in parts.
type upload struct {
	buckets *buckets
	ctx     context.Context
	path    string
	buffer  []byte
	// open is set from the first part until the upload ends.
	open  multipart
	parts int
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := firstPartBytes << (u.parts / partsPerSize)
		if len(u.buffer) == size {
			if err := u.sendPart(false); err != nil {
				return len(p) - len(rest), err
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

func (u *upload) sendPart(last bool) error {
	err := u.buckets.do(u.ctx, u.path, func(ctx context.Context, c client, key string) (err error) {
		if u.open == nil {
			if u.open, err = c.beginUpload(ctx, key); err != nil {
				return err
			}
		}
		return u.open.send(ctx, u.buffer, last)
	})
	if err == nil {
		u.buffer, u.parts = u.buffer[:0], u.parts+1
	}
	return err
}

func (u *upload) Commit() error {
	if u.open == nil {
		return u.buckets.do(u.ctx, u.path, func(ctx context.Context, c client, key string) error { return c.put(ctx, key, u.buffer, false) })
	}
	if err := u.sendPart(true); err != nil {
		return err
	}
	err := u.buckets.do(u.ctx, u.path, func(ctx context.Context, _ client, _ string) error { return u.open.finish(ctx) })
	if err == nil {
		u.open = nil
	}
	return err
}

func (u *upload) Abort() {
	if u.open == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
	defer cancel()
	u.open.abort(ctx)
	u.open = nil
}

func (b *buckets) Rename(ctx context.Context, from, to File) error {
	err := b.do(ctx, to.Path, func(ctx context.Context, c client, key string) error {
		return c.copy(ctx, object{key: keyOf(from.Path), size: from.Size}, object{key: key, version: to.Version})
	})
	// If the source is missing and the target has changed too, servers differ in which they report.
	if errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		if _, missing := b.Stat(ctx, from.Path); missing != nil {
			return missing
		}
		return fmt.Errorf("%s: %w", to.Path, ErrChanged)
	}
	if err != nil {
		return err
	}
	return b.Remove(ctx, File{Path: from.Path})
}

// Sync has nothing to do: an object is durable once it is acknowledged.
func (*buckets) Sync(context.Context, string) error { return nil }

// Prune has nothing to do: a bucket has no folders.
func (*buckets) Prune(_, _ string) {}

func (b *buckets) Remove(ctx context.Context, file File) error {
	return b.do(ctx, file.Path, func(ctx context.Context, c client, key string) error {
		if err := c.remove(ctx, key, file.Version); !errors.Is(err, ErrChanged) {
			return ignoreMissing(err)
		}
		return nil
	})
}

// batchRemover is a client that removes a page of objects in one request.
type batchRemover interface {
	removeBatch(ctx context.Context, objects []object) error
}

// remainsRemover is a client in whose folders something may remain that no listing shows.
type remainsRemover interface {
	removeRemains(ctx context.Context, prefix string) error
}

func (b *buckets) RemoveAll(ctx context.Context, folder string) error {
	url, _ := bucketurl.Parse(Join(folder, ""))
	c, err := b.client(url.Bucket)
	if err != nil {
		return err
	}
	remove := func(ctx context.Context, entry object) error {
		return b.Remove(ctx, File{Path: Join(url.Root(), entry.key)})
	}
	var folders []object
	err = b.eachPage(ctx, folder, listRequest{prefix: url.Key}, func(page []object) error {
		if batch, ok := c.(batchRemover); ok && len(page) > 0 {
			return b.do(ctx, folder, func(ctx context.Context, _ client, _ string) error { return batch.removeBatch(ctx, page) })
		}
		folders = append(folders, slices.DeleteFunc(slices.Clone(page), func(entry object) bool { return !entry.isFolder })...)
		page = slices.DeleteFunc(page, func(entry object) bool { return entry.isFolder })
		return ForEach(ctx, len(page), ParallelRequests, func(ctx context.Context, i int) error { return remove(ctx, page[i]) })
	})
	// A real folder can go only when it is empty, so the deepest go first.
	slices.SortFunc(folders, func(a, b object) int { return strings.Compare(b.key, a.key) })
	for i := 0; i < len(folders) && err == nil; i++ {
		err = remove(ctx, folders[i])
	}
	if remains, ok := c.(remainsRemover); ok && err == nil {
		return b.do(ctx, folder, func(ctx context.Context, _ client, _ string) error { return remains.removeRemains(ctx, url.Key) })
	}
	return err
}
