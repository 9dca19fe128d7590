package cast

import (
	"encoding/json"

	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// nestedOf converts to a List, Map or Struct. The function reports whether the value has that shape,
// and leaves dst alone if not. A part of it that fails to convert gives an error.
func nestedOf(from, to table.Type, lenient bool) func(dst, src *table.Vector, row int) (bool, *Error) {
	switch {
	case from.Kind == table.JSON || isText(from.Kind):
		return newUnpacker(to, lenient).append
	case from.Kind != to.Kind:
		return func(_, _ *table.Vector, _ int) (bool, *Error) { return false, nil }
	}
	sources := MatchColumns(to.Members, from.Members, to.Kind != table.Struct)
	parts := make([]*converter, len(sources))
	for i, source := range sources {
		if source >= 0 {
			parts[i] = newConverter(from.Members[source].Type, to.Members[i].Type, lenient)
		}
	}
	if to.Kind == table.Struct {
		return func(dst, src *table.Vector, row int) (bool, *Error) {
			for i, source := range sources {
				if source < 0 {
					dst.Children[i].AppendNull()
				} else if err := parts[i].append(dst.Children[i], src.Children[source], row); err != nil {
					return false, err
				}
			}
			dst.Len++
			return true, nil
		}
	}
	return func(dst, src *table.Vector, row int) (bool, *Error) {
		start := dst.Children[0].Len
		for i, part := range parts {
			for element := src.Spans[row].Start; element < src.Spans[row].End; element++ {
				if err := part.append(dst.Children[i], src.Children[i], int(element)); err != nil {
					return false, err
				}
			}
		}
		dst.AppendSpan(start, dst.Children[0].Len)
		return true, nil
	}
}

// unpacker converts JSON, or text that spells it, to a nested type.
type unpacker struct {
	parts    []*converter
	part     table.Vector
	elements [][]byte
	members  []record.Member
}

func newUnpacker(to table.Type, lenient bool) *unpacker {
	u := new(unpacker)
	for _, member := range to.Members {
		u.parts = append(u.parts, newConverter(table.Type{Kind: table.JSON}, member.Type, lenient))
	}
	return u
}

func (u *unpacker) append(dst, src *table.Vector, row int) (ok bool, err *Error) {
	raw := src.At(row)
	if src.Type.Kind != table.JSON || raw[0] == '"' {
		if raw = trimSpace(src.AppendText(nil, row)); !json.Valid(raw) {
			return false, nil
		}
	}
	if dst.Type.Kind == table.List {
		if raw[0] != '[' {
			return false, nil
		}
		start := dst.Children[0].Len
		u.elements = record.AppendElements(u.elements[:0], raw)
		for _, element := range u.elements {
			if err := u.appendPart(dst, 0, element); err != nil {
				return false, err
			}
		}
		dst.AppendSpan(start, dst.Children[0].Len)
		return true, nil
	}
	members, notObject := record.AppendMembers(u.members[:0], raw)
	if u.members = members; notObject != nil {
		return false, nil
	}
	if dst.Type.Kind == table.Struct {
		return u.appendStruct(dst)
	}
	start := dst.Children[0].Len
	for _, member := range u.members {
		for i, part := range [...][]byte{member.RawName, member.Raw} {
			if err := u.appendPart(dst, i, part); err != nil {
				return false, err
			}
		}
	}
	dst.AppendSpan(start, dst.Children[0].Len)
	return true, nil
}

// appendStruct refuses an object with a member that the struct lacks.
func (u *unpacker) appendStruct(dst *table.Vector) (bool, *Error) {
	u.elements = table.Sized(u.elements, len(u.parts))
	clear(u.elements)
	for _, member := range u.members {
		i := table.IndexOf(dst.Type.Members, string(member.Name))
		if i < 0 {
			return false, nil
		}
		u.elements[i] = member.Raw
	}
	for i, raw := range u.elements {
		if err := u.appendPart(dst, i, raw); err != nil {
			return false, err
		}
	}
	dst.Len++
	return true, nil
}

func (u *unpacker) appendPart(dst *table.Vector, child int, raw []byte) *Error {
	if len(raw) == 0 || raw[0] == 'n' {
		dst.Children[child].AppendNull()
		return nil
	}
	u.part.Reset(table.Type{Kind: table.JSON})
	u.part.Borrow(raw, nil)
	u.part.AppendSpan(0, len(raw))
	return u.parts[child].append(dst.Children[child], &u.part, 0)
}
