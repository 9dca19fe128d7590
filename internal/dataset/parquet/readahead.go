package parquet

import "io"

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
