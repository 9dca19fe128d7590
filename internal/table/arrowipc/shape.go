package arrowipc

import (
	"bytes"
	"slices"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

const (
	// A Double gives back every number of this many digits, unless it is tiny.
	doubleDigits = 15
	// JSON that is nested deeper than maxDepth stays JSON. So do objects with more than maxMembers names, which are likely data.
	maxDepth   = 32
	maxMembers = 1000
)

// isOpen reports whether a column's Arrow type depends on its values.
func isOpen(column table.Column) bool {
	t := column.Type
	return t.Kind == table.Number || t.Kind == table.JSON || slices.ContainsFunc(t.Members, isOpen)
}

// shape sums up the values in one place of the records, to find a type that changes none of them.
type shape struct {
	name string
	// kind is Null until a value comes, and JSON once no other kind holds them all.
	kind table.Kind
	// parts has the shapes of a nested value's members.
	parts  []*shape
	byName map[string]*shape

	// whole and scale are the most digits that a number had before and after its point.
	whole, scale int32
	// Each of these says that the type would change some number.
	notInt, notDouble, notDecimal bool

	members  []record.Member
	elements [][]byte
}

// see notes a value's kind, and reports whether all values so far have it.
func (s *shape) see(kind table.Kind) bool {
	if s.kind == table.Null {
		s.kind = kind
	} else if s.kind != kind {
		s.giveUp()
	}
	return s.kind == kind
}

func (s *shape) giveUp() { s.kind, s.parts, s.byName = table.JSON, nil, nil }

func (s *shape) part(i int) *shape {
	for len(s.parts) <= i {
		s.parts = append(s.parts, new(shape))
	}
	return s.parts[i]
}

// addVector takes the rows from one up to another.
func (s *shape) addVector(v *table.Vector, from, to int) {
	if !isOpen(table.Column{Type: v.Type}) {
		return
	}
	for row := from; row < to; row++ {
		switch kind := v.Type.Kind; {
		case v.IsNull(row):
		case kind == table.JSON:
			s.addJSON(v.At(row), 1)
		case kind == table.Number:
			s.addNumber(v.Decimal(row))
		default:
			span := table.Span{Start: uint32(row), End: uint32(row + 1)}
			if kind != table.Struct {
				span = v.Spans[row]
			}
			for i, child := range v.Children {
				s.part(i).addVector(child, int(span.Start), int(span.End))
			}
		}
	}
}

// addJSON takes a valid value.
func (s *shape) addJSON(raw []byte, depth int) {
	switch first := raw[0]; {
	case first == 'n' || s.kind == table.JSON:
	case depth > maxDepth:
		s.giveUp()
	case first == '"':
		s.see(table.String)
	case first == 't' || first == 'f':
		s.see(table.Boolean)
	case first == '[':
		if s.see(table.List) {
			s.elements = record.AppendElements(s.elements[:0], raw)
			for _, element := range s.elements {
				s.part(0).addJSON(element, depth+1)
			}
		}
	case first == '{':
		if s.see(table.Struct) && (s.addObject(raw, depth) != nil || len(s.parts) > maxMembers) {
			s.giveUp()
		}
	default:
		if value, err := decimal.Parse(raw); err != nil {
			s.giveUp()
		} else {
			s.notInt = s.notInt || bytes.ContainsAny(raw, "eE")
			s.addNumber(value)
		}
	}
}

func (s *shape) addObject(object []byte, depth int) (err error) {
	if s.members, err = record.AppendMembers(s.members[:0], object); err != nil {
		return err
	}
	for i, member := range s.members {
		s.member(member.Name, i).addJSON(member.Raw, depth+1)
	}
	return nil
}

// member finds or adds a member. It looks first at the position where objects usually have it.
func (s *shape) member(name []byte, position int) *shape {
	if position < len(s.parts) && s.parts[position].name == string(name) {
		return s.parts[position]
	}
	if s.byName == nil {
		s.byName = map[string]*shape{}
	}
	found := s.byName[string(name)]
	if found == nil {
		found = s.part(len(s.parts))
		found.name = string(name)
		s.byName[found.name] = found
	}
	return found
}

func (s *shape) addNumber(value decimal.Value) {
	if !s.see(table.Number) {
		return
	}
	if !value.Finite() {
		s.notInt, s.notDecimal = true, true
		return
	}
	var text [32]byte
	digits := int32(len(bytes.TrimPrefix(decimal.Value{Small: value.Small, Big: value.Big}.Append(text[:0]), []byte("-"))))
	s.whole, s.scale = max(s.whole, digits-value.Scale), max(s.scale, value.Scale)
	s.notInt = s.notInt || value.Scale > 0 || value.Big != nil
	if !s.notDouble && (digits > doubleDigits || value.Scale > table.MaxPrecision) {
		s.notDouble = decimal.Compare(decimal.FromFloat(value.Float(), 64), value) != 0
	}
}

// resolve gives the type in which the values of a column of type t are sent.
func (s *shape) resolve(t table.Type) table.Type {
	switch {
	case !isOpen(table.Column{Type: t}):
		return t
	case t.Kind.Nested():
		t.Members = s.resolveParts(t.Members)
		return t
	case s.kind == table.Number || t.Kind == table.Number:
		return s.resolveNumbers()
	case s.kind == table.List:
		return table.ListOf(s.part(0).resolve(t))
	case s.kind == table.Struct && len(s.parts) == 0:
		return t // Parquet has no struct without members.
	case s.kind == table.Struct:
		return table.Type{Kind: table.Struct, Members: s.resolveMembers()}
	default:
		return table.Type{Kind: s.kind}
	}
}

func (s *shape) resolveParts(columns []table.Column) []table.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Type = s.part(i).resolve(columns[i].Type)
	}
	return columns
}

// resolveMembers gives a column for each name that the objects had.
func (s *shape) resolveMembers() (columns []table.Column) {
	for _, part := range s.parts {
		columns = append(columns, table.Column{Name: part.name, Type: part.resolve(table.Type{Kind: table.JSON})})
	}
	return columns
}

// resolveNumbers prefers a Double to a Decimal, since that is what numeric libraries compute with.
func (s *shape) resolveNumbers() table.Type {
	switch {
	case !s.notInt:
		return table.Int64
	case !s.notDouble:
		return table.Float64
	case !s.notDecimal && s.whole+s.scale <= table.MaxPrecision:
		return table.Type{Kind: table.Decimal, Precision: table.MaxPrecision, Scale: s.scale}
	default:
		return table.Type{Kind: table.JSON}
	}
}
