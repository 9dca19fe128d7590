package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	// maxTitleRows is how far down a header is looked for.
	maxTitleRows = 20
	// usualDelimiters are those whose presence in a lone header cell means that the wrong one was set.
	usualDelimiters = ",;\t|"
	// maxNamesShown keeps an error about a wide table short.
	maxNamesShown = 30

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
	in *input
	// width is the number of cells in a row, or 0 for a file with no rows.
	width   int
	columns []csvColumn
}

// defaultName is Spark's name for a column that has none.
func defaultName(index int) string { return fmt.Sprintf("_c%d", index) }

func jsonKey(name string) []byte { return append(record.AppendString(nil, []byte(name)), ':') }

func delimiterFor(format dag.Format, path string) string {
	switch name := strings.ToLower(baseName(path)); {
	case format.Delimiter != "":
		return format.Delimiter
	case strings.HasSuffix(name, ".tsv"), strings.Contains(name, ".tsv."):
		return "\t"
	default:
		return ","
	}
}

// openTable reads up to the first row of data.
func openTable(in *input, t *text, format dag.Format, parser *csvParser) (*csvTable, error) {
	table := &csvTable{csvParser: parser, in: in}
	parser.reset(t, t.start)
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
	t.dialect = dialect{delimiter: []byte(delimiterFor(format, t.in.path)), lineEnd: '\n'}
	for i, quoted := 0, false; i < len(t.buffer) && (quoted || t.buffer[i] != '\n'); i++ {
		quoted = quoted != (t.buffer[i] == '"')
		if !quoted && t.buffer[i] == '\r' && i+1 < len(t.buffer) && t.buffer[i+1] != '\n' && t.buffer[i+1] != '\r' {
			t.lineEnd = '\r'
			break
		}
	}
	line, length := t.lineFrom(t.buffer, 0)
	if hint, ok := bytes.CutPrefix(line, []byte("sep=")); ok && len(hint) == 1 && hint[0] != '"' {
		t.delimiter, t.to = bytes.Clone(hint), length
	}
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
	return fault.Finalf(fault.BadInput, "%s: %s", t.in.place(offset, 0, t.lineEnd), fmt.Sprintf(format, args...))
}

func (t *csvTable) learnColumns(format dag.Format) error {
	switch row := t.row(); {
	case bytes.IndexByte(row, 0) >= 0:
		return syntaxError("the text holds NUL bytes, as UTF-16 without a byte-order mark does: save the file as UTF-8")
	case !utf8.Valid(row):
		return errNotUTF8
	case !format.Header:
		return t.nameByPosition(format)
	case len(format.Columns) > 0:
		return t.findHeader(format.Columns)
	default:
		return t.takeHeader()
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
		name := defaultName(i)
		if len(format.Columns) > 0 {
			name = format.Columns[i].Name
		}
		t.columns = append(t.columns, csvColumn{key: jsonKey(name), cell: i})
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

func (t *csvTable) takeHeader() error {
	if err := t.checkDelimiter(); err != nil {
		return err
	}
	names, start := t.names(), t.rowStart()
	t.width = len(names)
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		unnamed := name == ""
		if unnamed {
			name = defaultName(i)
		}
		if seen[name] {
			return syntaxError(fmt.Sprintf("the header has the name %q twice: rename one, or list the other columns in columns", name))
		}
		seen[name] = true
		t.columns = append(t.columns, csvColumn{key: jsonKey(name), cell: i, unnamed: unnamed})
	}
	// A title cannot be told from the header of a table whose rows are ragged, so it is not skipped.
	if err := t.nextFilled(); err != nil {
		return err
	}
	lone := !slices.ContainsFunc(names[1:], func(name string) bool { return name != "" })
	if lone && slices.ContainsFunc(t.cells[1:], func(c cell) bool { return len(c.text) > 0 }) || lone && t.width > 2 {
		return t.failAt(start, "%q seems to be a title above the header: remove it, or list columns, which makes the row that holds those names the header", names[0])
	}
	if len(t.cells) != t.width {
		return syntaxError(t.ragged() + "; if a title stands above the header, remove it or list columns")
	}
	if t.width == 1 {
		// A title also hides the header of a file with another delimiter.
		if name := names[0]; strings.Contains(name, " ") && bytes.Count(t.row(), []byte{';'})+bytes.Count(t.row(), []byte{'\t'}) > 1 {
			if err := t.checkDelimiter(); err != nil {
				return err
			}
		}
	}
	t.unread()
	return nil
}

func (t *csvTable) ragged() string {
	return fmt.Sprintf("the row has %d cells, not %d like the first: %s", len(t.cells), t.width, record.Excerpt(bytes.TrimRight(t.row(), "\r\n")))
}

// findHeader takes the first row that holds all the wanted names.
func (t *csvTable) findHeader(wanted []dag.Column) error {
	var closest func() error
	mostFound := -1
	for range maxTitleRows {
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
			names[i] = defaultName(i)
		}
	}
	for _, column := range wanted {
		if index, why := findName(names, column.Name); why == "" {
			columns = append(columns, csvColumn{key: jsonKey(column.Name), cell: index})
		} else if problem == "" {
			problem = why
		}
	}
	return columns, problem
}

// findName looks for the exact name, and failing that for the same in another letter case.
func findName(names []string, wanted string) (index int, problem string) {
	for _, same := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return strings.EqualFold(name, wanted) },
	} {
		if index = slices.IndexFunc(names, same); index < 0 {
			continue
		}
		if slices.ContainsFunc(names[index+1:], same) {
			return 0, fmt.Sprintf("two columns are named %q: rename one", wanted)
		}
		return index, ""
	}
	return 0, fmt.Sprintf("there is no column %q among %.80q", wanted, names[:min(len(names), maxNamesShown)])
}
