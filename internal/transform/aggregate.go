package transform

import (
	"context"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
)

// stateWeight is what each compute adds to the weight of an aggregate's entry.
const stateWeight = 9

// aggregateSink is the map side of an aggregate.
type aggregateSink struct {
	combiningSink
	// keyValues packs a key as its first record had it, since the key's own bytes have no types.
	keyValues valuePacker
	values    valueEntries
}

func newAggregateSink(m *Mapper) sink {
	if countsFirstColumn(m.task.Step) {
		return newTallySink(m)
	}
	return newAggregateSinkWithin(m, m.task.Memory)
}

func newAggregateSinkWithin(m *Mapper, memory int64) *aggregateSink {
	s := &aggregateSink{combiningSink: newCombiningSink(m, memory)}
	for i, compute := range m.task.Step.Compute {
		s.accumulators = append(s.accumulators, newFunction(m, compute, m.fields.ofCompute[i]))
	}
	s.valueWeight = stateWeight * len(s.accumulators)
	if s.values.counted.accumulators = []accumulator{&counts{field: noField}}; slices.ContainsFunc(m.task.Step.Compute, needsAllValues) {
		s.memory /= 2
	}
	return s
}

func (s *aggregateSink) add(in *input) error {
	s.keyValues.load(&s.notes, in.fields[:len(s.task.Step.Key)]...)
	groups := s.findGroups(in, func(dst []byte, row int) []byte {
		if keyShowsValues(s.keyValues.vectors, row) {
			return dst
		}
		return s.keyValues.append(dst, row)
	})
	err := s.combiner.add(in, groups)
	for i, compute := range s.task.Step.Compute {
		if err == nil && needsAllValues(compute) {
			err = s.addValues(in, groups, i)
		}
	}
	if err == nil && s.values.counted.over(s.memory) {
		err = s.values.counted.drain(s.putCombined)
	}
	if err != nil {
		return err
	}
	return s.flushIfOver()
}

// keyShowsValues reports whether a key's bytes hold its values as they were, so that no copy is needed.
// They do for nulls, and for text that cannot be rewritten as a number or an instant.
func keyShowsValues(vectors []*table.Vector, row int) bool {
	for _, v := range vectors {
		if v.IsNull(row) {
			continue
		}
		var text []byte
		switch kind := v.Type.Kind; {
		case kind == table.Text || kind == table.String:
			text = v.At(row)
		case kind == table.JSON && v.At(row)[0] == '"' && !slices.Contains(v.At(row), '\\'):
			text = v.At(row)[1:]
		default:
			return false
		}
		if key.MaySpellValue(text) {
			return false
		}
	}
	return true
}

func (s *aggregateSink) finish() (int64, error) {
	if err := s.values.counted.drain(s.putCombined); err != nil {
		return 0, err
	}
	return s.combiningSink.finish()
}

func (s *aggregateSink) close() {
	s.values.counted.release()
	s.combiningSink.close()
}

// aggregateOutput writes one row for each key.
type aggregateOutput struct {
	*rowOutput
	keyValues *unpacker
	keys      int
	functions []function
	// sorted has nil for the computes whose function gives the result.
	sorted []*sortedValues
}

func (r *reducer) aggregate(ctx context.Context) error {
	fields := fieldsOf(r.Step, left)
	out, accumulators := r.newAggregateOutput(fields)
	sort := r.newCombinedSort(accumulators)
	defer sort.close()
	if len(r.Step.Key) == 0 {
		// This makes the one record even of an empty input.
		sort.keys.Add(nil)
		sort.find(&sort.keys, func(dst []byte, _ int) []byte { return dst })
		sort.keys.Reset()
	}
	if err := r.readInRanges(ctx, r.routeValues(sort, fields), sort.endKeys); err != nil {
		return err
	}
	if err := sort.each(keyVisitor{end: out.endKey, extension: out.addValue}); err != nil {
		return err
	}
	return out.flush()
}

func (r *reducer) newAggregateOutput(fields stepFields) (*aggregateOutput, []accumulator) {
	n, out := r.notes[left], &aggregateOutput{keys: len(r.Step.Key)}
	// A lone Count names no field. It is a bare number, unless it counts named rows and was given a name.
	namedCount := !fields.hasColumn() && n.Rows && !n.Positional && slices.ContainsFunc(r.Step.Compute, func(c dag.Compute) bool { return c.As != "count" })
	schema := &table.Schema{Positional: !fields.hasPath() && !namedCount}
	var keyTypes []table.Type
	for i, field := range r.Step.Key {
		keyTypes = append(keyTypes, n.Fields[i].united())
		schema.Columns = append(schema.Columns, table.Column{Name: field.Path, Type: keyTypes[i]})
	}
	var accumulators []accumulator
	for i, compute := range r.Step.Compute {
		f := newFunction(nil, compute, fields.ofCompute[i])
		column := table.Column{Name: compute.As, Type: f.prepare(n)}
		var sorted *sortedValues
		if total, ok := f.(*counts); ok && needsAllValues(compute) {
			sorted, column.Type = newSortedValues(n, compute, total)
		}
		if fields.hasColumn() {
			column.Name = ""
		}
		schema.Columns, accumulators = append(schema.Columns, column), append(accumulators, f)
		out.functions, out.sorted = append(out.functions, f), append(out.sorted, sorted)
	}
	out.rowOutput, out.keyValues = r.newRowOutput(schema), newValueUnpacker(n, keyTypes...)
	return out, accumulators
}

func (o *aggregateOutput) addValue(rest, value []byte) error {
	number := int(rest[0])
	return o.sorted[number].add(o.Vectors[o.keys+number], rest[1:], value)
}

func (o *aggregateOutput) endKey(groupKey, keyValues []byte) error {
	bytes := len(groupKey)
	if len(keyValues) == 0 {
		o.appendShownValues(groupKey)
	} else if err := o.keyValues.read(o.Vectors[:o.keys], keyValues); err != nil {
		return err
	}
	for i, f := range o.functions {
		v := o.Vectors[o.keys+i]
		before := len(v.Bytes)
		if o.sorted[i] != nil {
			bytes += o.sorted[i].end(v)
		} else if err := f.appendResult(v, 0); err != nil {
			return err
		}
		bytes += len(v.Bytes) - before
	}
	return o.endRow(bytes)
}

// appendShownValues takes the key's values from its bytes, as keyShowsValues allowed.
func (o *aggregateOutput) appendShownValues(rest []byte) {
	for _, v := range o.Vectors[:o.keys] {
		var field []byte
		switch field, rest = key.Next(rest); {
		case field[0] == key.Null:
			v.AppendNull()
		case v.Type.Kind == table.JSON:
			v.EndBytes(record.AppendString(v.Bytes, key.DecodeText(field)))
		default:
			v.AppendBytes(key.DecodeText(field))
		}
	}
}
