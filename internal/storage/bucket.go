package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"

	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

// pageKeys is the most keys that S3 lists or removes in one request.
const pageKeys = 1000

// buckets is the FS of one scheme. It holds all that the clouds have in common.
type buckets struct {
	service
	transport http.RoundTripper

	mu      sync.Mutex
	clients map[string]client
}

func newBuckets(scheme bucketurl.Scheme, transport http.RoundTripper) *buckets {
	return &buckets{service: services[scheme], transport: watchedTransport{transport}, clients: map[string]client{}}
}

func (b *buckets) Traits() Traits {
	return Traits{HighLatency: true, RenameCopies: true, VersionsFollowContent: b.versionsFollowContent}
}

func (b *buckets) client(bucket string) (client, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.clients[bucket] == nil {
		c, err := b.connect(bucket, b.transport)
		if err != nil {
			return nil, err
		}
		b.clients[bucket] = c
	}
	return b.clients[bucket], nil
}

// do runs one operation on a path, and waits out an outage.
func (b *buckets) do(ctx context.Context, path string, try func(ctx context.Context, c client, key string) error) error {
	url, _ := bucketurl.Parse(path)
	c, err := b.client(url.Bucket)
	if err == nil {
		err = waitOut(ctx, url.Root(), func(ctx context.Context) error { return try(ctx, c, url.Key) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func keyOf(path string) string {
	url, _ := bucketurl.Parse(path)
	return url.Key
}

func (b *buckets) Stat(ctx context.Context, path string) (File, error) {
	var found object
	err := b.do(ctx, path, func(ctx context.Context, c client, key string) (err error) {
		if key == "" || strings.HasSuffix(key, "/") {
			return ErrFolder
		}
		if found, err = c.stat(ctx, key); errors.Is(err, errDenied) {
			return explainDenial(ctx, c, key, err)
		} else if err == nil && found.isFolder {
			return ErrFolder
		}
		return err
	})
	if err != nil {
		return File{}, err
	}
	return File{Path: path, Size: found.size, Version: found.version}, nil
}

// explainDenial tells a key that is missing from one that is forbidden. A policy on "team/*" refuses the key
// "team", and S3 also refuses a missing key to a caller who may not list the whole bucket. The listings that
// such a policy does allow show that there is no file to be had.
func explainDenial(ctx context.Context, c client, key string, denial error) error {
	for _, prefix := range []string{key, key + "/"} {
		// A key comes before all the others that start with it.
		first, _, err := c.list(ctx, listRequest{prefix: prefix, limit: 1})
		switch {
		case errors.Is(err, errDenied):
		case err != nil:
			return err
		case len(first) > 0 && first[0].key == key:
			return denial
		default:
			return fs.ErrNotExist
		}
	}
	return denial
}

func (b *buckets) Walk(ctx context.Context, query Query, visit func(File) error) error {
	if query.ByFolder {
		return b.walkByFolder(ctx, query, visit)
	}
	return b.list(ctx, query.Folder, query.Prefix, !query.Flat, func(relative string, file File) error {
		if !query.wantsKey(relative) {
			return nil
		}
		return visit(file)
	})
}

// walkByFolder lists all the wanted folders of one depth at once, and then visits their entries in order.
func (b *buckets) walkByFolder(ctx context.Context, query Query, visit func(File) error) error {
	for prefixes := []string{query.Prefix}; len(prefixes) > 0; {
		entries := make([][]File, len(prefixes))
		err := ForEach(ctx, len(prefixes), ParallelRequests, func(ctx context.Context, i int) error {
			return b.list(ctx, query.Folder, prefixes[i], false, func(relative string, entry File) error {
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
func (b *buckets) list(ctx context.Context, folder, prefix string, recursive bool, visit func(relative string, file File) error) error {
	top := keyOf(Join(folder, ""))
	request := listRequest{prefix: top + prefix, delimiter: "/"}
	if recursive {
		request.delimiter = ""
	}
	return b.eachPage(ctx, folder, request, func(page []object) error {
		for _, entry := range page {
			if entry.isFolder {
				continue
			}
			relative := strings.TrimPrefix(entry.key, top)
			if err := visit(relative, File{Path: Join(folder, relative), Size: entry.size, Version: entry.version}); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachPage makes each page an operation of its own, so that an outage does not start a long listing over.
func (b *buckets) eachPage(ctx context.Context, folder string, request listRequest, visit func([]object) error) error {
	request.limit = pageKeys
	for {
		var page []object
		var next string
		err := b.do(ctx, folder, func(ctx context.Context, c client, _ string) (err error) {
			page, next, err = c.list(ctx, request)
			return err
		})
		if err != nil {
			return err
		}
		if err := visit(page); err != nil || next == "" {
			return err
		}
		request.token = next
	}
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
