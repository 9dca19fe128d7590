package cast

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/table"
)

// Unite gives the type that holds the values of two, or false if they differ in meaning, as a number
// and a string do. It is DuckDB's, but wider where that would round: a Number for decimals that need more
// than 38 digits, and a Double for a Float with a long number. JSON holds every type.
func Unite(a, b table.Type) (table.Type, bool) {
	switch {
	case b.Kind == table.Null || a.Kind == table.JSON || a.Equal(b):
		return a, true
	case a.Kind == table.Null || b.Kind == table.JSON:
		return b, true
	case isText(a.Kind) && isText(b.Kind):
		return table.Type{Kind: table.String}, true
	case a.Kind.Numeric() && b.Kind.Numeric():
		return uniteNumbers(a, b), true
	case isTemporal(a.Kind) && isTemporal(b.Kind) && (a.Kind == table.Time) == (b.Kind == table.Time):
		return table.Type{Kind: max(a.Kind, b.Kind), Scale: max(a.Scale, b.Scale), Zoned: a.Zoned || b.Zoned}, true
	case a.Kind == b.Kind && a.Kind.Nested():
		members, err := uniteColumns(a.Members, b.Members, a.Kind != table.Struct, nil)
		return table.Type{Kind: a.Kind, Members: members}, err == nil
	default:
		return table.Type{}, false
	}
}

func uniteNumbers(a, b table.Type) table.Type {
	if a.Kind > b.Kind || a.Kind == b.Kind && b.Unsigned {
		a, b = b, a
	}
	switch {
	case b.Kind == table.Float && b.Bits == 32 && a.Kind == table.Int && a.Bits <= 16:
		return b
	case b.Kind == table.Float:
		return table.Float64
	case b.Kind == table.Number:
		return b
	case b.Kind == table.Int && a.Unsigned == b.Unsigned:
		b.Bits = max(a.Bits, b.Bits)
		return b
	case b.Kind == table.Int && a.Bits < 64:
		b.Bits = max(2*a.Bits, b.Bits)
		return b
	}
	scale := max(a.Scale, b.Scale)
	precision := max(WholeDigits(a), WholeDigits(b)) + scale
	if precision > table.MaxPrecision {
		return table.Type{Kind: table.Number}
	}
	return table.Type{Kind: table.Decimal, Precision: precision, Scale: scale}
}

// WholeDigits is how many digits an Int or Decimal can have before its point.
func WholeDigits(t table.Type) int32 {
	switch {
	case t.Kind == table.Decimal:
		return t.Precision - t.Scale
	case t.Bits == 64 && t.Unsigned:
		return 20
	default:
		return map[uint8]int32{8: 3, 16: 5, 32: 10, 64: 19}[t.Bits]
	}
}

// UniteSchemas unites columns by name, in a's order and spelling, or by position if both schemas are
// Positional. Letter case counts only where a schema has both spellings. It asks clash, unless that is nil,
// about types that Unite refuses. It returns a itself if b adds nothing, and either may be nil.
func UniteSchemas(a, b *table.Schema, clash func(name string, a, b table.Type) (table.Type, error)) (*table.Schema, error) {
	switch {
	case a == nil:
		return b, nil
	case b == nil || a.Equal(b):
		return a, nil
	case a.Positional != b.Positional:
		return nil, errMixedRows
	}
	columns, err := uniteColumns(a.Columns, b.Columns, a.Positional, clash)
	if err != nil {
		return nil, err
	}
	if len(columns) > table.MaxColumns {
		return nil, fmt.Errorf("the rows have more than the limit of %d columns between them", table.MaxColumns)
	}
	if united := (&table.Schema{Columns: columns, Positional: a.Positional}); !united.Equal(a) {
		return united, nil
	}
	return a, nil
}

var errMixedRows = errors.New("some rows have named columns, and others are tab-separated")

func uniteColumns(a, b []table.Column, positional bool, clash func(string, table.Type, table.Type) (table.Type, error)) ([]table.Column, error) {
	united, matched := slices.Clone(a), make([]bool, len(b))
	for i, j := range MatchColumns(a, b, positional) {
		if j < 0 {
			continue
		}
		t, ok := Unite(a[i].Type, b[j].Type)
		if !ok {
			name := a[i].Name
			if positional {
				name = fmt.Sprint(i + 1)
			}
			if clash == nil {
				return nil, fmt.Errorf("the column %q is both %s and %s", name, a[i].Type, b[j].Type)
			}
			var err error
			if t, err = clash(name, a[i].Type, b[j].Type); err != nil {
				return nil, err
			}
		}
		united[i].Type, matched[j] = t, true
	}
	for j, column := range b {
		if !matched[j] {
			united = append(united, column)
		}
	}
	return united, nil
}

// MatchColumns gives, for each of to, the index of its column in from, or -1. UniteSchemas has the rules.
func MatchColumns(to, from []table.Column, positional bool) []int {
	sources := make([]int, len(to))
	exact, inFrom, inTo := map[string]int{}, map[string][]int{}, map[string]int{}
	for j, column := range slices.Backward(from) {
		folded := strings.ToLower(column.Name)
		exact[column.Name], inFrom[folded] = j, append(inFrom[folded], j)
	}
	for _, column := range to {
		inTo[strings.ToLower(column.Name)]++
	}
	for i, column := range to {
		j, found := exact[column.Name]
		if folded := strings.ToLower(column.Name); positional {
			j, found = i, i < len(from)
		} else if !found && inTo[folded] == 1 && len(inFrom[folded]) == 1 {
			j, found = inFrom[folded][0], true
		}
		if sources[i] = j; !found {
			sources[i] = -1
		}
	}
	return sources
}
