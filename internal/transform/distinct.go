package transform

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
)

// distinctSink keeps each key's first record as the entry's first payload or, with an order, as a choice.
type distinctSink struct {
	combiningSink
	records recordPacker
	whole   wholeRecords
	weighed bool
}

func newDistinctSink(m *Mapper) sink {
	s := &distinctSink{combiningSink: newCombiningSink(m, m.task.Memory), records: recordPacker{mapper: m}}
	if len(m.task.Step.Order) > 0 {
		s.accumulators = []accumulator{&chosenRecords{sink: s}}
	}
	if len(m.task.Step.Key) == 0 {
		s.whole.mapper, s.encodeKey = m, s.whole.appendKey
	}
	return s
}

func (s *distinctSink) add(in *input) error {
	whole := len(s.task.Step.Key) == 0
	err := s.records.load(in)
	if err == nil && whole {
		err = s.whole.load(in)
	}
	if err != nil {
		return err
	}
	ownKey := whole && in.lines != nil
	if !s.weighed && in.len > 0 && !ownKey {
		// The first record stands for all, as the others' sizes would show when the table was flushed.
		s.weighed, s.valueWeight = true, len(s.records.append(nil, 0))
	}
	groups := s.findGroups(in, func(dst []byte, row int) []byte {
		if ownKey || len(s.accumulators) > 0 {
			return dst
		}
		return s.records.append(dst, row)
	})
	if err := s.combiner.add(in, groups); err != nil {
		return err
	}
	return s.flushIfOver()
}

// chosenRecords keeps the record that comes first in the step's order.
type chosenRecords struct {
	choices
	sink *distinctSink
}

func (c *chosenRecords) add(in *input, groups []int32) (err error) {
	s := c.sink
	for row, group := range groups {
		if s.key, err = s.appendOrder(s.key[:0], s.task.Step.Order, in, row); err != nil {
			return err
		}
		if c.wants(int(group), s.key) {
			c.payload = s.records.append(c.payload[:0], row)
			c.choose(int(group), s.key, c.payload)
		}
	}
	return nil
}

// wholeRecords makes keys of whole records. That of a line is the line.
type wholeRecords struct {
	mapper  *Mapper
	vectors []*table.Vector
	schema  *table.Schema
	// byName lists the columns in the order of their names, in lower case.
	byName   []namedColumn
	renderer *table.Renderer
}

type namedColumn struct {
	name   []byte
	column int
}

func (w *wholeRecords) load(in *input) (err error) {
	if in.rows == nil {
		return nil
	}
	if schema := in.rows.Schema; schema != w.schema {
		w.schema, w.renderer, w.byName = schema, table.NewRenderer(schema), nil
		for i, column := range schema.Columns {
			w.byName = append(w.byName, namedColumn{[]byte(strings.ToLower(column.Name)), i})
		}
		slices.SortStableFunc(w.byName, func(a, b namedColumn) int { return cmp.Compare(string(a.name), string(b.name)) })
	}
	w.vectors, err = in.rows.Columns()
	return err
}

func (w *wholeRecords) appendKey(dst []byte, in *input, row int) []byte {
	keys, form := &w.mapper.keys, w.mapper.task.Step.InputForm
	switch {
	case in.lines != nil:
		return append(dst, in.lines.At(row)...)
	case form == dag.FormOneSchema:
		for _, v := range w.vectors {
			dst, _ = keys.Append(dst, v, row, key.Apart)
		}
	case form == dag.FormRows && !w.schema.Positional:
		// The rows of a union may differ in the order of their columns, in those that they lack, and
		// in whether a number is typed or text.
		for _, c := range w.byName {
			if v := w.vectors[c.column]; !v.IsNull(row) {
				dst, _ = keys.Append(key.AppendBytes(dst, c.name), v, row, key.AsTexts)
			}
		}
	default:
		// A row must equal the line that shows it.
		dst = w.renderer.Append(dst, w.vectors, row)
	}
	return dst
}

func (r *reducer) distinct(ctx context.Context) error {
	var accumulators []accumulator
	chosen := &chosenRecords{}
	if len(r.Step.Order) > 0 {
		accumulators = []accumulator{chosen}
	}
	sort := r.newCombinedSort(accumulators)
	defer sort.close()
	out, err := r.newRecordOutput()
	if err == nil {
		err = r.readInRanges(ctx, sort.add, sort.endKeys)
	}
	if err == nil {
		err = sort.each(keyVisitor{end: func(key, payload []byte) error {
			if accumulators != nil {
				_, payload = chosen.chosen(0)
			}
			return out.add(key, payload)
		}})
	}
	if err != nil {
		return err
	}
	return out.flush()
}
