package savetypes

import (
	"slices"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// sorts is a set of the sorts of value that were seen in one place.
type sorts uint8

// Summaries store these numbers.
const (
	seenText sorts = 1 << iota
	// seenNotFinite is "NaN" or an infinity as a JSON string, which is how a line shows such a float.
	seenNotFinite
	seenBoolean
	seenNumber
	seenObject
)

// shape sums up the values of a column, or of a part of a nested column. The CBOR keys are a stored format.
type shape struct {
	Name    string  `cbor:"1,keyasint,omitempty"`
	Seen    sorts   `cbor:"2,keyasint,omitempty"`
	Numbers numbers `cbor:"3,keyasint,omitempty"`
	// Types lists the types, none of them nested, of the values that had one.
	Types []table.Type `cbor:"4,keyasint,omitempty"`
	// List has a list's element, and Map a map's key and value. Members belongs to seenObject.
	List    []*shape `cbor:"5,keyasint,omitempty"`
	Map     []*shape `cbor:"6,keyasint,omitempty"`
	Members []*shape `cbor:"7,keyasint,omitempty"`

	byName map[string]*shape
}

// parts gives the shapes of what a List or Map holds.
func (s *shape) parts(kind table.Kind) []*shape {
	if kind == table.List {
		if s.List == nil {
			s.List = []*shape{{}}
		}
		return s.List
	}
	if s.Map == nil {
		s.Map = []*shape{{}, {}}
	}
	return s.Map
}

// budget counts the members of one tree of shapes, which JSON whose names are data would grow without end.
type budget int

// member finds or adds a member. It looks first at the position where records usually have it.
func (b *budget) member(s *shape, name []byte, position int) (*shape, error) {
	if position < len(s.Members) && s.Members[position].Name == string(name) {
		return s.Members[position], nil
	}
	if member := s.byName[string(name)]; member != nil {
		return member, nil
	}
	if *b++; *b > table.MaxColumns {
		return nil, fault.Finalf(fault.LimitExceeded, "the records have more than the limit of %d different fields: "+
			"list the fields to save in columns, and give an object whose names are data a Map type", table.MaxColumns)
	}
	member := &shape{Name: string(name)}
	if s.byName == nil {
		s.byName = map[string]*shape{}
	}
	s.Members, s.byName[member.Name] = append(s.Members, member), member
	return member, nil
}

// members finds or adds the members for the columns of rows, whose letter case need not match.
func (b *budget) members(s *shape, columns []table.Column) (members []*shape, err error) {
	members = make([]*shape, len(columns))
	for i, j := range cast.MatchColumns(columns, namesOf(s.Members), false) {
		if j >= 0 {
			members[i] = s.Members[j]
		} else if members[i], err = b.member(s, []byte(columns[i].Name), i); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func namesOf(shapes []*shape) []table.Column {
	columns := make([]table.Column, len(shapes))
	for i, s := range shapes {
		columns[i].Name = s.Name
	}
	return columns
}

func (s *shape) addType(t table.Type) {
	if !slices.ContainsFunc(s.Types, t.Equal) {
		s.Types = append(s.Types, t)
	}
}

// merge adds what another shape has seen. With anyCase, its members match as the columns of rows do.
func (b *budget) merge(s, other *shape, anyCase bool) (err error) {
	s.Seen |= other.Seen
	s.Numbers.merge(&other.Numbers)
	for _, t := range other.Types {
		s.addType(t)
	}
	into := make([]*shape, len(other.Members))
	if anyCase {
		into, err = b.members(s, namesOf(other.Members))
	} else {
		for i := 0; i < len(into) && err == nil; i++ {
			into[i], err = b.member(s, []byte(other.Members[i].Name), i)
		}
	}
	if other.List != nil {
		into = append(into, s.parts(table.List)...)
	}
	if other.Map != nil {
		into = append(into, s.parts(table.Map)...)
	}
	for i, part := range slices.Concat(other.Members, other.List, other.Map) {
		if err == nil {
			err = b.merge(into[i], part, anyCase)
		}
	}
	return err
}

var stringType = table.Type{Kind: table.String}

// resolve gives the type that holds all the values, as Parquet stores it. path names the place in messages.
func (s *shape) resolve(path string) (table.Type, error) {
	types, err := s.candidates(path)
	if err != nil || len(types) == 0 {
		return stringType, err
	}
	united := types[0]
	for _, t := range types[1:] {
		both, ok := cast.Unite(united, t)
		if !ok {
			return t, fault.Finalf(fault.BadInput, "no one type holds the field %q, which is both %.80s and %.80s: "+
				"give it a type in columns, such as String", path, united, t)
		}
		if both.Kind == table.Number {
			// The values seldom use all the digits of their types. One that does is refused when it is written.
			both = table.Type{Kind: table.Decimal, Precision: table.MaxPrecision, Scale: max(united.Scale, t.Scale)}
		}
		united = both
	}
	return united, nil
}

// candidates gives a type for each sort of value.
func (s *shape) candidates(path string) ([]table.Type, error) {
	types, seen, untyped := slices.Clone(s.Types), s.Seen, s.Numbers
	if seen&(seenText|seenNotFinite|seenNumber) == seenNotFinite|seenNumber {
		seen, untyped.NotDecimal = seen&^seenNotFinite, true
	}
	// Untyped text is read as the type that it meets.
	if seen&(seenText|seenNotFinite) != 0 && len(types) == 0 {
		types = append(types, stringType)
	}
	if seen&seenBoolean != 0 {
		types = append(types, table.Type{Kind: table.Boolean})
	}
	if seen&seenNumber != 0 {
		t, ok := untyped.resolve()
		if !ok {
			return nil, fault.Finalf(fault.BadInput, "no one type holds all the numbers of the field %q exactly: "+
				"in columns, give it the type String to keep them, or Double to round them", path)
		}
		types = append(types, t)
	}
	if seen&seenObject != 0 && len(s.Members) == 0 && s.Map == nil {
		// Parquet has no struct without members, but an empty map is shown alike.
		types = append(types, table.Type{Kind: table.Map, Members: []table.Column{{Type: stringType}, {Type: stringType}}})
	}
	for i, parts := range [][]*shape{s.List, s.Map, s.Members} {
		if len(parts) == 0 {
			continue
		}
		t := table.Type{Kind: []table.Kind{table.List, table.Map, table.Struct}[i], Members: namesOf(parts)}
		for j, part := range parts {
			var err error
			if t.Members[j].Type, err = part.resolveIn(path + "."); err != nil {
				return nil, err
			}
		}
		types = append(types, t)
	}
	return types, nil
}

// resolveIn is resolve for a place whose path starts with a prefix, which is empty or ends with a dot.
func (s *shape) resolveIn(prefix string) (table.Type, error) {
	path := strings.TrimSuffix(prefix+s.Name, ".")
	if !utf8.ValidString(s.Name) {
		return stringType, fault.Finalf(fault.BadInput, "the name of the field %q is not UTF-8, which Parquet needs", path)
	}
	return s.resolve(path)
}
