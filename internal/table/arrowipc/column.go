package arrowipc

import (
	"encoding/binary"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"dagjob.dev/dagjob/internal/table"
)

// column gathers one column of a batch in Arrow's layout. Unlike Arrow's builders it takes a range of a
// vector at a time, and keeps its memory from batch to batch.
type column struct {
	dataType arrow.DataType
	// width is the size of a value in bytes, or 0 if it has none.
	width  int
	length int
	// nulls lists the rows that are null.
	nulls    []int
	validity []byte
	values   []byte
	offsets  []int32
	children []*column
}

func newColumn(t table.Type) *column {
	c := &column{dataType: arrowType(t), offsets: []int32{0}}
	if fixed, ok := c.dataType.(arrow.FixedWidthDataType); ok {
		c.width = fixed.BitWidth() / 8
	}
	for _, member := range t.Members {
		c.children = append(c.children, newColumn(member.Type))
	}
	return c
}

func (c *column) reset() {
	c.length, c.nulls, c.values, c.offsets = 0, c.nulls[:0], c.values[:0], c.offsets[:1]
	for _, child := range c.children {
		child.reset()
	}
}

// append adds the rows from one up to another. It reports whether all their text is UTF-8.
func (c *column) append(v *table.Vector, from, to int) (valid bool) {
	valid = true
	firstNull := len(c.nulls)
	for row := from; row < min(to, len(v.Nulls)); row++ {
		if v.Nulls[row] {
			c.nulls = append(c.nulls, c.length+row-from)
		}
	}
	switch kind := v.Type.Kind; {
	case kind == table.Null:
	case kind == table.Boolean:
		c.appendBits(v, from, to)
	case kind.InBytes():
		valid = c.appendBytes(v, from, to)
	case kind == table.Struct:
		valid = c.appendChildren(v, from, to)
	case kind.Nested():
		valid = c.appendLists(v, from, to)
	default:
		c.appendFixed(v, from, to)
		// What a vector holds for a null is left over from other rows.
		for _, row := range c.nulls[firstNull:] {
			clear(c.values[row*c.width:][:c.width])
		}
	}
	c.length += to - from
	return valid
}

func (c *column) appendBits(v *table.Vector, from, to int) {
	c.values = append(c.values, make([]byte, (c.length+to-from+7)/8-len(c.values))...)
	for row := from; row < to; row++ {
		if v.Ints[row] != 0 && !v.IsNull(row) {
			bitutil.SetBit(c.values, c.length+row-from)
		}
	}
}

func (c *column) appendFixed(v *table.Vector, from, to int) {
	start, size := len(c.values), (to-from)*c.width
	c.values = slices.Grow(c.values, size)[:start+size]
	added := c.values[start:]
	switch {
	case v.Type.Kind == table.Float && c.width == 4:
		convert(arrow.GetData[float32](added), v.Floats[from:to])
	case v.Type.Kind == table.Float:
		copy(arrow.GetData[float64](added), v.Floats[from:to])
	case c.width == 1:
		convert(arrow.GetData[int8](added), v.Ints[from:to])
	case c.width == 2:
		convert(arrow.GetData[int16](added), v.Ints[from:to])
	case c.width == 4:
		convert(arrow.GetData[int32](added), v.Ints[from:to])
	case c.width == 8:
		copy(arrow.GetData[int64](added), v.Ints[from:to])
	default:
		words, perValue := arrow.GetData[int64](added), c.width/8
		for i, value := range v.Ints[from:to] {
			words[i*perValue] = value
			for word := 1; word < perValue; word++ {
				words[i*perValue+word] = value >> 63
			}
		}
	}
	for row := from; row < min(to, len(v.Bigs)); row++ {
		if v.Bigs[row] != nil {
			putBig(added[(row-from)*c.width:][:c.width], v.Bigs[row])
		}
	}
}

type number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func convert[To, From number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}

// putBig writes an integer in two's complement, with its lowest byte first.
func putBig(dst []byte, value *big.Int) {
	new(big.Int).Mod(value, modulus(len(dst))).FillBytes(dst)
	slices.Reverse(dst)
}

// readBig is the reverse of putBig.
func readBig(src []byte) *big.Int {
	reversed := slices.Clone(src)
	slices.Reverse(reversed)
	value := new(big.Int).SetBytes(reversed)
	if int16(binary.BigEndian.Uint16(reversed)) < 0 {
		value.Sub(value, modulus(len(src)))
	}
	return value
}

func modulus(bytes int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*bytes)) }

func (c *column) appendBytes(v *table.Vector, from, to int) (valid bool) {
	first := len(c.offsets) - 1
	for row := from; row < to; row++ {
		if row >= len(v.Nulls) || !v.Nulls[row] {
			c.values = append(c.values, v.At(row)...)
		}
		c.offsets = append(c.offsets, int32(len(c.values)))
	}
	return v.Type.Kind == table.Binary || allUTF8(c.values, c.offsets[first:])
}

// allUTF8 checks values that lie end to end. They are valid if the whole is, and none starts inside a character.
func allUTF8[Offset int32 | int64](values []byte, offsets []Offset) bool {
	end := offsets[len(offsets)-1]
	for _, offset := range offsets {
		if offset < end && !utf8.RuneStart(values[offset]) {
			return false
		}
	}
	return utf8.Valid(values[offsets[0]:end])
}

func (c *column) appendChildren(v *table.Vector, from, to int) (valid bool) {
	valid = true
	for i, child := range c.children {
		valid = child.append(v.Children[i], from, to) && valid
	}
	return valid
}

func (c *column) appendLists(v *table.Vector, from, to int) (valid bool) {
	valid = true
	for row := from; row < to; row++ {
		if span := v.Spans[row]; !v.IsNull(row) && span.Start < span.End {
			valid = c.appendChildren(v, int(span.Start), int(span.End)) && valid
		}
		c.offsets = append(c.offsets, int32(c.children[0].length))
	}
	return valid
}

// data shows the rows to Arrow. It is valid until the next change.
func (c *column) data() arrow.ArrayData {
	buffers := []*memory.Buffer{nil}
	if len(c.nulls) > 0 {
		c.validity = append(c.validity[:0], make([]byte, (c.length+7)/8)...)
		bitutil.SetBitsTo(c.validity, 0, int64(c.length), true)
		for _, row := range c.nulls {
			bitutil.ClearBit(c.validity, row)
		}
		buffers[0] = memory.NewBufferBytes(c.validity)
	}
	var children []arrow.ArrayData
	for _, child := range c.children {
		children = append(children, child.data())
	}
	offsets, values := memory.NewBufferBytes(arrow.GetBytes(c.offsets)), memory.NewBufferBytes(c.values)
	switch t := c.dataType.(type) {
	case *arrow.NullType:
		return array.NewData(t, c.length, []*memory.Buffer{nil}, nil, c.length, 0)
	case *arrow.StructType:
	case *arrow.MapType:
		entries := array.NewData(t.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)
		buffers, children = append(buffers, offsets), []arrow.ArrayData{entries}
	case *arrow.ListType:
		buffers = append(buffers, offsets)
	case arrow.BinaryDataType:
		buffers = append(buffers, offsets, values)
	default:
		buffers = append(buffers, values)
	}
	return array.NewData(c.dataType, c.length, buffers, children, len(c.nulls), 0)
}

// valueBytes is what any value counts for in the size of a batch, beside its text and its elements.
const valueBytes = 8

// Size is about the bytes of some rows. It depends on their values alone, and so adds up over any split of them.
func Size(vectors []*table.Vector, from, to int) (size int) {
	for _, v := range vectors {
		size += (to - from) * valueBytes
		switch kind := v.Type.Kind; {
		case kind == table.Struct:
			size += Size(v.Children, from, to)
		case kind.InBytes() || kind.Nested():
			for row, span := range v.Spans[from:to] {
				switch row += from; {
				case row < len(v.Nulls) && v.Nulls[row]:
				case kind.InBytes():
					size += int(span.End - span.Start)
				default:
					size += Size(v.Children, int(span.Start), int(span.End))
				}
			}
		}
	}
	return size
}
