package selection

import (
	"dagjob.dev/dagjob/internal/table"
)

// unnester repeats each row once for each element of its longest list. Shorter lists end in nulls.
type unnester struct {
	*projector
	// lists has the projector's columns, but lists where its schema has elements.
	lists *table.Batch
	// For each row of the batch that is being made, parents has the row of lists, and positions the element's number.
	parents, positions []int32
	picked             []int32
	vectors            []table.Vector
	elements           []*table.Vector
	batch              table.Batch
	started            bool
}

func (u *unnester) write(lists *table.Batch, emit func(*table.Batch) error) error {
	u.lists = lists
	var repeated, unnested []*table.Vector
	for i, out := range u.outputs {
		if out.unused {
			continue
		}
		v, err := lists.Column(i)
		if err != nil {
			return err
		}
		if out.unnest {
			unnested = append(unnested, v)
		} else {
			repeated = append(repeated, v)
		}
	}
	bytes := 0
	for row := range lists.Len {
		longest, size := 0, 0
		for _, v := range unnested {
			longest = max(longest, lengthAt(v, row))
		}
		for _, v := range repeated {
			size += sizeAt(v, row)
		}
		for position := range longest {
			u.parents, u.positions = append(u.parents, int32(row)), append(u.positions, int32(position))
			if bytes += size; len(u.parents) == table.BatchRows || bytes >= table.BatchBytes {
				if err := u.flush(emit); err != nil {
					return err
				}
				bytes = 0
			}
		}
	}
	if len(u.parents) == 0 && u.started {
		return nil
	}
	return u.flush(emit)
}

func lengthAt(v *table.Vector, row int) int {
	if v.IsNull(row) {
		return 0
	}
	return int(v.Spans[row].End - v.Spans[row].Start)
}

// sizeAt is about how many bytes a copy of a value takes.
func sizeAt(v *table.Vector, row int) int {
	size := 8
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
	case kind.InBytes():
		size += lengthAt(v, row)
	case kind == table.Struct:
		for _, member := range v.Children {
			size += sizeAt(member, row)
		}
	case kind.Nested():
		for _, child := range v.Children {
			for element := v.Spans[row].Start; element < v.Spans[row].End; element++ {
				size += sizeAt(child, int(element))
			}
		}
	}
	return size
}

func (u *unnester) flush(emit func(*table.Batch) error) error {
	u.elements = table.Sized(u.elements, len(u.outputs))
	for i, out := range u.outputs {
		if out.unnest {
			u.elements[i] = &u.vectors[i]
			u.takeElements(u.elements[i], u.computed[i])
		}
	}
	u.batch.Set(u.schema, len(u.parents), u.elements, u)
	err := emit(&u.batch)
	u.parents, u.positions, u.started = u.parents[:0], u.positions[:0], true
	return err
}

func (u *unnester) takeElements(dst, lists *table.Vector) {
	u.picked = table.Sized(u.picked, len(u.parents))
	ended := false
	for i, parent := range u.parents {
		u.picked[i] = int32(lists.Spans[parent].Start) + u.positions[i]
		if int(u.positions[i]) >= lengthAt(lists, int(parent)) {
			u.picked[i], ended = -1, true
		}
	}
	if !ended {
		dst.Take(lists.Children[0], u.picked)
		return
	}
	dst.Reset(lists.Type.Members[0].Type)
	for _, element := range u.picked {
		if element < 0 {
			dst.AppendNull()
		} else {
			dst.AppendFrom(lists.Children[0], int(element))
		}
	}
}

// Gather implements table.Source for the repeated columns.
func (u *unnester) Gather(column int, rows []int32, dst *table.Vector) error {
	v, err := u.lists.Column(column)
	if err != nil {
		return err
	}
	if rows == nil {
		rows = table.FirstRows(len(u.parents))
	}
	u.picked = table.Sized(u.picked, len(rows))
	for i, row := range rows {
		u.picked[i] = u.parents[row]
	}
	dst.Take(v, u.picked)
	return nil
}

// Place implements table.Source.
func (u *unnester) Place(row int) string { return u.lists.Place(int(u.parents[row])) }
