package savetypes

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// converter gives values the type of a Parquet column. Unlike a cast it refuses to change a value.
// A value of another type is taken as a line would show it, so that lines and rows are saved alike.
type converter struct {
	to table.Type
	// declared means that the step names the type. That lets a value change its sort, as from a number
	// to a string, lets a float be the nearest one, and lets a Timestamp end at microseconds.
	declared bool
	// parts convert the members of a nested type.
	parts []*converter
	// wanted says what the last value that was refused should have been. It completes "is not".
	wanted string

	result     table.Vector
	json, text []byte
	elements   [][]byte
	members    []record.Member
}

func newConverter(to table.Type, declared bool) *converter {
	c := &converter{to: to, declared: declared}
	for _, member := range to.Members {
		c.parts = append(c.parts, newConverter(member.Type, declared))
	}
	return c
}

// ParseFolders reads the Text values of a partitionBy field's folders as the type that they were saved with.
// It is nil if one is not of that type.
func ParseFolders(values *table.Vector, saved table.Type) *table.Vector {
	if saved.Kind == table.JSON || saved.Kind == table.Number || saved.Kind == table.Null {
		return nil
	}
	parsed, _ := newConverter(saved, true).convert(values)
	return parsed
}

// convert gives a vector that is valid until the next call, or else nil and the row that it refuses.
func (c *converter) convert(src *table.Vector) (_ *table.Vector, refused int) {
	from, dst := src.Type, &c.result
	if from.Equal(c.to) {
		return src, 0
	}
	// Such a cast cannot round. If it fails, the loop below finds the reason.
	widens := from.Kind.Exact() && from.Kind != table.Number && c.to.Kind.Exact() && from.Scale <= c.to.Scale ||
		from.Kind == table.Float && c.to.Equal(table.Float64) && !c.declared
	if (widens || from.Kind == table.Text && c.to.Kind == table.String && allUTF8(src)) && cast.To(dst, src, c.to) == nil {
		return dst, 0
	}
	_, related := cast.Unite(from, c.to)
	dst.Reset(c.to)
	for row := range src.Len {
		var ok bool
		switch {
		case src.IsNull(row):
			dst.AppendNull()
			continue
		case from.Kind == table.Text:
			ok = c.appendText(dst, src.At(row))
		case from.Kind == table.JSON:
			ok = c.appendJSON(dst, src.At(row))
		case related || c.declared:
			c.json = src.AppendJSON(c.json[:0], row)
			ok = c.appendJSON(dst, c.json)
		default:
			c.wanted = "of that type, but " + from.String()
		}
		if !ok {
			return nil, row
		}
	}
	return dst, 0
}

func allUTF8(v *table.Vector) bool {
	for row := range v.Len {
		if !utf8.Valid(v.At(row)) {
			return false
		}
	}
	return true
}

func (c *converter) refuse(wanted string) bool {
	c.wanted = wanted
	return false
}

// appendJSON takes a valid JSON value.
func (c *converter) appendJSON(dst *table.Vector, raw []byte) bool {
	var sameSort bool
	switch kind := c.to.Kind; raw[0] {
	case 'n':
		dst.AppendNull()
		return true
	case '"':
		if bytes.IndexByte(raw, '\\') < 0 {
			return c.appendText(dst, raw[1:len(raw)-1])
		}
		c.text = record.AppendText(c.text[:0], raw)
		return c.appendText(dst, c.text)
	case '[', '{':
		if kind.Nested() {
			return c.appendNested(dst, raw)
		}
		c.text = record.AppendCompact(c.text[:0], raw)
		raw = c.text
	case 't', 'f':
		sameSort = kind == table.Boolean
	default:
		sameSort = kind.Numeric()
	}
	if !sameSort && !c.declared {
		return c.refuse("of that type")
	}
	return c.appendText(dst, raw)
}

func (c *converter) appendText(dst *table.Vector, text []byte) bool {
	switch kind := c.to.Kind; {
	case kind == table.String:
		dst.AppendBytes(text)
		return utf8.Valid(text) || c.refuse("UTF-8 text")
	case len(text) == 0 && kind != table.Binary:
		dst.AppendNull()
		return true
	case kind.Nested():
		return json.Valid(text) && c.appendNested(dst, bytes.TrimSpace(text)) || c.wanted == "" && c.refuse("JSON")
	default:
		return c.parse(dst, bytes.TrimSpace(text))
	}
}

func (c *converter) appendNested(dst *table.Vector, raw []byte) bool {
	ok, start := true, dst.Children[0].Len
	switch {
	case c.to.Kind == table.List && raw[0] == '[':
		c.elements = record.AppendElements(c.elements[:0], raw)
		for _, element := range c.elements {
			ok = ok && c.appendPart(dst, 0, element)
		}
	case c.to.Kind == table.List:
		return c.refuse("an array")
	case raw[0] != '{':
		return c.refuse("an object")
	case c.to.Kind == table.Struct:
		return c.appendStruct(dst, raw)
	default:
		c.members, _ = record.AppendMembers(c.members[:0], raw) // The object is valid.
		for _, member := range c.members {
			ok = ok && c.appendPart(dst, 0, member.RawName) && c.appendPart(dst, 1, member.Raw) &&
				(!dst.Children[0].IsNull(dst.Children[0].Len-1) || c.refuse("an object without empty names"))
		}
	}
	dst.AppendSpan(start, dst.Children[0].Len)
	return ok
}

func (c *converter) appendStruct(dst *table.Vector, object []byte) bool {
	c.members, _ = record.AppendMembers(c.members[:0], object) // The object is valid.
	c.elements = table.Sized(c.elements, len(c.parts))
	clear(c.elements)
	for i, member := range c.members {
		if i >= len(c.parts) || c.to.Members[i].Name != string(member.Name) {
			if i = table.IndexOf(c.to.Members, string(member.Name)); i < 0 {
				return c.refuse("an object with only those members")
			}
		}
		c.elements[i] = member.Raw
	}
	for i, raw := range c.elements {
		if raw == nil {
			dst.Children[i].AppendNull()
		} else if !c.appendPart(dst, i, raw) {
			return false
		}
	}
	dst.Len++
	return true
}

func (c *converter) appendPart(dst *table.Vector, part int, raw []byte) bool {
	return c.parts[part].appendJSON(dst.Children[part], raw) || c.refuse(c.parts[part].wanted)
}
