package storage

import (
	"context"
	"errors"
	"io"
)

func (b *buckets) Open(ctx context.Context, file File) (Reader, error) {
	if file.Version == "" {
		var err error
		if file, err = b.Stat(ctx, file.Path); err != nil {
			return nil, err
		}
	}
	return &bucketReader{buckets: b, ctx: ctx, file: file}, nil
}

type bucketReader struct {
	buckets *buckets
	ctx     context.Context
	file    File
}

func (r *bucketReader) File() File   { return r.file }
func (r *bucketReader) Close() error { return nil }

// Verify has nothing to do, as every request names the version.
func (r *bucketReader) Verify() error { return nil }

func (r *bucketReader) Section(offset, length int64) io.ReadCloser {
	return &download{bucketReader: r, offset: offset, end: offset + min(length, r.file.Size-offset)}
}

func (r *bucketReader) ReadAt(p []byte, offset int64) (int, error) {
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
	*bucketReader
	offset, end int64
	body        io.ReadCloser
	cancel      context.CancelFunc
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.offset >= d.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), d.end-d.offset)]
	err = d.buckets.do(d.ctx, d.file.Path, func(ctx context.Context, c client, key string) (err error) {
		if n, err = d.fill(ctx, c, key, p); err != nil {
			_ = d.Close()
		}
		if n > 0 {
			return nil
		}
		return err
	})
	d.offset += int64(n)
	return n, err
}

// fill reads until p is full or the connection breaks.
func (d *download) fill(ctx context.Context, c client, key string, p []byte) (n int, err error) {
	// The response serves later reads too, so it ends with this one's context only while this one runs.
	var request context.Context
	if d.body == nil {
		request, d.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	defer context.AfterFunc(ctx, d.cancel)()
	if d.body == nil {
		body, err := c.get(request, key, d.file.Version, d.offset, d.end)
		if err != nil {
			return 0, err
		}
		d.body = body
	}
	op := operationOf(ctx)
	for n < len(p) && err == nil {
		var read int
		if read, err = d.body.Read(p[n:]); read > 0 {
			n += read
			op.noteProgress()
		}
	}
	if err != nil {
		op.noteOutage("the download keeps breaking off")
	}
	return n, err
}

func (d *download) Close() (err error) {
	if d.body != nil {
		err = d.body.Close()
	}
	if d.cancel != nil {
		d.cancel()
	}
	d.body, d.cancel = nil, nil
	return err
}
