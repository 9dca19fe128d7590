package expr

import (
	"bytes"
	"fmt"
	"math"
)

// function is what a name in a call stands for.
type function struct {
	// least and most bound the number of arguments.
	least, most int
	bind        func(b *binder, n *node, args []*term) *term
}

const unbounded = math.MaxInt

func (f function) arguments() string {
	switch f.most {
	case 1:
		return "1 argument"
	case f.least:
		return fmt.Sprintf("%d arguments", f.least)
	case unbounded:
		return fmt.Sprintf("%d or more arguments", f.least)
	default:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	}
}

// functions holds the functions by DuckDB's names.
var functions map[string]function

// The table cannot be a variable's initial value, since some of the functions lead back to it.
func init() {
	length := function{1, 1, listOrText((*binder).listLength, (*binder).textLength)}
	functions = map[string]function{
		"coalesce": {1, unbounded, (*binder).coalesce},
		"nullif":   {2, 2, (*binder).nullif},
		"greatest": {1, unbounded, extreme(above)},
		"least":    {1, unbounded, extreme(below)},

		"abs":   {1, 1, (*binder).abs},
		"round": {1, 2, (*binder).round},
		"floor": {1, 1, toWhole(math.Floor, -1)},
		"ceil":  {1, 1, toWhole(math.Ceil, 1)},
		"sqrt":  {1, 1, partial(math.Sqrt, 0)},
		"ln":    {1, 1, partial(math.Log, math.SmallestNonzeroFloat64)},
		"pow":   {2, 2, (*binder).pow},

		"length":       length,
		"lower":        {1, 1, mapText(appendLower)},
		"upper":        {1, 1, mapText(appendUpper)},
		"trim":         {1, 2, trimming(true, true)},
		"ltrim":        {1, 2, trimming(true, false)},
		"rtrim":        {1, 2, trimming(false, true)},
		"substring":    {2, 3, (*binder).substring},
		"replace":      {3, 3, (*binder).replace},
		"concat":       {1, unbounded, (*binder).concat},
		"starts_with":  {2, 2, textTest(bytes.HasPrefix)},
		"ends_with":    {2, 2, textTest(bytes.HasSuffix)},
		"contains":     {2, 2, listOrText((*binder).listContains, textTest(bytes.Contains))},
		"strpos":       {2, 2, (*binder).strpos},
		"split_part":   {3, 3, (*binder).splitPart},
		"string_split": {2, 2, (*binder).stringSplit},
		"lpad":         {3, 3, padding(true)},
		"rpad":         {3, 3, padding(false)},
		"md5":          {1, 1, digest(appendMD5)},
		"sha256":       {1, 1, digest(appendSHA256)},

		"regexp_matches": {2, 3, (*binder).regexpMatches},
		"regexp_extract": {2, 4, (*binder).regexpExtract},
		"regexp_replace": {3, 4, (*binder).regexpReplace},

		"date_part":    {2, 2, (*binder).datePart},
		"date_trunc":   {2, 2, (*binder).dateTrunc},
		"date_diff":    {3, 3, (*binder).dateDiff},
		"strftime":     {2, 2, (*binder).strftime},
		"strptime":     {2, 2, (*binder).strptime},
		"try_strptime": {2, 2, (*binder).strptime},
		"epoch":        {1, 1, (*binder).epoch},
		"to_timestamp": {1, 1, (*binder).toTimestamp},
		"timezone":     {2, 2, (*binder).timezone},

		"len":           length,
		"list_contains": {2, 2, (*binder).listContains},
	}
	for name := range dateParts {
		functions[name] = function{1, 1, (*binder).namedPart}
	}
}
