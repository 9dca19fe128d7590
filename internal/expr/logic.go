package expr

import (
	"dagjob.dev/dagjob/internal/table"
)

// connect binds `and`, or `or` if decisive is true. Each argument sees only the rows that those before it left open.
func (b *binder) connect(n *node, decisive bool, args []*term) *term {
	var tests []*term
	for _, arg := range args {
		arg = b.asBoolean(arg)
		if last := len(tests) - 1; !decisive && last >= 0 && tests[last].limits.sameSubject(arg.limits) {
			tests[last] = b.within(n, tests[last].limits.and(arg.limits))
		} else {
			tests = append(tests, arg)
		}
	}
	if len(tests) == 1 {
		only := *tests[0]
		only.node, only.literal = n, false
		return &only
	}
	t := &term{node: n, typ: booleanType, eval: connectedValues(tests, int64(count(decisive))), filter: allOf(tests)}
	if decisive {
		t.filter = anyOf(tests)
	}
	return b.fold(t, tests)
}

func allOf(tests []*term) func([]int32) ([]int32, error) {
	return func(rows []int32) (_ []int32, err error) {
		for _, test := range tests {
			if rows, err = test.trueRows(rows); len(rows) == 0 {
				break
			}
		}
		return rows, err
	}
}

func anyOf(tests []*term) func([]int32) ([]int32, error) {
	var open, passed remainder
	return func(rows []int32) ([]int32, error) {
		open.rows, passed.rows = rows, rows
		for _, test := range tests {
			matched, err := test.trueRows(open.rows)
			if err != nil {
				return nil, err
			}
			if open.remove(matched); len(open.rows) == 0 {
				break
			}
		}
		passed.remove(open.rows)
		return passed.rows, nil
	}
}

func connectedValues(tests []*term, decisive int64) func([]int32) (*table.Vector, error) {
	var out table.Vector
	var open, positions []int32
	return func(rows []int32) (*table.Vector, error) {
		out.Reset(booleanType)
		out.Len, out.Ints = len(rows), table.Sized(out.Ints, len(rows))
		open, positions = append(open[:0], rows...), append(positions[:0], table.FirstRows(len(rows))...)
		for _, test := range tests {
			v, err := test.eval(open)
			if err != nil {
				return nil, err
			}
			n := 0
			for i, position := range positions {
				value := v.Ints[i]
				if i < len(v.Nulls) && v.Nulls[i] {
					value = 1 - decisive
					out.SetNull(int(position))
				}
				out.Ints[position], open[n], positions[n] = value, open[i], position
				n += count(value != decisive)
			}
			open, positions = open[:n], positions[:n]
		}
		for i, null := range out.Nulls {
			out.Nulls[i] = null && out.Ints[i] != decisive
		}
		return &out, nil
	}
}

func (b *binder) not(n *node, arg *term) *term {
	arg = b.asBoolean(arg)
	t := b.apply(n, booleanType, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Ints = table.Sized(out.Ints, in[0].Len)
		for i, value := range in[0].Ints {
			out.Ints[i] = value ^ 1
		}
		return nil
	}, arg)
	if t.constant == nil {
		t.filter = rowsWith(arg, 0)
	}
	return t
}

func (b *binder) testNull(n *node, arg *term) *term {
	if arg.isNull() {
		return intTerm(n, booleanType, 1)
	}
	return b.applyToNulls(n, booleanType, func(out *table.Vector, in []*table.Vector) *valueError {
		out.Ints = table.Sized(out.Ints, in[0].Len)
		for i, null := range in[0].Nulls {
			out.Ints[i] = int64(count(null))
		}
		clear(out.Ints[len(in[0].Nulls):])
		return nil
	}, arg)
}

func (b *binder) distinct(n *node, x, y *term) *term {
	return b.reuse(x, func(x func() *term) *term {
		return b.reuse(y, func(y func() *term) *term {
			return b.coalesce(n, []*term{b.compare(n, below|above, x(), y()), b.compare(n, below|above, b.testNull(n, x()), b.testNull(n, y()))})
		})
	})
}

func (b *binder) caseOf(n *node, args []*term) *term {
	build := func(args []*term, test func(*term) *term) *term {
		var tests, results []*term
		for ; len(args) > 1; args = args[2:] {
			tests, results = append(tests, test(args[0])), append(results, args[1])
		}
		return b.choose(n, tests, append(results, args[0]))
	}
	if n.form == formCase {
		return build(args, b.asBoolean)
	}
	return b.reuse(args[0], func(value func() *term) *term {
		return build(args[1:], func(other *term) *term { return b.compare(n, equal, value(), other) })
	})
}

// choose gives each row the result of the first test that it passes, or else the last result.
func (b *binder) choose(n *node, tests, results []*term) *term {
	united, results := b.unite(n, results)
	var open remainder
	var merged merger
	return b.fold(&term{node: n, typ: united, eval: func(rows []int32) (_ *table.Vector, err error) {
		open.rows = rows
		merged.start(united, rows)
		for i := 0; len(open.rows) > 0; i++ {
			matched := open.rows
			if i < len(tests) {
				if matched, err = tests[i].trueRows(open.rows); err != nil {
					return nil, err
				}
			}
			v, err := results[i].eval(matched)
			if err != nil || len(matched) == len(rows) {
				return v, err
			}
			merged.add(matched, v)
			open.remove(matched)
		}
		return merged.finish(), nil
	}}, append(tests, results...))
}

func (b *binder) coalesce(n *node, args []*term) *term {
	united, args := b.unite(n, args)
	var open []int32
	var merged merger
	return b.fold(&term{node: n, typ: united, eval: func(rows []int32) (*table.Vector, error) {
		open = append(open[:0], rows...)
		merged.start(united, rows)
		for i := 0; i < len(args) && len(open) > 0; i++ {
			v, err := args[i].eval(open)
			if err != nil || len(open) == len(rows) && (len(v.Nulls) == 0 || i == len(args)-1) {
				return v, err
			}
			merged.add(open, v)
			n := 0
			for position, null := range v.Nulls {
				open[n] = open[position]
				n += count(null)
			}
			open = open[:n]
		}
		return merged.finish(), nil
	}}, args)
}

func (b *binder) nullif(n *node, args []*term) *term {
	return b.reuse(args[0], func(value func() *term) *term {
		return b.choose(n, []*term{b.compare(n, equal, value(), args[1])}, []*term{nullTerm(n, table.Type{}), value()})
	})
}

// merger makes one vector from the values of several sets of rows. A later value replaces an earlier.
type merger struct {
	index     rowIndex
	out       table.Vector
	positions []int32
	// scatter is set for a type whose values can be written in any order. For the others, each
	// position notes the part that has its value, and where.
	scatter bool
	parts   []*table.Vector
	sources []source
}

type source struct{ part, row int32 }

func (m *merger) start(t table.Type, rows []int32) {
	m.index.set(rows)
	m.out.Reset(t)
	m.parts, m.scatter = m.parts[:0], t.Kind == table.Float || t.Kind.InInts()
	switch {
	case !m.scatter:
		m.sources = table.Sized(m.sources, len(rows))
	case t.Kind == table.Float:
		m.out.Floats = table.Sized(m.out.Floats, len(rows))
	case t.Kind == table.Number:
		m.out.Scales = table.Sized(m.out.Scales, len(rows))
		fallthrough
	default:
		m.out.Ints = table.Sized(m.out.Ints, len(rows))
	}
}

func (m *merger) add(rows []int32, v *table.Vector) {
	m.positions, _ = m.index.positions(m.positions, rows)
	if !m.scatter {
		for i, position := range m.positions {
			m.sources[position] = source{int32(len(m.parts)), int32(i)}
		}
		m.parts = append(m.parts, v)
		return
	}
	scatter(m.out.Ints, v.Ints, m.positions)
	scatter(m.out.Floats, v.Floats, m.positions)
	scatter(m.out.Scales, v.Scales, m.positions)
	m.out.Nulls = scatterSparse(m.out.Nulls, v.Nulls, m.positions, len(m.index.rows))
	m.out.Bigs = scatterSparse(m.out.Bigs, v.Bigs, m.positions, len(m.index.rows))
}

func scatter[T any](dst, values []T, positions []int32) {
	for i, value := range values {
		dst[positions[i]] = value
	}
}

// scatterSparse is scatter for slices that may end early.
func scatterSparse[T any](dst, values []T, positions []int32, length int) []T {
	if len(dst) == 0 && len(values) == 0 {
		return dst
	}
	dst = append(dst, make([]T, length-len(dst))...)
	scatter(dst, values, positions)
	var zero T
	for _, position := range positions[len(values):] {
		dst[position] = zero
	}
	return dst
}

func (m *merger) finish() *table.Vector {
	if !m.scatter {
		for _, source := range m.sources {
			m.out.AppendFrom(m.parts[source.part], int(source.row))
		}
	}
	m.out.Len = len(m.index.rows)
	return &m.out
}

// extreme binds greatest or least. They pass over nulls.
func extreme(wins outcomes) func(*binder, *node, []*term) *term {
	return func(b *binder, n *node, args []*term) *term {
		united, args := b.unite(n, args)
		var best, next *table.Vector
		var merged [2]merger
		var winners table.Vector
		var positions []int32
		beats := b.compare(n, wins, slot(n, united, &next), slot(n, united, &best))
		return b.applyToNulls(n, united, func(out *table.Vector, in []*table.Vector) *valueError {
			all := table.FirstRows(in[0].Len)
			best = in[0]
			for round := range in[1:] {
				next = in[round+1]
				won, err := beats.eval(all)
				if err != nil {
					return asValueError(err)
				}
				positions = positions[:0]
				for i, row := range all {
					if best.IsNull(i) || won.Ints[i] != 0 && !next.IsNull(i) {
						positions = append(positions, row)
					}
				}
				winners.Take(next, positions)
				m := &merged[round%2]
				m.start(united, all)
				m.add(all, best)
				m.add(positions, &winners)
				best = m.finish()
			}
			out.Take(best, all)
			return nil
		}, args...)
	}
}
