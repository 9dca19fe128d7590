package parquet

import (
	"errors"

	"dagjob.dev/dagjob/internal/table"
)

var errLeavesDisagree = errors.New("the parts of a list, map or struct do not fit together")

// assembler puts a batch of a nested column together from its leaves. Each list, map and struct gets
// its nulls and lengths from the levels of the first leaf below it.
type assembler struct {
	// cursors holds the leaves that are still to be read, in order.
	cursors []*cursor
	// above holds the groups that the next leaf is the first of.
	above []group
}

type group struct {
	*node
	vector *table.Vector
}

// assemble fills a vector that has been reset to the node's type.
func (a *assembler) assemble(n *node, dst *table.Vector) error {
	if len(n.children) == 0 {
		return a.readLeaf(dst)
	}
	a.above = append(a.above, group{n, dst})
	for i, child := range n.children {
		if err := a.assemble(child, dst.Children[i]); err != nil {
			return err
		}
		want := dst.Len
		if n.typ.Kind != table.Struct {
			want = elementCount(dst)
		}
		if dst.Children[i].Len != want {
			return errLeavesDisagree
		}
	}
	return nil
}

func elementCount(list *table.Vector) int {
	if list.Len == 0 {
		return 0
	}
	return int(list.Spans[list.Len-1].End)
}

func (a *assembler) readLeaf(dst *table.Vector) error {
	c := a.cursors[0]
	if err := c.gather(nil, dst); err != nil {
		return err
	}
	for _, g := range a.above {
		for _, p := range c.work.parts {
			definitions, repetitions := levelsOf(p.definitions.data, p, c.defined, &c.work.definitions), levelsOf(p.repetitions.data, p, 0, &c.work.repetitions)
			if g.typ.Kind == table.Struct {
				g.appendStructs(definitions, repetitions)
			} else if err := g.appendLists(definitions, repetitions); err != nil {
				return err
			}
		}
	}
	a.cursors, a.above = a.cursors[1:], a.above[:0]
	return nil
}

// levelsOf gives a part's levels. A page keeps none where they are all the usual one.
func levelsOf(kept []byte, p part, usual byte, scratch *[]byte) []byte {
	if len(kept) > 0 {
		return kept[p.lo:p.hi]
	}
	*scratch = table.Sized(*scratch, p.hi-p.lo)
	fill(*scratch, usual)
	return *scratch
}

func (g group) appendStructs(definitions, repetitions []byte) {
	for i, level := range definitions {
		if level >= g.present && repetitions[i] <= g.depth {
			if level < g.defined {
				g.vector.SetNull(g.vector.Len)
			}
			g.vector.Len++
		}
	}
}

func (g group) appendLists(definitions, repetitions []byte) error {
	v, l := g.vector, g.levels
	elements := elementCount(v)
	for i, level := range definitions {
		switch repetition := repetitions[i]; {
		case repetition == l.depth+1:
			if v.Len == 0 || level <= l.defined {
				return errLevel
			}
			elements++
			v.Spans[v.Len-1].End = uint32(elements)
		case repetition > l.depth || level < l.present:
		case level > l.defined:
			v.AppendSpan(elements, elements+1)
			elements++
		default:
			if level < l.defined {
				v.SetNull(v.Len)
			}
			v.AppendSpan(elements, elements)
		}
	}
	return nil
}
