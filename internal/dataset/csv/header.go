package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

const (
	// maxTitleRows is how far down a header is looked for, and maxTitleBytes how far down a ragged
	// row may be that header.
	maxTitleRows   = 20
	maxTitleBytes  = 2 << 10
	titleAdvice    = "remove it, or list columns, which makes the row that holds those names the header"
	noHeaderAdvice = "set header: false, or list columns if it is the header"
	// usualDelimiters are those whose presence in a lone header cell means that the wrong one was set.
	usualDelimiters = ",;\t|"

	errNotUTF8 = syntaxError("the text is not UTF-8: save the file as UTF-8, or convert it with iconv")
)

// valueShape matches a number, a date or a timestamp, which are seldom the names of columns.
var valueShape = regexp.MustCompile(`^(-?\d+(\.\d+)?([eE][-+]?\d+)?|\d{4}-\d\d-\d\d([T ]\d\d:.*)?)$`)

func (f *csvFile) learnColumns(format dag.Format) error {
	switch row := f.row(); {
	case bytes.IndexByte(row, 0) >= 0:
		return syntaxError("the text holds NUL bytes, as UTF-16 without a byte-order mark does: save the file as UTF-8")
	case !utf8.Valid(row):
		return errNotUTF8
	case len(f.cells) > table.MaxColumns:
		return syntaxError(fmt.Sprintf("the row has %d cells, and the limit is %d columns", len(f.cells), table.MaxColumns))
	case !format.Header:
		return f.nameByPosition(format)
	case slices.ContainsFunc(f.cells, func(c cell) bool { return !c.quoted && bytes.ContainsAny(c.text, "\r\n") }):
		return syntaxError("the header holds a line break outside quotes: end all lines in the same way")
	case len(format.Columns) > 0:
		return f.findHeader(format.Columns)
	default:
		return f.takeHeader(format)
	}
}

// checkDelimiter refuses a row of one cell that another delimiter would cut.
func (f *csvFile) checkDelimiter() error {
	if len(f.cells) > 1 || f.cells[0].quoted {
		return nil
	}
	best, most := "", 0
	for _, other := range usualDelimiters {
		if n := bytes.Count(f.cells[0].text, []byte{byte(other)}); n > most {
			best, most = string(other), n
		}
	}
	if most == 0 {
		return nil
	}
	return f.failAt(f.rowStart(), "the row holds %q but not the delimiter %q: set delimiter: %q", best, f.delimiter, best)
}

func (f *csvFile) nameByPosition(format dag.Format) error {
	// Naming one column says that one is meant.
	if len(format.Columns) != 1 {
		if err := f.checkDelimiter(); err != nil {
			return err
		}
	}
	f.width = len(f.cells)
	if named := len(format.Columns); named > 0 && named != f.width {
		return syntaxError(fmt.Sprintf("the row has %d cells but columns names %d: without a header, it must name them all", f.width, named))
	}
	for i := range f.width {
		name := fileformat.DefaultName(i)
		if len(format.Columns) > 0 {
			name = format.Columns[i].Name
		}
		f.columns = append(f.columns, csvColumn{name: name, cell: i})
	}
	f.unread()
	return nil
}

// names reads the current row as a header.
func (f *csvFile) names() []string {
	names := make([]string, len(f.cells))
	for i, c := range f.cells {
		names[i] = string(f.appendValue(nil, c))
		if !c.quoted {
			names[i] = strings.TrimSpace(names[i])
		}
	}
	return names
}

func (f *csvFile) takeHeader(format dag.Format) error {
	if err := f.learnSpacing(); err != nil {
		return err
	}
	if err := f.checkDelimiter(); err != nil {
		return err
	}
	names, start := f.names(), f.rowStart()
	f.width = len(names)
	if sparkPart.MatchString(storage.BaseName(f.in.Path)) && slices.ContainsFunc(names, isSparkValue) {
		return syntaxError("the first row seems to be data, as Spark writes no header unless it is asked to: " + noHeaderAdvice)
	}
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		unnamed := name == ""
		if unnamed {
			name = fileformat.DefaultName(i)
		}
		if seen[name] {
			return syntaxError(fmt.Sprintf("the header has the name %.80q twice: rename one, or list the other columns in columns", name))
		}
		seen[name] = true
		f.columns = append(f.columns, csvColumn{name: name, cell: i, unnamed: unnamed})
	}
	if err := f.nextRow(); f.setsAside(err) {
		return nil // A row that cannot be parsed says nothing about the header.
	} else if err != nil {
		return err
	}
	f.unread()
	f.headerIsFirstRow = true
	if problem := f.doubtHeader(names, format); problem != "" {
		return f.failAt(start, "%s", problem)
	}
	return f.checkForUnits()
}

func isSparkValue(name string) bool {
	return name == "" || name == "true" || name == "false" || valueShape.MatchString(name)
}

// doubtHeader compares the names with the row below them. A title cannot be told for sure from the
// header of a table with faults, so it is never skipped unasked.
func (f *csvFile) doubtHeader(names []string, format dag.Format) (problem string) {
	var named, nameless int
	for i, name := range names {
		if name != "" {
			named++
		}
		if name == "" && named > 0 && i < len(f.cells) && len(f.cells[i].text) > 0 {
			nameless++
		}
	}
	first := f.cells[0]
	switch {
	case named == 1 && names[0] != "" && len(f.cells) > 1, nameless >= max(named, 2):
		return fmt.Sprintf("%.80q seems to be a title above the header: %s", strings.TrimSpace(strings.Join(names, " ")), titleAdvice)
	case len(names) == 1 && format.Delimiter == "" && !first.quoted && bytes.ContainsAny(first.text, ";\t"):
		return fmt.Sprintf("%.80q is a title above rows with another delimiter, or the header of a single column: set delimiter to say which", names[0])
	case !f.byProgram && valueShape.MatchString(names[0]) && !countsFromZero(names):
		return "the first row starts with a number or a date, and seems to be data: " + noHeaderAdvice
	}
	return ""
}

// countsFromZero recognises the names that pandas gives to the columns of an array.
func countsFromZero(names []string) bool {
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return false
		}
	}
	return len(names) > 1
}

// learnSpacing takes a header written like "a, b, c" to mean that a space belongs to the delimiter.
func (f *csvFile) learnSpacing() error {
	bare := func(c cell) bool { return c.quoted || !bytes.HasPrefix(c.text, []byte{' '}) }
	if f.spaced = len(f.cells) > 1 && !slices.ContainsFunc(f.cells[1:], bare); !f.spaced {
		return nil
	}
	f.unread()
	return f.next()
}

// header is a row that findHeader has tried.
type header struct {
	columns []csvColumn
	width   int
	spaced  bool
	end     int64
}

// findHeader takes the row that holds most of the wanted names, and else the first. A row can be the
// header only if it has more names than each row above it, which a row of data below a header has not.
func (f *csvFile) findHeader(wanted []dag.Column) error {
	var best *header
	f.keep = true
	defer func() { f.keep = false }()
	for row, mostNames := 0, 0; row < maxTitleRows; row++ {
		if err := f.learnSpacing(); err != nil {
			return err
		}
		names := f.names()
		if count := countNames(names); count > mostNames || best == nil {
			mostNames = count
			columns, err := pickColumns(names, wanted)
			if err != nil {
				return err
			}
			if best == nil || len(columns) > len(best.columns) {
				best = &header{columns, len(names), f.spaced, f.rowEnd()}
			}
		}
		if len(best.columns) == len(wanted) || f.rowEnd() > firstReadBytes {
			break
		}
		if len(best.columns) == 0 && bytes.Contains(f.row(), []byte(wanted[0].Name)) {
			if err := f.checkDelimiter(); err != nil {
				return err
			}
		}
		f.spaced = false
		var syntax syntaxError
		if err := f.nextFilled(); errors.Is(err, io.EOF) || errors.As(err, &syntax) {
			break
		} else if err != nil {
			return err
		}
	}
	f.columns, f.width, f.spaced = best.columns, best.width, best.spaced
	f.rewind(best.end)
	return nil
}

// countNames counts the cells that are filled. pandas leaves the first cell of a header empty, above its index.
func countNames(names []string) (count int) {
	for _, name := range names {
		if name != "" {
			count++
		}
	}
	if names[0] == "" && count == len(names)-1 {
		return len(names)
	}
	return count
}

// pickColumns gives those of the wanted columns that a header has.
func pickColumns(names []string, wanted []dag.Column) (columns []csvColumn, err error) {
	for i, name := range names {
		if name == "" {
			names[i] = fileformat.DefaultName(i)
		}
	}
	for _, column := range wanted {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
			continue
		}
		index, problem := fileformat.FindName(names, column.Name)
		if problem != "" {
			return nil, syntaxError(problem)
		}
		columns = append(columns, csvColumn{name: column.Name, cell: index})
	}
	return columns, nil
}
