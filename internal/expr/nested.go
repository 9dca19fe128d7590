package expr

import (
	"bytes"
	"encoding/json"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/spelling"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// Elements gives the expression as a list, as unnest needs it. JSON must be an array.
func (e *Expr) Elements() *Expr {
	return &Expr{&node{form: formElements, args: []*node{e.root}, offset: e.root.offset}}
}

func (b *binder) asList(t *term) *term {
	if t.typ.Kind == table.List {
		return t
	}
	return b.need(t, false, table.ListOf(jsonType), "a list")
}

// parseJSON is the cast of text to JSON.
func (b *binder) parseJSON(n *node, text *term) *term {
	return b.apply(n, jsonType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		raw := bytes.Trim(in[0].At(i), " \t\r\n")
		switch valid := json.Valid(raw); {
		case valid && raw[0] != 'n':
			out.AppendBytes(raw)
		case valid || n.form == formTryCast:
			out.AppendNull()
		default:
			return cast.NewError(in[0], i, jsonType)
		}
		return nil
	}), text)
}

// member follows a name into a struct, a map or JSON. In JSON it may be a dotted path.
func (b *binder) member(n *node, of *term, name string) *term {
	switch of.typ.Kind {
	case table.Null:
		return nullTerm(n, of.typ)
	case table.Map:
		return b.index(n, of, literal(textTerm(n, stringType, name)))
	case table.JSON:
		extractor := record.NewExtractor([]dag.Field{{Path: name}})
		return b.apply(n, jsonType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
			// The JSON is valid, so only a value other than an object fails, and that has no members.
			if raw := in[0].At(i); raw[0] == '{' && name != "" {
				if values, err := extractor.Extract(raw); err == nil && !values[0].IsNull() {
					out.AppendBytes(values[0].Raw)
					return nil
				}
			}
			out.AppendNull()
			return nil
		}), of)
	}
	index := table.IndexOf(of.typ.Members, name)
	if of.typ.Kind != table.Struct || index < 0 || isInterval(of.typ) {
		var names []string
		for _, member := range of.typ.Members {
			names = append(names, member.Name)
		}
		refuse(n, "%.200s has no member %.63q%s", typeName(of.typ), name, spelling.Hint(name, names))
	}
	return b.applyToNulls(n, of.typ.Members[index].Type, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Take(in[0].Children[index], table.FirstRows(in[0].Len))
		return nil
	}, of)
}

// index binds of[key]. Lists count from 1, or from -1 at their end, and give null beyond.
func (b *binder) index(n *node, of, key *term) *term {
	switch kind := of.typ.Kind; {
	case kind == table.Null || key.typ.Kind == table.Null:
		return nullTerm(n, table.Type{})
	case kind == table.Map:
		search := b.searcher(n, of.typ.Members[0].Type, key)
		return b.apply(n, of.typ.Members[1].Type, func(out *table.Vector, in []*table.Vector) *valueError {
			found, bad := search(in[0], in[1])
			appendElements(out, in[0].Children[1], found)
			return bad
		}, of, key)
	case kind == table.Struct || kind == table.JSON && key.typ.Kind == table.String:
		name, _ := b.constantText(key)
		return b.member(n, of, name)
	case isText(of.typ):
		return b.substring(n, []*term{of, key, intTerm(n, table.Int64, 1)})
	}
	of = b.asList(of)
	var found []int32
	return b.apply(n, of.typ.Members[0].Type, func(out *table.Vector, in []*table.Vector) *valueError {
		found = table.Sized(found, in[0].Len)
		for i, span := range in[0].Spans {
			position, length := in[1].Ints[i], int64(span.End-span.Start)
			if position < 0 {
				position += length + 1
			}
			if found[i] = -1; position >= 1 && position <= length {
				found[i] = int32(span.Start) + int32(position) - 1
			}
		}
		appendElements(out, in[0].Children[0], found)
		return nil
	}, of, b.asInteger(key))
}

// appendElements adds the elements at some positions. It adds a null for -1, and where out has one marked.
func appendElements(out, elements *table.Vector, positions []int32) {
	for i, position := range positions {
		if position < 0 || out.IsNull(i) {
			out.AppendNull()
		} else {
			out.AppendFrom(elements, int(position))
		}
	}
}

// searcher makes a function that finds, for each row, the first element of a list or key of a map
// that equals a value. It gives the element's position in the child, or -1.
func (b *binder) searcher(n *node, element table.Type, value *term) func(lists, values *table.Vector) ([]int32, *valueError) {
	elements, sought := new(table.Vector), new(table.Vector)
	other := slot(value.node, value.typ, &sought)
	if value.constant != nil {
		other = constantTerm(value.node, value.constant)
		other.literal = value.literal
	}
	test := b.compare(n, equal, slot(n, element, &elements), other)
	var positions, rows, found []int32
	return func(lists, values *table.Vector) ([]int32, *valueError) {
		positions, rows, found = positions[:0], rows[:0], table.Sized(found, lists.Len)
		for i, span := range lists.Spans {
			found[i] = -1
			for position := span.Start; position < span.End && !lists.IsNull(i); position++ {
				positions, rows = append(positions, int32(position)), append(rows, int32(i))
			}
		}
		elements.Take(lists.Children[0], positions)
		sought.Take(values, rows)
		matches, err := test.trueRows(table.FirstRows(len(rows)))
		if err != nil {
			return nil, asValueError(err).at(n, rows)
		}
		for i := len(matches) - 1; i >= 0; i-- {
			found[rows[matches[i]]] = positions[matches[i]]
		}
		return found, nil
	}
}

func (b *binder) listContains(n *node, args []*term) *term {
	list := b.asList(args[0])
	search := b.searcher(n, list.typ.Members[0].Type, args[1])
	return b.condition(n, func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		found, bad := search(in[0], in[1])
		kept = kept[:0]
		for i, position := range found {
			if position >= 0 {
				kept = append(kept, int32(i))
			}
		}
		return kept, bad
	}, list, args[1])
}

// listOrText binds a function whose first argument is a list or a text. JSON may be either from row to row.
func listOrText(ofList, ofText func(*binder, *node, []*term) *term) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		switch kind := args[0].typ.Kind; {
		case kind == table.List || kind == table.Map || kind == table.Null:
			return ofList(b, n, args)
		case kind != table.JSON:
			return ofText(b, n, args)
		}
		return b.reuse(args[0], func(value func() *term) *term {
			either := func(asList, asText []*term) *term {
				isArray := b.condition(n, eachText(func(raw []byte) bool { return len(raw) > 0 && raw[0] == '[' }), value())
				return b.choose(n, []*term{isArray}, []*term{ofList(b, n, asList), ofText(b, n, b.spelled(asText))})
			}
			if len(args) == 1 {
				return either([]*term{value()}, []*term{value()})
			}
			return b.reuse(args[1], func(other func() *term) *term { return either([]*term{value(), other()}, []*term{value(), other()}) })
		})
	}
}

func (b *binder) listLength(n *node, args []*term) *term {
	list := args[0]
	if list.typ.Kind != table.Map {
		list = b.asList(list)
	}
	return b.apply(n, table.Int64, func(out *table.Vector, in []*table.Vector) *valueError {
		for _, span := range in[0].Spans {
			out.AppendInt(int64(span.End - span.Start))
		}
		return nil
	}, list)
}

func (b *binder) textLength(n *node, args []*term) *term {
	return b.apply(n, table.Int64, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Ints = table.Sized(out.Ints, in[0].Len)
		for i := range out.Ints {
			out.Ints[i] = int64(characters(in[0].At(i)))
		}
		return nil
	}, b.asText(args[0]))
}

// list binds [a, b].
func (b *binder) list(n *node, items []*term) *term {
	element, items := b.unite(n, items)
	if len(items) == 0 {
		empty := newVector(table.ListOf(element))
		empty.AppendSpan(0, 0)
		return constantTerm(n, empty)
	}
	return b.applyToNulls(n, table.ListOf(element), func(out *table.Vector, in []*table.Vector) *valueError {
		for i := range in[0].Len {
			for _, item := range in {
				out.Children[0].AppendFrom(item, i)
			}
			out.AppendSpan(i*len(in), (i+1)*len(in))
		}
		return nil
	}, items...)
}

func (b *binder) joinLists(n *node, args []*term) *term {
	united, lists := b.unite(n, []*term{b.asList(args[0]), b.asList(args[1])})
	return b.apply(n, united, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		start := out.Children[0].Len
		for _, list := range in {
			for element := list.Spans[i].Start; element < list.Spans[i].End; element++ {
				out.Children[0].AppendFrom(list.Children[0], int(element))
			}
		}
		out.AppendSpan(start, out.Children[0].Len)
		return nil
	}), lists...)
}
