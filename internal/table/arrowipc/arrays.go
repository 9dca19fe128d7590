package arrowipc

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/x448/float16"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// These complete a sentence about a column.
var (
	errOffsets   = errors.New("has offsets that are out of range")
	errNotUTF8   = errors.New("has text that is not UTF-8")
	errNotJSON   = errors.New("has the type JSON, and a value that is not JSON")
	errTimeRange = errors.New("has a time that is out of range")
	errPartOfDay = errors.New("has a date64 that is not a whole day: cast it to a timestamp")
)

const (
	millisPerSecond = 1000
	millisPerDay    = 24 * 60 * 60 * millisPerSecond
)

// arrayReader makes vectors of the arrays of one column. They borrow the arrays' text.
type arrayReader struct {
	children []*arrayReader
	// entries holds the values of dictionary, which most batches share with the one before.
	dictionary arrow.ArrayData
	entries    table.Vector
	codes      []int32
}

func (r *arrayReader) child(i int) *arrayReader {
	for len(r.children) <= i {
		r.children = append(r.children, new(arrayReader))
	}
	return r.children[i]
}

// read fills an empty vector with the rows from one up to another. It may panic on a damaged array.
func (r *arrayReader) read(dst *table.Vector, a arrow.Array, from, to int) (err error) {
	switch {
	case from < 0 || to > a.Len() || to-from > math.MaxInt32:
		return errOffsets
	case from == to:
		return nil
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return r.read(dst, a.Storage(), from, to)
	case *array.Dictionary:
		return r.readDictionary(dst, a, from, to)
	case *array.Null:
		dst.Len = to - from
		return nil
	}
	if a.NullN() > 0 {
		dst.Nulls = table.Sized(dst.Nulls, to-from)
		for i := range dst.Nulls {
			dst.Nulls[i] = a.IsNull(from + i)
		}
	}
	switch kind := dst.Type.Kind; {
	case kind == table.Struct:
		err = r.readChildren(dst, a.(*array.Struct).Field, from, to)
		passNullsDown(dst)
	case kind.Nested():
		err = r.readLists(dst, a.(array.ListLike), from, to)
	case kind.InBytes():
		err = readBytes(dst, a, from, to)
	case kind == table.Float:
		readFloats(dst, a, from, to)
	case kind == table.Decimal || kind == table.Number:
		readDecimals(dst, a, from, to)
	default:
		readInts(dst, a, from, to)
		err = convertUnit(dst, a.DataType())
	}
	dst.Len = to - from
	return err
}

func (r *arrayReader) readDictionary(dst *table.Vector, a *array.Dictionary, from, to int) error {
	if values := a.Data().Dictionary(); values != r.dictionary {
		r.entries.Reset(dst.Type)
		if err := r.child(0).read(&r.entries, a.Dictionary(), 0, values.Len()); err != nil {
			return err
		}
		r.dictionary = values
	}
	r.codes = table.Sized(r.codes, to-from)
	for i := range r.codes {
		if r.codes[i] = 0; a.IsValid(from + i) {
			code := a.GetValueIndex(from + i)
			if code < 0 || code >= r.entries.Len {
				return errOffsets
			}
			r.codes[i] = int32(code)
		}
	}
	if r.entries.Len == 0 {
		for range r.codes {
			dst.AppendNull()
		}
		return nil
	}
	dst.Take(&r.entries, r.codes)
	for i := 0; i < dst.Len && a.NullN() > 0; i++ {
		if a.IsNull(from + i) {
			dst.SetNull(i)
		}
	}
	passNullsDown(dst)
	return nil
}

// passNullsDown makes the members of a null struct null. Arrow lets them be anything.
func passNullsDown(v *table.Vector) {
	if v.Type.Kind != table.Struct || len(v.Nulls) == 0 {
		return
	}
	for _, member := range v.Children {
		for row, null := range v.Nulls {
			if null {
				member.SetNull(row)
			}
		}
		passNullsDown(member)
	}
}

func (r *arrayReader) readChildren(dst *table.Vector, child func(int) arrow.Array, from, to int) error {
	for i, v := range dst.Children {
		if err := r.child(i).read(v, child(i), from, to); err != nil {
			return err
		}
	}
	return nil
}

func (r *arrayReader) readLists(dst *table.Vector, a array.ListLike, from, to int) error {
	low, high := int64(math.MaxInt64), int64(0)
	for row := from; row < to; row++ {
		if start, end := a.ValueOffsets(row); start < end && a.IsValid(row) {
			low, high = min(low, start), max(high, end)
		} else if start > end {
			return errOffsets
		}
	}
	for row := from; row < to; row++ {
		if start, end := a.ValueOffsets(row); start < end && a.IsValid(row) {
			dst.AppendSpan(int(start-low), int(end-low))
		} else {
			dst.AppendSpan(0, 0)
		}
	}
	child := func(int) arrow.Array { return a.ListValues() }
	if dst.Type.Kind == table.Map {
		child = a.ListValues().(*array.Struct).Field
	}
	return r.readChildren(dst, child, int(min(low, high)), int(high))
}

// buffer gives one of an array's buffers, with no room to slice beyond it.
func buffer(a arrow.Array, i int) []byte {
	if b := a.Data().Buffers()[i]; b != nil {
		return b.Bytes()[:b.Len():b.Len()]
	}
	return nil
}

// values gives some entries of the buffer that follows an array's validity.
func values[T arrow.FixedWidthType](a arrow.Array, from, to int) []T {
	return arrow.GetData[T](buffer(a, 1))[a.Data().Offset():][from:to]
}

func readBytes(dst *table.Vector, a arrow.Array, from, to int) (err error) {
	checked := dst.Type.Kind == table.Binary
	switch a := a.(type) {
	case *array.String, *array.Binary:
		offsets := values[int32](a, from, to+1)
		err = borrowBytes(dst, buffer(a, 2), offsets)
		checked = checked || err != nil || allUTF8(buffer(a, 2), offsets)
	case *array.LargeString, *array.LargeBinary:
		offsets := values[int64](a, from, to+1)
		err = borrowBytes(dst, buffer(a, 2), offsets)
		checked = checked || err != nil || allUTF8(buffer(a, 2), offsets)
	case *array.StringView:
		err = copyBytes(dst, a.Value, from, to)
	case interface{ Value(int) []byte }:
		err = copyBytes(dst, a.Value, from, to)
	}
	for row := 0; row < dst.Len && !checked && err == nil; row++ {
		if !dst.IsNull(row) && !utf8.Valid(dst.At(row)) {
			err = errNotUTF8
		}
	}
	if err == nil && dst.Type.Kind == table.JSON {
		return checkJSON(dst)
	}
	return err
}

func borrowBytes[Offset int32 | int64](dst *table.Vector, data []byte, offsets []Offset) error {
	first, last := offsets[0], offsets[len(offsets)-1]
	if first < 0 || first > last || int64(last) > int64(len(data)) {
		return errOffsets
	}
	dst.Borrow(data[first:last:last], dst.Children)
	dst.Len = len(offsets) - 1
	dst.Spans = table.Sized(dst.Spans, dst.Len)
	for i := range dst.Spans {
		if offsets[i] > offsets[i+1] {
			return errOffsets
		}
		dst.Spans[i] = table.Span{Start: uint32(offsets[i] - first), End: uint32(offsets[i+1] - first)}
	}
	return nil
}

func copyBytes[Text string | []byte](dst *table.Vector, value func(int) Text, from, to int) error {
	for row := from; row < to; row++ {
		if dst.IsNull(row - from) {
			dst.AppendSpan(0, 0)
		} else if dst.EndBytes(append(dst.Bytes, value(row)...)); len(dst.Bytes) > maxMessageBytes {
			return errTooLarge // Views may show the same bytes any number of times.
		}
	}
	return nil
}

// checkJSON also gives the values the form that a vector's JSON has: no space around them, and null as a null.
func checkJSON(v *table.Vector) error {
	const space = " \t\r\n"
	for row := range v.Len {
		value := v.At(row)
		if v.IsNull(row) {
			continue
		} else if !json.Valid(value) {
			return errNotJSON
		}
		v.Spans[row].Start += uint32(len(value) - len(bytes.TrimLeft(value, space)))
		v.Spans[row].End -= uint32(len(value) - len(bytes.TrimRight(value, space)))
		if v.At(row)[0] == 'n' {
			v.SetNull(row)
		}
	}
	return nil
}

func readFloats(dst *table.Vector, a arrow.Array, from, to int) {
	dst.Floats = table.Sized(dst.Floats, to-from)
	switch a := a.(type) {
	case *array.Float16:
		for i, bits := range values[uint16](a, from, to) {
			dst.Floats[i] = float64(float16.Frombits(bits).Float32())
		}
	case *array.Float32:
		convert(dst.Floats, values[float32](a, from, to))
	default:
		copy(dst.Floats, values[float64](a, from, to))
	}
}

func readInts(dst *table.Vector, a arrow.Array, from, to int) {
	dst.Ints = table.Sized(dst.Ints, to-from)
	switch a.DataType().ID() {
	case arrow.BOOL:
		for i := range dst.Ints {
			if dst.Ints[i] = 0; a.(*array.Boolean).Value(from + i) {
				dst.Ints[i] = 1
			}
		}
	case arrow.INT8:
		convert(dst.Ints, values[int8](a, from, to))
	case arrow.INT16:
		convert(dst.Ints, values[int16](a, from, to))
	case arrow.INT32, arrow.DATE32, arrow.TIME32, arrow.DECIMAL32:
		convert(dst.Ints, values[int32](a, from, to))
	case arrow.UINT8:
		convert(dst.Ints, values[uint8](a, from, to))
	case arrow.UINT16:
		convert(dst.Ints, values[uint16](a, from, to))
	case arrow.UINT32:
		convert(dst.Ints, values[uint32](a, from, to))
	case arrow.UINT64:
		for i, value := range values[uint64](a, from, to) {
			if dst.Ints[i] = int64(value); value > math.MaxInt64 {
				setBig(dst, i, new(big.Int).SetUint64(value))
			}
		}
	default:
		copy(dst.Ints, values[int64](a, from, to))
	}
}

// setBig takes rows in rising order.
func setBig(v *table.Vector, row int, value *big.Int) {
	v.Ints[row], v.Bigs = 0, append(append(v.Bigs, make([]*big.Int, row-len(v.Bigs))...), value)
}

// convertUnit turns the units that rows lack into days and milliseconds.
func convertUnit(v *table.Vector, from arrow.DataType) error {
	if from.ID() == arrow.DATE64 {
		for row, millis := range v.Ints {
			if v.Ints[row] /= millisPerDay; millis%millisPerDay != 0 && !v.IsNull(row) {
				return errPartOfDay
			}
		}
	} else if t, ok := from.(arrow.TemporalWithUnit); ok && t.TimeUnit() == arrow.Second {
		for row, seconds := range v.Ints {
			if v.Ints[row], ok = decimal.MulSmall(seconds, millisPerSecond); !ok && !v.IsNull(row) {
				return errTimeRange
			}
		}
	}
	return nil
}

func readDecimals(dst *table.Vector, a arrow.Array, from, to int) {
	t := a.DataType().(arrow.DecimalType)
	if perValue := t.BitWidth() / 64; perValue <= 1 {
		readInts(dst, a, from, to)
	} else {
		dst.Ints = table.Sized(dst.Ints, to-from)
		all := arrow.GetData[int64](buffer(a, 1))[(a.Data().Offset()+from)*perValue:]
		for row := range dst.Ints {
			words := all[row*perValue:][:perValue]
			dst.Ints[row] = words[0]
			for _, word := range words[1:] {
				if word != words[0]>>63 {
					setBig(dst, row, readBig(arrow.GetBytes(words)))
					break
				}
			}
		}
	}
	if dst.Type.Kind != table.Number {
		return
	}
	scale := t.GetScale()
	dst.Scales = table.Sized(dst.Scales, to-from)
	for row := range dst.Scales {
		dst.Scales[row] = max(scale, 0)
	}
	if scale < 0 {
		dst.Bigs = append(dst.Bigs, make([]*big.Int, to-from-len(dst.Bigs))...)
		factor := decimal.FromBig(decimal.BigPower(-scale), 0)
		for row := range dst.Ints {
			value := decimal.Mul(dst.Decimal(row), factor)
			dst.Ints[row], dst.Bigs[row] = value.Small, value.Big
		}
	}
}
