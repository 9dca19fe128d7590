package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
)

var (
	// sparkPart matches the names that Spark gives its files, and captures the id of the job.
	sparkPart = regexp.MustCompile(`^part-\d{5,}-(?:tid-\d+-)?([0-9a-f]{8}-[-0-9a-f]{27})`)
	// programPart matches the names of the parts that Spark, a save and DuckDB write.
	programPart = regexp.MustCompile(`^(part-\d{5,}|data_\d+\.)`)
)

// csvFile is one file whose header has been read.
type csvFile struct {
	*csvParser
	in *fileformat.Input
	// width is the number of cells in a row, or 0 for a file with no rows.
	width   int
	columns []csvColumn
	// headerIsFirstRow means that the header was taken on trust.
	headerIsFirstRow bool
	// byProgram means that no person or spreadsheet wrote the file, so a row of empty cells is a row of nulls.
	byProgram bool
	// These mark the two kinds of quoted cell that could mean something else, where no setting decides.
	doubtsBackslash, doubtsLineBreak bool
}

// csvColumn is a column that the rows get.
type csvColumn struct {
	name string
	cell int
	// unnamed columns are left out if they are empty all the way down: spreadsheets pad rows with them.
	unnamed bool
}

// openFile reads up to the first row of data.
func openFile(in *fileformat.Input, t *fileformat.Text, format dag.Format, parser *csvParser) (*csvFile, error) {
	f := &csvFile{csvParser: parser, in: in}
	parser.reset(t, t.Start)
	if err := parser.refill(); err != nil {
		return nil, err
	}
	f.learnDialect(format)
	err := f.nextRow()
	if err == nil {
		err = f.learnColumns(format)
	}
	if errors.Is(err, io.EOF) {
		return f, nil
	}
	return f, f.locate(err)
}

// nextRow moves to the next row that counts.
func (f *csvFile) nextRow() error {
	for {
		if err := f.next(); err != nil || !f.skips() {
			return err
		}
	}
}

// skips reports whether the current row is no row of the table.
func (f *csvFile) skips() bool {
	return f.blank() && (!f.byProgram || len(f.cells) == 1 && f.width != 1)
}

// learnDialect knows Excel's two ways: a first line such as "sep=;", and CR alone between rows.
func (f *csvFile) learnDialect(format dag.Format) {
	name := strings.ToLower(storage.BaseName(f.in.Path))
	f.dialect = dialect{delimiter: []byte(format.Delimiter), lineEnd: '\n', quote: '"'}
	if format.Delimiter == "" {
		f.delimiter = []byte{','}
		if strings.HasSuffix(name, ".tsv") || strings.Contains(name, ".tsv.") {
			f.delimiter[0] = '\t'
		}
	}
	if format.Quote != nil {
		f.quote = firstByte(*format.Quote)
	}
	if escape := firstByte(format.Escape); escape != f.quote {
		f.escape = escape
	}
	if f.mostLinesEndInCR() {
		f.lineEnd = '\r'
	}
	line, length := f.lineFrom(f.buffer, 0)
	if hint, ok := bytes.CutPrefix(line, []byte("sep=")); ok && len(hint) == 1 && hint[0] != f.quote {
		f.delimiter, f.to = bytes.Clone(hint), length
	}
	f.byProgram = programPart.MatchString(name)
	f.doubtsBackslash = f.byProgram && format.Escape == "" && sparkPart.MatchString(name)
	// Files with commas or semicolons are quoted by custom, and their cells often hold those characters.
	f.doubtsLineBreak = !f.byProgram && format.Quote == nil && format.Escape == "" && !bytes.ContainsAny(f.delimiter, ",;")
}

func firstByte(setting string) byte {
	if setting == "" {
		return 0
	}
	return setting[0]
}

// mostLinesEndInCR counts the line ends outside quotes, for as long as CR is ahead.
func (f *csvFile) mostLinesEndInCR() bool {
	opens := []byte{'\r', '\n', ' ', f.quote, f.delimiter[len(f.delimiter)-1]}
	lead, quoted := 0, false
	for i, b := range f.buffer {
		switch {
		case b == f.quote:
			quoted = !quoted && (i == 0 || slices.Contains(opens, f.buffer[i-1]))
		case quoted:
		case b == '\n' && lead == 0:
			return false
		case b == '\n':
			lead--
		case b == '\r' && i+1 < len(f.buffer) && f.buffer[i+1] != '\n' && f.buffer[i+1] != '\r':
			lead++
		}
	}
	return lead > 0
}

// checkRow refuses the current row if it does not fit the table, or if its quotes can be read in two ways.
func (f *csvFile) checkRow() error {
	if len(f.cells) != f.width {
		return f.ragged()
	}
	for _, c := range f.cells {
		if f.doubtsBackslash && c.quoted && (bytes.Contains(c.text, []byte(`\\`)) || bytes.Contains(c.text, []byte{'\\', f.quote})) {
			return syntaxError(`a quoted cell holds a backslash: ` + escapeAdvice + `, or else escape: '"'`)
		}
	}
	if f.doubtsLineBreak && f.linesCouldBeRows() {
		return syntaxError(`a quoted cell runs over several lines, each of which could be a row: ` + noQuoteAdvice + `, or else quote: '"'`)
	}
	return nil
}

// linesCouldBeRows reports whether the current row would be several whole rows if it had no quotes.
func (f *csvFile) linesCouldBeRows() bool {
	row := bytes.TrimRight(f.row(), "\r\n")
	if f.width == 1 || bytes.IndexByte(row, f.lineEnd) < 0 {
		return false
	}
	for line := range bytes.SplitSeq(row, []byte{f.lineEnd}) {
		if bytes.Count(line, f.delimiter) != f.width-1 && !record.Blank(line) {
			return false
		}
	}
	return true
}

func (f *csvFile) ragged() error {
	message := fmt.Sprintf("the row has %d cells, not %d like the first", len(f.cells), f.width)
	switch {
	case slices.ContainsFunc(f.cells, func(c cell) bool { return c.quoted && bytes.ContainsAny(c.text, "\\\r\n") }):
		message += ": " + f.quoteAdvice(f.row())
	case f.headerIsFirstRow && len(f.cells) > f.width && f.rowStart() < maxTitleBytes:
		message += "; if the first is a title, " + titleAdvice
	}
	return syntaxError(message)
}

// locate ties a syntax error to the current row.
func (f *csvFile) locate(err error) error {
	syntax, ok := errors.AsType[syntaxError](err)
	if !ok {
		return err
	}
	rest := f.buffer[f.from:]
	if syntax == errOpenQuote {
		syntax += syntaxError(": " + f.quoteAdvice(rest))
	}
	line, _, _ := bytes.Cut(rest, []byte{f.lineEnd})
	return &record.Error{Err: fault.Finalf(fault.BadInput, "%s", syntax), Record: bytes.Clone(line), Place: f.place(f.rowStart())}
}

func (f *csvFile) place(offset int64) string { return f.in.Place(offset, 0, f.lineEnd) }

func (f *csvFile) failAt(offset int64, format string, args ...any) error {
	return fault.Finalf(fault.BadInput, "%s: %s", f.place(offset), fmt.Sprintf(format, args...))
}
