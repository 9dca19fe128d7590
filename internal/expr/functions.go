package expr

import (
	"fmt"
	"math"
)

// function is what a name in a call stands for.
type function struct {
	// least and most bound the number of arguments.
	least, most int
}

const unbounded = math.MaxInt

func (f function) arguments() string {
	switch {
	case f.most == 1:
		return "1 argument"
	case f.most == f.least:
		return fmt.Sprintf("%d arguments", f.least)
	case f.most == unbounded:
		return fmt.Sprintf("%d or more arguments", f.least)
	default:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	}
}

var functions = map[string]function{
	"coalesce": {1, unbounded}, "nullif": {2, 2}, "greatest": {1, unbounded}, "least": {1, unbounded},
	"abs": {1, 1}, "round": {1, 2}, "floor": {1, 1}, "ceil": {1, 1}, "sqrt": {1, 1}, "ln": {1, 1}, "pow": {2, 2},
	"length": {1, 1}, "lower": {1, 1}, "upper": {1, 1}, "trim": {1, 2}, "substring": {2, 3}, "replace": {3, 3},
	"concat": {1, unbounded}, "starts_with": {2, 2}, "ends_with": {2, 2}, "contains": {2, 2}, "strpos": {2, 2},
	"split_part": {3, 3}, "string_split": {2, 2}, "lpad": {3, 3}, "md5": {1, 1}, "sha256": {1, 1},
	"regexp_matches": {2, 3}, "regexp_extract": {2, 4}, "regexp_replace": {3, 4},
	"year": {1, 1}, "month": {1, 1}, "day": {1, 1}, "hour": {1, 1}, "dayofweek": {1, 1}, "date_part": {2, 2},
	"date_trunc": {2, 2}, "date_diff": {3, 3}, "strftime": {2, 2}, "strptime": {2, 2}, "epoch": {1, 1},
	"to_timestamp": {1, 1}, "timezone": {2, 2}, "len": {1, 1}, "list_contains": {2, 2},
}

func (p *parser) checked(root *node) *Expr { return &Expr{root} }
