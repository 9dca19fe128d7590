package parquet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// maxNesting keeps every level within a byte.
const maxNesting = 100

// levels says how the entries of the leaves below a node describe that node.
type levels struct {
	// A definition level under present means that a list around the node is null or empty, and one
	// under defined that the node is null. One over defined means that a list or map has elements.
	present, defined byte
	// depth counts the lists around the node. A repetition level of at most depth starts a new value.
	depth byte
}

// ofElements gives the levels inside a list or map.
func (l levels) ofElements() levels {
	return levels{present: l.defined + 1, defined: l.defined + 1, depth: l.depth + 1}
}

// node is a column, or a part of one, as the type that it is read as.
type node struct {
	levels
	typ      table.Type
	children []*node
	// refused, unless nil, says why the node cannot be read.
	refused error

	// A leaf has an index among the chunks of a row group.
	index int
	storedType
}

func (n *node) add(name string, child *node) *node {
	n.children, n.typ.Members = append(n.children, child), append(n.typ.Members, table.Column{Name: name, Type: child.typ})
	if n.refused == nil {
		n.refused = child.refused
	}
	return n
}

// choose gives the columns of a root: all of them, or those of the chosen ones that it has.
func (n *node) choose(chosen []dag.Column) (*table.Schema, []*node) {
	all := &table.Schema{Columns: n.typ.Members}
	if len(chosen) == 0 {
		return all, n.children
	}
	var row node
	for _, column := range chosen {
		if ref, ok := all.Find(dag.Field{Path: column.Name}); ok {
			found := n.children[ref.Column]
			for _, member := range ref.Members {
				found = found.children[member]
			}
			row.add(column.Name, found)
		}
	}
	return &table.Schema{Columns: row.typ.Members}, row.children
}

// element is an entry of the footer's schema, which lists a tree from the top down.
type element struct {
	*format.SchemaElement
	children []*element
	// leaf is nil for a group.
	leaf *node
}

func (e *element) repeats() bool { return e.RepetitionType.V == format.Repeated }

type schemaParser struct {
	rest   []format.SchemaElement
	leaves []*node
}

func parseSchema(elements []format.SchemaElement) (root *node, leaves []*node, err error) {
	p := schemaParser{rest: elements}
	top, err := p.next(0)
	switch {
	case err != nil:
		return nil, nil, err
	case len(p.rest) > 0:
		return nil, nil, errors.New("its schema goes on after the last column")
	case len(top.children) > table.MaxColumns:
		return nil, nil, refusal(fmt.Sprintf("has %d columns, and the limit is %d", len(top.children), table.MaxColumns))
	}
	return top.asStruct(levels{}), p.leaves, nil
}

func (p *schemaParser) next(nesting int) (*element, error) {
	if len(p.rest) == 0 {
		return nil, errors.New("its schema ends early")
	}
	if nesting > maxNesting {
		return nil, refusal(fmt.Sprintf("has groups that are nested more than the limit of %d deep", maxNesting))
	}
	e := &element{SchemaElement: &p.rest[0]}
	p.rest = p.rest[1:]
	for range e.NumChildren.V {
		child, err := p.next(nesting + 1)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, child)
	}
	if nesting == 0 || len(e.children) > 0 || !e.Type.Valid {
		return e, nil
	}
	e.leaf = &node{index: len(p.leaves)}
	p.leaves = append(p.leaves, e.leaf)
	return e, e.leaf.setType(e.SchemaElement)
}

// field is the node of an element, given the levels of its parent.
func (e *element) field(l levels) *node {
	if e.repeats() {
		return newGroup(table.List, l).add("", e.value(l.ofElements()))
	}
	if e.RepetitionType.V == format.Optional {
		l.defined++
	}
	return e.value(l)
}

func newGroup(kind table.Kind, l levels) *node { return &node{levels: l, typ: table.Type{Kind: kind}} }

// value is the node of one occurrence of an element.
func (e *element) value(l levels) *node {
	if e.leaf != nil {
		e.leaf.levels = l
		return e.leaf
	}
	group := e.asStruct
	wraps := len(e.children) == 1 && e.children[0].repeats()
	switch logicalType(e.SchemaElement).(type) {
	case *format.VariantType:
		return e.unreadable(l, "a variant")
	case *format.ListType:
		if wraps {
			group = e.asList
		}
	case *format.MapType:
		if wraps {
			group = e.asMap
		}
	}
	if len(e.children) == 0 {
		return e.unreadable(l, "a group of nothing")
	}
	return group(l)
}

// unreadable is of the kind JSON, so that a path into it is refused too, and not taken for a mistake.
func (e *element) unreadable(l levels, what string) *node {
	e.asStruct(l) // This gives the leaves their levels.
	return &node{typ: table.Type{Kind: table.JSON}, refused: refusal("holds " + what + ", which cannot be read: list the other columns in columns")}
}

func (e *element) asStruct(l levels) *node {
	n := newGroup(table.Struct, l)
	for _, child := range e.children {
		// A name points into the footer, which a schema should not keep alive.
		n.add(strings.Clone(child.Name), child.field(l))
	}
	return n
}

// asList follows the format's rules for the two-level lists of older writers.
func (e *element) asList(l levels) *node {
	repeated := e.children[0]
	if len(repeated.children) != 1 || repeated.children[0].repeats() || repeated.Name == "array" || repeated.Name == e.Name+"_tuple" {
		return repeated.field(l)
	}
	return newGroup(table.List, l).add("", repeated.children[0].field(l.ofElements()))
}

// asMap reads a map that has no values as the list of its keys.
func (e *element) asMap(l levels) *node {
	pair := e.children[0].children
	if len(pair) != 2 {
		return e.asList(l)
	}
	return newGroup(table.Map, l).add("", pair[0].field(l.ofElements())).add("", pair[1].field(l.ofElements()))
}
