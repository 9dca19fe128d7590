// Package savetypes decides the one schema of a CSV or Parquet save, and fits records to it.
//
// An Observer sums up one partition's records, and a Merger makes a schema of all the summaries. Join
// adapts that to the result which a partitionBy save adds to. A Fitter then turns lines and rows into
// batches of the schema, and refuses any value that this would change.
package savetypes

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// maxDepth bounds how deep an inferred type is nested.
const maxDepth = 32

// Observer is a table.Stream that sums up the records of one partition.
type Observer struct {
	summary
	budget budget
	listed []dag.Column
	// typed is false where only the names of the columns count.
	typed, settled bool

	form      lineForm
	extractor *record.Extractor
	// levels holds the memory for taking JSON apart, by depth.
	levels [maxDepth]struct {
		members  []record.Member
		elements [][]byte
	}

	picker rowPicker
	text   []byte
}

// NewObserver makes an Observer for a save step.
func NewObserver(step *dag.Step) *Observer {
	listed := step.Format.Columns
	return &Observer{
		listed: listed, typed: step.Format.Type == dag.Parquet, settled: step.Format.Settled(),
		extractor: record.NewExtractor(pathsOf(listed)), picker: rowPicker{listed: listed},
	}
}

func pathsOf(columns []dag.Column) []dag.Field {
	fields := make([]dag.Field, len(columns))
	for i, column := range columns {
		fields[i].Path = column.Name
	}
	return fields
}

func (o *Observer) Write(batch []byte) (int, error) {
	for rest := batch; len(rest) > 0 && !o.settled; {
		var line []byte
		line, rest = record.Next(rest)
		if err := o.addLine(line); err != nil {
			return 0, blameLine(line, err)
		}
	}
	return len(batch), nil
}

func (o *Observer) addLine(line []byte) error {
	switch empty, err := o.form.check(line); {
	case empty || err != nil:
		return err
	case !o.form.objects:
		for i := range record.Columns(line) {
			column, err := o.position(i)
			if err != nil {
				return err
			}
			column.Seen |= seenText
		}
		return nil
	case len(o.listed) == 0:
		o.Named = true
		return o.addObject(&o.Columns, line, 0)
	}
	values, err := o.extractor.Extract(line)
	for i := 0; i < len(values) && err == nil; i++ {
		var column *shape
		if column, err = o.position(i); err == nil && !values[i].IsNull() && o.listed[i].Type == "" {
			err = o.addJSON(column, values[i].Raw, 1)
		}
	}
	return err
}

// position gives the shape of a column that is listed or tab-separated.
func (o *Observer) position(i int) (*shape, error) {
	if i >= table.MaxColumns {
		return nil, fault.Finalf(fault.LimitExceeded, "a record has more than the limit of %d columns", table.MaxColumns)
	}
	for len(o.Positions) <= i {
		o.Positions = append(o.Positions, new(shape))
	}
	return o.Positions[i], nil
}

func (o *Observer) addObject(s *shape, object []byte, depth int) error {
	s.Seen |= seenObject
	members, err := record.AppendMembers(o.levels[depth].members[:0], object)
	o.levels[depth].members = members
	for i := 0; i < len(members) && err == nil; i++ {
		var member *shape
		if member, err = o.budget.member(s, members[i].Name, i); err == nil && o.typed {
			err = o.addJSON(member, members[i].Raw, depth+1)
		}
	}
	return err
}

func (o *Observer) addJSON(s *shape, raw []byte, depth int) (err error) {
	switch raw[0] {
	case 'n':
	case 't', 'f':
		s.Seen |= seenBoolean
	case '"':
		if text := string(raw); text == `"NaN"` || text == `"Infinity"` || text == `"-Infinity"` {
			s.Seen |= seenNotFinite
		} else {
			s.Seen |= seenText
		}
	case '{', '[':
		if depth == maxDepth {
			return fault.Finalf(fault.LimitExceeded, "a field is nested deeper than the limit of %d: give it the type String in columns", maxDepth)
		}
		if raw[0] == '{' {
			return o.addObject(s, raw, depth)
		}
		element, elements := s.parts(table.List)[0], record.AppendElements(o.levels[depth].elements[:0], raw)
		o.levels[depth].elements = elements
		for i := 0; i < len(elements) && err == nil; i++ {
			err = o.addJSON(element, elements[i], depth+1)
		}
	default:
		s.Seen |= seenNumber
		s.Numbers.add(raw)
	}
	return err
}

// WriteRows implements table.Stream. It fetches a column only if its type leaves something open.
func (o *Observer) WriteRows(batch *table.Batch) (err error) {
	if o.settled {
		return nil
	}
	o.Rows = true
	columns, shapes := batch.Schema.Columns, []*shape(nil)
	column := batch.Column
	if len(o.listed) > 0 {
		vectors, err := o.picker.pick(batch)
		if err != nil {
			return err
		}
		columns = make([]table.Column, len(vectors))
		for i, v := range vectors {
			if o.listed[i].Type == "" {
				columns[i].Type = v.Type
			}
		}
		column = func(i int) (*table.Vector, error) { return vectors[i], nil }
	}
	if len(o.listed) > 0 || batch.Schema.Positional {
		_, err = o.position(max(len(columns)-1, 0))
		shapes = o.Positions
	} else {
		o.Named = true
		shapes, err = o.budget.members(&o.Columns, columns)
	}
	for i := 0; i < len(columns) && err == nil && o.typed; i++ {
		var add valueAdder
		if add, err = o.addType(shapes[i], columns[i].Type); add == nil {
			continue
		}
		var v *table.Vector
		v, err = column(i)
		for row := 0; row < batch.Len && err == nil; row++ {
			if err = add.unlessNull(v, row); err != nil {
				return batch.Blame(row, err)
			}
		}
	}
	return err
}

// valueAdder notes one value that is not null.
type valueAdder func(v *table.Vector, row int) error

func (add valueAdder) unlessNull(v *table.Vector, row int) error {
	if add == nil || v.IsNull(row) {
		return nil
	}
	return add(v, row)
}

// addType notes what a type says of its values. Unless that is all, it returns the way to note the rest.
func (o *Observer) addType(s *shape, t table.Type) (valueAdder, error) {
	switch t.Kind {
	case table.Null:
	case table.Text:
		s.Seen |= seenText
	case table.JSON:
		return func(v *table.Vector, row int) error { return o.addJSON(s, v.At(row), 1) }, nil
	case table.Number:
		s.Seen |= seenNumber
		return func(v *table.Vector, row int) error {
			o.text = v.AppendText(o.text[:0], row)
			s.Numbers.add(o.text)
			return nil
		}, nil
	case table.List, table.Map, table.Struct:
		return o.addNestedType(s, t)
	default:
		s.addType(t)
	}
	return nil, nil
}

func (o *Observer) addNestedType(s *shape, t table.Type) (_ valueAdder, err error) {
	var parts []*shape
	if t.Kind == table.Struct {
		s.Seen |= seenObject
		parts, err = o.budget.members(s, t.Members)
	} else {
		parts = s.parts(t.Kind)
	}
	adders := make([]valueAdder, len(parts))
	for i := 0; i < len(parts) && err == nil; i++ {
		adders[i], err = o.addType(parts[i], t.Members[i].Type)
	}
	if err != nil || !slices.ContainsFunc(adders, func(add valueAdder) bool { return add != nil }) {
		return nil, err
	}
	return func(v *table.Vector, row int) error {
		span := table.Span{Start: uint32(row), End: uint32(row + 1)}
		if t.Kind != table.Struct {
			span = v.Spans[row]
		}
		for i, add := range adders {
			for element := span.Start; element < span.End; element++ {
				if err := add.unlessNull(v.Children[i], int(element)); err != nil {
					return err
				}
			}
		}
		return nil
	}, nil
}
