// Package key encodes values so that comparing the bytes compares the values.
//
// The bytes depend on the value and not on its type: 1, 1.0 and 1.00 give the same, and so do a
// timestamp and the same instant as text. The two sides of a join, or the inputs of a union, thus
// need not know each other's types. No encoded field is a prefix of another, so a key is just its
// fields in turn.
package key

import (
	"bytes"
	"slices"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// A field starts with a tag. Those below tagEarly are the numbers'.
const (
	// Dates and times are their text in UTC, which sorts rightly from the year 0 to 9999. Instants
	// outside those years are tagEarly or tagLate, and then their seconds as a number.
	tagEarly = 0x2f
	tagText  = 0x30
	tagLate  = 0x31
	// tagNested starts a list's elements, or the names and values of a struct or a map. endNested ends them.
	tagNested = 0x40
	endNested = 0x00
	// Null comes last in both directions.
	Null = 0xff

	// A text has each zero followed by escapedZero, and ends with a zero and endOfText.
	escapedZero = 0xff
	endOfText   = 1
)

// Reading says how text and numbers stand to each other.
type Reading uint8

// The readings.
const (
	// Apart keeps text as text, after all numbers.
	Apart Reading = iota
	// AsNumbers reads a text that spells a number as that number.
	AsNumbers
	// AsTexts writes a number as its shortest text.
	AsTexts
)

// Class says what a value was. A set of classes is their bitwise or, and a null has none.
type Class uint8

// The classes.
const (
	Number Class = 1 << iota
	// NumericText spells a number.
	NumericText
	// OtherText is any other text that the key holds unchanged.
	OtherText
	// Other is everything else, such as an instant, a Boolean or a list.
	Other
)

// Encoder encodes fields. It is not safe for concurrent use.
type Encoder struct {
	// Text is the last text that was encoded or read, without JSON's quotes and escapes.
	Text               []byte
	unescaped, scratch []byte
}

// Append encodes one row of a vector.
func (e *Encoder) Append(dst []byte, v *table.Vector, row int, reading Reading) ([]byte, Class) {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, Null), 0
	case kind == table.Int && len(v.Bigs) == 0 && reading != AsTexts:
		return AppendInt(dst, v.Ints[row]), Number
	case kind == table.Text || kind == table.String:
		return e.AppendText(dst, v.At(row), reading)
	case kind == table.JSON:
		return e.appendJSON(dst, v.At(row), reading)
	case kind.Numeric():
		number, _ := e.NumberAt(v, row)
		return e.appendNumber(dst, number, reading), Number
	case kind == table.Date:
		return e.appendInstant(dst, v.Ints[row]*table.SecondsPerDay, nil), Other
	case kind == table.Timestamp:
		seconds, fraction := table.FloorDiv(v.Ints[row], decimal.Powers[v.Type.Scale])
		var buffer [32]byte
		_, digits, _ := bytes.Cut(table.AppendTime(buffer[:0], fraction, v.Type.Scale), []byte{'.'})
		return e.appendInstant(dst, seconds, digits), Other
	case kind == table.Binary:
		return AppendBytes(dst, v.At(row)), Other
	case kind.Nested():
		return append(e.appendNested(append(dst, tagNested), v, row, reading), endNested), Other
	default:
		e.scratch = v.AppendText(e.scratch[:0], row)
		return AppendBytes(dst, e.scratch), Other
	}
}

func (e *Encoder) appendNumber(dst []byte, number decimal.Value, reading Reading) []byte {
	if reading != AsTexts {
		return AppendNumber(dst, number)
	}
	e.scratch = number.Trim().Append(e.scratch[:0])
	return AppendBytes(dst, e.scratch)
}

func (e *Encoder) appendNested(dst []byte, v *table.Vector, row int, reading Reading) []byte {
	if v.Type.Kind == table.Struct {
		for i, member := range v.Children {
			dst, _ = e.Append(AppendBytes(dst, []byte(v.Type.Members[i].Name)), member, row, reading)
		}
		return dst
	}
	for element := int(v.Spans[row].Start); element < int(v.Spans[row].End); element++ {
		for _, child := range v.Children {
			dst, _ = e.Append(dst, child, element, reading)
		}
	}
	return dst
}

func (e *Encoder) appendJSON(dst, raw []byte, reading Reading) ([]byte, Class) {
	var elements [][]byte
	switch raw[0] {
	case '"':
		return e.AppendText(dst, e.unquote(raw), reading)
	case 'n':
		return append(dst, Null), 0
	case 't', 'f':
		return AppendBytes(dst, raw), Other
	case '{':
		members, _ := record.AppendMembers(nil, raw) // A vector holds only valid JSON.
		// The order of an object's members means nothing.
		slices.SortStableFunc(members, func(a, b record.Member) int { return bytes.Compare(a.Name, b.Name) })
		for _, member := range members {
			elements = append(elements, member.RawName, member.Raw)
		}
	case '[':
		elements = record.AppendElements(nil, raw)
	default:
		if number, err := decimal.Parse(raw); err == nil {
			return e.appendNumber(dst, number, reading), Number
		}
		return AppendBytes(dst, raw), Other
	}
	dst = append(dst, tagNested)
	for _, element := range elements {
		dst, _ = e.appendJSON(dst, element, reading)
	}
	return append(dst, endNested), Other
}

func (e *Encoder) unquote(raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	e.unescaped = record.AppendText(e.unescaped[:0], raw)
	return e.unescaped
}

// AppendText encodes a text.
func (e *Encoder) AppendText(dst, text []byte, reading Reading) ([]byte, Class) {
	e.Text = text
	if !MaySpellValue(text) {
		return AppendBytes(dst, text), OtherText
	}
	if len(text) > len("2024-01-31") && text[4] == '-' {
		if instant, ok := table.ParseInstant(text); ok {
			return e.appendInstant(dst, instant.Seconds, instant.Fraction), Other
		}
	}
	switch number, ok := spelledNumber(text); {
	case !ok:
		return AppendBytes(dst, text), OtherText
	case reading == AsNumbers:
		return AppendNumber(dst, number), NumericText
	default:
		return AppendBytes(dst, text), NumericText
	}
}

// MaySpellValue is false for most texts that are neither a number nor an instant, and never for one that is.
func MaySpellValue(text []byte) bool { return len(text) > 0 && mayStartValue[text[0]] }

// mayStartValue holds the bytes that a number or an instant can start with.
var mayStartValue = func() (starts [256]bool) {
	for _, c := range "0123456789+-.NI" {
		starts[c] = true
	}
	return starts
}()

// spelledNumber takes NaN and the infinities only as this product writes them, as Nan may be a name.
func spelledNumber(text []byte) (decimal.Value, bool) {
	number, err := decimal.Parse(text)
	return number, err == nil && (number.Finite() || string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity")
}

// NumberAt reads a row that is not null as a number. After an error, Text holds the value.
func (e *Encoder) NumberAt(v *table.Vector, row int) (decimal.Value, error) {
	switch kind := v.Type.Kind; {
	case kind.Exact():
		return v.Decimal(row), nil
	case kind == table.Float:
		return decimal.FromFloat(v.Floats[row], int(v.Type.Bits)), nil
	case kind == table.JSON && v.At(row)[0] == '"':
		e.Text = e.unquote(v.At(row))
	case kind.InBytes() && kind != table.Binary:
		e.Text = v.At(row)
	default:
		e.scratch = v.AppendText(e.scratch[:0], row)
		e.Text = e.scratch
		return decimal.Value{}, decimal.ErrSyntax
	}
	return decimal.Parse(e.Text)
}

// The seconds at which the years 0 and 10000 start.
const firstSecond, endSecond = -62_167_219_200, 253_402_300_800

// appendInstant leaves out a time of midnight, so that a date is the instant at which it starts.
func (e *Encoder) appendInstant(dst []byte, seconds int64, fraction []byte) []byte {
	if seconds < firstSecond || seconds >= endSecond {
		tag := byte(tagLate)
		if seconds < 0 {
			tag = tagEarly
		}
		return appendFraction(appendWhole(append(dst, tag), seconds), fraction)
	}
	days, second := table.FloorDiv(seconds, table.SecondsPerDay)
	dst = table.AppendDate(append(dst, tagText), days)
	if second != 0 || len(fraction) > 0 {
		dst = table.AppendTime(append(dst, 'T'), second, 0)
	}
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return append(dst, 0, endOfText)
}

// AppendBytes encodes bytes as a text, without reading them.
func AppendBytes(dst, text []byte) []byte {
	for dst = append(dst, tagText); ; {
		zero := bytes.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, endOfText)
		}
		dst, text = append(append(dst, text[:zero]...), 0, escapedZero), text[zero+1:]
	}
}

// Invert reverses, in place, the order of a field that is not null.
func Invert(field []byte) {
	for i := range field {
		field[i] = ^field[i]
	}
}
