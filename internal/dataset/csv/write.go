package csv

import (
	"bytes"
	"cmp"
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
)

// csvEncoder is a record stream that writes RFC 4180 CSV with LF line ends.
// It changes no value, so that every reader gets back what was saved.
type csvEncoder struct {
	dst       io.WriteCloser
	rows      *fileformat.RowSource
	delimiter string
	// special marks the bytes that call for quotes.
	special [256]bool
	// headerDue holds until the header, if one is wanted, has been written.
	headerDue bool
	buffer    []byte
}

func newCSVEncoder(dst io.WriteCloser, format dag.Format, rows *fileformat.RowSource) *csvEncoder {
	e := &csvEncoder{dst: dst, rows: rows, headerDue: format.Header, delimiter: cmp.Or(format.Delimiter, ",")}
	for _, b := range []byte{'"', '\r', '\n', e.delimiter[0]} {
		e.special[b] = true
	}
	return e
}

func (e *csvEncoder) Write(batch []byte) (int, error) {
	if err := e.rows.Each(batch, e.addRow); err != nil {
		return 0, err
	}
	return len(batch), e.flush()
}

func (e *csvEncoder) Close() error {
	if err := e.rows.EmptyLines(e.addRow); err != nil {
		return err
	}
	if e.headerDue && len(e.rows.Names()) > 0 {
		e.addHeader()
	}
	if err := e.flush(); err != nil {
		return err
	}
	return e.dst.Close()
}

func (e *csvEncoder) flush() error {
	_, err := e.dst.Write(e.buffer)
	e.buffer = e.buffer[:0]
	return err
}

func (e *csvEncoder) addHeader() {
	e.headerDue = false
	for i, name := range e.rows.Names() {
		// Bare, these would be trimmed, or taken for a sign of another delimiter.
		text := []byte(name)
		e.addCell(i, text, len(bytes.TrimSpace(text)) != len(text) || bytes.ContainsAny(text, usualDelimiters+fileformat.UTF8Mark+"="))
	}
	e.buffer = append(e.buffer, '\n')
}

func (e *csvEncoder) addRow(_ []byte, row []record.Value) error {
	if e.headerDue {
		e.addHeader()
	}
	// A row that would look blank gets quotes, so that it is not skipped.
	blank := true
	for i := 0; i < len(row) && blank; i++ {
		blank = record.Blank(row[i].Text)
	}
	// A lone cell must not look like cells with another delimiter.
	quoteFirst := blank || len(row) == 1 && bytes.ContainsAny(row[0].Text, usualDelimiters)
	for i := range row {
		e.addCell(i, row[i].Text, quoteFirst && i == 0)
	}
	e.buffer = append(e.buffer, '\n')
	return nil
}

func (e *csvEncoder) addCell(index int, text []byte, quote bool) {
	if index > 0 {
		e.buffer = append(e.buffer, e.delimiter...)
	}
	for i := 0; i < len(text) && !quote; i++ {
		quote = e.special[text[i]]
	}
	if !quote {
		e.buffer = append(e.buffer, text...)
		return
	}
	e.buffer = append(e.buffer, '"')
	for i := bytes.IndexByte(text, '"'); i >= 0; i = bytes.IndexByte(text, '"') {
		e.buffer, text = append(append(e.buffer, text[:i+1]...), '"'), text[i+1:]
	}
	e.buffer = append(append(e.buffer, text...), '"')
}
