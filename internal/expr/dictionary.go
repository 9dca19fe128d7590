package expr

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// onlyTextColumn reports whether a node computes something from one field of text, and from no other.
func (b *binder) onlyTextColumn(n *node) (dag.Field, bool) {
	if b.inOneColumn || len(n.args) == 0 {
		return dag.Field{}, false
	}
	fields := n.reads()
	if len(fields) != 1 {
		return dag.Field{}, false
	}
	ref, found := b.find(fields[0])
	return fields[0], found && fields[0] != (dag.Field{}) && ref.Path == "" && isText(ref.Type)
}

// entries holds what a node gives for each entry of a dictionary, and then for a null.
type entries struct {
	node  *node
	field dag.Field

	dictionary *table.Vector
	// owed is how many more rows must come before it pays to compute every entry.
	owed int
	// results is nil until then, and stays so if an entry fails: no row may have that entry.
	results *table.Vector
	isTrue  []uint8

	evaluator *Evaluator
	input     table.Vector
	batch     table.Batch
	codes     []int32
}

// perEntry binds a node that reads one column. Where the column has a dictionary, the work is done once for each entry.
func (b *binder) perEntry(n *node, field dag.Field) *term {
	b.inOneColumn = true
	plain := b.bindForm(n)
	b.inOneColumn = false
	if plain.constant != nil {
		return plain
	}
	column, known := b.field(&node{form: formField, field: field}), &entries{node: n, field: field}
	var out table.Vector
	var kept []int32
	t := &term{node: n, typ: plain.typ, limits: plain.limits}
	t.eval = func(rows []int32) (*table.Vector, error) {
		v, err := column.eval(rows)
		if err != nil {
			return nil, err
		}
		if !known.cover(v) {
			return plain.eval(rows)
		}
		out.Take(known.results, known.codesOf(v))
		return &out, nil
	}
	t.filter = func(rows []int32) ([]int32, error) {
		v, err := column.eval(rows)
		if err != nil {
			return nil, err
		}
		if !known.cover(v) {
			return plain.trueRows(rows)
		}
		kept = table.Sized(kept, len(rows))
		return selectCodes(kept, rows, known.codesOf(v), known.isTrue), nil
	}
	return t
}

func selectCodes(kept, rows, codes []int32, isTrue []uint8) []int32 {
	n := 0
	for i, code := range codes[:len(rows)] {
		kept[n] = rows[i]
		n += int(isTrue[code])
	}
	return kept[:n]
}

// cover reports whether the results are those of the vector's dictionary.
func (e *entries) cover(v *table.Vector) bool {
	if v.Dictionary == nil {
		return false
	}
	if v.Dictionary != e.dictionary {
		e.dictionary, e.owed, e.results = v.Dictionary, v.Dictionary.Len+1, nil
	}
	if e.owed > 0 {
		if e.owed -= 2 * v.Len; e.owed <= 0 {
			e.compute(v.Type)
		}
	}
	return e.results != nil
}

func (e *entries) compute(t table.Type) {
	if e.evaluator == nil {
		schema := &table.Schema{Columns: []table.Column{{Type: t}}}
		b := newBinder(schema, findIn([]dag.Field{e.field}, schema))
		b.inOneColumn = true
		// The node has been bound to this type before, so it is not refused.
		e.evaluator = &Evaluator{binder: b, value: b.bind(e.node)}
	}
	e.input.Take(e.dictionary, table.FirstRows(e.dictionary.Len))
	e.input.Type = t
	e.input.AppendNull()
	e.batch.Set(e.evaluator.binder.schema, e.input.Len, []*table.Vector{&e.input}, nil)
	results, err := e.evaluator.Eval(&e.batch)
	if err != nil {
		return
	}
	if e.results, e.isTrue = results, e.isTrue[:0]; results.Type.Kind == table.Boolean {
		for i, value := range results.Ints {
			e.isTrue = append(e.isTrue, uint8(count(value != 0 && !results.IsNull(i))))
		}
	}
}

// codesOf gives the place of each row's result.
func (e *entries) codesOf(v *table.Vector) []int32 {
	if len(v.Nulls) == 0 {
		return v.Codes
	}
	e.codes = append(e.codes[:0], v.Codes...)
	for i, null := range v.Nulls {
		if null {
			e.codes[i] = int32(e.dictionary.Len)
		}
	}
	return e.codes
}
