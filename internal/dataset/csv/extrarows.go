package csv

import (
	"regexp"
	"slices"

	"dagjob.dev/dagjob/internal/table"
)

// People put a row of units below a header, and one of totals at the end. Read as data, they would
// change counts and sums. They are refused and never dropped, as they might be data after all.

const extraRowAdvice = "remove it, or list columns to read it as data"

var (
	totalLabel = regexp.MustCompile(`(?i)^ *((grand )?totals?|sum):? *$`)
	// amountShape matches a number as a spreadsheet shows it.
	amountShape = regexp.MustCompile(`^[^\pL\d]*\d[^\pL]*$`)
	unitShape   = regexp.MustCompile(`^\D{1,12}$`)
	noValue     = regexp.MustCompile(`(?i)^ *(n/?a|#n/a|nan|null|none|nil|unknown|missing|-?inf(inity)?|\\n|[-?.]*) *$`)
)

// mayHaveExtraRows is false once the step lists its columns, which is the way to overrule these checks.
func (f *csvFile) mayHaveExtraRows() bool { return f.headerIsFirstRow && !f.byProgram && f.width > 1 }

// looksLikeTotal reports whether a row has a word such as Total, and after it only amounts.
func (f *csvFile) looksLikeTotal(cells []table.Span) bool {
	filled := 0
	for _, cell := range cells {
		if cell.Start == cell.End {
			continue
		}
		shape := amountShape
		if filled++; filled == 1 {
			shape = totalLabel
		}
		if !f.mayHaveExtraRows() || !shape.Match(f.buffer[cell.Start:cell.End]) {
			return false
		}
	}
	return filled > 1
}

// checkForUnits refuses a first row that has nothing but short words, each above a number. It leaves
// the parser before that row.
func (f *csvFile) checkForUnits() error {
	words := f.names()
	isWord := func(word string) bool { return !noValue.MatchString(word) }
	if !f.mayHaveExtraRows() || !slices.ContainsFunc(words, isWord) ||
		slices.ContainsFunc(words, func(word string) bool { return word != "" && !unitShape.MatchString(word) }) {
		return nil
	}
	start := f.rowStart()
	f.keep = true
	defer func() { f.keep = false; f.rewind(start) }()
	// The second turn reaches the row below. A fault in either is reported when it is read.
	for range 2 {
		if readable := f.nextRow() == nil && len(f.cells) == len(words); !readable {
			return nil
		}
	}
	for i, word := range words {
		if isWord(word) && !valueShape.Match(f.cells[i].text) {
			return nil
		}
	}
	return f.failAt(start, "the row below the header seems to hold units: %s", extraRowAdvice)
}
