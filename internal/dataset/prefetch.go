package dataset

import (
	"bytes"
	"context"
	"io"

	"dagjob.dev/dagjob/internal/storage"
)

// A small object costs a round trip and little else, so a task fetches the next ones meanwhile.
const (
	prefetchFiles = 16
	prefetchBytes = 512 << 10
)

// openAhead gives an opener that must be called for each piece in turn. ctx ends its fetches.
func openAhead(ctx context.Context, fsys storage.FS, pieces []piece) opener {
	type opened struct {
		reader storage.Reader
		err    error
	}
	var queue []chan opened
	return func(context.Context, storage.File) (storage.Reader, error) {
		for ; len(pieces) > 0 && len(queue) < prefetchFiles; pieces = pieces[1:] {
			file, result := pieces[0].File, make(chan opened, 1)
			queue = append(queue, result)
			go func() {
				reader, err := fetchIfSmall(ctx, fsys, file)
				result <- opened{reader, err}
			}()
		}
		next := <-queue[0]
		queue = queue[1:]
		return next.reader, next.err
	}
}

func fetchIfSmall(ctx context.Context, fsys storage.FS, file storage.File) (storage.Reader, error) {
	if file.Size > prefetchBytes {
		return fsys.Open(ctx, file)
	}
	data, _, err := storage.ReadFile(ctx, fsys, file)
	return fetched{bytes.NewReader(data), file}, err
}

// fetched is a file held in memory.
type fetched struct {
	*bytes.Reader
	file storage.File
}

func (f fetched) File() storage.File { return f.file }
func (f fetched) Verify() error      { return nil }
func (f fetched) Close() error       { return nil }

func (f fetched) Section(offset, length int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(f.Reader, offset, length))
}

// readAhead serves small ascending reads from few large ones, up to the offset end.
type readAhead struct {
	src        io.ReaderAt
	size, end  int64
	buffer     []byte
	bufferFrom int64
}

func (r *readAhead) ReadAt(p []byte, offset int64) (int, error) {
	if offset < r.bufferFrom || offset+int64(len(p)) > r.bufferFrom+int64(len(r.buffer)) {
		size := min(r.size, r.end-offset)
		if int64(len(p)) >= size {
			return r.src.ReadAt(p, offset)
		}
		if int64(cap(r.buffer)) < size {
			r.buffer = make([]byte, size)
		}
		n, err := r.src.ReadAt(r.buffer[:size], offset)
		if r.buffer, r.bufferFrom = r.buffer[:n], offset; n < len(p) {
			return copy(p, r.buffer), err
		}
	}
	return copy(p, r.buffer[offset-r.bufferFrom:]), nil
}
