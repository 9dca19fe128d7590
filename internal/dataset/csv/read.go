package csv

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
)

// csvReader gives the rows of CSV files as JSON objects. Its pieces start and end between rows.
type csvReader struct {
	format  dag.Format
	out     *record.Batcher
	parser  csvParser
	scratch []byte
}

func (r *csvReader) read(in *fileformat.Input, p fileformat.Piece) error {
	t, err := in.Text()
	if err != nil {
		return err
	}
	defer func() { t.Close() }()
	table, err := openTable(in, t, r.format, &r.parser)
	if err != nil {
		return err
	}
	if p.Start > 0 || p.End < p.Size {
		t.Close()
		t = in.RawText(max(p.Start, table.rowEnd()), p.End)
		table.reset(t, t.Start)
	}
	err = r.writeRows(table)
	if errors.Is(err, errOpenQuote) && p.End < p.Size {
		// Each piece that ends between rows proves that the next starts at one; this one does not.
		err = syntaxError(fmt.Sprintf("%s, or the cell is too long for the file to be split inside it: then set partitions: 1", errOpenQuote))
	}
	if !errors.Is(err, io.EOF) {
		return table.locate(err)
	}
	return r.out.Flush()
}

// writeRows ends with io.EOF when all is well.
func (r *csvReader) writeRows(table *csvTable) error {
	for {
		if err := table.nextFilled(); err != nil {
			return err
		}
		if len(table.cells) != table.width {
			return table.ragged()
		}
		buffer := r.out.Begin()
		start := len(buffer)
		buffer = r.appendObject(buffer, table)
		if !utf8.Valid(buffer[start:]) {
			return errNotUTF8
		}
		if err := r.out.End(buffer); err != nil {
			return err
		}
	}
}

func (r *csvReader) appendObject(dst []byte, table *csvTable) []byte {
	separator := byte('{')
	for i := range table.columns {
		column := &table.columns[i]
		c := &table.cells[column.cell]
		if column.unnamed && len(c.text) == 0 {
			continue
		}
		dst, separator = append(append(dst, separator), column.key...), ','
		switch {
		case len(c.text) == 0:
			dst = append(dst, "null"...)
		case c.doubled:
			r.scratch = c.appendValue(r.scratch[:0])
			dst = record.AppendString(dst, r.scratch)
		default:
			dst = record.AppendString(dst, c.text)
		}
	}
	if separator == '{' {
		dst = append(dst, '{')
	}
	return append(dst, '}')
}
