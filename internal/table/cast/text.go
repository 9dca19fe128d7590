package cast

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// parser appends the value that a text spells, or reports that it cannot and leaves dst alone.
type parser func(dst *table.Vector, text []byte) bool

func parserOf(to table.Type) parser {
	switch to.Kind {
	case table.Boolean:
		return parseBoolean
	case table.Int, table.Decimal, table.Number:
		return parseNumber
	case table.Float:
		return parseFloat
	case table.Date, table.Timestamp:
		return parseInstant
	case table.Time:
		return parseTime
	case table.Binary:
		return parseBinary
	default:
		return func(*table.Vector, []byte) bool { return false }
	}
}

func trimSpace(text []byte) []byte { return bytes.Trim(text, " \t\r\n") }

func parseBoolean(dst *table.Vector, text []byte) bool {
	switch string(bytes.ToLower(text)) {
	case "true", "t", "yes", "y", "1":
		return appendBoolean(dst, true)
	case "false", "f", "no", "n", "0":
		return appendBoolean(dst, false)
	}
	return false
}

// parseBinary takes the bytes of a text, in which \xNN stands for one.
func parseBinary(dst *table.Vector, text []byte) bool {
	grown := dst.Bytes
	for {
		before, after, escaped := bytes.Cut(text, []byte{'\\'})
		if grown = append(grown, before...); !escaped {
			dst.EndBytes(grown)
			return true
		}
		if len(after) < 3 || after[0] != 'x' {
			return false
		}
		var err error
		if grown, err = hex.AppendDecode(grown, after[1:3]); err != nil {
			return false
		}
		text = after[3:]
	}
}

// fromJSON converts JSON values to a type that is not nested.
func fromJSON(to table.Type) scalar {
	parse := parserOf(to)
	var text []byte
	return func(dst, src *table.Vector, row int) bool {
		switch raw := src.At(row); raw[0] {
		case '"':
			if bytes.IndexByte(raw, '\\') < 0 {
				return parse(dst, raw[1:len(raw)-1])
			}
			text = record.AppendText(text[:0], raw)
			return parse(dst, text)
		case 't', 'f':
			if raw[0] == 't' {
				return isNumber(to.Kind) && parse(dst, []byte("1"))
			}
			return isNumber(to.Kind) && parse(dst, []byte("0"))
		case '[', '{':
			return false
		default:
			if to.Kind == table.Boolean {
				return parseNumber(dst, raw)
			}
			return to.Kind.Numeric() && parse(dst, raw)
		}
	}
}

// AppendString appends a row that is not null as a cast to String spells it.
func AppendString(dst []byte, src *table.Vector, row int) []byte {
	switch t := &src.Type; t.Kind {
	case table.Float:
		return appendFloatString(dst, src.Floats[row], int(t.Bits))
	case table.Timestamp:
		start := len(dst)
		dst = table.AppendTimestamp(dst, src.Ints[row], t.Scale)
		if dst[start+bytes.IndexByte(dst[start:], 'T')] = ' '; t.Zoned {
			return append(dst, "+00"...)
		}
		return dst
	case table.Binary:
		for _, c := range src.At(row) {
			if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
				dst = fmt.Appendf(dst, `\x%02X`, c)
			} else {
				dst = append(dst, c)
			}
		}
		return dst
	case table.List, table.Map, table.Struct:
		return appendNestedString(dst, src, row)
	default:
		return src.AppendText(dst, row)
	}
}

func appendFloatString(dst []byte, value float64, bits int) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(dst, "nan"...)
	case math.IsInf(value, 1):
		return append(dst, "inf"...)
	case math.IsInf(value, -1):
		return append(dst, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	case value == math.Trunc(value):
		return append(strconv.AppendFloat(dst, value, 'f', -1, bits), ".0"...)
	default:
		return strconv.AppendFloat(dst, value, 'f', -1, bits)
	}
}

func appendNestedString(dst []byte, src *table.Vector, row int) []byte {
	brackets := "{}"
	if src.Type.Kind == table.List {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	if src.Type.Kind == table.Struct {
		for i, member := range src.Children {
			dst = append(appendQuoted(dst, []byte(src.Type.Members[i].Name)), ": "...)
			dst = append(appendInner(dst, member, row), ", "...)
		}
	} else {
		for element := int(src.Spans[row].Start); element < int(src.Spans[row].End); element++ {
			if src.Type.Kind == table.Map {
				dst = append(appendInner(dst, src.Children[0], element), '=')
			}
			dst = append(appendInner(dst, src.Children[len(src.Children)-1], element), ", "...)
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(", ")), brackets[1])
}

// appendInner appends a part of a nested value, in quotes if it could be misread without them.
func appendInner(dst []byte, src *table.Vector, row int) []byte {
	if src.IsNull(row) {
		return append(dst, "NULL"...)
	}
	start := len(dst)
	dst = AppendString(dst, src, row)
	text := dst[start:]
	plain := len(text) > 0 && len(trimSpace(text)) == len(text) && !bytes.ContainsAny(text, `"'(),:=[]{}`)
	if src.Type.Kind.Nested() || plain && !bytes.EqualFold(text, []byte("null")) {
		return dst
	}
	return appendQuoted(dst[:start], bytes.Clone(text))
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '\'')
	for _, c := range text {
		if c == '\'' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '\'')
}
