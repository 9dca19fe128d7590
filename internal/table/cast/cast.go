// Package cast converts between the types of package table, with DuckDB's answers where it has them.
package cast

import (
	"bytes"
	"fmt"
	"strings"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// Error is a value that a type cannot hold.
type Error struct {
	Row int
	// Value is the start of the value's text. Inside a nested value it is the part at fault, as To is.
	Value string
	To    table.Type
}

func (e *Error) Error() string { return fmt.Sprintf("%q is not a valid %s", e.Value, e.To) }

// shownBytes keeps a message short.
const shownBytes = 40

// NewError refuses a row of a vector as a value of a type.
func NewError(src *table.Vector, row int, to table.Type) *Error {
	value := src.AppendText(nil, row)
	if len(value) > shownBytes {
		return &Error{Row: row, Value: strings.ToValidUTF8(string(value[:shownBytes]), "") + "...", To: to}
	}
	return &Error{Row: row, Value: string(value), To: to}
}

// To is SQL's CAST. It resets dst, another vector than src, which is then valid as long as src is.
// A JSON string counts as its text, and any value becomes JSON as a line would show it. Its error is an *Error.
func To(dst, src *table.Vector, t table.Type) error {
	if err := convertAll(dst, src, t, false); err != nil {
		return err
	}
	return nil
}

// Try is SQL's TRY_CAST: what To would refuse becomes null.
func Try(dst, src *table.Vector, t table.Type) {
	_ = convertAll(dst, src, t, true) // A lenient conversion refuses nothing.
}

func convertAll(dst, src *table.Vector, t table.Type, lenient bool) *Error {
	if sameValues(src.Type, t) {
		dst.Take(src, table.FirstRows(src.Len))
		if !t.Equal(src.Type) {
			dst.Type, dst.Dictionary, dst.Codes = t, nil, dst.Codes[:0]
		}
		return nil
	}
	if dst.Reset(t); convertSmall(dst, src) || unquoteAll(dst, src) {
		return nil
	}
	dst.Reset(t)
	c := newConverter(src.Type, t, lenient)
	plain := isTextOrJSON(src.Type.Kind) && t.Kind.Exact()
	least, greatest := smallRange(&t)
	for row := range src.Len {
		// Most numbers in text are short, and have the decimals of their type.
		if plain && !src.IsNull(row) {
			value, ok := decimal.ParseShort(src.At(row))
			if ok && (t.Kind == table.Number || value.Scale == t.Scale) && least <= value.Small && value.Small <= greatest {
				dst.AppendDecimal(value)
				continue
			}
		}
		if err := c.append(dst, src, row); err != nil {
			err.Row = row
			return err
		}
	}
	return nil
}

// sameValues reports whether a vector needs nothing but another Type.
func sameValues(from, to table.Type) bool {
	return from.Equal(to) || isText(from.Kind) && isText(to.Kind)
}

func isText(kind table.Kind) bool { return kind == table.String || kind == table.Text }

func isTextOrJSON(kind table.Kind) bool { return isText(kind) || kind == table.JSON }

// unquoteAll converts a whole vector of JSON to text without a copy, if no value is nested or has an escape.
func unquoteAll(dst, src *table.Vector) bool {
	if src.Type.Kind != table.JSON || !isText(dst.Type.Kind) {
		return false
	}
	dst.Spans = table.Sized(dst.Spans, src.Len)
	for row, span := range src.Spans {
		switch raw := src.At(row); {
		case src.IsNull(row):
		case raw[0] == '[' || raw[0] == '{' || bytes.IndexByte(raw, '\\') >= 0:
			return false
		case raw[0] == '"':
			span = table.Span{Start: span.Start + 1, End: span.End - 1}
		}
		dst.Spans[row] = span
	}
	dst.Borrow(src.Bytes, nil)
	dst.Len, dst.Nulls = src.Len, append(dst.Nulls, src.Nulls...)
	return true
}

// scalar appends a row that is not null to dst, or reports that it cannot and leaves dst alone.
type scalar func(dst, src *table.Vector, row int) bool

// converter converts one value at a time. It has one of scalar and nested.
type converter struct {
	scalar  scalar
	nested  func(dst, src *table.Vector, row int) (ok bool, inner *Error)
	lenient bool
}

func newConverter(from, to table.Type, lenient bool) *converter {
	c := &converter{lenient: lenient}
	if to.Kind.Nested() {
		c.nested = nestedOf(from, to, lenient)
	} else {
		c.scalar = scalarOf(from, to)
	}
	return c
}

func (c *converter) append(dst, src *table.Vector, row int) (err *Error) {
	var ok bool
	switch {
	case src.IsNull(row):
		dst.AppendNull()
		return nil
	case c.scalar != nil:
		ok = c.scalar(dst, src, row)
	default:
		ok, err = c.nested(dst, src, row)
	}
	switch {
	case ok || err != nil:
		return err
	case c.lenient:
		dst.AppendNull()
		return nil
	default:
		return NewError(src, row, dst.Type)
	}
}

func scalarOf(from, to table.Type) scalar {
	switch {
	case from.Equal(to):
		return func(dst, src *table.Vector, row int) bool { dst.AppendFrom(src, row); return true }
	case to.Kind == table.JSON:
		return func(dst, src *table.Vector, row int) bool { dst.EndBytes(src.AppendJSON(dst.Bytes, row)); return true }
	case isText(to.Kind):
		return func(dst, src *table.Vector, row int) bool {
			dst.EndBytes(AppendString(dst.Bytes, src, row))
			return true
		}
	case isText(from.Kind):
		parse := parserOf(to)
		return func(dst, src *table.Vector, row int) bool { return parse(dst, src.At(row)) }
	case from.Kind == table.JSON:
		return fromJSON(to)
	case from.Kind == table.Float && isNumber(to.Kind):
		return func(dst, src *table.Vector, row int) bool { return appendFloat(dst, src.Floats[row], src.Type.Bits) }
	case isNumber(from.Kind) && isNumber(to.Kind):
		return func(dst, src *table.Vector, row int) bool { return AppendNumber(dst, src.Decimal(row)) }
	case isTemporal(from.Kind) && isTemporal(to.Kind):
		return appendTemporal
	default:
		return func(_, _ *table.Vector, _ int) bool { return false }
	}
}

func isNumber(kind table.Kind) bool { return kind.Numeric() || kind == table.Boolean }

func isTemporal(kind table.Kind) bool {
	return kind == table.Date || kind == table.Time || kind == table.Timestamp
}
