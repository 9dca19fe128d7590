package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// bufferBytes is how much is read at a time. The buffer doubles for longer objects.
const bufferBytes = 256 << 10

const notUTF8 = "the text is not UTF-8: save the file as UTF-8, or convert it with iconv"

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// errShortBuffer means that the next object is not all in the buffer.
var errShortBuffer = errors.New("the object goes on past the buffer")

// position says what may come next, outside objects.
type position uint8

const (
	outsideArray position = iota
	afterBracket
	afterElement
	afterComma
)

// objectStream gives the objects of a piece: those at the top level, and the elements of arrays there.
type objectStream struct {
	in       *fileformat.Input
	text     *fileformat.Text
	borrowed *[bufferBytes]byte
	buffer   []byte
	atEOF    bool
	position position
	// base is the offset of the buffer in the text. The current object is buffer[from:to].
	base     int64
	from, to int
	members  []record.Member
}

func openObjects(in *fileformat.Input, piece fileformat.Piece) (*objectStream, error) {
	s := &objectStream{in: in}
	if piece.Start > 0 {
		s.text = in.RawText(piece.Start, piece.End)
	} else {
		var err error
		if s.text, err = in.Text(); err != nil {
			return nil, err
		}
		if piece.End < piece.Size {
			s.text.Reader = io.LimitReader(s.text.Reader, piece.End-s.text.Start)
		}
	}
	s.borrowed, _ = buffers.Get().(*[bufferBytes]byte)
	s.base, s.buffer = s.text.Start, s.borrowed[:0]
	return s, nil
}

func (s *objectStream) close() {
	s.text.Close()
	buffers.Put(s.borrowed)
}

// next moves to the next object, or gives io.EOF.
func (s *objectStream) next() error {
	for {
		if err := s.nextBuffered(); !errors.Is(err, errShortBuffer) {
			return err
		}
		if err := s.refill(); err != nil {
			return err
		}
	}
}

// scanNext is nextBuffered, but stops at a bad line.
func (s *objectStream) scanNext() error {
	for ; s.to < len(s.buffer); s.to++ {
		s.from = s.to
		switch b := s.buffer[s.to]; {
		case b == '\n' || b == ' ' || b == '\r' || b == '\t':
		case b == '{' && s.position != afterElement:
			return s.scanObject()
		case b == '[' && s.position == outsideArray:
			s.position = afterBracket
		case b == ',' && s.position == afterElement:
			s.position = afterComma
		case b == ']' && (s.position == afterBracket || s.position == afterElement):
			s.position = outsideArray
		case s.position == afterElement:
			return s.fail("a comma or a ] must follow an element of the array")
		default:
			return s.fail(fmt.Sprintf("%q stands where a JSON object must start: format: JSON reads one object on each line, or an array of objects", rune(b)))
		}
	}
	switch s.from = s.to; {
	case !s.atEOF:
		return errShortBuffer
	case s.position != outsideArray:
		return s.fail("the file is truncated: its array is never closed")
	}
	return io.EOF
}

func (s *objectStream) scanObject() error {
	var length int
	s.members, length = record.AppendLeadingMembers(s.members[:0], s.buffer[s.from:])
	switch {
	case length > dag.MaxRecordBytes, length < 0 && len(s.buffer)-s.from > dag.MaxRecordBytes:
		return s.fail(fmt.Sprintf("the record is not one valid JSON object, or is longer than the limit of %d MiB", dag.MaxRecordBytes>>20))
	case length < 0 && s.atEOF:
		return s.fail("the record is not one valid JSON object")
	case length < 0:
		return errShortBuffer
	case s.in.SetAside != nil && !utf8.Valid(s.buffer[s.from:s.from+length]):
		return s.fail(notUTF8)
	}
	if s.to += length; s.position != outsideArray {
		s.position = afterElement
	}
	return nil
}

// refill drops the objects that have been passed, and reads on.
func (s *objectStream) refill() error {
	rest := s.buffer[s.to:]
	size := min(max(bufferBytes, 2*len(rest)), dag.MaxRecordBytes+bufferBytes)
	if size > cap(s.buffer) {
		s.buffer = make([]byte, size)
	}
	buffer := s.buffer[:size]
	kept := copy(buffer, rest)
	n, err := fileformat.Fill(s.text, buffer[kept:])
	s.base, s.buffer, s.from, s.to = s.base+int64(s.to), buffer[:kept+n], 0, 0
	if s.atEOF = errors.Is(err, io.EOF); s.atEOF {
		return nil
	}
	return err
}

// place names the line of an offset in the buffer.
func (s *objectStream) place(offset int) string { return s.in.Place(s.base+int64(offset), 0, '\n') }

// fail blames what starts at from.
func (s *objectStream) fail(problem string) error {
	line, _ := record.Next(s.buffer[s.from:])
	return &record.Error{Err: fault.Finalf(fault.BadInput, "%s", problem), Record: bytes.Clone(line), Place: s.place(s.from)}
}
