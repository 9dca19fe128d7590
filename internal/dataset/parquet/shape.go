package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
)

type shapeKind uint8

const (
	scalarShape shapeKind = iota
	objectShape
	arrayShape
	// mapShape is an array whose two children make the members of an object.
	mapShape
)

// shape is a node of a Parquet schema, as the JSON that it becomes. It puts rows back together from
// the definition and repetition levels of its leaves.
type shape struct {
	kind shapeKind
	name string
	// key is what precedes the value in its object: a brace or comma, the name and a colon.
	key []byte
	// A definition level under defined means null, and one under filled an empty array or map.
	// A repetition level of repeats means a further element.
	defined, filled, repeats byte
	children                 []*shape
	leaves                   []*leaf
}

// newRowShape covers the named columns, or all. A name may be a dotted path into structs.
func newRowShape(file *parquet.File, wanted []dag.Column) (*shape, error) {
	b := shapeBuilder{}
	for i, element := range file.Metadata().Schema {
		if i > 0 && element.Type.Valid {
			b.elements = append(b.elements, element)
		}
	}
	if len(wanted) == 0 {
		return b.object(file.Root()), b.err
	}
	row := &shape{kind: objectShape}
	for _, column := range wanted {
		found, err := findColumn(file.Root(), column.Name)
		if err != nil {
			return nil, err
		}
		row.addMember(column.Name, b.field(found))
	}
	return row, b.err
}

func findColumn(parent *parquet.Column, path string) (*parquet.Column, error) {
	var names []string
	for _, column := range parent.Columns() {
		names = append(names, column.Name())
	}
	index, problem := fileformat.FindName(names, path)
	if problem == "" {
		return parent.Columns()[index], nil
	}
	if name, rest, dotted := strings.Cut(path, "."); dotted {
		if index, missing := fileformat.FindName(names, name); missing == "" {
			if inner := parent.Columns()[index]; !inner.Leaf() && !inner.Repeated() && logicalType(inner) == nil {
				return findColumn(inner, rest)
			}
		}
	}
	return nil, errors.New(problem)
}

func logicalType(column *parquet.Column) format.LogicalTypeValue {
	if logical := column.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

type shapeBuilder struct {
	// elements describes the leaves, by column index.
	elements []format.SchemaElement
	err      error
}

func (b *shapeBuilder) refuse(column *parquet.Column, what string) {
	if b.err == nil {
		b.err = fmt.Errorf("the column %q is %s, which cannot be read: list the others in columns", strings.Join(column.Path(), "."), what)
	}
}

func (s *shape) add(child *shape) *shape {
	s.children, s.leaves = append(s.children, child), append(s.leaves, child.leaves...)
	return s
}

func (s *shape) addMember(name string, child *shape) {
	separator := byte(',')
	if len(s.children) == 0 {
		separator = '{'
	}
	child.name, child.key = name, append([]byte{separator}, fileformat.JSONKey(name)...)
	s.add(child)
}

func sequence(kind shapeKind, repeated *parquet.Column) *shape {
	filled := byte(repeated.MaxDefinitionLevel())
	return &shape{kind: kind, defined: filled - 1, filled: filled, repeats: byte(repeated.MaxRepetitionLevel())}
}

func (b *shapeBuilder) field(column *parquet.Column) *shape {
	if column.Repeated() {
		return sequence(arrayShape, column).add(b.value(column))
	}
	return b.value(column)
}

// value is the shape of one occurrence of a column.
func (b *shapeBuilder) value(column *parquet.Column) *shape {
	if column.Leaf() {
		element := &b.elements[column.Index()]
		render := newRenderer(column, element)
		if render == nil {
			b.refuse(column, "of type "+column.Type().String())
		}
		defined := byte(column.MaxDefinitionLevel())
		return &shape{defined: defined, leaves: []*leaf{{
			index: column.Index(), defined: defined, render: render,
			scale: integerScale(column, element), isString: element.Type.V == format.ByteArray && holdsText(logicalType(column)),
		}}}
	}
	children := column.Columns()
	wraps := len(children) == 1 && children[0].Repeated()
	switch logicalType(column).(type) {
	case *format.VariantType:
		b.refuse(column, "a variant")
	case *format.ListType:
		if wraps {
			return b.list(column.Name(), children[0])
		}
	case *format.MapType:
		if wraps && len(children[0].Columns()) == 2 {
			pair := children[0].Columns()
			return sequence(mapShape, children[0]).add(b.field(pair[0])).add(b.field(pair[1]))
		}
	}
	return b.object(column)
}

// list follows the format's rules for the two-level lists of older writers.
func (b *shapeBuilder) list(name string, repeated *parquet.Column) *shape {
	inner := repeated.Columns()
	if len(inner) != 1 || inner[0].Repeated() || slices.Contains([]string{"array", name + "_tuple"}, repeated.Name()) {
		return b.field(repeated)
	}
	return sequence(arrayShape, repeated).add(b.value(inner[0]))
}

func (b *shapeBuilder) object(column *parquet.Column) *shape {
	object := &shape{kind: objectShape, defined: byte(column.MaxDefinitionLevel())}
	if len(column.Columns()) == 0 {
		b.refuse(column, "a group of nothing")
	}
	for _, child := range column.Columns() {
		object.addMember(child.Name(), b.field(child))
	}
	return object
}

func (s *shape) appendObject(dst []byte) (_ []byte, err error) {
	for _, child := range s.children {
		dst = append(dst, child.key...)
		if first := child.leaves[0]; child.kind == scalarShape && first.at < first.count {
			dst = append(dst, first.next()...)
		} else if dst, err = child.appendValue(dst); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func (s *shape) appendValue(dst []byte) ([]byte, error) {
	first := s.leaves[0]
	if err := first.ready(); err != nil {
		return nil, err
	}
	switch level := first.definition(); {
	case s.kind == scalarShape:
		return append(dst, first.next()...), nil
	case level < s.defined:
		return append(dst, "null"...), s.skip()
	case s.kind == objectShape:
		return s.appendObject(dst)
	case level >= s.filled:
		return s.appendElements(dst)
	case s.kind == mapShape:
		return append(dst, "{}"...), s.skip()
	default:
		return append(dst, "[]"...), s.skip()
	}
}

// skip passes the one entry that each leaf has for a null or empty value.
func (s *shape) skip() error {
	for _, leaf := range s.leaves {
		if err := leaf.ready(); err != nil {
			return err
		}
		leaf.at++
	}
	return nil
}

func (s *shape) appendElements(dst []byte) (_ []byte, err error) {
	separator, closer := byte('['), byte(']')
	if s.kind == mapShape {
		separator, closer = '{', '}'
	}
	for first, start := s.leaves[0], len(dst); ; separator = ',' {
		dst = append(dst, separator)
		if s.kind == mapShape {
			if dst, err = s.children[0].appendKey(dst); err != nil {
				return nil, err
			}
		}
		if dst, err = s.children[len(s.children)-1].appendValue(dst); err != nil {
			return nil, err
		}
		// A row past the limit is cut short here and refused as a record.
		if err := first.ready(); errors.Is(err, errColumnEnded) || err == nil && first.repetitions[first.at] < s.repeats || len(dst)-start > dag.MaxRecordBytes {
			return append(dst, closer), nil
		}
	}
}

// appendKey appends a map's key as the name of a member.
func (s *shape) appendKey(dst []byte) ([]byte, error) {
	start := len(dst)
	dst, err := s.appendValue(dst)
	if err != nil {
		return nil, err
	}
	if end := len(dst); dst[start] != '"' {
		dst = record.AppendString(dst, dst[start:end])
		dst = append(dst[:start], dst[end:]...)
	}
	return append(dst, ':'), nil
}
