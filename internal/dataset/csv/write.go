package csv

import (
	"bytes"
	"cmp"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// Encoder writes rows as RFC 4180 CSV with LF line ends.
// It changes no value, so that every reader gets back what was saved.
type Encoder struct {
	delimiter string
	// special marks the bytes that call for quotes.
	special [256]bool
	cells   [][]byte
	scratch []byte
}

// NewEncoder makes an Encoder.
func NewEncoder(settings dag.Format) *Encoder {
	e := &Encoder{delimiter: cmp.Or(settings.Delimiter, ",")}
	for _, b := range []byte{'"', '\r', '\n', e.delimiter[0]} {
		e.special[b] = true
	}
	return e
}

// AppendHeader appends the row of names.
func (e *Encoder) AppendHeader(dst []byte, schema *table.Schema) []byte {
	for i, column := range schema.Columns {
		// Bare, these would be trimmed, or taken for a sign of another delimiter.
		name := []byte(column.Name)
		quote := len(name) == 0 || len(bytes.TrimSpace(name)) != len(name) || bytes.ContainsAny(name, usualDelimiters+fileformat.UTF8Mark+"=")
		dst = e.appendCell(dst, i, name, quote)
	}
	return append(dst, '\n')
}

// AppendRow appends a row of vectors of any types.
func (e *Encoder) AppendRow(dst []byte, vectors []*table.Vector, row int) []byte {
	e.cells, e.scratch = e.cells[:0], e.scratch[:0]
	// A row that would look blank gets quotes, so that it is not skipped.
	blank := true
	for _, v := range vectors {
		text := e.textOf(v, row)
		e.cells, blank = append(e.cells, text), blank && record.Blank(text)
	}
	// A lone cell must not look like cells with another delimiter.
	quoteFirst := blank || len(e.cells) == 1 && bytes.ContainsAny(e.cells[0], usualDelimiters)
	for i, text := range e.cells {
		dst = e.appendCell(dst, i, text, quoteFirst && i == 0)
	}
	return append(dst, '\n')
}

// textOf is Vector.AppendText, but copies nothing that is text already.
func (e *Encoder) textOf(v *table.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return nil
	case kind == table.String || kind == table.Text:
		return v.At(row)
	case kind == table.JSON:
		if raw := v.At(row); raw[0] <= '9' && raw[0] != '"' {
			return raw
		} else if raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0 {
			return raw[1 : len(raw)-1]
		}
	}
	start := len(e.scratch)
	e.scratch = v.AppendText(e.scratch, row)
	return e.scratch[start:]
}

func (e *Encoder) appendCell(dst []byte, index int, text []byte, quote bool) []byte {
	if index > 0 {
		dst = append(dst, e.delimiter...)
	}
	for i := 0; i < len(text) && !quote; i++ {
		quote = e.special[text[i]]
	}
	if !quote {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for i := bytes.IndexByte(text, '"'); i >= 0; i = bytes.IndexByte(text, '"') {
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
	return append(append(dst, text...), '"')
}
