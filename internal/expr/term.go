package expr

import (
	"fmt"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// term is a node that has a type, and can be computed. It owns the memory of its results, and is
// asked at most once for each batch. Lists of rows ascend, and the caller of a term keeps them.
type term struct {
	node *node
	typ  table.Type
	// eval gives a value for each of the given rows of the batch, and for no others.
	eval func(rows []int32) (*table.Vector, error)
	// filter, where a condition has it, picks the rows for which it is true without making a vector.
	filter func(rows []int32) ([]int32, error)
	// constant has one row, or is nil if the value depends on the row.
	constant *table.Vector
	// literal marks a number or a string as written. It takes the type of what it meets, if it can.
	literal bool
	// limits is set on a comparison of an exact value with constants.
	limits *limits
}

func (t *term) isNull() bool {
	return t.typ.Kind == table.Null || t.constant != nil && t.constant.IsNull(0)
}

// trueRows picks the rows for which a Boolean term is true.
func (t *term) trueRows(rows []int32) ([]int32, error) {
	if t.filter == nil {
		t.filter = rowsWith(t, 1)
	}
	return t.filter(rows)
}

// rowsWith makes the filter for one value of a Boolean term.
func rowsWith(t *term, value int64) func([]int32) ([]int32, error) {
	var kept []int32
	return func(rows []int32) ([]int32, error) {
		v, err := t.eval(rows)
		if err != nil {
			return nil, err
		}
		kept = table.Sized(kept, len(rows))
		return rowsAt(dropNulls(selectRange(kept, v.Ints, value, value), v), rows), nil
	}
}

// constantTerm repeats a vector's one row. Kernels thus need no second form for constants.
func constantTerm(n *node, value *table.Vector) *term {
	var repeated, view table.Vector
	return &term{node: n, typ: value.Type, constant: value, eval: func(rows []int32) (*table.Vector, error) {
		if len(rows) > repeated.Len || repeated.Len == 0 {
			repeated.Take(value, make([]int32, max(len(rows), 2*repeated.Len, 1)))
		}
		showFirst(&view, &repeated, len(rows))
		return &view, nil
	}}
}

// showFirst makes view the first n rows of a vector, in that vector's memory.
func showFirst(view, v *table.Vector, n int) {
	*view = table.Vector{
		Type: v.Type, Len: n, Nulls: first(v.Nulls, n), Ints: first(v.Ints, n), Floats: first(v.Floats, n), Bigs: first(v.Bigs, n),
		Scales: first(v.Scales, n), Spans: first(v.Spans, n), Bytes: v.Bytes, Children: v.Children,
	}
	if v.Type.Kind == table.Struct {
		view.Children = make([]*table.Vector, len(v.Children))
		for i, member := range v.Children {
			view.Children[i] = new(table.Vector)
			showFirst(view.Children[i], member, n)
		}
	}
}

func first[T any](values []T, n int) []T { return values[:min(n, len(values))] }

func newVector(t table.Type) *table.Vector {
	v := new(table.Vector)
	v.Reset(t)
	return v
}

func nullTerm(n *node, t table.Type) *term {
	v := newVector(t)
	v.AppendNull()
	return constantTerm(n, v)
}

func intTerm(n *node, t table.Type, value int64) *term {
	v := newVector(t)
	v.AppendInt(value)
	return constantTerm(n, v)
}

func textTerm(n *node, t table.Type, value string) *term {
	v := newVector(t)
	v.AppendBytes([]byte(value))
	return constantTerm(n, v)
}

// kernel fills out, which is empty but has its type, with a value for each position of its inputs.
type kernel func(out *table.Vector, in []*table.Vector) *valueError

// apply makes a term that is null wherever an argument is. Its kernel finds those nulls marked in out.
func (b *binder) apply(n *node, t table.Type, compute kernel, args ...*term) *term {
	if slices.ContainsFunc(args, (*term).isNull) {
		return nullTerm(n, t)
	}
	return b.applyToNulls(n, t, func(out *table.Vector, in []*table.Vector) *valueError {
		for _, v := range in {
			addNulls(out, v)
		}
		return compute(out, in)
	}, args...)
}

// applyToNulls makes a term whose kernel deals with nulls itself.
func (b *binder) applyToNulls(n *node, t table.Type, compute kernel, args ...*term) *term {
	out, in := new(table.Vector), make([]*table.Vector, len(args))
	return b.fold(&term{node: n, typ: t, eval: func(rows []int32) (*table.Vector, error) {
		if err := evalAll(args, rows, in); err != nil {
			return nil, err
		}
		out.Reset(t)
		if bad := compute(out, in); bad != nil {
			return nil, bad.at(n, rows)
		}
		out.Len = len(rows)
		return out, nil
	}}, args)
}

func (e *valueError) at(n *node, rows []int32) *valueError {
	if e.row = int(rows[e.row]); e.node == nil {
		e.node = n
	}
	return e
}

func evalAll(args []*term, rows []int32, into []*table.Vector) (err error) {
	for i, arg := range args {
		if into[i], err = arg.eval(rows); err != nil {
			return err
		}
	}
	return nil
}

// fold computes a term now if its arguments are constants. One that fails stays as it is, since
// no row may ever reach it.
func (b *binder) fold(t *term, args []*term) *term {
	if b.checking || slices.ContainsFunc(args, func(arg *term) bool { return arg.constant == nil }) {
		return t
	}
	value, err := t.eval(table.FirstRows(1))
	if err != nil {
		return t
	}
	own := newVector(t.typ)
	own.AppendFrom(value, 0)
	return constantTerm(t.node, own)
}

// maxVectorBytes keeps offsets within a table.Span.
const maxVectorBytes = 1 << 31

// eachRow makes a kernel for apply from a function that appends one value, and never sees a null.
func eachRow(compute func(out *table.Vector, in []*table.Vector, i int) error) kernel {
	return func(out *table.Vector, in []*table.Vector) *valueError {
		for i := range in[0].Len {
			if i < len(out.Nulls) && out.Nulls[i] {
				out.AppendNull()
			} else if err := compute(out, in, i); err != nil {
				return &valueError{row: i, err: err}
			} else if len(out.Bytes) > maxVectorBytes {
				return &valueError{row: i, err: errTooLong}
			}
		}
		return nil
	}
}

var errTooLong = fmt.Errorf("the text would be longer than the limit of %d MiB", dag.MaxRecordBytes>>20)

// matcher lists the positions for which a condition is true, in kept, which has room for all of
// them. It may list nulls or not, but must not fail on one.
type matcher func(kept []int32, in []*table.Vector) ([]int32, *valueError)

// condition makes a Boolean term that is null wherever an argument is.
func (b *binder) condition(n *node, match matcher, args ...*term) *term {
	var kept []int32
	t := b.apply(n, booleanType, func(out *table.Vector, in []*table.Vector) *valueError {
		kept = table.Sized(kept, in[0].Len)
		positions, bad := match(kept, in)
		out.Ints = table.Sized(out.Ints, in[0].Len)
		clear(out.Ints)
		for _, position := range positions {
			out.Ints[position] = 1
		}
		return bad
	}, args...)
	if t.constant != nil {
		return t
	}
	in := make([]*table.Vector, len(args))
	t.filter = func(rows []int32) ([]int32, error) {
		if err := evalAll(args, rows, in); err != nil {
			return nil, err
		}
		kept = table.Sized(kept, len(rows))
		positions, bad := match(kept, in)
		if bad != nil {
			return nil, bad.at(n, rows)
		}
		for _, v := range in {
			positions = dropNulls(positions, v)
		}
		return rowsAt(positions, rows), nil
	}
	return t
}

// slot is a term whose value a kernel sets, so that it can run other terms on vectors of its own.
func slot(n *node, t table.Type, value **table.Vector) *term {
	return &term{node: n, typ: t, eval: func([]int32) (*table.Vector, error) { return *value, nil }}
}
