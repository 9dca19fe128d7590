package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// tailBytes is how much is read at a time past the end of a piece, to finish its last line.
const tailBytes = 4 << 10

// textReader gives the lines of files as records.
type textReader struct {
	out *fileformat.Output
	// failed is the batch that out refused.
	failed, stripped []byte
}

func (r *textReader) read(in *fileformat.Input, p fileformat.Piece) error {
	var t *fileformat.Text
	var err error
	lineEnd := byte('\n')
	if p.Start > 0 {
		t = in.RawText(p.Start-1, in.Size)
	} else if t, lineEnd, err = open(in); err != nil {
		return err
	}
	defer t.Close()
	own := &ownLines{src: t, offset: t.Start, first: t.Start, end: p.End, seeking: p.Start > 0}
	var lines io.Reader = own
	if p.Start == 0 && p.End == p.Size {
		lines = t
	}
	before := r.out.Records()
	framer := record.NewFramer(r)
	if _, err = framer.ReadFrom(lines); err == nil {
		err = framer.Close()
	}
	line, found := r.blame(err)
	if !found {
		return err
	}
	// The error is wrapped, not changed, as whatever wraps it already has made its message.
	located := &record.Error{Err: err, Place: in.Place(own.first, r.out.Records()-before+line, lineEnd)}
	if culprit, ok := errors.AsType[*record.Error](err); ok {
		located.Record = culprit.Record
	}
	if isPartOfJSON(located.Record) && r.failed != nil {
		located.Err = fmt.Errorf("%w; set format: JSON to read an array, or objects that take several lines", err)
	}
	return located
}

// isPartOfJSON recognises the first line of an array of objects, or of an object that is pretty-printed.
func isPartOfJSON(line []byte) bool {
	line = bytes.TrimSpace(line)
	elements, isArray := bytes.CutPrefix(line, []byte("["))
	elements = bytes.TrimSpace(elements)
	return string(line) == "{" || isArray && (len(elements) == 0 || elements[0] == '{')
}

// blame finds the line that an error is about, counting from the last batch that went through. Looking
// for it only once a later step has tripped over it costs the scan nothing.
func (r *textReader) blame(err error) (line int64, found bool) {
	if r.failed == nil {
		failure, ok := errors.AsType[*fault.Error](err)
		return 0, ok && failure.Reason == fault.LimitExceeded
	}
	culprit, ok := errors.AsType[*record.Error](err)
	for rest := r.failed; ok && culprit.Place == "" && len(rest) > 0; line++ {
		var next []byte
		if next, rest = record.Next(rest); bytes.Equal(next, culprit.Record) {
			return line, true
		}
	}
	return 0, false
}

// Write passes on a batch without the CR of each CRLF.
func (r *textReader) Write(batch []byte) (int, error) {
	clean := batch
	if bytes.IndexByte(batch, '\r') >= 0 {
		clean = r.stripped[:0]
		for line := range bytes.Lines(batch) {
			clean = append(append(clean, bytes.TrimSuffix(line[:len(line)-1], []byte{'\r'})...), '\n')
		}
		r.stripped = clean
	}
	if _, err := r.out.Write(clean); err != nil {
		r.failed = bytes.Clone(clean)
		return 0, err
	}
	return len(batch), nil
}

// ownLines passes on the lines that start before the offset end.
type ownLines struct {
	src         io.Reader
	offset, end int64
	// seeking holds until the line that began in an earlier piece has passed; first is where it did.
	seeking, done bool
	first         int64
}

func (o *ownLines) Read(p []byte) (int, error) {
	if o.done || o.seeking && o.offset >= o.end-1 {
		return 0, io.EOF
	}
	n, err := o.src.Read(p[:min(int64(len(p)), max(o.end-o.offset, 0)+tailBytes)])
	start := o.offset
	o.offset += int64(n)
	if last := max(o.end-1-start, 0); last < int64(n) {
		if i := bytes.IndexByte(p[last:n], '\n'); i >= 0 {
			n, o.done = int(last)+i+1, true
		}
	}
	if o.seeking {
		skipped, rest, found := bytes.Cut(p[:n], []byte{'\n'})
		n, o.seeking, o.first = copy(p, rest), !found, start+int64(len(skipped))+1
	}
	return n, err
}
