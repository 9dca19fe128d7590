package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// binder turns nodes into terms, and then holds the batch that those work on.
type binder struct {
	schema *table.Schema
	find   func(dag.Field) (table.Ref, bool)
	params map[string]*table.Vector
	// checking is set when no types are known. All but constants are then of the kind Null, which fits everywhere.
	checking bool
	// guards counts the enclosing nodes that may keep rows from the one at hand.
	guards int
	// inOneColumn is set within a node that is computed once for each entry of a dictionary.
	inOneColumn bool

	batch   *table.Batch
	columns map[int]*keptValue
	// reread lists the columns that several terms read.
	reread []*keptValue
}

func newBinder(schema *table.Schema, find func(dag.Field) (table.Ref, bool)) *binder {
	return &binder{schema: schema, find: find, params: map[string]*table.Vector{}, columns: map[int]*keptValue{}}
}

func (b *binder) start(batch *table.Batch) {
	b.batch = batch
	for _, column := range b.reread {
		column.value = nil
	}
}

// result binds a whole expression.
func (b *binder) result(n *node) *term {
	t := b.bind(n)
	element := t.typ
	for element.Kind == table.List {
		element = element.Members[0].Type
	}
	if isInterval(element) {
		refuse(n, "an interval is not a value of its own: add it to a date, compare it, or take its epoch")
	}
	return t
}

func (b *binder) bind(n *node) *term {
	if b.checking {
		return b.check(n)
	}
	if field, ok := b.onlyTextColumn(n); ok {
		return b.perEntry(n, field)
	}
	return b.bindForm(n)
}

// check binds a node without types. It computes casts of constants, and nothing that could grow.
func (b *binder) check(n *node) *term {
	if n.form == formField {
		return nullTerm(n, table.Type{})
	}
	t := b.bindForm(n)
	if len(n.args) == 0 || n.form == formInterval && !t.isNull() {
		return t
	}
	if n.form == formCast && (n.args[0].form == formString || n.args[0].form == formParam && b.guards == 0) {
		_, err := t.eval(table.FirstRows(1))
		if bad, ok := errors.AsType[*valueError](err); ok {
			refuse(n, "%v", bad)
		}
	}
	return nullTerm(n, table.Type{})
}

func (b *binder) bindAll(nodes []*node) []*term {
	terms := make([]*term, len(nodes))
	for i, n := range nodes {
		terms[i] = b.bind(n)
	}
	return terms
}

// bindGuarded binds nodes that only some rows may reach.
func (b *binder) bindGuarded(nodes []*node) []*term {
	b.guards++
	defer func() { b.guards-- }()
	return b.bindAll(nodes)
}

func (b *binder) bindForm(n *node) *term {
	switch n.form {
	case formField:
		return b.field(n)
	case formNull:
		return nullTerm(n, table.Type{})
	case formBoolean:
		return intTerm(n, booleanType, int64(count(n.text == "true")))
	case formNumber:
		return literal(constantTerm(n, numberLiteral(n.text)))
	case formString:
		return literal(textTerm(n, stringType, n.text))
	case formParam:
		if b.params[n.text] == nil {
			b.params[n.text] = textTerm(n, textType, n.value).constant
		}
		return constantTerm(n, b.params[n.text])
	case formInterval:
		return b.interval(n, b.bind(n.args[0]))
	case formCast, formTryCast:
		return b.explicitCast(n, b.bind(n.args[0]))
	case formCase, formCaseOf:
		return b.caseOf(n, b.bindGuarded(n.args))
	case formMember:
		return b.member(n, b.bind(n.args[0]), n.text)
	case formIndex:
		return b.index(n, b.bind(n.args[0]), b.bind(n.args[1]))
	case formList:
		return b.list(n, b.bindAll(n.args))
	case formElements:
		return b.asList(b.bind(n.args[0]))
	case formCall:
		if n.text == "coalesce" {
			return b.coalesce(n, b.bindGuarded(n.args))
		}
		return functions[n.text].bind(b, n, b.bindAll(n.args))
	default:
		return b.operator(n)
	}
}

func (b *binder) operator(n *node) *term {
	if n.text == "and" || n.text == "or" {
		return b.connect(n, n.text == "or", b.bindGuarded(n.args))
	}
	args := b.bindAll(n.args)
	switch n.text {
	case "not":
		return b.not(n, args[0])
	case "is null":
		return b.testNull(n, args[0])
	case "is distinct from":
		return b.distinct(n, args[0], args[1])
	case "between":
		return b.reuse(args[0], func(value func() *term) *term {
			return b.connect(n, false, []*term{b.compare(n, above|equal, value(), args[1]), b.compare(n, below|equal, value(), args[2])})
		})
	case "in":
		return b.in(n, args[0], args[1:])
	case "like", "ilike":
		return b.like(n, args)
	case "||":
		return b.join(n, args)
	case "negate":
		return b.negate(n, args[0])
	case "+", "-", "*", "/", "//", "%":
		return b.arithmetic(n, n.text, args[0], args[1])
	default:
		return b.compare(n, comparisons[n.text], args[0], args[1])
	}
}

func literal(t *term) *term {
	t.literal = true
	return t
}

// numberLiteral gives a number the type that DuckDB gives it, or an exact one where that would round.
func numberLiteral(text string) *table.Vector {
	if strings.ContainsAny(text, "eE") {
		v := newVector(table.Float64)
		value, _ := strconv.ParseFloat(text, 64) // A number out of range is infinite.
		v.AppendFloat(value)
		return v
	}
	value, _ := decimal.Parse([]byte(text)) // The parser has checked it.
	pointed := strings.Contains(text, ".")
	t := table.Type{Kind: table.Decimal, Precision: int32(len(strings.TrimPrefix(text, "-")) - count(pointed)), Scale: value.Scale}
	switch {
	case t.Precision > table.MaxPrecision:
		t = numberType
	case pointed || value.Big != nil:
	case math.MinInt32 <= value.Small && value.Small <= math.MaxInt32:
		t = table.Int32
	default:
		t = table.Int64
	}
	v := newVector(t)
	v.AppendDecimal(value)
	return v
}

func (b *binder) field(n *node) *term {
	ref, found := b.find(n.field)
	switch {
	case !found && n.field == dag.Field{}:
		return b.cast(b.wholeRow(n), textType)
	case !found:
		return nullTerm(n, table.Type{})
	}
	kept := b.columns[ref.Column]
	if kept == nil {
		kept = new(keptValue)
		b.columns[ref.Column] = kept
	}
	read, own := kept.reader(), new(table.Vector)
	if kept.users == 2 {
		b.reread = append(b.reread, kept)
	}
	t := &term{node: n, typ: ref.Type, eval: func(rows []int32) (v *table.Vector, err error) {
		if len(rows) == 0 {
			own.Reset(ref.Type)
			return own, nil
		}
		if len(rows) == b.batch.Len {
			v, err = b.batch.Column(ref.Column)
		} else if v = read(rows); v == nil {
			if v, err = own, b.batch.Gather(ref.Column, rows, own); kept.users > 1 {
				kept.set(rows, own)
			}
		}
		if err != nil {
			return nil, err
		}
		for _, member := range ref.Members {
			v = v.Children[member]
		}
		return v, nil
	}}
	switch {
	case ref.Path != "":
		return b.member(n, t, ref.Path)
	case n.field == dag.Field{}:
		// A line may be a number, as much as its columns may.
		return b.cast(t, textType)
	default:
		return t
	}
}

// wholeRow is $0 on rows: the line that a command would see.
func (b *binder) wholeRow(n *node) *term {
	var view table.View
	picker := table.NewPicker([]dag.Field{{}})
	return &term{node: n, typ: stringType, eval: func(rows []int32) (*table.Vector, error) {
		lines, err := picker.FromRows(view.Rows(b.batch, rows))
		if err != nil {
			return nil, err
		}
		return lines[0], nil
	}}
}

// reuse computes a value once for a body that needs it several times.
func (b *binder) reuse(value *term, body func(again func() *term) *term) *term {
	switch {
	case value.constant != nil:
		return body(func() *term {
			again := constantTerm(value.node, value.constant)
			again.literal = value.literal
			return again
		})
	case value.node.form == formField:
		return body(func() *term { return b.field(value.node) })
	}
	kept := new(keptValue)
	inner := body(func() *term {
		read := kept.reader()
		return &term{node: value.node, typ: value.typ, eval: func(rows []int32) (*table.Vector, error) { return read(rows), nil }}
	})
	if inner.constant != nil {
		return inner
	}
	return &term{node: inner.node, typ: inner.typ, eval: afterKeeping(value, kept, inner.eval), filter: afterKeeping(value, kept, inner.trueRows)}
}

func afterKeeping[T any](value *term, kept *keptValue, then func([]int32) (T, error)) func([]int32) (T, error) {
	return func(rows []int32) (result T, err error) {
		v, err := value.eval(rows)
		if err != nil {
			return result, err
		}
		kept.set(rows, v)
		return then(rows)
	}
}
