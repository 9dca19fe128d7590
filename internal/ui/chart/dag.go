// Package chart lays out the UI's pictures. It gives coordinates; templates draw them.
package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The measures of a DAG, in pixels.
const (
	boxWidth, columnGap, rowGap = 196, 48, 16
	// A box has a heading, a line for each step, and a footer.
	headingHeight, stepHeight, footerHeight = 30, 26, 32
	// laneHeight is the room for an edge that passes through a column.
	laneHeight = 2
	// A DAG with more columns than fit a page is broken into bands, like text into lines.
	bandColumns, bandGap = 5, 36
	margin, stubMargin   = 8, 64
)

// Node is a box with Lines lines in it.
type Node struct {
	ID, Lines int
	// Parents are joined to it by a solid edge, After by a dashed one. Unknown ids are ignored.
	Parents, After []int
}

// Box is where a node lies.
type Box struct{ X, Y, Width, Height int }

// LineY is the top of a line, within the box.
func (Box) LineY(line int) int { return headingHeight + line*stepHeight }

// Edge is an SVG path. One that leads to or from another band is a stub, labelled at X and Y.
type Edge struct {
	Path   string
	Dashed bool
	Label  string
	X, Y   int
}

// DAG is a graph laid out from left to right.
type DAG struct {
	Width, Height int
	// Boxes matches the nodes.
	Boxes []Box
	Edges []Edge
}

// place is a node, or a point at which a node's edges pass through a later column.
type place struct {
	Box
	id, column int
	inputs     []link
	outputs    []*place
}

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

// addLanes routes each edge within a band through the columns that it spans, and lists the columns.
func addLanes(places []*place) (columns [][]*place) {
	add := func(p *place) {
		for len(columns) <= p.column {
			columns = append(columns, nil)
		}
		columns[p.column] = append(columns[p.column], p)
	}
	next := map[*place]*place{}
	for _, p := range places {
		add(p)
		for i := range p.inputs {
			in := &p.inputs[i]
			for in.from.band() == p.band() && in.from.column+1 < p.column {
				if next[in.from] == nil {
					next[in.from] = &place{
						id: -1, column: in.from.column + 1, inputs: []link{{from: in.from}}, Box: Box{Width: boxWidth, Height: laneHeight},
					}
					add(next[in.from])
				}
				in.from = next[in.from]
			}
		}
	}
	return columns
}

// stack sets each place of a column level with its inputs, or as near below as there is room,
// and returns the column's bottom.
func stack(column []*place, x, top int) (bottom int) {
	for _, p := range column {
		sum, count := 0, 0
		for _, in := range p.inputs {
			if in.from.band() == p.band() {
				sum, count = sum+in.from.middle(), count+1
			}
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
	var from, to []string
	for _, in := range p.inputs {
		if in.from.band() == p.band() {
			list = append(list, Edge{Path: route(in.from, p), Dashed: in.dashed})
		} else {
			from = append(from, strconv.Itoa(in.from.id))
		}
	}
	for _, out := range p.outputs {
		if out.band() != p.band() {
			to = append(to, strconv.Itoa(out.id))
		}
	}
	if from != nil {
		list = append(list, stub("from", from, p.X-columnGap+margin, p.Y+headingHeight-margin))
	}
	if to != nil {
		list = append(list, stub("to", to, p.X+p.Width, p.Y+p.Height-margin))
	}
	return list
}

// route draws from the node behind from, through its lanes, to the left side of to.
func route(from, to *place) string {
	x := from.X + from.Width
	curve := fmt.Sprintf("C%d %d %d %d %d %d", x+columnGap/2, from.middle(), to.X-columnGap/2, to.middle(), to.X, to.middle())
	if from.id < 0 {
		return route(from.inputs[0].from, from) + fmt.Sprintf("H%d", x) + curve
	}
	return fmt.Sprintf("M%d %d", x, from.middle()) + curve
}

func stub(word string, ids []string, x, y int) Edge {
	const length, mostIDs = columnGap - margin, 2
	if len(ids) > mostIDs {
		ids = []string{ids[0], "…"}
	}
	return Edge{
		Path: fmt.Sprintf("M%d %dh%d", x, y, length), Label: word + " " + strings.Join(ids, ","), X: x + length/2, Y: y - margin,
	}
}
