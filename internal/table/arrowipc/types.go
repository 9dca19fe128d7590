// Package arrowipc turns records into an Arrow IPC stream, and such streams into rows.
//
// Neither direction blocks or starts a goroutine: an Encoder is given records and a Decoder bytes,
// as they come, so that one poll loop can drive both.
package arrowipc

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/table"
)

// Arrow's own extension type for JSON is utf8 with this in its field's metadata.
const (
	extensionKey  = "ARROW:extension:name"
	jsonExtension = "arrow.json"
)

var (
	jsonMetadata = arrow.NewMetadata([]string{extensionKey, "ARROW:extension:metadata"}, []string{jsonExtension, ""})

	// plainTypes have no parameters, and hold the same values on both sides.
	plainTypes = []struct {
		arrow arrow.DataType
		table table.Type
	}{
		{arrow.Null, table.Type{}},
		{arrow.FixedWidthTypes.Boolean, table.Type{Kind: table.Boolean}},
		{arrow.PrimitiveTypes.Int8, table.Type{Kind: table.Int, Bits: 8}},
		{arrow.PrimitiveTypes.Int16, table.Type{Kind: table.Int, Bits: 16}},
		{arrow.PrimitiveTypes.Int32, table.Int32},
		{arrow.PrimitiveTypes.Int64, table.Int64},
		{arrow.PrimitiveTypes.Uint8, table.Type{Kind: table.Int, Bits: 8, Unsigned: true}},
		{arrow.PrimitiveTypes.Uint16, table.Type{Kind: table.Int, Bits: 16, Unsigned: true}},
		{arrow.PrimitiveTypes.Uint32, table.Type{Kind: table.Int, Bits: 32, Unsigned: true}},
		{arrow.PrimitiveTypes.Uint64, table.Type{Kind: table.Int, Bits: 64, Unsigned: true}},
		{arrow.PrimitiveTypes.Float32, table.Float32},
		{arrow.PrimitiveTypes.Float64, table.Float64},
		{arrow.PrimitiveTypes.Date32, table.Type{Kind: table.Date}},
		{arrow.BinaryTypes.String, table.Type{Kind: table.String}},
		{arrow.BinaryTypes.Binary, table.Type{Kind: table.Binary}},
	}
)

// Each of Arrow's time units has this many more decimals than the one before, from seconds on.
const decimalsPerUnit = 3

// named gives the columns of tab-separated records the names that a save gives them.
func named(schema *table.Schema) *table.Schema {
	if !schema.Positional {
		return schema
	}
	columns := make([]table.Column, len(schema.Columns))
	for i, column := range schema.Columns {
		columns[i] = table.Column{Name: fileformat.DefaultName(i), Type: column.Type}
	}
	return &table.Schema{Columns: columns}
}

func arrowFields(columns []table.Column) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrowField(column.Name, column.Type)
	}
	return fields
}

func arrowField(name string, t table.Type) arrow.Field {
	field := arrow.Field{Name: name, Type: arrowType(t), Nullable: true}
	if t.Kind == table.JSON {
		field.Metadata = jsonMetadata
	}
	return field
}

// arrowType takes any type but Number, whose values decide theirs.
func arrowType(t table.Type) arrow.DataType {
	switch unit := arrow.TimeUnit(t.Scale / decimalsPerUnit); {
	case t.Kind == table.Text || t.Kind == table.JSON:
		return arrow.BinaryTypes.String
	case t.Kind == table.Decimal && t.Precision > table.MaxPrecision:
		return &arrow.Decimal256Type{Precision: t.Precision, Scale: t.Scale}
	case t.Kind == table.Decimal:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case t.Kind == table.Time && unit <= arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	case t.Kind == table.Time:
		return &arrow.Time64Type{Unit: unit}
	case t.Kind == table.Timestamp && t.Zoned:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case t.Kind == table.Timestamp:
		return &arrow.TimestampType{Unit: unit}
	case t.Kind == table.List:
		return arrow.ListOfField(arrowField("item", t.Members[0].Type))
	case t.Kind == table.Map:
		return arrow.MapOfFields(arrow.Field{Name: "key", Type: arrowType(t.Members[0].Type)}, arrowField("value", t.Members[1].Type))
	case t.Kind == table.Struct:
		return arrow.StructOf(arrowFields(t.Members)...)
	}
	for _, plain := range plainTypes {
		if plain.table.Equal(t) {
			return plain.arrow
		}
	}
	panic("no Arrow type stands for " + t.String())
}

func tableColumns(fields []arrow.Field) ([]table.Column, error) {
	if len(fields) > table.MaxColumns {
		return nil, fmt.Errorf("has more than the limit of %d columns", table.MaxColumns)
	}
	columns, taken := make([]table.Column, len(fields)), map[string]bool{}
	for i, field := range fields {
		if taken[field.Name] {
			return nil, fmt.Errorf("has two columns named %q", field.Name)
		}
		t, err := fieldType(field)
		if err != nil {
			return nil, fmt.Errorf("has the column %q, which %w", field.Name, err)
		}
		columns[i], taken[field.Name] = table.Column{Name: field.Name, Type: t}, true
	}
	return columns, nil
}

func fieldType(field arrow.Field) (table.Type, error) {
	t, err := tableType(field.Type)
	extension, _ := field.Metadata.GetValue(extensionKey)
	if known, ok := field.Type.(arrow.ExtensionType); ok {
		extension = known.ExtensionName()
	}
	if extension == jsonExtension && t.Kind == table.String {
		t.Kind = table.JSON
	}
	return t, err
}

// tableType's error completes a sentence about a column.
func tableType(from arrow.DataType) (t table.Type, err error) {
	// Rows have no unit of whole seconds.
	scaleOf := func(unit arrow.TimeUnit) int32 { return decimalsPerUnit * int32(max(unit, arrow.Millisecond)) }
	switch from := from.(type) {
	case arrow.ExtensionType:
		return tableType(from.StorageType())
	case *arrow.DictionaryType:
		return tableType(from.ValueType)
	case *arrow.LargeStringType, *arrow.StringViewType:
		return table.Type{Kind: table.String}, nil
	case *arrow.LargeBinaryType, *arrow.BinaryViewType, *arrow.FixedSizeBinaryType:
		return table.Type{Kind: table.Binary}, nil
	case *arrow.Float16Type:
		return table.Float32, nil
	case *arrow.Date64Type:
		return table.Type{Kind: table.Date}, nil
	case *arrow.TimestampType:
		return table.Type{Kind: table.Timestamp, Scale: scaleOf(from.Unit), Zoned: from.TimeZone != ""}, nil
	case *arrow.Time32Type:
		return table.Type{Kind: table.Time, Scale: scaleOf(from.Unit)}, nil
	case *arrow.Time64Type:
		return table.Type{Kind: table.Time, Scale: scaleOf(from.Unit)}, nil
	case arrow.DecimalType:
		return decimalType(from)
	case *arrow.StructType:
		t.Kind = table.Struct
		t.Members, err = tableColumns(from.Fields())
		return t, err
	case *arrow.MapType:
		t = table.Type{Kind: table.Map, Members: make([]table.Column, 2)}
		if t.Members[0].Type, err = fieldType(from.KeyField()); err == nil {
			t.Members[1].Type, err = fieldType(from.ItemField())
		}
		return t, err
	case arrow.ListLikeType:
		t, err = fieldType(from.ElemField())
		return table.ListOf(t), err
	}
	for _, plain := range plainTypes {
		if plain.arrow.ID() == from.ID() {
			return plain.table, nil
		}
	}
	return t, fmt.Errorf("is of the type %.80s, and rows have no such type: cast it to a number or a string", from)
}

// maxDecimalDigits is the precision of Arrow's widest decimal.
const maxDecimalDigits = 76

// decimalType gives a Number where SQL has no such Decimal, so that the values decide how it is saved.
func decimalType(from arrow.DecimalType) (table.Type, error) {
	switch precision, scale := from.GetPrecision(), from.GetScale(); {
	case scale < -maxDecimalDigits || scale > maxDecimalDigits || precision < 1:
		return table.Type{}, fmt.Errorf("is of the type %s, whose digits are out of range", from)
	case precision > table.MaxPrecision || scale < 0 || scale > precision:
		return table.Type{Kind: table.Number}, nil
	default:
		return table.Type{Kind: table.Decimal, Precision: precision, Scale: scale}, nil
	}
}
