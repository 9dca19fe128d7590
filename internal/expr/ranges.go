package expr

import (
	"math"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// CanBeTrue reports whether the expression may be true for a row whose columns lie in the given
// ranges. It is false only where that is certain, and true if the schema lacks a field.
func (e *Expr) CanBeTrue(schema *table.Schema, rangeOf func(column int) table.Range) bool {
	p := &part{ranges: map[dag.Field]columnRange{}}
	for _, field := range e.Reads() {
		ref, found := schema.Find(field)
		if !found {
			return true
		}
		if len(ref.Members) == 0 && ref.Path == "" {
			p.ranges[field] = columnRange{rangeOf(ref.Column), ref.Type}
		}
	}
	return p.possible(e.root).canBeTrue
}

// part is some rows of which only ranges are known. It reasons by evaluating nodes on the ends of
// those, so that it cannot disagree with the evaluator about any comparison.
type part struct{ ranges map[dag.Field]columnRange }

type columnRange struct {
	table.Range
	typ table.Type
}

// possibilities says which values a condition may have. It may always be null.
type possibilities struct{ canBeTrue, canBeFalse bool }

var anything = possibilities{true, true}

func (p possibilities) not() possibilities { return possibilities{p.canBeFalse, p.canBeTrue} }

func (p possibilities) and(o possibilities) possibilities {
	return possibilities{p.canBeTrue && o.canBeTrue, p.canBeFalse || o.canBeFalse}
}

func (p possibilities) or(o possibilities) possibilities { return p.not().and(o.not()).not() }

func operatorNode(name string, args ...*node) *node {
	return &node{form: formOperator, text: name, args: args}
}

func (p *part) possible(n *node) possibilities {
	if fields := n.reads(); !slices.ContainsFunc(fields, p.varies) {
		return p.atEnds(n, fields)
	}
	switch {
	case n.form == formField:
		if p.ranges[n.field].typ.Kind == table.Boolean {
			return p.atEnds(n, []dag.Field{n.field})
		}
	case n.form != formOperator:
	case n.text == "not":
		return p.possible(n.args[0]).not()
	case n.text == "and" || n.text == "or":
		all := p.possible(n.args[0])
		for _, arg := range n.args[1:] {
			if n.text == "and" {
				all = all.and(p.possible(arg))
			} else {
				all = all.or(p.possible(arg))
			}
		}
		return all
	case n.text == "is null":
		return possibilities{n.args[0].form != formField || !p.ranges[n.args[0].field].NoNulls, true}
	case n.text == "between":
		return p.comparison(">=", n.args[0], n.args[1]).and(p.comparison("<=", n.args[0], n.args[2]))
	case n.text == "in":
		all := possibilities{canBeFalse: true}
		for i := 1; i < len(n.args) && !all.canBeTrue; i++ {
			all = all.or(p.comparison("=", n.args[0], n.args[i]))
		}
		return all
	case n.text == "like" && len(n.args) == 2 && n.args[1].form == formString:
		// Whatever matches starts with the text before the first wildcard.
		prefix := prefixOf(n.args[1].text, func(r rune) bool { return !strings.ContainsRune("%_", r) })
		if prefix != "" && prefix[len(prefix)-1] != 0xff && n.args[0].form == formField && p.ranges[n.args[0].field].typ.Kind == table.String {
			past := prefix[:len(prefix)-1] + string([]byte{prefix[len(prefix)-1] + 1})
			starts := p.comparison(">=", n.args[0], &node{form: formString, text: prefix}).and(p.comparison("<", n.args[0], &node{form: formString, text: past}))
			return possibilities{starts.canBeTrue, true}
		}
	case comparisons[n.text] != 0:
		return p.comparison(n.text, n.args[0], n.args[1])
	}
	return anything
}

// varies is false if a field has one value in all the rows.
func (p *part) varies(field dag.Field) bool {
	r := p.ranges[field]
	// Equal numbers may be written differently, and the ends of floats tell nothing of NaN.
	return !r.OnlyNulls && (r.Ends == nil || !r.NoNulls || r.typ.Kind == table.Float || r.typ.Kind == table.Number || orderOf(r.Ends, 0, r.Ends, 1) != 0)
}

func (p *part) comparison(sign string, x, y *node) possibilities {
	rising, constant := x, y
	if len(x.reads()) == 0 {
		rising, constant = y, x
	}
	if len(constant.reads()) > 0 || !p.rises(rising, constant) {
		return anything
	}
	// A comparison that orders changes its answer at most once between the ends.
	ordering := func(sign string) possibilities { return p.atEnds(operatorNode(sign, x, y), rising.reads()) }
	switch sign {
	case "=":
		return ordering("<=").and(ordering(">="))
	case "<>":
		return ordering("<").or(ordering(">"))
	default:
		return ordering(sign)
	}
}

// rises reports whether a node, as it is compared with a constant, never falls when its one field rises.
func (p *part) rises(n, constant *node) bool {
	if n.form == formField {
		t := p.ranges[n.field].typ
		if t.Kind == table.String {
			return constant.form == formString || constant.form == formParam
		}
		return isExact(t) || t.Kind == table.Float
	}
	truncates := n.form == formCall && (n.text == "year" || n.text == "epoch" || n.text == "date_trunc" && n.args[0].form == formString) ||
		n.form == formCast && isInstant(n.target)
	if !truncates {
		return false
	}
	of := n.args[len(n.args)-1]
	return of.form == formField && isInstant(p.ranges[of.field].typ)
}

// atEnds evaluates a condition with its fields at their least, at their greatest, and at NaN.
func (p *part) atEnds(n *node, fields []dag.Field) possibilities {
	const rows = 3
	schema, vectors := new(table.Schema), make([]*table.Vector, len(fields))
	for i, field := range fields {
		r := p.ranges[field]
		v := newVector(r.typ)
		for row := range rows {
			switch {
			case r.OnlyNulls:
				v.AppendNull()
			case r.Ends == nil:
				return anything
			case row == 2 && r.typ.Kind == table.Float:
				v.AppendFloat(math.NaN())
			default:
				v.AppendFrom(r.Ends, min(row, 1))
			}
		}
		schema.Columns, vectors[i] = append(schema.Columns, table.Column{Type: r.typ}), v
	}
	evaluator, err := (&Expr{operatorNode("not", n)}).BindFields(fields, schema)
	if err != nil {
		return anything
	}
	var batch table.Batch
	batch.Set(schema, rows, vectors, nil)
	negated, err := evaluator.Eval(&batch)
	if err != nil {
		return anything
	}
	var found possibilities
	for row, value := range negated.Ints {
		if !negated.IsNull(row) {
			found = possibilities{found.canBeTrue || value == 0, found.canBeFalse || value != 0}
		}
	}
	return found
}
