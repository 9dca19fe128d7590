package parquet

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// int32Digits is how many digits always fit in an int32.
const int32Digits = 9

// groupNames has the standard names of a list's or map's children, and then of the group that repeats them.
var groupNames = map[table.Kind][]string{table.List: {"element", "list"}, table.Map: {"key", "value", "key_value"}}

// schemaElements describes rows as a footer does. Everything is optional but the keys of maps.
func schemaElements(schema *table.Schema) (elements []format.SchemaElement, err error) {
	if len(schema.Columns) == 0 {
		return nil, fault.Finalf(fault.BadInput, "a Parquet file needs at least one column, and the rows have none")
	}
	elements = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(schema.Columns)))}}
	for _, column := range schema.Columns {
		if elements, err = appendElements(elements, column, format.Optional); err != nil {
			return nil, fault.Finalf(fault.BadInput, "the column %.80q cannot be saved as Parquet: %w", column.Name, err)
		}
	}
	return elements, nil
}

func appendElements(elements []format.SchemaElement, column table.Column, repetition format.FieldRepetitionType) (_ []format.SchemaElement, err error) {
	t := column.Type
	e := format.SchemaElement{Name: column.Name, RepetitionType: thrift.New(repetition)}
	if !t.Kind.Nested() {
		err := describeLeaf(&e, t)
		return append(elements, e), err
	}
	if len(t.Members) == 0 {
		return nil, errors.New("it holds a struct with no members")
	}
	names := groupNames[t.Kind]
	if names != nil {
		e.NumChildren = thrift.New[int32](1)
		annotate(&e, map[table.Kind]format.LogicalTypeValue{table.List: &format.ListType{}, table.Map: &format.MapType{}}[t.Kind])
		elements = append(elements, e)
		e = format.SchemaElement{Name: names[len(t.Members)], RepetitionType: thrift.New(format.Repeated)}
	}
	e.NumChildren = thrift.New(int32(len(t.Members)))
	elements = append(elements, e)
	for i, member := range t.Members {
		if repetition = format.Optional; t.Kind == table.Map && i == 0 {
			repetition = format.Required
		}
		if names != nil {
			member.Name = names[i]
		}
		if elements, err = appendElements(elements, member, repetition); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

func describeLeaf(e *format.SchemaElement, t table.Type) error {
	physical := format.Int64
	switch t.Kind {
	case table.Boolean:
		physical = format.Boolean
	case table.Int:
		if t.Bits <= 32 {
			physical = format.Int32
		}
		if t.Unsigned || t.Bits < 32 {
			annotate(e, &format.IntType{BitWidth: int8(t.Bits), IsSigned: !t.Unsigned})
		}
	case table.Decimal:
		if t.Precision <= int32Digits {
			physical = format.Int32
		} else if t.Precision > decimal.SmallDigits {
			physical, e.TypeLength = format.FixedLenByteArray, thrift.New(int32(decimal.BigPower(t.Precision).BitLen()/8+1))
		}
		e.LogicalType.Value, e.ConvertedType = &format.DecimalType{Precision: t.Precision, Scale: t.Scale}, thrift.New(deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(t.Precision), thrift.New(t.Scale)
	case table.Float:
		if physical = format.Double; t.Bits == 32 {
			physical = format.Float
		}
	case table.Date:
		physical = format.Int32
		annotate(e, &format.DateType{})
	case table.Time:
		if t.Scale == 3 {
			physical = format.Int32
		}
		annotate(e, &format.TimeType{Unit: timeUnits[t.Scale]})
	case table.Timestamp:
		annotate(e, &format.TimestampType{IsAdjustedToUTC: t.Zoned, Unit: timeUnits[t.Scale]})
	case table.String:
		physical = format.ByteArray
		annotate(e, &format.StringType{})
	case table.Binary:
		physical = format.ByteArray
	default:
		return fmt.Errorf("it has no type for %s", t)
	}
	e.Type = thrift.New(physical)
	return nil
}

// annotate also gives the older annotation, where one means the same.
func annotate(e *format.SchemaElement, logical format.LogicalTypeValue) {
	e.LogicalType.Value = logical
	for converted, meaning := range convertedTypes {
		if reflect.DeepEqual(meaning, logical) {
			e.ConvertedType = thrift.New(converted)
		}
	}
}

// limitsOf gives the least and greatest entry of Ints that a leaf can store.
func limitsOf(leaf *node) (least, greatest int64) {
	switch t := leaf.typ; {
	case t.Kind == table.Decimal && t.Precision <= decimal.SmallDigits:
		return 1 - decimal.Powers[t.Precision], decimal.Powers[t.Precision] - 1
	case t.Unsigned:
		return 0, math.MaxInt64 >> max(63-int(t.Bits), 0)
	case t.Kind == table.Int:
		return -1 << (t.Bits - 1), math.MaxInt64 >> (64 - t.Bits)
	case leaf.physical == format.Int32:
		return math.MinInt32, math.MaxInt32
	default:
		return math.MinInt64, math.MaxInt64
	}
}
