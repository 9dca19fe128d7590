package csv

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/record"
)

// parseRow adds the next row to the batch, unless it is blank, or is bad and the input sets such rows aside.
func (r *csvReader) parseRow() error {
	f := r.file
	err := r.addRow()
	// A quote that is open at a cut may be closed in the next piece, which then did not start at a row.
	if err == nil || !f.setsAside(err) || r.cutShort && errors.Is(err, errOpenQuote) {
		return err
	}
	if f.to == f.from {
		// Its quotes make no sense, so only its first line is known to belong to the row.
		_, length := f.lineFrom(f.buffer[f.from:], 0)
		if length < 0 {
			return errShortBuffer
		}
		f.to += length
	}
	bad, _ := errors.AsType[*record.Error](f.locate(err))
	bad.Record = bytes.TrimRight(f.row(), "\r\n")
	return f.in.SetAside(bad)
}

// setsAside reports whether an error is about one row, and the input sets such rows aside.
func (f *csvFile) setsAside(err error) bool {
	_, isSyntax := errors.AsType[syntaxError](err)
	return isSyntax && f.in.SetAside != nil
}

// checkText refuses the current row if a cell that the step reads is not UTF-8.
func (f *csvFile) checkText() error {
	for _, column := range f.columns {
		if !utf8.Valid(f.cells[column.cell].text) {
			return errNotUTF8
		}
	}
	return nil
}
