// Package chart lays out the UI's pictures. It gives coordinates; templates draw them.
package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// These are the dimensions of a DAG, in pixels.
const (
	boxWidth, columnGap, rowGap = 196, 40, 16
	// A box has a heading, a line for each step, and a footer.
	headingHeight, stepHeight, footerHeight = 30, 26, 32
	// laneHeight is the room for an edge that passes through a column.
	laneHeight = 2
	// A DAG with more columns than fit on a page is broken into rows of columns, which are called bands.
	bandColumns, bandGap           = 5, 36
	margin, stubMargin, stubLength = 8, 84, 18
)

// Node is a box with Lines lines in it.
type Node struct {
	ID, Lines int
	// Parents are joined to the node by solid edges, and the nodes in After by dashed ones. Unknown ids are
	// ignored.
	Parents, After []int
}

// Box is the position and size of a node.
type Box struct{ X, Y, Width, Height int }

// LineY is the top of a line, within the box.
func (Box) LineY(line int) int { return headingHeight + line*stepHeight }

// Edge is an SVG path. One that leads to or from another band is labelled at X and Y.
type Edge struct {
	Path   string
	Dashed bool
	Label  string
	X, Y   int
	// Before says that the label ends at X.
	Before bool
}

// DAG is a graph laid out from left to right.
type DAG struct {
	Width, Height int
	// Boxes has one box for each node, in the same order.
	Boxes []Box
	Edges []Edge
}

// place is a node, or a point at which a node's edges pass through a later column.
type place struct {
	Box
	id, column int
	inputs     []link
	outputs    []*place
	// from and to list its neighbours in other bands, whose edges meet the band's ends at entry and exit.
	from, to    []int
	entry, exit *place
}

// lane is the id of a place that only carries edges and is not a node.
const lane = -1

type link struct {
	from   *place
	dashed bool
}

func (p *place) band() int   { return p.column / bandColumns }
func (p *place) middle() int { return p.Y + p.Height/2 }

// LayOut places each node to the right of those that it depends on, with no edge behind a box.
func LayOut(nodes []Node) DAG {
	places := connect(nodes)
	assignColumns(places)
	columns := addLanes(places)
	left := margin
	if len(columns) > bandColumns {
		left = stubMargin
	}
	var dag DAG
	top := margin
	for band := range slices.Chunk(columns, bandColumns) {
		for i, column := range band {
			dag.Height = max(dag.Height, stack(column, left+i*(boxWidth+columnGap), top)+margin)
			dag.Width = max(dag.Width, 2*left+i*(boxWidth+columnGap)+boxWidth)
		}
		top = dag.Height + bandGap
	}
	for _, p := range places {
		dag.Boxes = append(dag.Boxes, p.Box)
		dag.Edges = append(dag.Edges, edges(p)...)
	}
	return dag
}

func connect(nodes []Node) []*place {
	places, byID := make([]*place, len(nodes)), map[int]*place{}
	for i, n := range nodes {
		places[i] = &place{id: n.ID, column: -1, Box: Box{Width: boxWidth, Height: headingHeight + n.Lines*stepHeight + footerHeight}}
		byID[n.ID] = places[i]
	}
	for i, n := range nodes {
		to := places[i]
		for k, id := range slices.Concat(n.Parents, n.After) {
			if from := byID[id]; from != nil && from != to && !slices.Contains(from.outputs, to) {
				to.inputs = append(to.inputs, link{from: from, dashed: k >= len(n.Parents)})
				from.outputs = append(from.outputs, to)
			}
		}
	}
	return places
}

// assignColumns puts each node as far right as those that depend on it allow, to keep edges short.
func assignColumns(places []*place) {
	var order []*place
	var visit func(p *place)
	visit = func(p *place) {
		if p.column >= 0 {
			return
		}
		p.column = 0
		for _, in := range p.inputs {
			visit(in.from)
			p.column = max(p.column, in.from.column+1)
		}
		order = append(order, p)
	}
	for _, p := range places {
		visit(p)
	}
	for _, p := range slices.Backward(order) {
		if len(p.outputs) > 0 {
			nearest := slices.MinFunc(p.outputs, func(a, b *place) int { return a.column - b.column })
			p.column = max(p.column, nearest.column-1)
		}
	}
}

// grid holds the places by column.
type grid struct {
	columns [][]*place
	// next is the lane in which a place's edges go on through the following column.
	next map[*place]*place
}

func (g *grid) add(p *place) *place {
	for len(g.columns) <= p.column {
		g.columns = append(g.columns, nil)
	}
	g.columns[p.column] = append(g.columns[p.column], p)
	return p
}

func (g *grid) addLane(column int, inputs ...link) *place {
	return g.add(&place{id: lane, column: column, inputs: inputs, Box: Box{Width: boxWidth, Height: laneHeight}})
}

// extend returns the place at which p's edges leave a column.
func (g *grid) extend(p *place, column int) *place {
	for ; p.column < column; p = g.next[p] {
		if g.next[p] == nil {
			g.next[p] = g.addLane(p.column+1, link{from: p})
		}
	}
	return p
}

// addLanes routes each edge through the columns that it spans. One between bands runs to the
// right end of the first and from the left end of the second.
func addLanes(places []*place) [][]*place {
	g := grid{next: map[*place]*place{}}
	for _, p := range places {
		g.add(p)
		first := p.band() * bandColumns
		var near []link
		for _, in := range p.inputs {
			if in.from.band() == p.band() {
				near = append(near, link{from: g.extend(in.from, p.column-1), dashed: in.dashed})
				continue
			}
			p.from, in.from.to = append(p.from, in.from.id), append(in.from.to, p.id)
			in.from.exit = g.extend(in.from, (in.from.band()+1)*bandColumns-1)
		}
		if p.entry = p; p.from != nil && p.column > first {
			p.entry = g.addLane(first)
			near = append(near, link{from: g.extend(p.entry, p.column-1)})
		}
		p.inputs = near
	}
	return g.columns
}

// stack sets each place of a column level with its inputs, or as near below as there is room,
// and returns the column's bottom.
func stack(column []*place, x, top int) (bottom int) {
	for _, p := range column {
		sum, count := 0, 0
		for _, in := range p.inputs {
			sum, count = sum+in.from.middle(), count+1
		}
		p.X, p.Y = x, top
		if count > 0 {
			p.Y = sum/count - p.Height/2
		}
	}
	slices.SortStableFunc(column, func(a, b *place) int { return cmp.Compare(a.middle(), b.middle()) })
	for _, p := range column {
		p.Y = max(p.Y, top)
		bottom = p.Y + p.Height
		top = bottom + rowGap
	}
	return bottom
}

func edges(p *place) (list []Edge) {
	for _, in := range p.inputs {
		list = append(list, Edge{Path: leave(in.from) + curve(in.from, p), Dashed: in.dashed})
	}
	if p.from != nil {
		edge := Edge{Label: label("from", p.from), X: p.entry.X - stubLength - margin/2, Y: p.entry.middle(), Before: true}
		if p.entry == p {
			edge.Path = enter(p)
		}
		list = append(list, edge)
	}
	if p.to != nil {
		list = append(list, Edge{
			Path:  leave(p.exit) + fmt.Sprintf("h%d", stubLength),
			Label: label("to", p.to), X: p.exit.X + p.exit.Width + stubLength + margin/2, Y: p.exit.middle(),
		})
	}
	return list
}

// leave draws from the node behind p, through its lanes, to p's right side.
func leave(p *place) string {
	switch {
	case p.id != lane:
		return fmt.Sprintf("M%d %d", p.X+p.Width, p.middle())
	case len(p.inputs) == 0:
		return enter(p) + fmt.Sprintf("h%d", p.Width)
	default:
		return leave(p.inputs[0].from) + curve(p.inputs[0].from, p) + fmt.Sprintf("h%d", p.Width)
	}
}

func enter(p *place) string { return fmt.Sprintf("M%d %dh%d", p.X-stubLength, p.middle(), stubLength) }

func curve(from, to *place) string {
	x := to.X - columnGap/2
	return fmt.Sprintf("C%d %d %d %d %d %d", x, from.middle(), x, to.middle(), to.X, to.middle())
}

func label(word string, ids []int) string {
	if len(ids) > 2 {
		return fmt.Sprintf("%s %d, …", word, ids[0])
	}
	return word + " " + strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")
}
