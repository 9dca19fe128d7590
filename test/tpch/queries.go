package tpch

import (
	_ "embed"
	"strconv"
	"strings"
)

//go:embed queries.sql
var allSQL string

// Query is one of the 22 queries.
type Query struct {
	// Name runs from q01 to q22. The manifest is examples/tpch/NAME.yaml.
	Name string
	// SQL names the tables as Tables does.
	SQL string
	// Params holds what the manifest needs to know of the scale.
	Params map[string]string
}

// Queries returns the queries for tables of a scale.
func Queries(scale float64) (all []Query) {
	const placeholder = "$(FRACTION)"
	// One part's share of the stock falls as the parts grow in number, and query 11's threshold with it.
	fraction := strconv.FormatFloat(0.0001/max(1, scale), 'f', 8, 64)
	for _, section := range strings.Split(allSQL, "\n-- q")[1:] {
		number, sql, _ := strings.Cut(section, "\n")
		q := Query{Name: "q" + number, SQL: strings.ReplaceAll(sql, placeholder, fraction)}
		if strings.Contains(sql, placeholder) {
			q.Params = map[string]string{"FRACTION": fraction}
		}
		all = append(all, q)
	}
	return all
}
