package tpch

import (
	"bufio"
	"strconv"
	"time"
)

// day counts from 1992-01-01, the first date in any table.
type day int

const (
	// today is 1995-06-17. It decides which lines have been shipped, and which may have come back.
	today day = 1263
	// lastDay is 1998-12-31.
	lastDay day = 2556
)

var dates = func() (all [lastDay + 1]string) {
	for d := range all {
		all[d] = time.Date(1992, 1, 1+d, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return all
}()

// rowWriter builds a line, value by value.
type rowWriter struct {
	out  *bufio.Writer
	line []byte
}

func (w *rowWriter) text(value string) *rowWriter {
	w.line = append(append(w.line, value...), '|')
	return w
}

func (w *rowWriter) integer(value int) *rowWriter {
	w.line = append(strconv.AppendInt(w.line, int64(value), 10), '|')
	return w
}

func (w *rowWriter) hundredths(value int) *rowWriter {
	if value < 0 {
		w.line, value = append(w.line, '-'), -value
	}
	w.line = append(strconv.AppendInt(w.line, int64(value/100), 10), '.', byte('0'+value/10%10), byte('0'+value%10), '|')
	return w
}

func (w *rowWriter) date(d day) *rowWriter { return w.text(dates[d]) }

func (w *rowWriter) end() {
	w.line[len(w.line)-1] = '\n'
	// A bufio.Writer keeps its first error for Flush.
	_, _ = w.out.Write(w.line)
	w.line = w.line[:0]
}
