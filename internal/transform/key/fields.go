package key

import (
	"bytes"

	"github.com/zeebo/xxh3"
)

// Next splits the first field from a key. It must be an ascending one.
func Next(key []byte) (field, rest []byte) {
	length := 1
	switch tag := key[0]; {
	case tag < tagEarly:
		length = numberLength(key)
	case tag == tagEarly || tag == tagLate:
		length += numberLength(key[1:])
	case tag == tagText:
		for key[length-1] != 0 || key[length] != endOfText {
			length += bytes.IndexByte(key[length:], 0) + 1
		}
		length++
	case tag == tagNested:
		for rest = key[1:]; rest[0] != endNested; {
			_, rest = Next(rest)
		}
		length = len(key) - len(rest) + 1
	}
	return key[:length], key[length:]
}

// Prefix gives the first fields of a key.
func Prefix(key []byte, fields int) []byte {
	rest := key
	for range fields {
		_, rest = Next(rest)
	}
	return key[:len(key)-len(rest)]
}

// DecodeText gives the bytes of a field that is a text.
func DecodeText(field []byte) []byte {
	text := field[1 : len(field)-2]
	if bytes.IndexByte(text, 0) < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte{0, escapedZero}, []byte{0})
}

// AppendByValue appends a field as AsNumbers would have encoded it.
func AppendByValue(dst, field []byte) []byte {
	if field[0] == tagText && mayStartValue[field[1]] {
		if number, ok := spelledNumber(field[1 : len(field)-2]); ok {
			return AppendNumber(dst, number)
		}
	}
	return append(dst, field...)
}

// Hash hashes the first fields of a key. A text hashes as the number that it spells, so that the two
// reach one reducer, which knows whether its field has both. It decides partitions, so changing it
// changes results.
func (e *Encoder) Hash(key []byte, fields int) uint64 {
	if fields == 1 && (key[0] != tagText || !mayStartValue[key[1]]) {
		field, _ := Next(key)
		return xxh3.Hash(field)
	}
	e.scratch = e.scratch[:0]
	for range fields {
		var field []byte
		field, key = Next(key)
		e.scratch = AppendByValue(e.scratch, field)
	}
	return xxh3.Hash(e.scratch)
}

// AppendDescription writes the first fields of a key for a person to read.
func AppendDescription(dst, key []byte, fields int) []byte {
	for i := range fields {
		var field []byte
		if field, key = Next(key); i > 0 {
			dst = append(dst, ", "...)
		}
		switch tag := field[0]; {
		case tag < tagEarly:
			dst = DecodeNumber(field).Append(dst)
		case tag == tagText:
			dst = append(dst, DecodeText(field)...)
		case tag == Null:
			dst = append(dst, "null"...)
		default:
			dst = append(dst, "..."...)
		}
	}
	return dst
}
