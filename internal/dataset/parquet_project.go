package dataset

import (
	"slices"

	"dagjob.dev/dagjob/internal/record"
)

// projectedRun is how many rows pass between two looks at whether the task was cancelled.
const projectedRun = 1 << 16

// projector passes columns to a record.Projection without making records of them.
type projector struct {
	to record.Projection
	// leaves holds each column once; places says, for each, which fields it gives.
	leaves []*leaf
	places [][]int
	texts  [][]byte
}

// newProjector gives nil unless every field is a scalar member of the row.
func newProjector(row *shape, to record.Projection) *projector {
	if to == nil {
		return nil
	}
	p := &projector{to: to, texts: make([][]byte, len(to.Fields()))}
	for i, field := range to.Fields() {
		if field.Path == "" {
			continue
		}
		member := row.member(field.Path)
		if member == nil || member.kind != scalarShape {
			return nil
		}
		at := slices.Index(p.leaves, member.leaves[0])
		if at < 0 {
			at, p.leaves, p.places = len(p.leaves), append(p.leaves, member.leaves[0]), append(p.places, nil)
		}
		p.places[at] = append(p.places[at], i)
	}
	return p
}

// member finds the last of that name, which is the one that counts in a JSON object.
func (s *shape) member(name string) *shape {
	for _, child := range slices.Backward(s.children) {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (p *projector) pass(place string, rows int64, counted *counter) error {
	for rows > 0 {
		run := min(rows, projectedRun)
		for range run {
			for i, leaf := range p.leaves {
				if leaf.at == leaf.count && leaf.ready() != nil {
					return damagedParquet(place, leaf.err)
				}
				text := leaf.next()
				for _, field := range p.places[i] {
					p.texts[field] = text
				}
			}
			if err := p.to.WriteFields(p.texts); err != nil {
				return err
			}
		}
		if err := counted.ctx.Err(); err != nil {
			return err
		}
		rows, counted.records = rows-run, counted.records+run
	}
	return nil
}
