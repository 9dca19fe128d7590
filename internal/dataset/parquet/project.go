package parquet

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding"

	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
)

// projectedRun is the most rows that are passed at once: few enough to stay in the cache.
const projectedRun = 1024

var errNotInDictionary = errors.New("a value points outside its dictionary")

// projector passes columns to a record.Projection without making records of them.
type projector struct {
	to record.Projection
	// leaves holds each column once, and runs its current run.
	leaves []*leaf
	runs   []record.Column
	// sources has, for each field, its place in those, or -1 for the whole record.
	sources []int
	columns []record.Column
}

// newProjector gives nil unless every field is a scalar member of the row.
func newProjector(row *shape, to record.Projection) *projector {
	if to == nil {
		return nil
	}
	p := &projector{to: to, columns: make([]record.Column, len(to.Fields()))}
	for _, field := range to.Fields() {
		source := -1
		if field.Path != "" {
			member := row.member(field.Path)
			if member == nil || member.kind != scalarShape {
				return nil
			}
			source = p.take(member.leaves[0])
		}
		p.sources = append(p.sources, source)
	}
	if len(p.leaves) == 0 {
		// One column is read all the same, to check the number of rows that the footer claims.
		first := slices.IndexFunc(row.children, func(s *shape) bool { return s.kind == scalarShape })
		if first < 0 {
			return nil
		}
		p.take(row.children[first].leaves[0])
	}
	return p
}

func (p *projector) take(l *leaf) int {
	if at := slices.Index(p.leaves, l); at >= 0 {
		return at
	}
	p.leaves, p.runs = append(p.leaves, l), append(p.runs, record.Column{Text: l.text, Scale: l.scale})
	return len(p.leaves) - 1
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

// pass gives the rows of one row group, in runs that end where any column's page does.
func (p *projector) pass(place string, rows int64, counted *fileformat.Output) error {
	for rows > 0 {
		run := int(min(rows, projectedRun))
		for _, leaf := range p.leaves {
			if err := leaf.ready(); err != nil {
				return damagedParquet(place, err)
			}
			run = min(run, leaf.count-leaf.at)
		}
		for i, leaf := range p.leaves {
			if err := leaf.nextRun(&p.runs[i], run); err != nil {
				return damagedParquet(place, err)
			}
		}
		for i, source := range p.sources {
			if source >= 0 {
				p.columns[i] = p.runs[source]
			}
		}
		if err := p.to.WriteColumns(p.columns, run); err != nil {
			return err
		}
		if err := counted.CountProjected(run); err != nil {
			return err
		}
		rows -= int64(run)
	}
	return p.to.Settle()
}

// nextRun describes the next entries, which must all be in the current page.
func (l *leaf) nextRun(column *record.Column, rows int) error {
	if l.at == 0 {
		l.describePage(column)
	}
	picks, indexes, taken := slices.Grow(column.Picks[:0], rows)[:rows], l.indexes, l.taken
	hasNulls := l.stored < l.count
	for row := range picks {
		switch {
		case hasNulls && l.definitions[l.at+row] < l.defined:
			picks[row] = record.NullPick
			continue
		case indexes == nil:
			picks[row] = int32(taken)
		case uint(indexes[taken]) < uint(column.Dictionary):
			picks[row] = indexes[taken]
		default:
			return errNotInDictionary
		}
		taken++
	}
	column.Picks, l.at, l.taken = picks, l.at+rows, taken
	return nil
}

// describePage gives the list that the page's entries pick from, in the forms that it has.
func (l *leaf) describePage(column *record.Column) {
	integers := column.Integers[:0]
	column.Dictionary, column.Integers, column.Offsets = 0, nil, nil
	switch {
	case l.stored == 0:
	case l.indexes != nil:
		column.Dictionary = len(l.dictionary.bounds) - 1
	case l.isString:
		column.Strings, column.Offsets = l.values.ByteArray()
	case l.scale == notInteger:
	case l.values.Kind() == encoding.Int64:
		column.Integers = append(integers, l.values.Int64()...)
	default:
		for _, v := range l.values.Int32() {
			integers = append(integers, int64(v))
		}
		column.Integers = integers
	}
}
