package parquet

import (
	"errors"
	"io"
)

const (
	// localAheadBytes is the least that is read from a local file at once.
	localAheadBytes = 16 << 10
	// remoteAheadBytes is shared by the columns of a row group in a bucket, where each read is a request.
	remoteAheadBytes = 32 << 20
	// headerBytes is enough for most page headers.
	headerBytes = 256
)

var errChunkEnded = errors.New("a column ends before its last value")

// window serves reads, which mostly ascend, from fewer and larger ones. Several columns may share one.
type window struct {
	src io.ReaderAt
	// It reads at least ahead bytes at once, but nothing from end on.
	ahead, end int64
	// held has the bytes from start on.
	held  buffer
	start int64
	// whole means that the first read fetches everything from start to end.
	whole bool
}

// bytes gives at least size bytes from an offset. They are valid until the next call.
func (w *window) bytes(offset int64, size int) ([]byte, error) {
	if offset+int64(size) > w.end {
		return nil, errChunkEnded
	}
	if offset < w.start || offset+int64(size) > w.start+int64(len(w.held.data)) {
		if err := w.fetch(offset, size); err != nil {
			w.held.release()
			return nil, err
		}
	}
	return w.held.data[offset-w.start:], nil
}

func (w *window) fetch(offset int64, size int) error {
	if w.whole {
		return readFull(w.src, w.held.resize(int(w.end-w.start)), w.start)
	}
	kept := 0
	if into := offset - w.start; into >= 0 && into < int64(len(w.held.data)) {
		kept = copy(w.held.data, w.held.data[into:])
	}
	w.start, w.held.data = offset, w.held.data[:kept]
	// The next page's header comes along.
	data := w.held.resize(int(min(max(int64(size+headerBytes), w.ahead), w.end-offset)))
	return readFull(w.src, data[kept:], offset+int64(kept))
}

// dropBefore says that the bytes before an offset have been used. The memory of a large page then
// serves the next column, while it is still in the processor's cache.
func (w *window) dropBefore(offset int64) {
	if w.whole || int64(len(w.held.data)) <= w.ahead {
		return
	}
	var rest buffer
	tail := w.held.data[offset-w.start:]
	copy(rest.resize(len(tail)), tail)
	w.held.release()
	w.held, w.start = rest, offset
}

// shareWindows plans the requests for the needed chunks of a row group in a bucket. Neighbours come
// in one request as far as memory allows, and a larger chunk comes in parts.
func shareWindows(src io.ReaderAt, cursors []*cursor) {
	var total int64
	for _, c := range cursors {
		total += c.chunk.PackedBytes
	}
	share := max(remoteAheadBytes/int64(max(len(cursors), 1)), localAheadBytes)
	var shared *window
	for i, c := range cursors {
		if total > remoteAheadBytes && c.chunk.PackedBytes > share {
			c.window.ahead, shared = share, nil
			continue
		}
		// Some writers put a copy of a chunk's metadata after it.
		const maxGap = 4 << 10
		if shared == nil || c.index > cursors[i-1].index+1 || c.chunk.start() < shared.start || c.chunk.start() > shared.end+maxGap {
			shared = &window{src: src, start: c.chunk.start(), whole: true}
		}
		shared.end, c.window = max(shared.end, c.chunk.end()), shared
	}
}
