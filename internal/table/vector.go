package table

import (
	"math/big"
	"slices"

	"dagjob.dev/dagjob/internal/decimal"
)

// Span is the part of a Vector's Bytes, or of its Children's rows, from Start up to End.
type Span struct{ Start, End uint32 }

// Vector is one column of a batch. Kind says which slices hold its values, and those have Len
// entries. The entry of a null is of no account, but its Span is in range.
//
// Reset a Vector, and then either append to it or fill its slices and set Len. Readers change nothing.
type Vector struct {
	Type Type
	Len  int
	// Nulls may be shorter than Len. The rows beyond it are not null.
	Nulls  []bool
	Ints   []int64
	Floats []float64
	// Bigs may be shorter than Len. An entry that is not nil stands in for that of Ints.
	Bigs     []*big.Int
	Scales   []int32
	Spans    []Span
	Bytes    []byte
	Children []*Vector

	// Dictionary, unless nil, is a second view of the same values, for readers that can do their
	// work once per entry: a row that is not null equals Dictionary's row Codes[row]. The code of a
	// null is in range. A Dictionary has no nulls and never changes; another one has another address.
	Dictionary *Vector
	Codes      []int32

	// ownBytes and ownChildren keep the vector's memory while Bytes and Children are borrowed.
	ownBytes    []byte
	ownChildren []*Vector
	borrowed    bool
}

// Reset empties the vector and gives it a type. It keeps its memory.
func (v *Vector) Reset(t Type) {
	if v.borrowed {
		v.Bytes, v.Children, v.borrowed = v.ownBytes, v.ownChildren, false
	}
	clear(v.Bigs)
	v.Type, v.Len, v.Dictionary = t, 0, nil
	v.Nulls, v.Ints, v.Floats, v.Bigs, v.Scales = v.Nulls[:0], v.Ints[:0], v.Floats[:0], v.Bigs[:0], v.Scales[:0]
	v.Spans, v.Bytes, v.Codes = v.Spans[:0], v.Bytes[:0], v.Codes[:0]
	v.Children = Sized(v.Children, len(t.Members))
	for i := range v.Children {
		if v.Children[i] == nil {
			v.Children[i] = new(Vector)
		}
		v.Children[i].Reset(t.Members[i].Type)
	}
}

// Borrow lets Spans point into bytes or children that belong to someone else. No value may be
// appended afterwards, other than a null or a Span.
func (v *Vector) Borrow(bytes []byte, children []*Vector) {
	if !v.borrowed {
		v.ownBytes, v.ownChildren, v.borrowed = v.Bytes, v.Children, true
	}
	v.Bytes, v.Children = bytes, children
}

// Sized gives a slice of n entries, in the old one's memory if that is enough. They may hold old data.
func Sized[T any](old []T, n int) []T { return slices.Grow(old[:0], n)[:n] }

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row int) bool {
	return row < len(v.Nulls) && v.Nulls[row] || v.Type.Kind == Null
}

// MayHaveNulls is false only if no row is null.
func (v *Vector) MayHaveNulls() bool { return len(v.Nulls) > 0 || v.Type.Kind == Null }

// SetNull marks a row as null, and leaves its entry as it is.
func (v *Vector) SetNull(row int) {
	if row >= len(v.Nulls) {
		v.Nulls = append(v.Nulls, make([]bool, row+1-len(v.Nulls))...)
	}
	v.Nulls[row] = true
}

// At gives a row of a kind that is InBytes.
func (v *Vector) At(row int) []byte {
	span := v.Spans[row]
	return v.Bytes[span.Start:span.End]
}

// Decimal gives a row of an Exact kind.
func (v *Vector) Decimal(row int) decimal.Value {
	value := decimal.Value{Small: v.Ints[row], Scale: v.Type.Scale}
	if row < len(v.Bigs) {
		value.Big = v.Bigs[row]
	}
	if v.Type.Kind == Number {
		value.Scale = v.Scales[row]
	}
	return value
}

// AppendNull adds a null.
func (v *Vector) AppendNull() {
	v.SetNull(v.Len)
	switch kind := v.Type.Kind; {
	case kind.Exact():
		v.AppendDecimal(decimal.Value{})
	case kind.InInts():
		v.AppendInt(0)
	case kind == Float:
		v.AppendFloat(0)
	case kind == Struct || kind == Null:
		for _, member := range v.Children {
			member.AppendNull()
		}
		v.Len++
	default:
		v.AppendSpan(0, 0)
	}
}

// AppendInt adds a value of a kind that is InInts, other than Number.
func (v *Vector) AppendInt(value int64) { v.Ints, v.Len = append(v.Ints, value), v.Len+1 }

// AppendFloat adds a Float.
func (v *Vector) AppendFloat(value float64) { v.Floats, v.Len = append(v.Floats, value), v.Len+1 }

// AppendDecimal adds a value of an Exact kind. Unless that is Number, it must have the type's scale.
func (v *Vector) AppendDecimal(value decimal.Value) {
	if value.Big != nil {
		v.Bigs = append(append(v.Bigs, make([]*big.Int, v.Len-len(v.Bigs))...), value.Big)
	}
	if v.Type.Kind == Number {
		v.Scales = append(v.Scales, value.Scale)
	}
	v.AppendInt(value.Small)
}

// AppendBytes adds a copy of a value of a kind that is InBytes.
func (v *Vector) AppendBytes(value []byte) { v.EndBytes(append(v.Bytes, value...)) }

// EndBytes adds a value that the caller has appended to Bytes, and takes the result of that append.
func (v *Vector) EndBytes(grown []byte) {
	v.AppendSpan(len(v.Bytes), len(grown))
	v.Bytes = grown
}

// AppendSpan adds a value whose bytes, or whose elements in Children, are there already.
func (v *Vector) AppendSpan(start, end int) {
	v.Spans, v.Len = append(v.Spans, Span{uint32(start), uint32(end)}), v.Len+1
}

// AppendFrom adds a copy of a row of a vector of the same type.
func (v *Vector) AppendFrom(src *Vector, row int) {
	switch kind := v.Type.Kind; {
	case src.IsNull(row):
		v.AppendNull()
	case kind.Exact():
		v.AppendDecimal(src.Decimal(row))
	case kind.InInts():
		v.AppendInt(src.Ints[row])
	case kind == Float:
		v.AppendFloat(src.Floats[row])
	case kind.InBytes():
		v.AppendBytes(src.At(row))
	case kind == Struct:
		for i, member := range v.Children {
			member.AppendFrom(src.Children[i], row)
		}
		v.Len++
	default:
		start, span := v.Children[0].Len, src.Spans[row]
		for i, child := range v.Children {
			for element := span.Start; element < span.End; element++ {
				child.AppendFrom(src.Children[i], int(element))
			}
		}
		v.AppendSpan(start, v.Children[0].Len)
	}
}

// Take makes v the given rows of another vector, in any order and with repeats. It borrows that
// vector's bytes and elements, and so is valid only as long as that is.
func (v *Vector) Take(src *Vector, rows []int32) {
	v.Reset(src.Type)
	v.Len, v.Dictionary = len(rows), src.Dictionary
	v.Ints, v.Floats, v.Scales = take(v.Ints, src.Ints, rows), take(v.Floats, src.Floats, rows), take(v.Scales, src.Scales, rows)
	v.Spans, v.Codes = take(v.Spans, src.Spans, rows), take(v.Codes, src.Codes, rows)
	v.Nulls, v.Bigs = takeSparse(v.Nulls, src.Nulls, rows), takeSparse(v.Bigs, src.Bigs, rows)
	if src.Type.Kind != Struct {
		v.Borrow(src.Bytes, src.Children)
		return
	}
	for i, member := range v.Children {
		member.Take(src.Children[i], rows)
	}
}

func take[T any](dst, src []T, rows []int32) []T {
	if len(src) == 0 {
		return dst
	}
	dst = Sized(dst, len(rows))
	for i, row := range rows {
		dst[i] = src[row]
	}
	return dst
}

// takeSparse is take for a slice that may end early.
func takeSparse[T any](dst, src []T, rows []int32) []T {
	if len(src) == 0 {
		return dst
	}
	dst = append(dst, make([]T, len(rows))...)
	for i, row := range rows {
		if int(row) < len(src) {
			dst[i] = src[row]
		}
	}
	return dst
}
