package dataset

import (
	"bytes"
	"context"
	"io"

	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/storage"
)

// Reading a small object from a bucket takes one round trip and little else. A task therefore fetches up
// to prefetchFiles files ahead, and holds those of at most prefetchBytes in memory.
const (
	prefetchFiles = 16
	prefetchBytes = 512 << 10
)

// prefetcher is a file system that opens a task's next files while the task reads the current one.
// Open must be called once for each piece, in order, from one goroutine.
type prefetcher struct {
	storage.FS
	// upcoming holds the pieces whose fetch has not started, and started the results of the others.
	upcoming []fileformat.Piece
	started  []chan fetchResult
}

type fetchResult struct {
	reader storage.Reader
	err    error
}

// Open returns the file of the next piece. Cancelling ctx ends the fetches that it started.
func (p *prefetcher) Open(ctx context.Context, _ storage.File) (storage.Reader, error) {
	for ; len(p.upcoming) > 0 && len(p.started) < prefetchFiles; p.upcoming = p.upcoming[1:] {
		file, result := p.upcoming[0].File, make(chan fetchResult, 1)
		p.started = append(p.started, result)
		go func() {
			reader, err := fetchIfSmall(ctx, p.FS, file)
			result <- fetchResult{reader, err}
		}()
	}
	next := <-p.started[0]
	p.started = p.started[1:]
	return next.reader, next.err
}

func fetchIfSmall(ctx context.Context, fsys storage.FS, file storage.File) (storage.Reader, error) {
	if file.Size > prefetchBytes {
		return fsys.Open(ctx, file)
	}
	data, _, err := storage.ReadFile(ctx, fsys, file)
	return memoryReader{bytes.NewReader(data), file}, err
}

// memoryReader is a storage.Reader for a file that has been fetched whole.
type memoryReader struct {
	*bytes.Reader
	file storage.File
}

func (f memoryReader) File() storage.File { return f.file }
func (f memoryReader) Verify() error      { return nil }
func (f memoryReader) Close() error       { return nil }

func (f memoryReader) Section(offset, length int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(f.Reader, offset, length))
}
