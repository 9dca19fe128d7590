package fileformat

import (
	"io"
	"sync"
)

const (
	// A text is unpacked in step with its reader for its first aheadChunkBytes, which is all that a small
	// file or a header needs. From there on, up to aheadChunks of that size are unpacked ahead.
	aheadChunkBytes = 256 << 10
	aheadChunks     = 3
)

var aheadBuffers = sync.Pool{New: func() any { return new([aheadChunkBytes]byte) }}

type chunk struct {
	buffer *[aheadChunkBytes]byte
	unread []byte
	err    error
}

// aheadReader lets a second core unpack a file, which cannot be split, while the first works on its text.
type aheadReader struct {
	src     io.Reader
	inStep  int
	current chunk
	filled  chan chunk
	stop    chan struct{}
}

func (a *aheadReader) Read(p []byte) (int, error) {
	if a.inStep < aheadChunkBytes {
		n, err := a.src.Read(p)
		a.inStep += n
		return n, err
	}
	if a.filled == nil {
		a.filled, a.stop = make(chan chunk, aheadChunks-1), make(chan struct{})
		go a.fill()
	}
	if len(a.current.unread) == 0 && a.current.err == nil {
		if a.current.buffer != nil {
			aheadBuffers.Put(a.current.buffer)
		}
		a.current = <-a.filled
	}
	n := copy(p, a.current.unread)
	if a.current.unread = a.current.unread[n:]; len(a.current.unread) > 0 {
		return n, nil
	}
	return n, a.current.err
}

func (a *aheadReader) fill() {
	defer close(a.filled)
	for err := error(nil); err == nil; {
		var n int
		buffer, _ := aheadBuffers.Get().(*[aheadChunkBytes]byte)
		n, err = Fill(a.src, buffer[:])
		select {
		case a.filled <- chunk{buffer, buffer[:n], err}:
		case <-a.stop:
			return
		}
	}
}

// close returns once src is no longer in use.
func (a *aheadReader) close() {
	if a.filled != nil {
		close(a.stop)
		for unused := range a.filled {
			aheadBuffers.Put(unused.buffer)
		}
	}
}
