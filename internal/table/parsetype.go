package table

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// microScale is the Scale of a Time or Timestamp that names none.
const microScale = 6

// maxTypeDepth bounds the stack that a type's name can use.
const maxTypeDepth = 32

// TypeNames lists what ParseType reads, for messages.
const TypeNames = "Boolean, Int8 to Int64, UInt8 to UInt64, Float, Double, Decimal(P,S), String, Binary, Date, Time, " +
	"Timestamp, LocalTimestamp, List(TYPE), Map(KEY, VALUE) and Struct(NAME TYPE, ...)"

var namedTypes = func() map[string]Type {
	types := map[string]Type{}
	all := []Type{
		{Kind: Boolean}, Float32, Float64, {Kind: String}, {Kind: Binary}, {Kind: Date}, {Kind: Time, Scale: microScale},
		{Kind: Timestamp, Scale: microScale}, {Kind: Timestamp, Scale: microScale, Zoned: true},
	}
	for bits := uint8(8); bits <= 64; bits *= 2 {
		all = append(all, Type{Kind: Int, Bits: bits}, Type{Kind: Int, Bits: bits, Unsigned: true})
	}
	for _, t := range all {
		types[strings.ToLower(t.String())] = t
	}
	types["decimal"] = Type{Kind: Decimal}
	return types
}()

// ParseType reads a type as a manifest names it, in any letter case.
func ParseType(text string) (Type, error) { return parseType(text, 0) }

func parseType(text string, depth int) (Type, error) {
	name, inner, bracketed := strings.Cut(text, "(")
	name = strings.ToLower(strings.TrimSpace(name))
	inner, closed := strings.CutSuffix(strings.TrimSpace(inner), ")")
	t, known := namedTypes[name]
	nested, isNested := map[string]Kind{"list": List, "map": Map, "struct": Struct}[name]
	switch {
	case depth > maxTypeDepth:
		return t, fmt.Errorf("a type may be nested %d deep", maxTypeDepth)
	case !known && !isNested:
		return t, fmt.Errorf("%.63q is not a type: the types are %s", strings.TrimSpace(text), TypeNames)
	case bracketed != closed:
		return t, fmt.Errorf("%.63q lacks its closing bracket", text)
	case isNested:
		return parseNested(nested, splitArguments(inner), depth)
	case t.Kind == Decimal && !bracketed:
		return t, errors.New("a Decimal needs its digits and decimals, as in Decimal(12,2)")
	case bracketed:
		return withNumbers(t, splitArguments(inner))
	default:
		return t, nil
	}
}

// splitArguments cuts at the commas outside brackets.
func splitArguments(text string) (arguments []string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			arguments, start = append(arguments, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(arguments, strings.TrimSpace(text[start:]))
}

func withNumbers(t Type, arguments []string) (Type, error) {
	numbers := make([]int32, len(arguments), len(arguments)+1)
	for i, argument := range arguments {
		number, err := strconv.ParseUint(argument, 10, 8)
		if err != nil {
			return t, fmt.Errorf("%.63q is not a number of digits", argument)
		}
		numbers[i] = int32(number)
	}
	switch {
	case t.Kind == Decimal && len(numbers) <= 2:
		t.Precision, t.Scale = numbers[0], append(numbers, 0)[1]
		if t.Precision < 1 || t.Precision > MaxPrecision || t.Scale > t.Precision {
			return t, fmt.Errorf("a Decimal has 1 to %d digits, which include its decimals", MaxPrecision)
		}
	case (t.Kind == Time || t.Kind == Timestamp) && len(numbers) == 1:
		if t.Scale = numbers[0]; t.Scale != 3 && t.Scale != 6 && t.Scale != 9 {
			return t, errors.New("seconds have 3, 6 or 9 decimals")
		}
	default:
		return t, fmt.Errorf("%s does not take (%.63s)", t, strings.Join(arguments, ","))
	}
	return t, nil
}

func parseNested(kind Kind, arguments []string, depth int) (t Type, err error) {
	if kind == List && len(arguments) != 1 || kind == Map && len(arguments) != 2 || arguments[0] == "" {
		return t, errors.New("write List(TYPE), Map(KEY, VALUE) or Struct(NAME TYPE, ...)")
	}
	t = Type{Kind: kind, Members: make([]Column, len(arguments))}
	for i, argument := range arguments {
		if kind == Struct {
			t.Members[i].Name, argument, _ = strings.Cut(argument, " ")
		}
		if t.Members[i].Type, err = parseType(argument, depth+1); err != nil {
			return t, err
		}
	}
	return t, nil
}
