package transform

import (
	"bytes"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
)

// joinFormat makes a join's output records from the values that a joinSink stored.
type joinFormat interface {
	appendPair(dst, leftValue, rightValue []byte) ([]byte, error)
	appendUnmatched(dst []byte, side int, key, value []byte) ([]byte, error)
}

func newJoinFormat(step *dag.Step, sides []Side) joinFormat {
	if ReadsJSON(step) {
		return newObjectJoin(step)
	}
	c := &columnJoin{key: step.Key, codec: newKeyCodec(step), leftColumns: int(sides[left].Summary.Totals.Columns)}
	for _, field := range step.Key {
		c.leftColumns = max(c.leftColumns, field.Column)
	}
	if columns := int(sides[right].Summary.Totals.Columns); columns > 0 {
		c.noRight = appendOtherColumns(nil, bytes.Repeat([]byte{'\t'}, columns-1), step.Join.RightKey)
	}
	return c
}

type columnJoin struct {
	key         []dag.Field
	codec       *keyCodec
	leftColumns int
	// noRight is the value of a right record of nothing but nulls.
	noRight []byte
	texts   [][]byte
}

func (c *columnJoin) appendPair(dst, leftValue, rightValue []byte) ([]byte, error) {
	return append(append(dst, leftValue...), rightValue...), nil
}

func (c *columnJoin) appendUnmatched(dst []byte, side int, key, value []byte) ([]byte, error) {
	if side == left {
		return c.appendPair(dst, value, c.noRight)
	}
	c.texts = c.codec.decodeKey(c.texts[:0], key)
	for column := 1; column <= c.leftColumns; column++ {
		if column > 1 {
			dst = append(dst, '\t')
		}
		if i := slices.Index(c.key, dag.Field{Column: column}); i >= 0 {
			dst = append(dst, c.texts[i]...)
		}
	}
	return append(dst, value...), nil
}

// searchedNames is the most members among which a linear search finds a clash faster than a map.
const searchedNames = 48

type objectJoin struct {
	// prefix is RightPrefix, and opening the same as the start of a JSON string.
	prefix, opening []byte
	// shared lists the key fields that have one name on both sides, and so take no prefix.
	shared  []string
	members [2][]record.Member
	names   map[string]bool
	name    []byte
}

func newObjectJoin(step *dag.Step) *objectJoin {
	o := &objectJoin{prefix: []byte(step.Join.RightPrefix), names: map[string]bool{}}
	o.opening = record.AppendString(nil, o.prefix)
	o.opening = o.opening[:len(o.opening)-1]
	for i, field := range step.Key {
		if field == step.Join.RightKey[i] {
			o.shared = append(o.shared, field.Path)
		}
	}
	return o
}

func (o *objectJoin) appendUnmatched(dst []byte, side int, _, value []byte) ([]byte, error) {
	values := [2][]byte{[]byte("{}"), []byte("{}")}
	values[side] = value
	return o.appendPair(dst, values[left], values[right])
}

func (o *objectJoin) appendPair(dst, leftValue, rightValue []byte) (_ []byte, err error) {
	for side, value := range [...][]byte{leftValue, rightValue} {
		if o.members[side], err = record.AppendMembers(o.members[side][:0], value); err != nil {
			return nil, err
		}
	}
	dst = append(dst, '{')
	clear(o.names)
	for i := range o.members[left] {
		member := &o.members[left][i]
		dst = appendMember(append(dst, '"'), member)
		if o.wide() {
			o.names[string(member.Name)] = true
		}
	}
	for i := range o.members[right] {
		member := &o.members[right][i]
		name, opening := member.Name, o.opening[:1]
		if len(o.prefix) > 0 && !slices.Contains(o.shared, string(name)) {
			o.name = append(append(o.name[:0], o.prefix...), name...)
			name, opening = o.name, o.opening
		}
		if !o.leftHas(name) {
			dst = appendMember(append(dst, opening...), member)
		}
	}
	return append(bytes.TrimSuffix(dst, []byte{','}), '}'), nil
}

// appendMember continues a name that has been opened, and ends with a comma.
func appendMember(dst []byte, member *record.Member) []byte {
	return append(record.AppendCompact(append(append(dst, member.RawName[1:]...), ':'), member.Raw), ',')
}

func (o *objectJoin) wide() bool {
	return min(len(o.members[left]), len(o.members[right])) > searchedNames
}

func (o *objectJoin) leftHas(name []byte) bool {
	if o.wide() {
		return o.names[string(name)]
	}
	for i := range o.members[left] {
		if bytes.Equal(o.members[left][i].Name, name) {
			return true
		}
	}
	return false
}
