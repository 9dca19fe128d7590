package parquet

import (
	"slices"

	"dagjob.dev/dagjob/internal/table"
)

// absent is the row of an entry that is a null or an empty list further up.
const absent = -1

// entries is what a node gets from its parent: rows of its vector, with their levels so far.
type entries struct {
	rows                     []int32
	definitions, repetitions []byte
}

func (e *entries) reset() {
	e.rows, e.definitions, e.repetitions = e.rows[:0], e.definitions[:0], e.repetitions[:0]
}

func (e *entries) add(row int32, definition, repetition byte) {
	e.rows, e.definitions, e.repetitions = append(e.rows, row), append(e.definitions, definition), append(e.repetitions, repetition)
}

// shredder takes a column apart into the entries of its leaves.
type shredder struct {
	*node
	// required means that the node is the key of a map.
	required bool
	children []*shredder
	leaf     *chunkWriter
}

// shredMemory is shared by the columns of a file. It has one set of entries for each nesting.
type shredMemory struct {
	nested [maxNesting + 1]entries
	zeros  []byte
	values []int32
}

func (e *encoder) newShredder(n *node, path []string) *shredder {
	s := &shredder{node: n}
	if len(n.children) == 0 {
		s.leaf = &chunkWriter{node: n, path: slices.Clone(path), file: e}
		e.leaves = append(e.leaves, s.leaf)
	}
	for i, child := range n.children {
		steps := []string{n.typ.Members[i].Name}
		if names := groupNames[n.typ.Kind]; names != nil {
			steps = []string{names[len(n.children)], names[i]}
		}
		s.children = append(s.children, e.newShredder(child, append(path, steps...)))
	}
	if n.typ.Kind == table.Map {
		s.children[0].required = true
	}
	return s
}

// addRows takes the rows of a column from lo up to hi. An error's entry counts from lo.
func (s *shredder) addRows(v *table.Vector, lo, hi int, memory *shredMemory) *valueError {
	rows := table.FirstRows(hi)[lo:]
	if s.leaf != nil && (lo >= len(v.Nulls) || !slices.Contains(v.Nulls[lo:min(hi, len(v.Nulls))], true)) {
		fill(s.leaf.definitions.extend(len(rows)), s.defined)
		return s.leaf.addValues(v, rows)
	}
	if len(memory.zeros) < len(rows) {
		memory.zeros = make([]byte, len(rows))
	}
	zeros := memory.zeros[:len(rows)]
	return s.add(v, &entries{rows, zeros, zeros}, memory, 0)
}

func (s *shredder) add(v *table.Vector, in *entries, memory *shredMemory, nesting int) *valueError {
	if s.required {
		if bad := slices.IndexFunc(in.rows, func(row int32) bool { return row != absent && v.IsNull(int(row)) }); bad >= 0 {
			return &valueError{in.rowOf(bad), "a map with a null key"}
		}
	}
	if s.leaf != nil {
		return s.addToLeaf(v, in, memory)
	}
	out := &memory.nested[nesting]
	out.reset()
	for i, row := range in.rows {
		switch repetition := in.repetitions[i]; {
		case row == absent || v.IsNull(int(row)):
			out.add(absent, in.definitions[i], repetition)
		case s.typ.Kind == table.Struct:
			out.add(row, s.defined, repetition)
		case v.Spans[row].Start == v.Spans[row].End:
			out.add(absent, s.defined, repetition)
		default:
			span := v.Spans[row]
			out.add(int32(span.Start), s.defined+1, repetition)
			out.addFurther(span, s.ofElements())
		}
	}
	for i, child := range s.children {
		if err := child.add(v.Children[i], out, memory, nesting+1); err != nil {
			return err
		}
	}
	return nil
}

// addFurther adds the elements of a list after its first.
func (e *entries) addFurther(span table.Span, l levels) {
	count := int(span.End-span.Start) - 1
	var rows []int32
	var definitions, repetitions []byte
	e.rows, rows = extended(e.rows, count)
	e.definitions, definitions = extended(e.definitions, count)
	e.repetitions, repetitions = extended(e.repetitions, count)
	for i := range rows {
		rows[i], definitions[i], repetitions[i] = int32(span.Start)+1+int32(i), l.defined, l.depth
	}
}

// rowOf counts the rows of the batch before the one that an entry belongs to.
func (e *entries) rowOf(entry int) int { return countLevel(e.repetitions[:entry+1], 0) - 1 }

func (s *shredder) addToLeaf(v *table.Vector, in *entries, memory *shredMemory) *valueError {
	if s.depth > 0 {
		copy(s.leaf.repetitions.extend(len(in.rows)), in.repetitions)
	}
	definitions, values := s.leaf.definitions.extend(len(in.rows)), table.Sized(memory.values, len(in.rows))[:0]
	for i, row := range in.rows {
		if definitions[i] = in.definitions[i]; row != absent && !v.IsNull(int(row)) {
			definitions[i], values = s.defined, append(values, row)
		}
	}
	memory.values = values
	err := s.leaf.addValues(v, values)
	if err == nil {
		return nil
	}
	entry := 0
	for left := err.entry; left > 0 || definitions[entry] != s.defined; entry++ {
		if definitions[entry] == s.defined {
			left--
		}
	}
	return &valueError{in.rowOf(entry), err.what}
}
