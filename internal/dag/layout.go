package dag

import "slices"

// Totals measures an output, or all the outputs of a stage.
// Every figure depends on the spec and the data alone, because widths are chosen from them.
// Stored totals may hold the keys 3 and 4, which must not be used again.
type Totals struct {
	// Records counts the records that reached the stage's sink.
	Records int64 `cbor:"1,keyasint,omitempty"`
	// Weight is a RoleMap's estimate of the bytes that reducers will handle, or the bytes of a cache or
	// of the listed files.
	Weight int64 `cbor:"2,keyasint,omitempty"`
	// Width is the number of partitions that a list or bounds chore chose.
	Width int32 `cbor:"5,keyasint,omitempty"`
	// Sought has a bit for each field that a select looked for in some record, and Found for each that
	// it found. Plan.SelectedFields says which bit is which.
	Sought uint64 `cbor:"6,keyasint,omitempty"`
	Found  uint64 `cbor:"7,keyasint,omitempty"`
	// Right says that a RoleMap took a join's right side, and Noted that it wrote notes for the reducers.
	Right bool `cbor:"8,keyasint,omitempty"`
	Noted bool `cbor:"9,keyasint,omitempty"`
	// Listed adds up a hash of the path and version of each file that a list chore found.
	Listed uint64 `cbor:"10,keyasint,omitempty"`
	// Rejected counts the inputs that the stage's step set aside, and Accepted says that it took some other.
	// A RoleCommand has no records, and counts its rejects in Records too, which a ledger keeps.
	Rejected int64 `cbor:"41,keyasint,omitempty"`
	Accepted bool  `cbor:"42,keyasint,omitempty"`
}

// Merge adds another output's figures.
func (t *Totals) Merge(o Totals) {
	t.Records += o.Records
	t.Weight += o.Weight
	t.Listed += o.Listed
	t.Right, t.Noted = t.Right || o.Right, t.Noted || o.Noted
	t.Rejected, t.Accepted = t.Rejected+o.Rejected, t.Accepted || o.Accepted
	t.Sought |= o.Sought
	t.Found |= o.Found
	t.Width = max(t.Width, o.Width)
}

// Summary describes a finished stage to its readers.
type Summary struct {
	Partitions int    `cbor:"Partitions,omitempty"`
	Totals     Totals `cbor:"Totals,omitempty"`
}

// Layout is a stage's shape, known once its parents have finished.
type Layout struct {
	// Legs matches Stage.Legs. A chore has none, and one partition.
	Legs []LegLayout `cbor:"Legs,omitempty"`
}

// LegLayout is the shape of one leg.
type LegLayout struct {
	Partitions int `cbor:"Partitions,omitempty"`
	// Streamed indexes the Maps of a broadcast join: the stage whose block p is partition p's whole share;
	// every partition reads all of the other. Otherwise it is NoSide.
	Streamed int `cbor:"Streamed,omitempty"`
}

// Mirrored is the layout with the leg's two Maps exchanged.
func (l LegLayout) Mirrored() LegLayout {
	if l.Streamed != NoSide {
		l.Streamed = 1 - l.Streamed
	}
	return l
}

// NoSide marks a leg that is not a broadcast join.
const NoSide = -1

// Partitions is the stage's width.
func (l Layout) Partitions() int {
	if len(l.Legs) == 0 {
		return 1
	}
	total := 0
	for _, leg := range l.Legs {
		total += leg.Partitions
	}
	return total
}

// Locate maps a stage's partition to a leg and a partition of that leg.
func (l Layout) Locate(partition int) (leg, index int) {
	for leg < len(l.Legs)-1 && partition >= l.Legs[leg].Partitions {
		partition -= l.Legs[leg].Partitions
		leg++
	}
	return leg, partition
}

// RunPartition gives a run step's own partition number and width for a partition of the stage.
// They differ from the stage's when a union follows the step.
func (l Layout) RunPartition(stage *Stage, step, partition int) (index, width int) {
	index = partition
	for i, leg := range stage.Legs {
		switch {
		case slices.ContainsFunc(leg.Ops, func(op LegOp) bool { return op.Step == step }):
			width += l.Legs[i].Partitions
		case width == 0:
			index -= l.Legs[i].Partitions
		}
	}
	return index, width
}

// Layout works out a stage's shape from the summaries of its parents.
func (p *Plan) Layout(stage int, summary func(stage int) Summary) Layout {
	var layout Layout
	st, side := &p.Stages[stage], 0
	if st.BySize {
		side = p.sideOfTurn(st, summary)
	}
	for i := range st.Legs {
		leg := LegLayout{Streamed: NoSide}
		if st.Legs[i].Side == side {
			leg = p.legLayout(&st.Legs[i], summary)
		}
		layout.Legs = append(layout.Legs, leg)
	}
	return layout
}

func (p *Plan) legLayout(leg *Leg, summary func(stage int) Summary) LegLayout {
	step := &p.Steps[leg.Step]
	layout := LegLayout{Streamed: NoSide}
	switch {
	case leg.Cached != NoStage:
		layout.Partitions = summary(leg.Cached).Partitions
	case step.Kind == KindRejects:
		layout.Partitions = 1
	case leg.Guide != NoStage:
		layout.Partitions = int(summary(leg.Guide).Totals.Width)
	case len(leg.Maps) > 0:
		sides := make([]Summary, len(leg.Maps))
		for side, id := range leg.Maps {
			sides[side] = summary(id)
		}
		if len(sides) == 2 && Swapped(sides[0], sides[1]) {
			return shuffleLayout(step, []Summary{sides[1], sides[0]}).Mirrored()
		}
		layout = shuffleLayout(step, sides)
	default:
		layout.Partitions = step.StaticWidth()
	}
	return layout
}
