package transform

import (
	"fmt"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// pairLayout says how the columns of a join's two sides become those of its output: the left ones,
// and then the right ones other than a shared key.
type pairLayout struct {
	sides [2]*unpacker
	// both has the left columns and then all the right ones.
	both   *table.Schema
	schema *table.Schema
	// sources has, for each output column, its index in both.
	sources []int
	// sharedKeys is set where a right record may come alone. Its key then stands in for the left one.
	sharedKeys []sharedKey
}

// sharedKey is a key's column on the left and on the right, as indexes in both.
type sharedKey struct{ left, right int }

func newPairLayout(j *joiner) (l *pairLayout, err error) {
	l = &pairLayout{}
	for side := range l.sides {
		if l.sides[side], err = newRowUnpacker(j.notes[side], inputNeeds(j.Step, side)); err != nil {
			return nil, err
		}
	}
	lefts, rights := l.sides[left].to, l.sides[right].to
	positional := !j.named(left, lefts) && !j.named(right, rights)
	columns := [2][]table.Column{withNames(lefts, positional), withNames(rights, positional)}
	for _, field := range j.Step.Key {
		// Lines that never came still have their key's columns, for the right side's key to stand in.
		for positional && len(columns[left]) < field.Column {
			columns[left] = append(columns[left], table.Column{})
		}
	}
	l.both = &table.Schema{Columns: slices.Concat(columns[left], columns[right])}
	l.schema = &table.Schema{Positional: positional, Columns: slices.Clone(columns[left])}
	for i := range columns[left] {
		l.sources = append(l.sources, i)
	}
	// Names of rows clash whatever their letter case, and those of JSON lines only when they are the same.
	fold := func(name string) string { return name }
	if j.notes[left].Rows || j.notes[right].Rows {
		fold = strings.ToLower
	}
	shared := l.findSharedKeys(j.Step, columns, fold)
	l.addRightColumns(j.Step.Join.RightPrefix, columns, shared, fold)
	if j.unmatched[right] {
		l.sharedKeys = shared
		for _, k := range shared {
			l.schema.Columns[k.left].Type = unite(l.both.Columns[k.left].Type, l.both.Columns[k.right].Type)
		}
	}
	return l, nil
}

// named reports whether a side's records have names, even if none came or no reader needs any of them.
func (j *joiner) named(side int, schema *table.Schema) bool {
	pruned := inputNeeds(j.Step, side).Some && !schema.Positional && (j.notes[side].Rows || j.notes[side].Lines)
	return pruned || fieldsOf(j.Step, side).hasPath() || slices.ContainsFunc(schema.Columns, func(c table.Column) bool { return c.Name != "" })
}

// withNames names tab-separated columns as a CSV file's without a header are, unless the output has no names.
func withNames(schema *table.Schema, positional bool) []table.Column {
	columns := slices.Clone(schema.Columns)
	for i := range columns {
		if columns[i].Name == "" && schema.Positional && !positional {
			columns[i].Name = fmt.Sprint("_c", i)
		}
	}
	return columns
}

// findSharedKeys lists the key fields that are whole columns with one name, or with none, on both sides.
func (l *pairLayout) findSharedKeys(step *dag.Step, columns [2][]table.Column, fold func(string) string) (shared []sharedKey) {
	find := func(side int, field dag.Field) (int, bool) {
		ref, found := (&table.Schema{Columns: columns[side]}).Find(field)
		return ref.Column, found && len(ref.Members) == 0 && ref.Path == ""
	}
	for i, field := range step.Key {
		a, inLeft := find(left, field)
		b, inRight := find(right, step.Join.RightKey[i])
		if inLeft && inRight && fold(columns[left][a].Name) == fold(columns[right][b].Name) {
			shared = append(shared, sharedKey{a, len(columns[left]) + b})
		}
	}
	return shared
}

func (l *pairLayout) addRightColumns(prefix string, columns [2][]table.Column, shared []sharedKey, fold func(string) string) {
	inLeft, taken := map[string]bool{}, map[string]bool{}
	for _, column := range columns[left] {
		inLeft[fold(column.Name)], taken[fold(column.Name)] = true, true
	}
	for _, column := range columns[right] {
		taken[fold(prefix+column.Name)] = true
	}
	for i, column := range columns[right] {
		source := len(columns[left]) + i
		if slices.ContainsFunc(shared, func(k sharedKey) bool { return k.right == source }) {
			continue
		}
		if !l.schema.Positional {
			column.Name = prefix + column.Name
			for clashes := inLeft[fold(column.Name)]; clashes; clashes = taken[fold(column.Name)] {
				column.Name += dag.RightSuffix
			}
			taken[fold(column.Name)] = true
		}
		l.schema.Columns, l.sources = append(l.schema.Columns, column), append(l.sources, source)
	}
}

// pairRows gathers pairs as rows.
type pairRows struct {
	*rowOutput
	layout *pairLayout
	// sides has each side's part of the vectors, and padding those that the left payloads do not fill.
	sides   [2][]*table.Vector
	padding []*table.Vector

	view     table.View
	computed []*table.Vector
	united   [2]table.Vector
}

func newPairRows(layout *pairLayout, write func(*table.Batch) error) *pairRows {
	o := &pairRows{layout: layout, rowOutput: &rowOutput{Builder: table.NewBuilder(layout.both)}, computed: make([]*table.Vector, len(layout.sources))}
	lefts, firstRight := len(layout.sides[left].to.Columns), len(o.Vectors)-len(layout.sides[right].to.Columns)
	o.sides, o.padding = [2][]*table.Vector{o.Vectors[:lefts], o.Vectors[firstRight:]}, o.Vectors[lefts:firstRight]
	o.write = func(both *table.Batch) error {
		for _, k := range layout.sharedKeys {
			if err := o.fillKey(k); err != nil {
				return err
			}
		}
		return write(o.view.Columns(both, layout.schema, layout.sources, o.computed))
	}
	return o
}

func (o *pairRows) add(payloads [2][]byte) error {
	for side, payload := range payloads {
		if err := o.layout.sides[side].read(o.sides[side], payload); err != nil {
			return err
		}
	}
	for _, v := range o.padding {
		v.AppendNull()
	}
	return o.endRow(len(payloads[left]) + len(payloads[right]))
}

// fillKey makes a shared key's column from the left values, and from the right where those are null.
func (o *pairRows) fillKey(k sharedKey) error {
	t := o.layout.schema.Columns[k.left].Type
	for side, column := range [...]int{k.left, k.right} {
		if err := cast.To(&o.united[side], o.Vectors[column], t); err != nil {
			return fault.Finalf(fault.BadInput, "the two sides' keys have different types, and not every value fits the one that they share: %w", err)
		}
	}
	if o.computed[k.left] == nil {
		o.computed[k.left] = new(table.Vector)
	}
	filled := o.computed[k.left]
	filled.Reset(t)
	for row := range o.Len {
		if o.united[left].IsNull(row) {
			filled.AppendFrom(&o.united[right], row)
		} else {
			filled.AppendFrom(&o.united[left], row)
		}
	}
	return nil
}
