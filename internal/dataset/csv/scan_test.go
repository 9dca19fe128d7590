package csv

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/table"
)

// Whatever row the quick way accepts must be one that the parser reads alike, and does not skip.
func TestScanningAgreesWithParsing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	bits := []string{",", ",", "\"", "\"a,\"", "\"\"", "\n", "\n", "\r\n", "\r", "a", "bcdefgh", " ", "\\", "\xac\x8a\xa2", "\x00"}
	scanned := 0
	for range 20_000 {
		var text strings.Builder
		for range random.IntN(60) {
			text.WriteString(bits[random.IntN(len(bits))])
		}
		d := dialect{delimiter: []byte{','}, lineEnd: "\n\r"[random.IntN(2)], quote: "\"\"\x00"[random.IntN(3)], escape: "\x00\\"[random.IntN(2)]}
		f := &csvFile{csvParser: &csvParser{dialect: d, buffer: []byte(text.String()), atEOF: true}}
		for f.next() == nil {
			marks := f.findMarks(nil, f.buffer, f.from)
			for width := 1; width < 5; width++ {
				cells := make([]table.Span, width)
				used := f.scanRow(cells, marks, uint32(f.from))
				if used == 0 {
					continue
				}
				scanned++
				same := slices.EqualFunc(cells, f.cells, func(s table.Span, c cell) bool {
					return string(f.buffer[s.Start:s.End]) == string(f.appendValue(nil, c))
				})
				if !same || f.blank() || int(marks[used-1])+1 != f.to {
					t.Fatalf("%q in %+v: scanned %v", f.row(), d, cells)
				}
			}
		}
		if rest := f.buffer[f.from:]; f.scanRow(make([]table.Span, 2), f.findMarks(nil, f.buffer, f.from), uint32(f.from)) > 0 {
			t.Fatalf("%q in %+v: only the parser refuses it", rest, d)
		}
	}
	if scanned < 10_000 {
		t.Fatalf("only %d rows were scanned", scanned)
	}
}
