package process

import (
	"bytes"
	"io"
)

// crlfTrimmer passes a record stream on, with CRLF as a line end like LF.
type crlfTrimmer struct {
	next    io.Writer
	trimmed []byte
}

func (t *crlfTrimmer) Write(batch []byte) (int, error) {
	if bytes.IndexByte(batch, '\r') < 0 {
		return t.next.Write(batch)
	}
	t.trimmed = t.trimmed[:0]
	for line := range bytes.Lines(batch) {
		if end := len(line) - 2; end >= 0 && line[end] == '\r' {
			t.trimmed = append(append(t.trimmed, line[:end]...), '\n')
		} else {
			t.trimmed = append(t.trimmed, line...)
		}
	}
	_, err := t.next.Write(t.trimmed)
	return len(batch), err
}
