package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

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
	if p.Start > 0 {
		t = in.RawText(p.Start-1, in.Size)
	} else if t, err = in.Text(); err != nil {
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
	if line, ok := r.blame(err); ok {
		return fmt.Errorf("%s: %w", in.Place(own.first, r.out.Records()-before+line, '\n'), err)
	}
	return err
}

// blame finds the line that an error is about, counting from the last batch that went through.
// Checking JSON only once a later step has tripped over it costs the scan nothing.
func (r *textReader) blame(err error) (line int64, ok bool) {
	var failure *fault.Error
	if !errors.As(err, &failure) {
		return 0, false
	}
	if r.failed == nil {
		return 0, failure.Reason == fault.LimitExceeded
	}
	for rest := r.failed; len(rest) > 0 && failure.Reason == fault.BadInput; line++ {
		var next []byte
		next, rest = record.Next(rest)
		if _, broken := record.AppendMembers(nil, next); broken != nil && strings.Contains(err.Error(), broken.Error()) {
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
