package json

import (
	"bytes"
	"errors"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
)

// nextBuffered is next, but leaves the buffer as it is and gives errShortBuffer where it needs more. It
// passes over bad lines if the input sets those aside.
func (s *objectStream) nextBuffered() error {
	for {
		err := s.scanNext()
		if err == nil || s.in.SetAside == nil {
			return err
		}
		bad, ok := errors.AsType[*record.Error](err)
		if !ok {
			return err
		}
		if err := s.skipBadLine(bad); err != nil {
			return err
		}
	}
}

// skipBadLine sets aside the text from s.from to the end of its line, with the lines that are indented under
// it. Within an array nothing shows where the next record starts, so there it returns the error.
func (s *objectStream) skipBadLine(bad *record.Error) error {
	// A line such as "[INFO] started" only seemed to open an array.
	before := bytes.TrimRight(s.buffer[:s.from], " \t")
	if s.position == afterBracket && bytes.HasSuffix(before, []byte("[")) && !bytes.HasPrefix(s.buffer[s.from:], []byte("{")) {
		s.position, s.from = outsideArray, len(before)-1
	}
	if s.position != outsideArray {
		return bad
	}
	rest := s.buffer[s.from:]
	end := endOfIndented(rest)
	if s.to = s.from; end > dag.MaxRecordBytes {
		return bad
	} else if end == len(rest) && !s.atEOF {
		return errShortBuffer
	}
	s.to += end
	bad.Record = bytes.TrimRight(rest[:end], " \t\r\n")
	return s.in.SetAside(bad)
}

// endOfIndented finds the start of the first later line that is neither indented nor closes an object.
func endOfIndented(text []byte) (end int) {
	for line := range bytes.Lines(text) {
		opensObject := bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte(`{"`))
		if end > 0 && (opensObject || line[0] != ' ' && line[0] != '\t' && line[0] != '}') {
			break
		}
		end += len(line)
	}
	return end
}
