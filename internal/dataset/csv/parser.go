package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
)

const (
	// csvBufferBytes is how much the parser reads at a time, and so the size of a batch. The buffer
	// doubles for longer rows.
	csvBufferBytes = 256 << 10
	// firstReadBytes is less, because a listing wants only the header.
	firstReadBytes = 64 << 10
)

// dialect is how a CSV file is written. Quoting follows RFC 4180, except that a quote inside an
// unquoted cell is an ordinary character, as it is for spreadsheets.
type dialect struct {
	delimiter []byte
	lineEnd   byte
	// quote is 0 if no cell is quoted. escape is 0 unless a character other than the quote makes the
	// next quote, or the next escape, a part of a quoted cell.
	quote, escape byte
	// spaced drops the spaces that follow a delimiter.
	spaced bool
}

// cell is a value as written, within its quotes.
type cell struct {
	text []byte
	// escaped means that the text holds a doubled quote or an escape.
	quoted, escaped bool
}

// syntaxError is a fault in the row that the parser is at.
type syntaxError string

func (e syntaxError) Error() string { return string(e) }

const (
	noQuoteAdvice = `set quote: "" if quotes are ordinary characters in this file`
	escapeAdvice  = `set escape: '\' if a backslash goes before the quotes within a cell, as Spark writes them`
	errOpenQuote  = syntaxError("a quote opens a cell and is never closed")
)

var errShortBuffer = errors.New("the row goes on past the buffer")

// csvParser cuts text into rows. It is used instead of encoding/csv because it copies and allocates
// nothing per row, and tells an empty cell from a quoted one.
type csvParser struct {
	dialect
	src    io.Reader
	buffer []byte
	atEOF  bool
	// base is the offset of the buffer in the text. The current row is buffer[from:to].
	base     int64
	from, to int
	cells    []cell
	// keep leaves the rows that have been passed in the buffer, so that the parser can go back to one.
	keep bool
}

func (p *csvParser) reset(src io.Reader, offset int64) {
	p.src, p.base, p.buffer, p.atEOF, p.from, p.to = src, offset, p.buffer[:0], false, 0, 0
}

func (p *csvParser) rowStart() int64 { return p.base + int64(p.from) }
func (p *csvParser) rowEnd() int64   { return p.base + int64(p.to) }
func (p *csvParser) row() []byte     { return p.buffer[p.from:p.to] }

// unread makes next give the current row again.
func (p *csvParser) unread() { p.to = p.from }

// rewind makes next give the row at an offset, which must still be in the buffer.
func (p *csvParser) rewind(offset int64) {
	p.from = int(offset - p.base)
	p.to = p.from
}

// next moves to the next row, blank or not, or gives io.EOF.
func (p *csvParser) next() error {
	for {
		if err := p.nextBuffered(); !errors.Is(err, errShortBuffer) {
			return err
		}
		if err := p.refill(); err != nil {
			return err
		}
	}
}

// nextBuffered is next, but leaves the buffer as it is and gives errShortBuffer if the row goes beyond it.
func (p *csvParser) nextBuffered() error {
	if p.from = p.to; p.from == len(p.buffer) && p.atEOF {
		return io.EOF
	}
	n, err := p.parse(p.buffer[p.from:])
	p.to += n
	return err
}

// nextFilled moves to the next row that is not blank.
func (p *csvParser) nextFilled() error {
	for {
		if err := p.next(); err != nil || !p.blank() {
			return err
		}
	}
}

// blank is true for an empty line and for the delimiters that a spreadsheet writes for an empty row.
func (p *csvParser) blank() bool {
	for _, c := range p.cells {
		if c.quoted || len(c.text) > 0 {
			return len(p.cells) == 1 && !c.quoted && len(bytes.Trim(c.text, " \t")) == 0
		}
	}
	return true
}

// refill drops what lies before the current row, and reads on.
func (p *csvParser) refill() error {
	dropped := p.from
	if p.keep {
		dropped = 0
	}
	rest := p.buffer[dropped:]
	if len(rest) > dag.MaxRecordBytes {
		return syntaxError(fmt.Sprintf("the row is longer than the limit of %d MiB, or a quote in it is never closed", dag.MaxRecordBytes>>20))
	}
	size := csvBufferBytes
	if len(p.buffer) == 0 {
		size = firstReadBytes
	}
	size = min(max(size, 2*len(rest)), dag.MaxRecordBytes+csvBufferBytes)
	if size > cap(p.buffer) {
		p.buffer = make([]byte, size)
	}
	buffer := p.buffer[:size]
	kept := copy(buffer, rest)
	n, err := fileformat.Fill(p.src, buffer[kept:])
	p.base, p.buffer, p.from, p.to = p.base+int64(dropped), buffer[:kept+n], p.from-dropped, p.from-dropped
	if p.atEOF = errors.Is(err, io.EOF); p.atEOF {
		return nil
	}
	return err
}

// parse fills cells from the row that starts data, and gives its length.
func (p *csvParser) parse(data []byte) (int, error) {
	p.cells = p.cells[:0]
	line, length := p.lineFrom(data, 0)
	if length < 0 {
		return 0, errShortBuffer
	}
	for at := 0; ; at += len(p.delimiter) {
		for p.spaced && at > 0 && at < len(line) && line[at] == ' ' {
			at++
		}
		if at == len(line) || line[at] != p.quote || p.quote == 0 {
			n := bytes.Index(line[at:], p.delimiter)
			if n < 0 {
				p.cells = append(p.cells, cell{text: line[at:]})
				return length, nil
			}
			p.cells = append(p.cells, cell{text: line[at : at+n]})
			at += n
			continue
		}
		end, escaped := p.closingQuote(data, at+1)
		switch {
		case end < 0 && p.atEOF:
			return 0, errOpenQuote
		case end < 0:
			return 0, errShortBuffer
		case end >= len(line):
			if line, length = p.lineFrom(data, end); length < 0 {
				return 0, errShortBuffer
			}
		}
		p.cells = append(p.cells, cell{text: data[at+1 : end], quoted: true, escaped: escaped})
		if at = end + 1; at == len(line) {
			return length, nil
		}
		if !bytes.HasPrefix(line[at:], p.delimiter) {
			found, _ := utf8.DecodeRune(line[at:])
			return 0, syntaxError(fmt.Sprintf("%q follows a closing quote instead of the delimiter %q: %s", string(found), p.delimiter, p.quoteAdvice(data[:at])))
		}
	}
}

// quoteAdvice names the settings that may make sense of the quotes in a row that cannot be parsed.
func (d dialect) quoteAdvice(row []byte) string {
	if d.escape == 0 && bytes.Contains(row, []byte{'\\', d.quote}) {
		return escapeAdvice
	}
	return "set delimiter if it is another, or " + noQuoteAdvice
}

// lineFrom gives data up to the first line end from an index on, and the length with that line end.
// The length is negative when more must be read to know.
func (p *csvParser) lineFrom(data []byte, index int) (line []byte, length int) {
	line, length = data, len(data)
	if n := bytes.IndexByte(data[index:], p.lineEnd); n >= 0 {
		line, length = data[:index+n], index+n+1
	} else if !p.atEOF {
		return nil, -1
	}
	for len(line) > 0 && (line[len(line)-1] == '\r' || line[len(line)-1] == '\n') {
		line = line[:len(line)-1]
	}
	return line, length
}

// closingQuote finds the first quote from an index on that is neither escaped nor one of a pair, or gives -1.
func (d *dialect) closingQuote(data []byte, index int) (end int, escaped bool) {
	for ; ; escaped = true {
		n := bytes.IndexByte(data[index:], d.quote)
		if n < 0 {
			return -1, false
		}
		inner := data[index : index+n]
		index += n + 1
		if d.escape != 0 && bytes.IndexByte(inner, d.escape) >= 0 {
			escaped = true
			if run := len(inner) - len(bytes.TrimRight(inner, string(rune(d.escape)))); run%2 == 1 {
				continue
			}
		}
		if index == len(data) || data[index] != d.quote {
			return index - 1, escaped
		}
		index++
	}
}

// firstQuote gives the index of the first quote in some text, or -1.
func (d *dialect) firstQuote(text []byte) int {
	if d.quote == 0 {
		return -1
	}
	return bytes.IndexByte(text, d.quote)
}

// skipTo passes rows until the next one starts at or after offset, or the text ends.
func (p *csvParser) skipTo(offset int64) error {
	for p.rowEnd() < offset {
		// Up to the next quote, every line is a row.
		plain := p.buffer[p.to:min(int64(len(p.buffer)), offset-p.base)]
		if quote := p.firstQuote(plain); quote >= 0 {
			plain = plain[:quote]
		}
		if p.to += bytes.LastIndexByte(plain, p.lineEnd) + 1; p.rowEnd() >= offset {
			break
		}
		if err := p.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// appendValue appends a cell's text without its escapes. dst may be the empty start of that text.
func (d *dialect) appendValue(dst []byte, c cell) []byte {
	if !c.escaped {
		return append(dst, c.text...)
	}
	for i := 0; i < len(c.text); i++ {
		b := c.text[i]
		escapes := b == d.escape && b != 0 && i+1 < len(c.text) && (c.text[i+1] == d.quote || c.text[i+1] == d.escape)
		if escapes || b == d.quote {
			i++
		}
		dst = append(dst, c.text[i])
	}
	return dst
}
