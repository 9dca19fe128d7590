package record

import (
	"bytes"
	"strings"
)

// pathNode is a member that some path goes through or ends at.
type pathNode struct {
	name string
	// ends lists the values that the member gives; below, those that its own members may give.
	ends, below []int
	members     []*pathNode
	// byName indexes members once they are too many to search.
	byName map[string]*pathNode
	// lengths has a bit for the length of each member's name, modulo 64.
	lengths uint64
	// visited is the last record that had this member.
	visited uint64
	labels  []label
}

// searchedMembers is the most names that a linear search finds faster than a map does.
const searchedMembers = 8

// add files a path both as one name and, if it has a dot, as a step into a nested object.
func (n *pathNode) add(path string, value int) {
	n.below = append(n.below, value)
	exact := n.ensure(path)
	exact.ends = append(exact.ends, value)
	if first, rest, dotted := strings.Cut(path, "."); dotted {
		n.ensure(first).add(rest, value)
	}
}

func (n *pathNode) ensure(name string) *pathNode {
	if member := n.find([]byte(name)); member != nil {
		return member
	}
	member := &pathNode{name: name}
	n.members = append(n.members, member)
	n.lengths |= 1 << (len(name) % 64)
	if len(n.members) > searchedMembers {
		if n.byName == nil {
			n.byName = map[string]*pathNode{}
		}
		for _, m := range n.members[len(n.byName):] {
			n.byName[m.name] = m
		}
	}
	return member
}

func (n *pathNode) find(name []byte) *pathNode {
	if n.lengths&(1<<(len(name)%64)) == 0 {
		return nil
	}
	if n.byName != nil {
		return n.byName[string(name)]
	}
	for _, member := range n.members {
		if member.name == string(name) {
			return member
		}
	}
	return nil
}

func (e *Extractor) extractPaths(record []byte) error {
	clear(e.values)
	e.scratch = e.scratch[:0]
	e.visits++
	start := skipSpace(record, 0)
	if start == len(record) || record[start] != '{' {
		return notAnObject(record)
	}
	if end := e.object(record, start, e.paths, 1); end < 0 || skipSpace(record, end) != len(record) {
		return notAnObject(record)
	}
	return nil
}

// object scans the object at i, keeping the values that node asks for.
func (e *Extractor) object(data []byte, i int, node *pathNode, depth int32) int {
	i = skipSpace(data, i+1)
	if i < len(data) && data[i] == '}' {
		return i + 1
	}
	for position := 0; i < len(data) && data[i] == '"'; position++ {
		var member *pathNode
		if position < len(node.labels) && node.labels[position].begins(data[i:]) {
			i, member = i+node.labels[position].length, node.labels[position].member
		} else if i, member = e.label(data, i, node, position); i < 0 {
			return broken
		}
		if member != nil {
			i = e.member(data, i, member, depth)
		} else {
			i = scanValue(data, i, int(depth))
		}
		if i > 0 && i+1 < len(data) && data[i] == ',' && data[i+1] == '"' {
			i++
			continue
		}
		var more bool
		if i, more = afterElement(data, i, '}'); !more {
			return i
		}
	}
	return broken
}

// label scans the name at i, and finds its value and its node.
func (e *Extractor) label(data []byte, i int, node *pathNode, position int) (start int, member *pathNode) {
	nameEnd, escaped := scanString(data, i)
	if start = afterColon(data, nameEnd); start < 0 {
		return broken, nil
	}
	name := data[i+1 : nameEnd-1]
	if escaped {
		name = e.unescape(name)
	}
	member = node.find(name)
	node.remember(position, data[i:], start-i, member)
	return start, member
}

func (e *Extractor) member(data []byte, start int, node *pathNode, depth int32) int {
	if node.visited == e.visits {
		e.forget(node, depth)
	}
	node.visited = e.visits
	var end int
	switch {
	case data[start] == '"':
		end, _ = scanString(data, start)
	case data[start] == '{' && len(node.members) > 0:
		end = e.object(data, start, node, depth+1)
	default:
		end = scanValue(data, start, int(depth))
	}
	if end < 0 {
		return broken
	}
	for _, i := range node.ends {
		if v := &e.values[i]; v.Kind == Absent || v.depth >= depth {
			v.Raw, v.Kind, v.depth = data[start:end], kindOf(data[start]), depth
		}
	}
	return end
}

// forget drops what an earlier member of the same name held, since the last one counts.
func (e *Extractor) forget(node *pathNode, depth int32) {
	for _, i := range node.below {
		if e.values[i].depth > depth {
			e.values[i] = Value{}
		}
	}
}

// kindOf tells a valid JSON value's kind from its first byte.
func kindOf(first byte) Kind {
	switch first {
	case '"':
		return String
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	case '{', '[':
		return Nested
	default:
		return Number
	}
}

func (e *Extractor) unescape(body []byte) []byte {
	start := len(e.scratch)
	e.scratch = appendUnescaped(e.scratch, body)
	return e.scratch[start:]
}

// Member is a top-level member of a JSON object.
type Member struct {
	// Name is unescaped; RawName and Raw are the name, in its quotes, and the value as written.
	Name, RawName, Raw []byte
}

// AppendMembers appends the members of a record in the order written. They point into the record.
// It fails unless all of it is one valid JSON object.
func AppendMembers(members []Member, record []byte) ([]Member, error) {
	members, end := AppendLeadingMembers(members, record)
	if end < 0 || skipSpace(record, end) != len(record) {
		return members, notAnObject(record)
	}
	return members, nil
}

// AppendLeadingMembers is AppendMembers for the object that some text starts with. It also gives the
// offset after that object, which is negative unless the object is whole and valid.
func AppendLeadingMembers(members []Member, record []byte) (_ []Member, end int) {
	i := skipSpace(record, 0)
	if i == len(record) || record[i] != '{' {
		return members, broken
	}
	i = skipSpace(record, i+1)
	more := i == len(record) || record[i] != '}'
	if !more {
		i++
	}
	for more && i < len(record) && record[i] == '"' {
		nameEnd, escaped := scanString(record, i)
		start := afterColon(record, nameEnd)
		end := scanValue(record, start, 1)
		if end < 0 {
			break
		}
		member := Member{Name: record[i+1 : nameEnd-1], RawName: record[i:nameEnd], Raw: record[start:end]}
		if escaped {
			member.Name = appendUnescaped(nil, member.Name)
		}
		members = append(members, member)
		i, more = afterElement(record, end, '}')
	}
	if more {
		return members, broken
	}
	return members, i
}

// AppendCompact appends a valid JSON value without its insignificant white space.
func AppendCompact(dst, value []byte) []byte {
	if value[0] != '{' && value[0] != '[' || !bytes.ContainsAny(value, " \t\r\n") {
		return append(dst, value...)
	}
	for i := 0; i < len(value); i = skipSpace(value, i) {
		end := i + 1
		if value[i] == '"' {
			end, _ = scanString(value, i)
		}
		dst, i = append(dst, value[i:end]...), end
	}
	return dst
}
