package main

import (
	"fmt"
	"strings"

	"dagjob.dev/dagjob/test/tpch"
)

const (
	saveResult = `
  - {name: out, from: [result], save: {path: $(OUT), format: Parquet}}`
	readOrders = `
  - {name: orders, read: {path: $(IN)/orders.parquet, format: Parquet}}`

	monthlySQL = `select o_orderpriority, month(o_orderdate) as in_month, count(*) as orders, sum(o_totalprice) as total
		from orders where o_orderdate >= date '1995-01-01' and o_orderstatus <> 'P' group by 1, 2`
	monthlyTotals = `
  - name: result
    from: [recent]
    aggregate: {key: [o_orderpriority, in_month], compute: [{op: Count, as: orders}, {op: Sum, field: o_totalprice, as: total}]}`
)

var (
	ordersAsCSV  = tableInput{"orders-csv", "copy orders to '$(OUT)/orders.csv'", tpch.Orders.Columns}
	ordersAsJSON = tableInput{"orders-json", "copy orders to '$(OUT)/orders.json'", tpch.Orders.Columns}
	// readings has three doubles for each line item. They use every bit, so that no dictionary holds them.
	readings = tableInput{name: "readings", statement: `copy (
		select l_suppkey % 1000 as sensor, hash(l_orderkey, l_linenumber) / 2^64 as a,
			hash(l_orderkey, l_partkey) / 2^54 as b, hash(l_comment, l_orderkey) / 2^60 as c
		from lineitem) to '$(OUT)/readings.parquet'`}
	wideParts = tableInput{name: "wide", statement: "copy (select p_partkey as id" + wideColumns(199) + " from part) to '$(OUT)/wide.parquet'"}
	// shipmentsByDay has a folder with one file for each of 1,096 days.
	shipmentsByDay = tableInput{name: "shipments", statement: `set partitioned_write_max_open_files = 2000;
		set partitioned_write_flush_threshold = 1000000000;
		copy (from lineitem where year(l_shipdate) between 1994 and 1996)
		to '$(OUT)/shipments.parquet' (format parquet, partition_by l_shipdate)`}
)

// wideColumns makes integers, doubles, text and dates in turn.
func wideColumns(count int) string {
	kinds := []string{"(%s %% 100000)::integer", "%s / 2^64", "'tag-' || %s %% 300", "date '2020-01-01' + (%s %% 1500)::integer"}
	var list strings.Builder
	for i := range count {
		fmt.Fprintf(&list, ", %s as c%d", fmt.Sprintf(kinds[i%len(kinds)], fmt.Sprintf("hash(p_partkey * %d + %d)", count, i)), i)
	}
	return list.String()
}

// untunedJobs are work on tables of the kinds that TPC-H leaves out.
func untunedJobs(scale float64) []tableJob {
	jobs := []tableJob{
		{name: "csv", input: ordersAsCSV, sql: monthlySQL, steps: `
  - {name: orders, read: {path: $(IN)/orders.csv, format: CSV, types: {o_orderdate: Date, o_totalprice: "Decimal(15,2)"}}}
  - name: recent
    from: [orders]
    select:
      where: o_orderdate >= date '1995-01-01' and o_orderstatus <> 'P'
      fields: o_orderpriority, month(o_orderdate) as in_month, o_totalprice` + monthlyTotals},

		{name: "json", input: ordersAsJSON, sql: monthlySQL, steps: `
  - {name: orders, read: {path: $(IN)/orders.json, format: JSON}}
  - name: recent
    from: [orders]
    select:
      where: o_orderdate >= date '1995-01-01' and o_orderstatus <> 'P'
      fields: o_orderpriority, month(o_orderdate) as in_month, cast(o_totalprice as decimal(15, 2)) as o_totalprice` + monthlyTotals},

		byComment("text", "contains(lower(o_comment), 'ly ') and not starts_with(o_comment, ' ')",
			"upper(split_part(trim(o_comment), ' ', 2)) || '-' || substring(o_orderpriority, 1, 1)", "length(replace(o_comment, 'the ', ''))"),
		byComment("regexp", "regexp_matches(o_comment, '(final|bold|even) [a-z]+s[ .]')",
			"regexp_extract(o_comment, ' ([a-z]+)ly ', 1)", "length(regexp_replace(o_comment, '^[^ ]* +', ''))"),

		{name: "doubles", input: readings, sql: `
		select sensor, sum(distance) as total, avg(level) as mean, stddev_samp(distance) as spread, max(level) as peak
		from (select sensor, sqrt(b * b + c * c) as distance, a * ln(1 + b) as level from readings where a > 0.1) group by 1`, steps: `
  - {name: readings, read: {path: $(IN)/readings.parquet, format: Parquet}}
  - {name: derived, from: [readings], select: {where: a > 0.1, fields: "sensor, sqrt(b * b + c * c) as distance, a * ln(1 + b) as level"}}
  - name: result
    from: [derived]
    aggregate:
      key: [sensor]
      compute:
      - {op: Sum, field: distance, as: total}
      - {op: Mean, field: level, as: mean}
      - {op: StdDev, field: distance, as: spread}
      - {op: Max, field: level, as: peak}`},

		{name: "200-columns", input: wideParts, sql: "select *, c1 + c5 as both_scores from wide where c0 < 20000", steps: `
  - {name: wide, read: {path: $(IN)/wide.parquet, format: Parquet}}
  - {name: result, from: [wide], select: {where: c0 < 20000, fields: "*, c1 + c5 as both_scores"}}`},

		{name: "one-month", input: shipmentsByDay, sql: `
		select l_shipdate, l_shipmode, count(*) as items, sum(l_extendedprice) as total
		from shipments where l_shipdate between date '1995-06-01' and date '1995-06-30' group by 1, 2`, steps: `
  - {name: shipments, read: {path: $(IN)/shipments.parquet, format: Parquet}}
  - {name: june, from: [shipments], select: {where: l_shipdate between date '1995-06-01' and date '1995-06-30'}}
  - name: result
    from: [june]
    aggregate: {key: [l_shipdate, l_shipmode], compute: [{op: Count, as: items}, {op: Sum, field: l_extendedprice, as: total}]}`},

		{name: "window", sql: `
		select o_custkey, o_orderkey, o_orderdate, o_totalprice,
			row_number() over history as nth, sum(o_totalprice) over history as spent, lag(o_orderdate) over history as previous
		from orders window history as (partition by o_custkey order by o_orderdate, o_orderkey)`, steps: readOrders + `
  - {name: narrow, from: [orders], select: {fields: "o_custkey, o_orderkey, o_orderdate, o_totalprice"}}
  - name: result
    from: [narrow]
    window:
      key: [o_custkey]
      order: [{field: o_orderdate}, {field: o_orderkey}]
      compute:
      - {op: RowNumber, as: nth}
      - {op: Sum, field: o_totalprice, as: spent}
      - {op: Lag, field: o_orderdate, as: previous}`},

		{name: "save", sql: "select *, l_extendedprice * (1 - l_discount) as net from lineitem where l_shipmode = 'RAIL'", steps: `
  - {name: lineitem, read: {path: $(IN)/lineitem.parquet, format: Parquet}}
  - {name: result, from: [lineitem], select: {where: l_shipmode = 'RAIL', fields: "*, l_extendedprice * (1 - l_discount) as net"}}`},
	}
	for i := range jobs {
		j := &jobs[i]
		j.name, j.steps, j.scale = "tables/"+j.name, j.steps+saveResult, scale
	}
	return jobs
}

// byComment filters the orders, and sums a size by a label.
func byComment(name, where, label, size string) tableJob {
	sparkWhere := strings.NewReplacer("regexp_matches", "regexp_like", "starts_with", "startswith").Replace(where)
	return tableJob{
		name: name,
		sql:  fmt.Sprintf("select %s as label, count(*) as orders, cast(sum(%s) as bigint) as total\nfrom orders where %s group by 1", label, size, sparkWhere),
		steps: readOrders + fmt.Sprintf(`
  - {name: labelled, from: [orders], select: {where: %q, fields: %q}}
  - {name: result, from: [labelled], aggregate: {key: [label], compute: [{op: Count, as: orders}, {op: Sum, field: size, as: total}]}}`,
			where, label+" as label, "+size+" as size"),
	}
}
