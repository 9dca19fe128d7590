//go:build integration

package differential_test

import (
	"fmt"
	"slices"
	"strings"
)

func (j *job) addAnyStep() {
	var r *relation
	switch in := j.anyInput(); j.IntN(16) {
	case 0, 1, 2:
		r = j.addSelect(in)
	case 3, 4:
		r = j.addAggregate(in)
	case 5, 6:
		r = j.addWindow(in)
	case 7:
		r = j.addDistinct(in)
	case 8:
		r = j.addSort(in, pick(j, 0, 0, 1, 7))
	case 9:
		r = j.addRearrangement(in)
	case 10:
		r = j.addRoundTrip(in)
	default:
		r = j.addJoin(j.anyRelation(), pick(j, j.relations...))
	}
	if r != nil && len(r.columns) > maxColumns {
		// Later steps take the narrower one in its place.
		j.addProjection(only(r), some(j, exact(r.columns), 4, 8))
		j.relations = slices.DeleteFunc(j.relations, func(other *relation) bool { return other == r })
	}
}

// order gives an order's entries for a manifest, and for SQL.
func (j *job) order(columns []column) (entries, sql []string) {
	for _, c := range columns {
		descending := j.oneIn(3)
		entries = append(entries, fmt.Sprintf("{field: %s, descending: %t}", j.spelled(c), descending))
		sql = append(sql, c.name+map[bool]string{true: " desc"}[descending]+" nulls last")
	}
	return entries, sql
}

func (j *job) anyKey(in input, least int) []column {
	return some(j, exact(withMembers(in.columns)), least, 2)
}

// inOrder gives an input on which "first" has one meaning.
func (j *job) inOrder(in input) input {
	if in.ordered {
		return in
	}
	return only(j.addSort(in, 0))
}

func (j *job) addSort(in input, limit int) *relation {
	by := j.anyKey(in, 1)
	if !in.ordered {
		// Rows that tie on every column cannot be told apart.
		if by = exact(in.columns); len(by) < len(in.columns) {
			in = only(j.addProjection(in, by))
		}
		by = some(j, by, len(by), len(by))
	}
	entries, order := j.order(by)
	settings := fmt.Sprintf("sort: {order: [%s]}%s", list(entries), j.partitions())
	sql := fmt.Sprintf("select * replace (row_number() over (order by %s, _place) as _place) from %s", list(order), in.name)
	if limit > 0 {
		settings, sql = fmt.Sprintf("sort: {order: [%s], limit: %d}", list(entries), limit), fmt.Sprintf("from (%s) where _place <= %d", sql, limit)
	}
	return j.add(in.from, settings, sql, in.columns, true)
}

func (j *job) addRearrangement(in input) *relation {
	if j.oneIn(2) {
		settings := pick(j, "repartition: {}, partitions: 3", fmt.Sprintf("repartition: {records: %d}", in.rows/4+1))
		return j.add(in.from, settings, "from "+in.name, in.columns, in.ordered)
	}
	entries, _ := j.order(j.anyKey(in, 0))
	return j.add(in.from, fmt.Sprintf("group: {key: [%s], order: [%s]}%s", list(names(j.anyKey(in, 1))), list(entries), j.partitions()), "from "+in.name, in.columns, false)
}

func (j *job) addDistinct(in input) *relation {
	if j.oneIn(3) && len(exact(in.columns)) == len(in.columns) {
		return j.add(in.from, "distinct: {}"+j.partitions(), fmt.Sprintf("select distinct * replace (0 as _place) from %s", in.name), in.columns, false)
	}
	in = j.inOrder(in)
	key := list(names(j.anyKey(in, 1)))
	entries, order := j.order(j.anyKey(in, 0))
	return j.add(in.from, fmt.Sprintf("distinct: {key: [%s], order: [%s]}%s", key, list(entries), j.partitions()),
		fmt.Sprintf("from %s qualify row_number() over (partition by %s order by %s) = 1", in.name, key, list(append(order, "_place"))), in.columns, false)
}

// addRoundTrip saves its input, and reads that back.
func (j *job) addRoundTrip(in input) *relation {
	if in.rows == 0 || slices.ContainsFunc(in.columns, func(c column) bool { return c.anyType && c.family != integers }) {
		return nil // Untyped nulls would come back as strings.
	}
	var from []string
	for _, r := range in.from {
		r.read, from = true, append(from, r.name)
	}
	save, columns, partitionBy := j.newName("save"), in.columns, ""
	i := slices.IndexFunc(columns, func(c column) bool { return c.family == dates })
	if i >= 0 && len(columns) > 1 && !j.large && j.count(in.name+" where "+columns[i].name+" is not null") > 0 {
		partitionBy = columns[i].name
	}
	j.steps = append(j.steps, fmt.Sprintf("  - {name: %s, from: [%s], save: {path: $(OUT)/%[1]s, format: Parquet, partitionBy: [%[3]s]}}", save, list(from), partitionBy))
	return j.add(nil, fmt.Sprintf("after: [%s], read: {path: $(OUT)/%[1]s, format: Parquet}", save), "from "+in.name, columns, in.ordered && partitionBy == "")
}

// operation is an op of a compute. In sql, # stands for the field.
type operation struct {
	op, sql, settings string
	// gives is nil for an op that gives one of its field's values.
	gives                               *family
	takesNumbers, needsOrder, isInexact bool
}

var (
	sharedOperations = []operation{
		{op: "Count", sql: "count(*)", gives: integers},
		{op: "Count", sql: "count(#)", gives: integers},
		{op: "Sum", sql: "sum(#)", gives: computed, takesNumbers: true},
		{op: "Mean", sql: "avg(#)", gives: computed, takesNumbers: true, isInexact: true},
		{op: "Min", sql: "min(#)"},
		{op: "Max", sql: "max(#)"},
	}
	// Unlike DuckDB's, First, Last and List skip nulls, and Quantile gives a double.
	aggregateOperations = append([]operation{
		{op: "CountDistinct", sql: "count(distinct #)", gives: integers},
		{op: "Quantile", sql: "quantile_cont(#::double, 0.5)", settings: `, at: "0.5"`, gives: computed, takesNumbers: true, isInexact: true},
		{op: "Quantile", sql: "quantile_cont(#::double, 0.95)", settings: `, at: "0.95"`, gives: computed, takesNumbers: true, isInexact: true},
		{op: "StdDev", sql: "stddev_samp(#)", gives: computed, takesNumbers: true, isInexact: true},
		{op: "First", sql: "first(# order by _place) filter (# is not null)", needsOrder: true},
		{op: "Last", sql: "last(# order by _place) filter (# is not null)", needsOrder: true},
		{op: "List", sql: "list(# order by _place) filter (# is not null)", gives: computed, needsOrder: true},
	}, sharedOperations...)
	windowOperations = append([]operation{
		{op: "RowNumber", sql: "row_number()", gives: integers, needsOrder: true},
		{op: "Rank", sql: "rank()", gives: integers},
		{op: "DenseRank", sql: "dense_rank()", gives: integers},
		{op: "Lag", sql: "lag(#)", needsOrder: true},
		{op: "Lag", sql: "lag(#, 3)", settings: ", offset: 3", needsOrder: true},
		{op: "Lead", sql: "lead(#)", needsOrder: true},
		{op: "Lead", sql: "lead(#, 2)", settings: ", offset: 2", needsOrder: true},
	}, sharedOperations...)
)

type compute struct {
	column
	entry, sql string
	needsOrder bool
}

func (j *job) anyComputes(in input, operations []operation) (computes []compute) {
	for len(computes) == 0 {
		for _, o := range some(j, operations, 1, 5) {
			fields := slices.DeleteFunc(exact(withMembers(in.columns)), func(c column) bool {
				return o.takesNumbers && !c.family.numeric && (c.family != oddFloats || o.op == "StdDev" || o.op == "Quantile") || o.needsOrder && !in.ordered
			})
			if len(fields) == 0 {
				continue
			}
			field := pick(j, fields...)
			c := compute{column: field, sql: strings.ReplaceAll(o.sql, "#", field.name), needsOrder: o.needsOrder}
			if o.gives != nil {
				c.column = column{family: o.gives, anyType: o.op == "Sum" || o.op == "List" && field.anyType, inexact: o.isInexact}
			}
			if c.name = j.newName(strings.ToLower(o.op)); c.sql != o.sql {
				o.settings += ", field: " + j.spelled(field)
			}
			c.entry = fmt.Sprintf("{op: %s, as: %s%s}", o.op, c.name, o.settings)
			computes = append(computes, c)
		}
	}
	return computes
}

func (j *job) addAggregate(in input) *relation {
	if j.oneIn(2) {
		in = j.inOrder(in)
	}
	columns := some(j, exact(in.columns), pick(j, 0, 1, 1), 2)
	key, values := names(columns), names(columns)
	var entries []string
	computes := j.anyComputes(in, aggregateOperations)
	if len(key) == 0 {
		// Later steps need one column that is exact.
		computes = append(computes, j.anyComputes(in, sharedOperations[:1])...)
	}
	for _, c := range computes {
		columns, entries, values = append(columns, c.column), append(entries, c.entry), append(values, c.sql+" as "+c.name)
	}
	return j.add(in.from, fmt.Sprintf("aggregate: {key: [%s], compute: [%s]}%s", list(key), list(entries), j.keyedPartitions(key)),
		fmt.Sprintf("select %s, 0 as _place from %s group by (%s)", list(values), in.name, list(key)), columns, false)
}

// keyedPartitions leaves out the width of a step that has no key to spread its records by.
func (j *job) keyedPartitions(key []string) string {
	if len(key) == 0 {
		return ""
	}
	return j.partitions()
}

func (j *job) addWindow(in input) *relation {
	if j.oneIn(2) {
		in = j.inOrder(in)
	}
	key, columns := names(j.anyKey(in, 0)), slices.Clone(in.columns)
	orderEntries, order := j.order(j.anyKey(in, 0))
	var entries, values []string
	for _, c := range j.anyComputes(in, windowOperations) {
		by := append([]string{"1 + 1"}, order...)
		if c.needsOrder {
			by = append(by, "_place")
		}
		columns, entries = append(columns, c.column), append(entries, c.entry)
		values = append(values, fmt.Sprintf("%s over (partition by %s order by %s) as %s", c.sql, list(append([]string{"1 + 1"}, key...)), list(by), c.name))
	}
	return j.add(in.from, fmt.Sprintf("window: {key: [%s], order: [%s], compute: [%s]}%s", list(key), list(orderEntries), list(entries), j.keyedPartitions(key)),
		fmt.Sprintf("select *, %s from %s", list(values), in.name), columns, false)
}
