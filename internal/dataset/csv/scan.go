package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"dagjob.dev/dagjob/internal/table"
)

// The code in this file is a quicker way through the usual rows. It first lists the offsets of all
// delimiters, line ends and quotes, without a branch for each byte, and then walks that list. It leaves
// every row that is in any way unusual to csvParser, which alone decides what is an error.

const (
	everyByte = 0x0101010101010101
	lowSeven  = 0x7f7f7f7f7f7f7f7f
	// gatherBits moves the lowest bit of each byte of a word into its top byte.
	gatherBits = 0x0102040810204080
	blockBytes = 64
)

// scannable reports whether scanRow can read the dialect.
func (d *dialect) scannable() bool {
	return len(d.delimiter) == 1 && d.delimiter[0] < 0x80 && !d.spaced
}

// findMarks lists the offsets of the delimiters, line ends and quotes in data, from an offset on.
func (d *dialect) findMarks(marks []uint32, data []byte, from int) []uint32 {
	delimiter, quote := d.delimiter[0], d.quote
	if quote == 0 {
		quote = delimiter
	}
	delimiters, lineEnds, quotes := uint64(delimiter)*everyByte, uint64(d.lineEnd)*everyByte, uint64(quote)*everyByte
	marks = table.Sized(marks, len(data)-from)
	count := 0
	for ; from+blockBytes <= len(data); from += blockBytes {
		block := (*[blockBytes]byte)(data[from:])
		var found uint64
		for i := 0; i < blockBytes; i += 8 {
			// The three characters are ASCII. The sum sets the top bit of each byte that differs from one.
			word := binary.LittleEndian.Uint64(block[i:])
			low := word & lowSeven
			others := ((low^delimiters)+lowSeven)&((low^lineEnds)+lowSeven)&((low^quotes)+lowSeven) | word
			found = found>>8 | (^others>>7&everyByte*gatherBits)&(0xff<<56)
		}
		for ; found != 0; found &= found - 1 {
			marks[count] = uint32(from + bits.TrailingZeros64(found))
			count++
		}
	}
	for ; from < len(data); from++ {
		if b := data[from]; b == delimiter || b == d.lineEnd || b == quote {
			marks[count] = uint32(from)
			count++
		}
	}
	return marks[:count]
}

// scanRow fills cells from the row at start, given the marks from there on. It returns how many marks
// the row has, of which the last is its line end, or 0 if the row is one for the parser.
func (f *csvFile) scanRow(cells []table.Span, marks []uint32, start uint32) (used int) {
	data, delimiter, rowStart, last := f.buffer, f.delimiter[0], start, len(cells)-1
	// An escape can hide a quote, and a backslash in one of Spark's files calls for a check.
	special := f.escape
	if f.doubtsBackslash {
		special = '\\'
	}
	for column := range cells {
		if used >= len(marks) {
			return 0
		}
		end := marks[used]
		used++
		if data[end] == delimiter && column < last {
			cells[column], start = table.Span{Start: start, End: end}, end+1
			continue
		}
		quoted := end == start && data[end] == f.quote
		if quoted {
			for used < len(marks) && data[marks[used]] == delimiter {
				used++
			}
			if used+1 >= len(marks) || data[marks[used]] != f.quote {
				return 0
			}
			cells[column] = table.Span{Start: start + 1, End: marks[used]}
			if special != 0 && bytes.IndexByte(data[start:marks[used]], special) >= 0 {
				return 0
			}
			start, end = marks[used]+1, marks[used+1]
			used += 2
			if start == end && data[end] == delimiter && column < last {
				start++
				continue
			}
		}
		if data[end] != f.lineEnd || column < last {
			return 0
		}
		for end > start && (data[end-1] == '\r' || data[end-1] == '\n') {
			end--
		}
		switch {
		case quoted && end > start:
			return 0
		case quoted:
		case end-rowStart == uint32(last), last == 0 && data[start] <= ' ':
			return 0 // The row may be blank.
		default:
			cells[column] = table.Span{Start: start, End: end}
		}
	}
	return used
}
