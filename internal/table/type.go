// Package table holds typed rows, a column at a time.
//
// A stream between steps carries lines, as package record describes them, or Batches of rows.
// Whoever wants lines sees each row as one JSON object, or as tab-separated columns if its Schema
// is Positional.
package table

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the family of a Type. It decides which slices of a Vector hold the values.
// Blocks store these numbers, so new kinds go at the end.
type Kind uint8

// The kinds.
const (
	// Null is a column that has nothing but nulls. It holds no values.
	Null Kind = iota
	// Boolean is 0 or 1 in Ints.
	Boolean
	// Int is in Ints. Only an unsigned one of 64 bits can need Bigs.
	Int
	// Decimal is in Ints or Bigs, without its point.
	Decimal
	// Number is an exact number whose scale differs from value to value, as in text. It is in
	// Ints or Bigs, and Scales. It may be NaN or infinite, as a decimal.Value may.
	Number
	// Float is in Floats, also when it has 32 bits.
	Float
	// Date is days since 1970 in Ints.
	Date
	// Time counts from midnight in Ints, and Timestamp from 1970, in the unit that Scale gives.
	Time
	Timestamp
	// String is text whose type was declared. It and the next three are in Spans and Bytes.
	String
	Binary
	// Text is untyped: a CSV cell, a tab-separated column or a param.
	Text
	// JSON is one valid JSON value as it was written, other than null. Its type differs from value
	// to value, and its strings are untyped like Text.
	JSON
	// List has Spans into one child, and Map into two: the keys and the values.
	List
	Map
	// Struct has a child for each member. Where the struct is null, so are its members.
	Struct
)

// Exact reports whether the kind is a number that Vector.Decimal can give.
func (k Kind) Exact() bool { return k == Int || k == Decimal || k == Number }

// Numeric reports whether the kind is a number.
func (k Kind) Numeric() bool { return k.Exact() || k == Float }

// InInts reports whether values of the kind lie in Vector.Ints.
func (k Kind) InInts() bool { return k >= Boolean && k <= Timestamp && k != Float }

// InBytes reports whether values of the kind lie in Vector.Spans and Vector.Bytes.
func (k Kind) InBytes() bool { return k >= String && k <= JSON }

// Nested reports whether values of the kind lie in Vector.Children.
func (k Kind) Nested() bool { return k >= List }

// MaxPrecision is the most digits that a Decimal has in SQL, and in other tools' files.
const MaxPrecision = 38

// Type is the type of a column. Every type allows nulls. The CBOR keys are a stored format.
type Type struct {
	Kind Kind `cbor:"1,keyasint,omitempty"`
	// Bits is the size of an Int (8 to 64) or a Float (32 or 64).
	Bits     uint8 `cbor:"2,keyasint,omitempty"`
	Unsigned bool  `cbor:"3,keyasint,omitempty"`
	// Zoned says that a Timestamp is an instant, shown in UTC, and not a reading of a clock.
	Zoned bool `cbor:"4,keyasint,omitempty"`
	// Precision is a Decimal's number of digits.
	Precision int32 `cbor:"5,keyasint,omitempty"`
	// Scale is the number of decimals: of a Decimal, or of the seconds of a Time or Timestamp (3, 6 or 9).
	Scale int32 `cbor:"6,keyasint,omitempty"`
	// Members holds a List's element, a Map's key and value, or a Struct's members. Only the last have names.
	Members []Column `cbor:"7,keyasint,omitempty"`
}

// Column is a name and a type.
type Column struct {
	Name string `cbor:"1,keyasint,omitempty"`
	Type Type   `cbor:"2,keyasint"`
}

// The common types that a Kind alone does not describe.
var (
	Int32   = Type{Kind: Int, Bits: 32}
	Int64   = Type{Kind: Int, Bits: 64}
	Float32 = Type{Kind: Float, Bits: 32}
	Float64 = Type{Kind: Float, Bits: 64}
)

// ListOf is the type of lists of an element.
func ListOf(element Type) Type { return Type{Kind: List, Members: []Column{{Type: element}}} }

// Equal reports whether two types are the same in every detail.
func (t Type) Equal(o Type) bool {
	return t.Kind == o.Kind && t.Bits == o.Bits && t.Unsigned == o.Unsigned && t.Zoned == o.Zoned &&
		t.Precision == o.Precision && t.Scale == o.Scale && equalColumns(t.Members, o.Members)
}

func equalColumns(a, b []Column) bool {
	return slices.EqualFunc(a, b, func(x, y Column) bool { return x.Name == y.Name && x.Type.Equal(y.Type) })
}

// String names the type as a manifest does.
func (t Type) String() string {
	switch t.Kind {
	case Int:
		if t.Unsigned {
			return fmt.Sprint("UInt", t.Bits)
		}
		return fmt.Sprint("Int", t.Bits)
	case Float:
		if t.Bits == 32 {
			return "Float"
		}
		return "Double"
	case Decimal:
		return fmt.Sprintf("Decimal(%d,%d)", t.Precision, t.Scale)
	case Time, Timestamp:
		name := kindNames[t.Kind]
		if t.Kind == Timestamp && !t.Zoned {
			name = "LocalTimestamp"
		}
		if t.Scale != microScale {
			return fmt.Sprintf("%s(%d)", name, t.Scale)
		}
		return name
	case List, Map, Struct:
		members := make([]string, len(t.Members))
		for i, member := range t.Members {
			members[i] = strings.TrimLeft(member.Name+" "+member.Type.String(), " ")
		}
		return kindNames[t.Kind] + "(" + strings.Join(members, ", ") + ")"
	default:
		return kindNames[t.Kind]
	}
}

var kindNames = [...]string{
	Null: "Null", Boolean: "Boolean", Number: "Number", Date: "Date", Time: "Time", Timestamp: "Timestamp",
	String: "String", Binary: "Binary", Text: "Text", JSON: "JSON", List: "List", Map: "Map", Struct: "Struct",
}
