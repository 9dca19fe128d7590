package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/table"
)

// maxDecimalDigits is far above what any engine writes, and keeps a damaged schema from asking for
// gigabytes of zeros.
const maxDecimalDigits = 1000

// storedType says how the plain values of a leaf become a vector's.
type storedType struct {
	physical format.Type
	// width is the bytes of a value, or zero if each has its length before it. A boolean takes a byte.
	width int
	// At most one of these is set. With neither, the stored bytes are the value.
	appendMany func(dst *table.Vector, plain []byte, picks []int32)
	appendOne  func(dst *table.Vector, value []byte)
}

func (s *storedType) verbatim() bool { return s.appendMany == nil && s.appendOne == nil }

var physicalWidths = map[format.Type]int{
	format.Boolean: 1, format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8, format.ByteArray: 0,
}

// timeUnits is indexed by the decimals of a second.
var timeUnits = map[int32]format.TimeUnit{
	3: {Value: &format.MilliSeconds{}}, 6: {Value: &format.MicroSeconds{}}, 9: {Value: &format.NanoSeconds{}},
}

// convertedTypes gives the meaning of the annotations that came before logical types.
var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8:            &format.StringType{},
	deprecated.Enum:            &format.EnumType{},
	deprecated.Json:            &format.JsonType{},
	deprecated.List:            &format.ListType{},
	deprecated.Map:             &format.MapType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: timeUnits[3]},
	deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: timeUnits[6]},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: timeUnits[3]},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: timeUnits[6]},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
}

// logicalType is nil for an element with no annotation, or with one that is unknown.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case e.ConvertedType.V == deprecated.MapKeyValue:
		return &format.MapType{}
	default:
		return convertedTypes[e.ConvertedType.V]
	}
}

// setType gives a leaf its type. An annotation that does not suit the physical type is ignored.
func (n *node) setType(e *format.SchemaElement) error {
	width, known := physicalWidths[e.Type.V]
	if e.Type.V == format.FixedLenByteArray {
		width, known = int(e.TypeLength.V), e.TypeLength.V > 0
	}
	if !known {
		return fmt.Errorf("the column %.80q has no valid type", e.Name)
	}
	n.physical, n.width = e.Type.V, width
	logical := logicalType(e)
	switch n.physical {
	case format.Boolean:
		n.typ, n.appendMany = table.Type{Kind: table.Boolean}, appendInts[uint8]
	case format.Int32, format.Int64:
		n.setIntegerType(logical)
	case format.Int96:
		n.typ, n.appendOne = table.Type{Kind: table.Timestamp, Scale: 6, Zoned: true}, appendInt96
	case format.Float:
		n.typ, n.appendMany = table.Float32, appendFloats[float32]
	case format.Double:
		n.typ, n.appendMany = table.Float64, appendFloats[float64]
	default:
		n.setBytesType(logical)
	}
	if _, ok := logical.(*format.NullType); ok {
		n.typ = table.Type{Kind: table.Null}
	}
	if n.typ.Scale < 0 || n.typ.Precision > maxDecimalDigits {
		n.refused = refusal(fmt.Sprintf("holds a %s, which cannot be read: list the other columns in columns", n.typ))
		n.typ = table.Type{Kind: table.JSON}
	}
	return nil
}

func decimalType(t *format.DecimalType) table.Type {
	return table.Type{Kind: table.Decimal, Precision: max(t.Precision, t.Scale, 1), Scale: t.Scale}
}

func decimalsOf(unit format.TimeUnit) int32 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 3
	case *format.MicroSeconds:
		return 6
	case *format.NanoSeconds:
		return 9
	default:
		return -1
	}
}

func (n *node) setIntegerType(logical format.LogicalTypeValue) {
	n.typ = table.Type{Kind: table.Int, Bits: uint8(8 * n.width)}
	switch t := logical.(type) {
	case *format.DecimalType:
		n.typ = decimalType(t)
	case *format.DateType:
		n.typ = table.Type{Kind: table.Date}
	case *format.TimeType:
		n.typ = table.Type{Kind: table.Time, Scale: decimalsOf(t.Unit)}
	case *format.TimestampType:
		n.typ = table.Type{Kind: table.Timestamp, Scale: decimalsOf(t.Unit), Zoned: t.IsAdjustedToUTC}
	case *format.IntType:
		if n.typ.Unsigned = !t.IsSigned; n.physical == format.Int32 && (t.BitWidth == 8 || t.BitWidth == 16) {
			n.typ.Bits = uint8(t.BitWidth)
		}
	}
	switch {
	case n.physical == format.Int64 && n.typ.Unsigned:
		n.appendMany = appendUint64s
	case n.physical == format.Int64:
		n.appendMany = appendInt64s
	case n.typ.Unsigned:
		n.appendMany = appendInts[uint32]
	default:
		n.appendMany = appendInts[int32]
	}
}

func (n *node) setBytesType(logical format.LogicalTypeValue) {
	n.typ = table.Type{Kind: table.Binary}
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		n.typ.Kind = table.String
	case *format.UUIDType:
		if n.width == 16 {
			n.typ.Kind, n.appendOne = table.String, appendUUID
		}
	case *format.Float16Type:
		if n.width == 2 {
			n.typ, n.appendOne = table.Float32, appendFloat16
		}
	case *format.DecimalType:
		if n.typ = decimalType(t); n.width > 0 && n.width <= 8 {
			n.appendMany = narrowDecimals(n.width)
		} else {
			n.appendOne = appendWideDecimal
		}
	}
}
