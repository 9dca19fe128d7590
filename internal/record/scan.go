package record

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"dagjob.dev/dagjob/internal/fault"
)

// The scanners here check JSON while they pass over it, so that finding fields costs no second
// pass. Each takes the offset of a token and returns the offset after it, or broken.
// They accept NaN, Infinity and -Infinity as numbers, since Python writes them.
const broken = -1

// maxDepth bounds the stack that a record can use. It is encoding/json's limit.
const maxDepth = 10000

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func notAnObject(record []byte) error {
	return &Error{Err: fault.Finalf(fault.BadInput, "a record is not one valid JSON object"), Record: slices.Clone(record)}
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\t' || data[i] == '\r' || data[i] == '\n') {
		i++
	}
	return i
}

// afterColon finds the value that follows a member's name.
func afterColon(data []byte, i int) int {
	if i < 0 {
		return broken
	}
	if i = skipSpace(data, i); i == len(data) || data[i] != ':' {
		return broken
	}
	if i = skipSpace(data, i+1); i == len(data) {
		return broken
	}
	return i
}

// afterElement finds the next element of an object or array, or else its end.
func afterElement(data []byte, i int, closer byte) (next int, more bool) {
	if i < 0 {
		return broken, false
	}
	switch i = skipSpace(data, i); {
	case i == len(data):
		return broken, false
	case data[i] == ',':
		return skipSpace(data, i+1), true
	case data[i] == closer:
		return i + 1, false
	default:
		return broken, false
	}
}

// plainEnd finds the first quote, backslash or control byte from i on, eight bytes at a time.
func plainEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		// Flipping bit 1 moves the quote to just above the control bytes.
		low, backslash := (word^(2*lowBits))-0x21*lowBits, (word^('\\'*lowBits))-lowBits
		if found := (low | backslash) &^ word & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

func scanString(data []byte, i int) (end int, escaped bool) {
	for i++; ; escaped = true {
		i = plainEnd(data, i)
		switch {
		case i < len(data) && data[i] == '"':
			return i + 1, escaped
		case i+1 >= len(data) || data[i] != '\\':
			return broken, false
		case unescapes[data[i+1]] != 0:
			i += 2
		case codeUnit(data[i:]) >= 0:
			i += len(`\u0000`)
		default:
			return broken, false
		}
	}
}

func scanValue(data []byte, i, depth int) int {
	if i < 0 || i >= len(data) {
		return broken
	}
	switch data[i] {
	case '"':
		end, _ := scanString(data, i)
		return end
	case '{':
		return scanNested(data, i, depth+1, '}')
	case '[':
		return scanNested(data, i, depth+1, ']')
	case 't':
		return scanWord(data, i, "true")
	case 'f':
		return scanWord(data, i, "false")
	case 'n':
		return scanWord(data, i, "null")
	case 'N':
		return scanWord(data, i, "NaN")
	case 'I':
		return scanWord(data, i, "Infinity")
	default:
		return scanNumber(data, i)
	}
}

func scanNested(data []byte, i, depth int, closer byte) int {
	if i = skipSpace(data, i+1); i == len(data) || depth > maxDepth {
		return broken
	}
	if data[i] == closer {
		return i + 1
	}
	for more := true; more; {
		if closer == '}' {
			if i == len(data) || data[i] != '"' {
				return broken
			}
			i, _ = scanString(data, i)
			i = afterColon(data, i)
		}
		i, more = afterElement(data, scanValue(data, i, depth), closer)
	}
	return i
}

func scanWord(data []byte, i int, word string) int {
	if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
		return end
	}
	return broken
}

func scanNumber(data []byte, i int) int {
	if data[i] == '-' {
		if i++; i < len(data) && data[i] == 'I' {
			return scanWord(data, i, "Infinity")
		}
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else if i = scanDigits(data, i); i < 0 {
		return broken
	}
	if i < len(data) && data[i] == '.' {
		if i = scanDigits(data, i+1); i < 0 {
			return broken
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return scanDigits(data, i)
	}
	return i
}

func scanDigits(data []byte, start int) int {
	i := start
	for ; i+8 <= len(data); i += 8 {
		// Only a digit is left below 10.
		word := binary.LittleEndian.Uint64(data[i:i+8]) ^ '0'*lowBits
		if others := (word + (0x80-10)*lowBits | word) & highBits; others != 0 {
			i += bits.TrailingZeros64(others) / 8
			break
		}
	}
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return broken
	}
	return i
}
