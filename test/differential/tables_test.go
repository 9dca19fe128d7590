//go:build integration

package differential_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// family is the types whose values can meet in one column.
type family struct {
	// names are what tables call such a column. They are few, so that names clash.
	names []string
	// types are DuckDB's. The first has a name in a manifest, csvType, unless that is empty.
	types   []string
	csvType string
	// values are few, so that keys repeat. Each is cast to the column's type.
	values []string
	// literals are what conditions compare with, in a spelling that both sides take.
	literals []string
	// spread makes one of many values from the integer n.
	spread string
	// inJSON says that JSON has such values of its own.
	numeric, inJSON bool
}

// Floats are multiples of a power of two, so that their sums are exact in any order.
var (
	integers = &family{
		names: []string{"id", "qty"}, types: []string{"bigint", "integer", "smallint", "tinyint"}, csvType: "Int64", numeric: true, inJSON: true,
		values: []string{"0", "1", "2", "3", "9", "10", "100", "-1", "-10"}, literals: []string{"0", "1", "2", "9", "10", "-1", "2.5"}, spread: "n - 500",
	}
	wideIntegers = &family{
		names: []string{"wide"}, types: []string{"bigint", "ubigint"}, csvType: "Int64", inJSON: true,
		values: []string{"0", "255", "256", "4294967296", "9007199254740992", "9007199254740993", "9223372036854775807"}, literals: []string{"256", "9007199254740992"},
	}
	decimals = &family{
		names: []string{"price"}, types: []string{"decimal(12,2)", "decimal(9,1)", "decimal(18,4)", "decimal(30,6)"}, csvType: "Decimal(12,2)", numeric: true,
		values: []string{"0", "1", "2", "2.5", "10", "0.1", "-0.25", "-1", "99.99", "1.0625"}, literals: []string{"0", "1", "2.50", "0.1", "-0.25"}, spread: "n * 0.25",
	}
	floats = &family{
		names: []string{"score"}, types: []string{"double", "float"}, csvType: "Double", numeric: true,
		values: []string{"0", "'-0.0'", "1", "2", "2.5", "-0.25", "10", "1024.125"}, literals: []string{"0", "1", "2.5", "-0.25"}, spread: "n / 8",
	}
	// DuckDB refuses the deviation of these, so they are a family of their own.
	oddFloats = &family{
		names: []string{"ratio"}, types: []string{"double", "float"}, csvType: "Double",
		values: []string{"0", "1", "-2.5", "'nan'", "'inf'", "'-inf'"}, literals: []string{"0", "1", "cast('NaN' as double)", "cast('Infinity' as double)"},
	}
	texts = &family{
		names: []string{"tag", "city"}, types: []string{"varchar"}, csvType: "String", inJSON: true,
		values:   []string{"'a'", "'A'", "'ab'", "'a b'", "'é'", "'日本'", `'x,"y"'`, "'null'", "'a/b=c'", "'z' || chr(9) || chr(10) || 'z'"},
		literals: []string{"'a'", "'ab'", "'b'", "'é'", "'k5'"}, spread: "'k' || n || repeat('-', 60)",
	}
	// Typed text stays text, whatever it looks like.
	codes = &family{
		names: []string{"code"}, types: []string{"varchar"},
		values:   []string{"''", "'7'", "'007'", "'7.0'", "'10'", "'9'", "'1e1'", "'NaN'", "'-0'", "'0'", "'2024-01-01'", "chr(0)", "'7' || chr(0)"},
		literals: []string{"''", "'7'", "'10'"},
	}
	booleans = &family{
		names: []string{"flag"}, types: []string{"boolean"}, csvType: "Boolean", inJSON: true,
		values: []string{"true", "false"}, literals: []string{"true", "false"},
	}
	dates = &family{
		names: []string{"born"}, types: []string{"date"}, csvType: "Date",
		values:   []string{"'2024-01-01'", "'2024-02-29'", "'1969-12-31'", "'1970-01-01'", "'0001-01-01'", "'9999-12-31'"},
		literals: []string{"date '2024-01-01'", "date '1970-01-01'", "'2024-02-29'"}, spread: "date '2000-01-01' + n::integer",
	}
	instants = &family{
		names: []string{"seen"}, types: []string{"timestamptz", "timestamp", "timestamp_ms"}, csvType: "Timestamp",
		values: []string{"'2024-01-01 00:00:00'", "'2024-01-01 00:00:00.5'", "'2024-01-01 00:00:00.55'", "'2024-01-01 00:00:00.001'",
			"'2024-02-29 00:00:00'", "'1969-12-31 23:59:59.999'", "'1970-01-01 00:00:00'"},
		literals: []string{"timestamp '2024-01-01 00:00:00.5'", "timestamp '1970-01-01 00:00:00'", "date '2024-01-01'"},
	}
	// DuckDB cannot unite nanoseconds with a zone.
	fineInstants = &family{
		names: []string{"logged"}, types: []string{"timestamp_ns", "timestamp", "timestamp_ms"},
		values:   []string{"'2024-01-01 00:00:00'", "'2024-01-01 00:00:00.000000001'", "'2024-01-01 00:00:00.000001'", "'2024-01-01 00:00:00.5'", "'1969-12-31 23:59:59.999999999'"},
		literals: []string{"timestamp '2024-01-01 00:00:00'"},
	}
	times = &family{
		names: []string{"opens"}, types: []string{"time"}, csvType: "Time",
		values: []string{"'00:00:00'", "'08:00:00'", "'08:00:00.5'", "'08:00:00.05'", "'23:59:59.999999'"}, literals: []string{"cast('08:00:00' as time)"},
	}
	binaries = &family{names: []string{"raw"}, types: []string{"blob"}, values: []string{"''", `'\x00'`, `'\x00\x00'`, `'\xFF'`, "'a'", "'1'", "'1.0'"}}
	lists    = &family{names: []string{"items"}, types: []string{"bigint[]", "integer[]"}, values: []string{"[]", "[1]", "[1, 2]", "[1, null]", "[null]", "[10]", "[2, 1, 0]"}}
	structs  = &family{
		names: []string{"owner"}, types: []string{"struct(age bigint, nick varchar)", "struct(age integer, nick varchar)"},
		values: []string{"{age: 1, nick: 'a'}", "{age: 10, nick: 'a'}", "{age: 2, nick: null}", "{age: null, nick: 'b'}", "{age: null, nick: null}"},
	}
	maps = &family{names: []string{"attrs"}, types: []string{"map(varchar, bigint)"}, values: []string{"map {}", "map {'a': 1}", "map {'a': null}", "map {'a': 1, 'b': 2}"}}
	// computed values have no literals, and only pass through.
	computed = &family{}

	families = []*family{integers, wideIntegers, decimals, floats, oddFloats, texts, codes, booleans, dates, instants, fineInstants, times, binaries, lists, structs, maps}
)

const largeRows = 150_000

// folderColumn is a column that the folders of a table's files give.
type folderColumn struct {
	column
	// values has each one as a folder's name, and in SQL.
	values [][2]string
}

var folderColumns = []folderColumn{
	{column{name: "shard", family: integers, anyType: true}, [][2]string{{"1", "1"}, {"10", "10"}, {"2", "2"}, {"__HIVE_DEFAULT_PARTITION__", "null::bigint"}}},
	{column{name: "sold", family: dates}, [][2]string{{"2024-01-01", "date '2024-01-01'"}, {"1970-01-01", "date '1970-01-01'"}}},
	{column{name: "region", family: texts, anyType: true}, [][2]string{{"a", "'a'"}, {"a%2Fb%3Dc", "'a/b=c'"}, {"ab", "'ab'"}}},
}

// file is one file of a table. folder ends in a slash, unless it is empty.
type file struct {
	folder       string
	folderValues []string
}

func (j *job) anyFiles(folders []folderColumn) []file {
	files := make([]file, 1+j.IntN(4))
	for i := range files {
		for _, c := range folders {
			// The first file gives the column its type.
			value := c.values[j.IntN(min(i+2, len(c.values)))]
			files[i].folder += c.name + "=" + value[0] + "/"
			files[i].folderValues = append(files[i].folderValues, value[1]+" as "+c.name)
		}
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.folder, b.folder) })
	return files
}

func (j *job) anyColumns(format string) []column {
	columns := []column{{name: "id", family: integers}}
	if j.large {
		columns = append(columns, column{name: "tag", family: texts})
	}
	for _, f := range some(j, families, 3, 7) {
		if name := pick(j, f.names...); indexOf(columns, name) < 0 && (format != "CSV" || f.csvType != "") && (format != "JSON" || f.inJSON) {
			columns = append(columns, column{name: name, family: f})
		}
	}
	for i := range columns {
		columns[i].anyType = format == "JSON"
	}
	return some(j, columns, len(columns), len(columns))
}

// anyValues gives SQL for a column's value in row i.
func (j *job) anyValues(f *family, sqlType string) string {
	random := fmt.Sprintf("hash(i + %d)", j.Int32())
	if j.large && f.spread != "" {
		return fmt.Sprintf("(select (%s)::%s from (select (%s %% %d)::bigint as n))", f.spread, sqlType, random, pick(j, 1000, largeRows, largeRows))
	}
	values := some(j, f.values, 2, len(f.values))
	if !j.oneIn(4) {
		values = append(values, "null")
	}
	sql := fmt.Sprintf("case %s %% %d", random, len(values))
	for i, value := range values {
		sql += fmt.Sprintf(" when %d then (%s)::%s", i, value, sqlType)
	}
	return sql + " end"
}

// addRead has DuckDB write a table's files, which differ in their columns, their order and their types.
func (j *job) addRead(large bool) {
	format, table := pick(j, "Parquet", "Parquet", "Parquet", "CSV", "JSON"), j.newName("table")
	columns, folders := j.anyColumns(format), some(j, folderColumns, 0, pick(j, 0, 2))
	files := j.anyFiles(folders)
	var united []column
	var parts, csvTypes []string
	for n, f := range files {
		own, rows := slices.Clone(columns), pick(j, 1, 5, 20, 40)
		if large {
			rows = largeRows / len(files)
		} else if n > 0 {
			rows = pick(j, 0, rows, rows)
		}
		// An empty file of JSON shows no columns, so those files all have the same.
		if !large && format != "JSON" && j.oneIn(2) {
			own = some(j, own, max(len(own)-2, min(len(own), 2)), len(own))
		}
		var values []string
		for i, c := range own {
			sqlType := c.family.types[0]
			if format == "Parquet" {
				sqlType = pick(j, c.family.types[:min(len(c.family.types), pick(j, 2, 4))]...)
			}
			if j.large && c.family == integers && format == "Parquet" {
				sqlType = pick(j, "bigint", "integer")
			}
			own[i].name = j.spelled(c)
			values = append(values, j.anyValues(c.family, sqlType)+" as "+own[i].name)
		}
		united, _ = unite(united, own)
		// Only in a CSV file that is named as a program's is a row of empty cells a row of nulls.
		path := filepath.Join(j.dir, table, f.folder, fmt.Sprintf("data_%d.%s", n, strings.ToLower(format)))
		must(j.T, os.MkdirAll(filepath.Dir(path), 0o777))
		part, options := fmt.Sprintf("%s_%d", table, n), map[string]string{"Parquet": ", row_group_size 16384"}[format]
		j.query("create table %s as select %s, i as _place from range(%d) r(i) order by i; copy (select * exclude (_place) from %[1]s) to '%[4]s' (format %s%s)",
			part, list(values), rows, path, format, options)
		parts = append(parts, fmt.Sprintf("select * replace (_place + %d as _place), %s from %s", n*largeRows, list(append(f.folderValues, "0 as _none")), part))
	}
	settings := ""
	if format == "CSV" {
		for _, c := range united {
			csvTypes = append(csvTypes, fmt.Sprintf("%s: %q", c.name, c.family.csvType))
		}
		settings = ", types: {" + list(csvTypes) + "}"
	}
	for _, c := range folders {
		united = append(united, c.column)
	}
	j.add(nil, fmt.Sprintf("read: {path: %s, format: %s%s}%s", table, format, settings, j.partitions()), strings.Join(parts, " union all by name "), united, true)
}
