// Package json reads rows from JSON Lines, and from arrays of JSON objects.
package json

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
)

// Format implements fileformat.RowReader and fileformat.PieceScanner.
type Format struct{}

// AlignCuts moves each cut forward to a line that starts an object. Only JSON Lines are cut, as nothing
// shows where an element of an array starts. A cut inside an object fails the piece before it.
func (Format) AlignCuts(in *fileformat.Input, _ dag.Format, cuts []int64) error {
	s, err := openObjects(in, wholeFile(in))
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.refill(); err != nil {
		return err
	}
	if bytes.HasPrefix(bytes.TrimSpace(s.buffer), []byte("[")) || !s.text.Seekable {
		fileformat.MoveCuts(cuts, in.Size)
		return nil
	}
	if err := s.next(); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if s.to == s.from || s.position != outsideArray || record.Count(s.buffer[s.from:s.to]) > 0 {
		fileformat.MoveCuts(cuts, in.Size)
		return nil
	}
	// The first piece holds the first object and the one after it, and so can tell whether there are more.
	previous, err := objectLineAfter(in, s.base+int64(s.to))
	previous = min(previous+1, in.Size)
	for i := 0; i < len(cuts) && err == nil; i++ {
		if i == 0 || cuts[i] > previous {
			previous, err = objectLineAfter(in, max(cuts[i], previous))
		}
		cuts[i] = previous
	}
	return err
}

// objectLineAfter finds the first { past an offset that starts a line, or else the end of the file.
func objectLineAfter(in *fileformat.Input, offset int64) (int64, error) {
	text := in.RawText(offset, in.Size)
	defer text.Close()
	for lines, lineStart := bufio.NewReader(text), false; ; {
		line, err := lines.ReadSlice('\n')
		switch {
		case lineStart && bytes.HasPrefix(line, []byte("{")):
			return offset, nil
		case errors.Is(err, io.EOF):
			return in.Size, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return 0, err
		}
		offset, lineStart = offset+int64(len(line)), err == nil
	}
}

func wholeFile(in *fileformat.Input) fileformat.Piece {
	return fileformat.Piece{File: in.File(), End: in.Size}
}
