package table

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"dagjob.dev/dagjob/internal/decimal"
)

// A cell is one value in binary, as shuffles and caches store it. The reader must know its type.
// A null is one zero byte. Any other value is, by kind:
//
//	InInts     1 + a length of up to 8, then the zigzag integer in that many little-endian bytes;
//	           or bigCell, the length as a varint with the integer's sign, then its big-endian bytes.
//	           A Number's scale follows as a varint.
//	Float      1, then the float64's little-endian bits
//	InBytes    1 + the length as a uvarint, then the bytes
//	List, Map  1 + the length as a uvarint, then the cells of each child in turn
//	Struct     1, then the members' cells
const (
	nullCell = 0
	bigCell  = 10
)

// AppendCell appends a row's cell.
func (v *Vector) AppendCell(dst []byte, row int) []byte {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, nullCell)
	case kind.InBytes():
		value := v.At(row)
		return append(binary.AppendUvarint(dst, uint64(len(value)+1)), value...)
	case kind.InInts() && kind != Number && len(v.Bigs) == 0:
		return appendIntCell(dst, v.Ints[row])
	case kind == Number:
		return AppendNumberCell(dst, v.Decimal(row))
	case kind.InInts():
		return appendIntegerCell(dst, v.Decimal(row))
	case kind == Float:
		return binary.LittleEndian.AppendUint64(append(dst, 1), math.Float64bits(v.Floats[row]))
	case kind == Struct:
		dst = append(dst, 1)
		for _, member := range v.Children {
			dst = member.AppendCell(dst, row)
		}
		return dst
	default:
		span := v.Spans[row]
		dst = binary.AppendUvarint(dst, uint64(span.End-span.Start+1))
		for _, child := range v.Children {
			for element := span.Start; element < span.End; element++ {
				dst = child.AppendCell(dst, int(element))
			}
		}
		return dst
	}
}

func appendIntCell(dst []byte, value int64) []byte {
	zigzag := uint64(value<<1 ^ value>>63)
	length := (bits.Len64(zigzag) + 7) / 8
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(1+length)), zigzag)
	return dst[:len(dst)-8+length]
}

func appendIntegerCell(dst []byte, value decimal.Value) []byte {
	if value.Big == nil {
		return appendIntCell(dst, value.Small)
	}
	magnitude := value.Big.Bytes()
	return append(binary.AppendVarint(append(dst, bigCell), int64(value.Big.Sign()*len(magnitude))), magnitude...)
}

// AppendNumberCell appends the cell of a Number.
func AppendNumberCell(dst []byte, value decimal.Value) []byte {
	return binary.AppendVarint(appendIntegerCell(dst, value), int64(value.Scale))
}

// ReadCell adds the cell at the start of data, and returns what follows it. Cells come from
// checksummed blocks, so it does not check them.
func (v *Vector) ReadCell(data []byte) (rest []byte) {
	switch kind := v.Type.Kind; {
	case data[0] == nullCell:
		v.AppendNull()
		return data[1:]
	case kind.InBytes():
		length, size := binary.Uvarint(data)
		end := size + int(length) - 1
		v.AppendBytes(data[size:end])
		return data[end:]
	case kind == Number:
		value, rest := ReadNumberCell(data)
		v.AppendDecimal(value)
		return rest
	case kind.InInts() && data[0] != bigCell:
		value, rest := readIntCell(data)
		v.AppendInt(value)
		return rest
	case kind.InInts():
		value, rest := readIntegerCell(data)
		v.AppendDecimal(value)
		return rest
	case kind == Float:
		v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(data[1:])))
		return data[9:]
	case kind == Struct:
		data = data[1:]
		for _, member := range v.Children {
			data = member.ReadCell(data)
		}
		v.Len++
		return data
	default:
		length, size := binary.Uvarint(data)
		start := v.Children[0].Len
		data = data[size:]
		for _, child := range v.Children {
			for range length - 1 {
				data = child.ReadCell(data)
			}
		}
		v.AppendSpan(start, v.Children[0].Len)
		return data
	}
}

func readIntCell(data []byte) (value int64, rest []byte) {
	length := int(data[0]) - 1
	var zigzag uint64
	if cap(data) > 8 {
		// The mask hides the bytes that follow the cell.
		zigzag = binary.LittleEndian.Uint64(data[1:9]) & (1<<(8*uint(length)) - 1)
	} else {
		for i, c := range data[1 : 1+length] {
			zigzag |= uint64(c) << (8 * i)
		}
	}
	return int64(zigzag>>1) ^ -int64(zigzag&1), data[1+length:]
}

func readIntegerCell(data []byte) (value decimal.Value, rest []byte) {
	if data[0] != bigCell {
		value.Small, rest = readIntCell(data)
		return value, rest
	}
	length, size := binary.Varint(data[1:])
	data = data[1+size:]
	end := max(length, -length)
	if value.Big = new(big.Int).SetBytes(data[:end]); length < 0 {
		value.Big.Neg(value.Big)
	}
	return value, data[end:]
}

// ReadNumberCell reads the cell of a Number that is not null.
func ReadNumberCell(data []byte) (value decimal.Value, rest []byte) {
	value, rest = readIntegerCell(data)
	scale, size := binary.Varint(rest)
	value.Scale = int32(scale)
	return value, rest[size:]
}

// appendCells appends the cell of every row.
func (v *Vector) appendCells(dst []byte) []byte {
	switch kind := v.Type.Kind; {
	case kind.InInts() && kind != Number && len(v.Bigs) == 0 && !v.MayHaveNulls():
		for _, value := range v.Ints {
			dst = appendIntCell(dst, value)
		}
	default:
		for row := range v.Len {
			dst = v.AppendCell(dst, row)
		}
	}
	return dst
}

// readCells fills an empty vector with all the cells of data. Its strings point into data.
func (v *Vector) readCells(data []byte) {
	switch kind := v.Type.Kind; {
	case kind.InBytes():
		v.Borrow(data, nil)
		for at := 0; at < len(data); {
			length, size := binary.Uvarint(data[at:])
			if at += size; length == nullCell {
				v.AppendNull()
				continue
			}
			v.AppendSpan(at, at+int(length)-1)
			at += int(length) - 1
		}
	default:
		for small := kind.InInts() && kind != Number; len(data) > 0; {
			if small && data[0] != nullCell && data[0] != bigCell {
				var value int64
				value, data = readIntCell(data)
				v.AppendInt(value)
			} else {
				data = v.ReadCell(data)
			}
		}
	}
}
