package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// maxTitleRows is how far down a header is looked for, and maxTitleBytes how far down a ragged
	// row may be that header.
	maxTitleRows  = 20
	maxTitleBytes = 2 << 10
	titleAdvice   = "remove it, or list columns, which makes the row that holds those names the header"
	// usualDelimiters are those whose presence in a lone header cell means that the wrong one was set.
	usualDelimiters = ",;\t|"

	errNotUTF8 = syntaxError("the text is not UTF-8: save the file as UTF-8, or convert it with iconv")
)

// csvColumn is one member of the records.
type csvColumn struct {
	// key is the member's name in JSON, with its colon.
	key  []byte
	cell int
	// unnamed columns are left out where they are empty: spreadsheets pad rows with them.
	unnamed bool
}

// csvTable reads one file.
type csvTable struct {
	*csvParser
	in *fileformat.Input
	// width is the number of cells in a row, or 0 for a file with no rows.
	width   int
	columns []csvColumn
	// headerIsFirstRow means that the header was taken on trust.
	headerIsFirstRow bool
}

func delimiterFor(format dag.Format, path string) string {
	switch name := strings.ToLower(storage.BaseName(path)); {
	case format.Delimiter != "":
		return format.Delimiter
	case strings.HasSuffix(name, ".tsv"), strings.Contains(name, ".tsv."):
		return "\t"
	default:
		return ","
	}
}

// openTable reads up to the first row of data.
func openTable(in *fileformat.Input, t *fileformat.Text, format dag.Format, parser *csvParser) (*csvTable, error) {
	table := &csvTable{csvParser: parser, in: in}
	parser.reset(t, t.Start)
	if err := parser.refill(); err != nil {
		return nil, err
	}
	table.learnDialect(format)
	err := table.nextFilled()
	if err == nil {
		err = table.learnColumns(format)
	}
	if errors.Is(err, io.EOF) {
		return table, nil
	}
	return table, table.locate(err)
}

// learnDialect knows Excel's two ways: a first line such as "sep=;", and CR alone between rows.
func (t *csvTable) learnDialect(format dag.Format) {
	t.dialect = dialect{delimiter: []byte(delimiterFor(format, t.in.Path)), lineEnd: '\n'}
	if t.mostLinesEndInCR() {
		t.lineEnd = '\r'
	}
	line, length := t.lineFrom(t.buffer, 0)
	if hint, ok := bytes.CutPrefix(line, []byte("sep=")); ok && len(hint) == 1 && hint[0] != '"' {
		t.delimiter, t.to = bytes.Clone(hint), length
	}
}

// mostLinesEndInCR counts the line ends outside quotes, for as long as CR is ahead.
func (t *csvTable) mostLinesEndInCR() bool {
	opens := append([]byte("\r\n\" "), t.delimiter[len(t.delimiter)-1])
	lead, quoted := 0, false
	for i, b := range t.buffer {
		switch {
		case b == '"':
			quoted = !quoted && (i == 0 || slices.Contains(opens, t.buffer[i-1]))
		case quoted:
		case b == '\n' && lead == 0:
			return false
		case b == '\n':
			lead--
		case b == '\r' && i+1 < len(t.buffer) && t.buffer[i+1] != '\n' && t.buffer[i+1] != '\r':
			lead++
		}
	}
	return lead > 0
}

// locate gives a syntax error the place of the current row.
func (t *csvTable) locate(err error) error {
	var syntax syntaxError
	if errors.As(err, &syntax) {
		return t.failAt(t.rowStart(), "%s", syntax)
	}
	return err
}

func (t *csvTable) failAt(offset int64, format string, args ...any) error {
	return fault.Finalf(fault.BadInput, "%s: %s", t.in.Place(offset, 0, t.lineEnd), fmt.Sprintf(format, args...))
}

func (t *csvTable) learnColumns(format dag.Format) error {
	switch row := t.row(); {
	case bytes.IndexByte(row, 0) >= 0:
		return syntaxError("the text holds NUL bytes, as UTF-16 without a byte-order mark does: save the file as UTF-8")
	case !utf8.Valid(row):
		return errNotUTF8
	case !format.Header:
		return t.nameByPosition(format)
	case slices.ContainsFunc(t.cells, func(c cell) bool { return !c.quoted && bytes.ContainsAny(c.text, "\r\n") }):
		return syntaxError("the header holds a line break outside quotes: end all lines in the same way")
	case len(format.Columns) > 0:
		return t.findHeader(format.Columns)
	default:
		return t.takeHeader(format)
	}
}

// checkDelimiter refuses a row of one cell that another delimiter would cut.
func (t *csvTable) checkDelimiter() error {
	if len(t.cells) > 1 || t.cells[0].quoted {
		return nil
	}
	best, most := "", 0
	for _, other := range usualDelimiters {
		if n := bytes.Count(t.cells[0].text, []byte{byte(other)}); n > most {
			best, most = string(other), n
		}
	}
	if most == 0 {
		return nil
	}
	return t.failAt(t.rowStart(), "the row holds %q but not the delimiter %q: set delimiter: %q", best, t.delimiter, best)
}

func (t *csvTable) nameByPosition(format dag.Format) error {
	// Naming one column says that one is meant.
	if len(format.Columns) != 1 {
		if err := t.checkDelimiter(); err != nil {
			return err
		}
	}
	t.width = len(t.cells)
	if named := len(format.Columns); named > 0 && named != t.width {
		return syntaxError(fmt.Sprintf("the row has %d cells but columns names %d: without a header, it must name them all", t.width, named))
	}
	for i := range t.width {
		name := fileformat.DefaultName(i)
		if len(format.Columns) > 0 {
			name = format.Columns[i].Name
		}
		t.columns = append(t.columns, csvColumn{key: fileformat.JSONKey(name), cell: i})
	}
	t.unread()
	return nil
}

// names reads the current row as a header.
func (t *csvTable) names() []string {
	names := make([]string, len(t.cells))
	for i, c := range t.cells {
		names[i] = string(c.appendValue(nil))
		if !c.quoted {
			names[i] = strings.TrimSpace(names[i])
		}
	}
	return names
}

func (t *csvTable) takeHeader(format dag.Format) error {
	if err := t.learnSpacing(); err != nil {
		return err
	}
	if err := t.checkDelimiter(); err != nil {
		return err
	}
	names, start := t.names(), t.rowStart()
	t.width = len(names)
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		unnamed := name == ""
		if unnamed {
			name = fileformat.DefaultName(i)
		}
		if seen[name] {
			return syntaxError(fmt.Sprintf("the header has the name %q twice: rename one, or list the other columns in columns", name))
		}
		seen[name] = true
		t.columns = append(t.columns, csvColumn{key: fileformat.JSONKey(name), cell: i, unnamed: unnamed})
	}
	if err := t.nextFilled(); err != nil {
		return err
	}
	t.unread()
	t.headerIsFirstRow = true
	if problem := t.doubtHeader(names, format); problem != "" {
		return t.failAt(start, "%s", problem)
	}
	return nil
}

// doubtHeader compares the names with the row below them. A title cannot be told for sure from the
// header of a table with faults, so it is never skipped unasked.
func (t *csvTable) doubtHeader(names []string, format dag.Format) (problem string) {
	var named, nameless int
	for i, name := range names {
		if name != "" {
			named++
		}
		if name == "" && named > 0 && i < len(t.cells) && len(t.cells[i].text) > 0 {
			nameless++
		}
	}
	first := t.cells[0]
	switch {
	case named == 1 && names[0] != "" && len(t.cells) > 1, nameless >= max(named, 2):
		return fmt.Sprintf("%q seems to be a title above the header: %s", strings.TrimSpace(strings.Join(names, " ")), titleAdvice)
	case len(names) == 1 && format.Delimiter == "" && !first.quoted && bytes.ContainsAny(first.text, ";\t"):
		return fmt.Sprintf("%q is a title above rows with another delimiter, or the header of a single column: set delimiter to say which, as the next row is %s", names[0], record.Excerpt(first.text))
	}
	return ""
}

func (t *csvTable) ragged() error {
	message := fmt.Sprintf("the row has %d cells, not %d like the first: %s", len(t.cells), t.width, record.Excerpt(bytes.TrimRight(t.row(), "\r\n")))
	if t.headerIsFirstRow && len(t.cells) > t.width && t.rowStart() < maxTitleBytes {
		message += "; if the first is a title, " + titleAdvice
	}
	return syntaxError(message)
}

// learnSpacing takes a header written like "a, b, c" to mean that a space belongs to the delimiter.
func (t *csvTable) learnSpacing() error {
	bare := func(c cell) bool { return c.quoted || !bytes.HasPrefix(c.text, []byte{' '}) }
	if t.spaced = len(t.cells) > 1 && !slices.ContainsFunc(t.cells[1:], bare); !t.spaced {
		return nil
	}
	t.unread()
	return t.next()
}

// findHeader takes the first row that holds all the wanted names.
func (t *csvTable) findHeader(wanted []dag.Column) error {
	var closest func() error
	mostFound := -1
	for range maxTitleRows {
		if err := t.learnSpacing(); err != nil {
			return err
		}
		names, start := t.names(), t.rowStart()
		columns, problem := pickColumns(names, wanted)
		if problem == "" {
			t.columns, t.width = columns, len(names)
			return nil
		}
		if len(columns) > mostFound {
			mostFound, closest = len(columns), func() error { return t.failAt(start, "%s", problem) }
		}
		if mostFound == 0 && bytes.Contains(t.row(), []byte(wanted[0].Name)) {
			if err := t.checkDelimiter(); err != nil {
				return err
			}
		}
		t.spaced = false
		var syntax syntaxError
		if err := t.nextFilled(); errors.Is(err, io.EOF) || errors.As(err, &syntax) {
			break
		} else if err != nil {
			return err
		}
	}
	return closest()
}

// pickColumns gives the wanted columns that it finds, and why it does not find them all.
func pickColumns(names []string, wanted []dag.Column) (columns []csvColumn, problem string) {
	for i, name := range names {
		if name == "" {
			names[i] = fileformat.DefaultName(i)
		}
	}
	for _, column := range wanted {
		if index, why := fileformat.FindName(names, column.Name); why == "" {
			columns = append(columns, csvColumn{key: fileformat.JSONKey(column.Name), cell: index})
		} else if problem == "" {
			problem = why
		}
	}
	return columns, problem
}
