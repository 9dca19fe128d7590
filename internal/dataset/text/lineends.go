package text

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// A file's lines end in CR alone if its first headBytes have a CR and no LF. They are read in steps,
	// as the first nearly always has an LF.
	headBytes     = 64 << 10
	headStepBytes = 1 << 10
)

// open gives a file's text from its beginning, with lines that end in LF, and the line end that the file has.
func open(in *fileformat.Input) (t *fileformat.Text, lineEnd byte, err error) {
	// The parts that a save or Hadoop wrote have LF, and so a CR in one is data.
	if t, err = in.Text(); err != nil || strings.HasPrefix(storage.BaseName(in.Path), layout.PartPrefix) {
		return t, '\n', err
	}
	var head, lines []byte
	for len(head) < headBytes && err == nil && bytes.IndexByte(lines, '\n') < 0 {
		var n int
		more := make([]byte, max(len(head), headStepBytes))
		n, err = fileformat.Fill(t, more)
		head = append(head, more[:n]...)
		// An editor may have added a last LF.
		lines = bytes.TrimRight(head, "\r\n")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		t.Close()
		return nil, 0, err
	}
	t.Reader = io.MultiReader(bytes.NewReader(head), t.Reader)
	if bytes.IndexByte(lines, '\n') >= 0 || bytes.IndexByte(lines, '\r') < 0 {
		return t, '\n', nil
	}
	t.Reader, t.Seekable = &crLines{src: t.Reader, path: in.Path}, false
	return t, '\r', nil
}

// crLines turns each CR into an LF. It allows an LF only among the line ends at the very end.
type crLines struct {
	src            io.Reader
	path           string
	afterCR, sawLF bool
}

func (c *crLines) Read(p []byte) (int, error) {
	n, err := c.src.Read(p)
	lines := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			lines = append(lines, '\n')
		case b == '\n' && c.afterCR:
		case b != '\n' && c.sawLF:
			return 0, fault.Finalf(fault.BadInput, "%s starts with lines that end in CR, and goes on with LF: give all lines the same line end", c.path)
		default:
			lines = append(lines, b)
		}
		c.afterCR, c.sawLF = b == '\r', c.sawLF || b == '\n'
	}
	return len(lines), err
}
