package csv

import (
	"bytes"
	"errors"
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
)

// A line end may lie inside a quoted cell, so the start of a row cannot be seen from nearby bytes
// alone. Three ways find one, the cheapest first:
//
//  1. Parse a window twice, as if inside quotes and as if outside. Where both readings meet at a row
//     end, or one is impossible, the answer is certain.
//  2. In a file too large to scan, take a long stretch of rows without quotes to be outside them. The
//     task that reads up to the cut checks this, so a wrong guess fails and never misreads.
//  3. Scan from the previous cut, which is fast exactly where the first way fails: with few quotes.
const (
	probeBytes     = 64 << 10
	quoteFreeBytes = 1 << 20
	exactScanBytes = 1 << 30
)

// alignCSV moves each cut forward to the start of a row. Files up to scanLimit are never guessed at.
func alignCSV(in *fileformat.Input, format dag.Format, cuts []int64, scanLimit int64) error {
	t, err := in.Text()
	if err != nil {
		return err
	}
	file, err := openFile(in, t, format, &csvParser{})
	t.Close()
	if err != nil {
		return err
	}
	if !t.Seekable || file.width == 0 {
		fileformat.MoveCuts(cuts, in.Size)
		return nil
	}
	previous := file.rowEnd()
	for i, cut := range cuts {
		if cut > previous {
			if previous, err = file.rowStartAfter(previous, cut, in.Size > scanLimit); err != nil {
				return err
			}
		}
		cuts[i] = previous
	}
	return nil
}

// rowStartAfter finds a row that starts at or soon after cut, given that one starts at known.
func (t *csvFile) rowStartAfter(known, cut int64, mayGuess bool) (int64, error) {
	sizes := []int64{probeBytes}
	if mayGuess {
		sizes = append(sizes, quoteFreeBytes)
	}
	for _, size := range sizes {
		if cut-known < size {
			break
		}
		window := make([]byte, min(size, t.in.Size-cut))
		if _, err := t.in.ReadAt(window, cut); err != nil {
			return 0, err
		}
		if n, ok := t.probe(window); ok {
			return cut + int64(n), nil
		}
		if n := bytes.IndexByte(window, t.lineEnd); n >= 0 && len(window) == quoteFreeBytes && t.plainRows(window[n+1:]) {
			return cut + int64(n) + 1, nil
		}
	}
	rest := t.in.RawText(known, t.in.Size)
	defer rest.Close()
	t.reset(rest, known)
	if err := t.skipTo(cut); err != nil {
		return 0, t.locate(err)
	}
	return t.rowEnd(), nil
}

// plainRows reports whether text has no quote, and starts with lines that would all be rows of the
// table, as those within a long cell hardly ever would.
func (t *csvFile) plainRows(text []byte) bool {
	if t.firstQuote(text) >= 0 {
		return false
	}
	sample := text[:min(len(text), probeBytes)]
	lines := csvParser{dialect: t.dialect}
	lines.reset(bytes.NewReader(sample[:bytes.LastIndexByte(sample, t.lineEnd)+1]), 0)
	rows := 0
	for ; lines.nextFilled() == nil; rows++ {
		if len(lines.cells) != t.width {
			return false
		}
	}
	return rows > 0
}

// probe finds an index in the window where a row must start if the file is valid.
func (d dialect) probe(window []byte) (index int, ok bool) {
	// Whole lines only, so that the end of the window is not taken for the end of a cell.
	first, last := bytes.IndexByte(window, d.lineEnd)+1, bytes.LastIndexByte(window, d.lineEnd)+1
	lines := window[first:last]
	if d.quote == 0 {
		return first, first > 0
	}
	if d.firstQuote(lines) < 0 {
		return 0, false
	}
	outside, inside := &csvParser{dialect: d}, &csvParser{dialect: d}
	outside.reset(bytes.NewReader(lines), int64(first))
	inside.reset(io.MultiReader(bytes.NewReader([]byte{d.quote}), bytes.NewReader(lines)), int64(first)-1)
	for outside.rowEnd() != inside.rowEnd() {
		behind, ahead := outside, inside
		if inside.rowEnd() < outside.rowEnd() {
			behind, ahead = inside, outside
		}
		err := behind.next()
		if errors.Is(err, io.EOF) || errors.Is(err, errOpenQuote) {
			return 0, false
		}
		if err != nil {
			return int(ahead.rowEnd()), true
		}
	}
	return int(outside.rowEnd()), true
}
