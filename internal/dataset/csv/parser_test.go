package csv

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// FuzzCSVParser compares with encoding/csv on all that it accepts, and checks that a probe of any
// tail of a valid file finds the start of a row.
func FuzzCSVParser(f *testing.F) {
	f.Add("a,b\n\"1\n\"\"\",2\n\n\"\n,\",\"\"\n3,\n", uint8(5))
	f.Add("a\"b,\"c\"\n\"\n\"\n\"x\"y", uint8(0))
	f.Fuzz(func(t *testing.T, content string, cut uint8) {
		parser := csvParser{dialect: dialect{delimiter: []byte{','}, lineEnd: '\n', quote: '"'}}
		parser.reset(iotest.OneByteReader(strings.NewReader(content)), 0)
		var rows [][]string
		var ends []int
		err := parser.next()
		for ; err == nil; err = parser.next() {
			var row []string
			for _, c := range parser.cells {
				row = append(row, string(parser.appendValue(nil, c)))
			}
			if ends = append(ends, int(parser.rowEnd())); string(parser.row()) != "\n" {
				rows = append(rows, row)
			}
		}
		valid, from := errors.Is(err, io.EOF), min(int(cut), len(content))
		if n, ok := parser.probe([]byte(content[from:])); valid && ok && !slices.Contains(ends, from+n) {
			t.Fatalf("the probe found %d, but rows end at %v", from+n, ends)
		}
		reference := csv.NewReader(strings.NewReader(content))
		reference.FieldsPerRecord = -1
		// encoding/csv rewrites CRLF inside cells.
		if want, err := reference.ReadAll(); err == nil && !strings.Contains(content, "\r") {
			if !valid || !slices.EqualFunc(rows, want, slices.Equal) {
				t.Fatalf("got %q (valid: %t), want %q", rows, valid, want)
			}
		}
	})
}
