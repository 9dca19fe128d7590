package expr

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// sampleColumn is a column of the random table: its SQL type, and the values that it draws from.
type sampleColumn struct{ name, sqlType, values string }

var sampleColumns = []sampleColumn{
	{"i8", "tinyint", "0|1|-1|7|100|-100"},
	{"i32", "integer", "0|1|2|3|-2|-7|45|1000|2147483647"},
	{"i64", "bigint", "0|1|5|-3|12|99999|-4000000000|9223372036854775807"},
	{"u16", "usmallint", "0|1|9|300|65535"},
	{"small", "integer", "0|1|2|3|5|-1|-2|-4|9"},
	{"d2", "decimal(15,2)", "0|1|1.5|-2.5|0.05|0.07|24|-0.01|12345.67"},
	{"d5", "decimal(9,5)", "0|1|1.5|0.00001|-3.14159|2.5|999.99999"},
	{"wide", "decimal(30,4)", "0|1.5|-7.25|1234567890123456789012.5|-922337203685477.5808"},
	{"f32", "float", "0|1|1.5|-2.25|0.1|nan|inf|1e10"},
	{"f64", "double", "0|1|1.5|2.5|-0.5|0.1|nan|inf|-inf|1e300|123456.789"},
	{"yes", "boolean", "true|false"},
	{"s", "varchar", "|a|ab|abc|Abc|a,b,,c| a b |héllo|ÉCOLE straße|a%b|a_b|日本語abc|special packages requests|aaa"},
	{"t", "varchar", "|a|b|,|é|ab|l"},
	{"digits", "varchar", "0|1|007|-5|1.5|2.50| 12 |1e2|x|300"},
	{"stamp", "varchar", "2024-01-31|2024-02-29 10:00:00|2023-12-31T23:59:59.5|2024-06-01T01:00:00+02:00|2024-13-01|2024-1-5"},
	{"d", "date", "1970-01-01|1969-12-31|2024-01-31|2024-02-29|2023-12-31|2021-01-03|1998-09-02"},
	{"ts", "timestamp", "2024-01-31 00:00:00|2024-02-29 23:59:59.999999|1969-12-31 23:30:00.25|2024-11-03 01:30:00|2024-03-10 02:30:00"},
	{"tz", "timestamptz", "2024-01-31 00:00:00+00|2024-03-31 01:30:00+02|2024-11-03 06:30:00+00|2001-09-09 01:46:40.5-05"},
	{"ms", "timestamp_ms", "2024-01-31 00:00:00|2024-01-31 12:00:00.123|1960-05-05 05:05:05.5"},
	{"ns", "timestamp_ns", "2024-01-31 00:00:00|2024-01-31 00:00:00.000000001|2024-02-29 23:59:59.999999999"},
	{"clock", "time", "00:00:00|10:30:00|23:59:59.5"},
	{"ints", "integer[]", "[]|[1]|[1,2,3]|[null,2]|[5,5,0]"},
}

// grammar gives the ways to write each sort of value. A capital word stands for another value, and & for ||.
// The forms before the semicolon have no parts, and so can end an expression.
var grammar = map[string]string{
	"INT": "i8|i32|i64|u16|small|small|0|1|2|7|300|(-3);(INT + INT)|(INT - INT)|(INT * INT)|(INT % INT)|(INT // INT)|abs(INT)|(-small)|" +
		"length(TEXT)|strpos(TEXT, TEXT)|year(WHEN)|month(WHEN)|day(WHEN)|hour(WHEN)|dayofweek(WHEN)|hour(clock)|date_part(PART, WHEN)|" +
		"date_diff(UNIT, LOCAL, LOCAL)|(DATE - DATE)|len(LIST)|(LIST)[SMALL]|cast(EXACT as integer)|try_cast(FLOAT as smallint)|" +
		"try_cast(digits as tinyint)|cast(digits as bigint)|round(u16, -1)|round(i8, SMALL)|coalesce(INT, INT)|nullif(INT, INT)|greatest(INT, INT)|" +
		"case when BOOL then INT else INT end|case SMALL when 1 then INT when SMALL then INT end",
	"SMALL": "small|small|0|1|2|3|(-1);(small + 1)",
	"DECIMAL": "d2|d2|d5|wide|1.5|0.05|(-2.50);(DECIMAL + EXACT)|(EXACT - DECIMAL)|(DECIMAL * EXACT)|(EXACT % DECIMAL)|(-DECIMAL)|abs(DECIMAL)|" +
		"round(DECIMAL)|round(DECIMAL, 1)|round(DECIMAL, -1)|floor(DECIMAL)|ceil(DECIMAL)|cast(EXACT as decimal(12,1))|" +
		"try_cast(digits as decimal(4,2))|try_cast(f64 as decimal(10,3))|coalesce(DECIMAL, EXACT)|least(DECIMAL, EXACT, EXACT)|case when BOOL then DECIMAL else EXACT end",
	"EXACT": "INT|DECIMAL;INT|DECIMAL",
	"FLOAT": "f32|f64|f64|2e0;(FLOAT + NUMBER)|(NUMBER - FLOAT)|(FLOAT * NUMBER)|(NUMBER / NUMBER)|(f64 % SMALL)|(-FLOAT)|abs(FLOAT)|round(FLOAT)|" +
		"round(FLOAT, SMALL)|floor(FLOAT)|ceil(INT)|sqrt(NUMBER)|cast(NUMBER as double)|try_cast(digits as float)|epoch(LOCAL)|epoch(LOCAL - ts)|" +
		"coalesce(FLOAT, NUMBER)|greatest(FLOAT, NUMBER)|case when BOOL then FLOAT else NUMBER end",
	"NUMBER": "EXACT|FLOAT;EXACT|EXACT|FLOAT",
	// These functions may differ in the last bit, so nothing is computed from them.
	"ROUGH": "ln(f64);ln(NUMBER)|pow(NUMBER, SMALL)|pow(d2, d5)",
	"TEXT": "s|s|s|t|digits|'a'|''|'é';(TEXT & TEXT)|(TEXT & EXACT)|concat(TEXT, BOOL, DATE)|lower(TEXT)|upper(TEXT)|trim(TEXT)|trim(TEXT, t)|ltrim(TEXT, 'a ')|" +
		"substring(s, SMALL)|substring(s, SMALL, SMALL)|replace(TEXT, TEXT, TEXT)|split_part(TEXT, t, SMALL)|string_split(TEXT, t)[SMALL]|" +
		"lpad(TEXT, SMALL, TEXT)|rpad(TEXT, 6, 'xé')|md5(TEXT)|sha256(TEXT)|regexp_extract(TEXT, REGEXP)|regexp_extract(TEXT, REGEXP, 1)|" +
		`regexp_replace(TEXT, REGEXP, '<\0>')|regexp_replace(TEXT, REGEXP, t, 'gi')|strftime(LOCAL, FORMAT)|cast(f64 as varchar)|cast(WHEN as varchar)|` +
		"cast(LIST as varchar)|coalesce(TEXT, TEXT)|nullif(TEXT, TEXT)|greatest(TEXT, TEXT)|case when BOOL then TEXT else TEXT end",
	"REGEXP": `'a'|'^a.'|'([a-c]+)'|'(\w+) (\w+)'|'l*'|'(é)?.$'|'\bb'|'[^,]*';REGEXP`,
	"LIKE":   "'a%'|'%c'|'%b%'|'a_c'|'_'|'%'|''|'%special%requests%'|'h_llo'|'%a_%_'|'a%a%a'|t;LIKE",
	"FORMAT": "'%Y-%m-%d %H:%M:%S.%f'|'%-d %b %y, %I%p'|'%a %A %B %j'|'%G-W%V-%u %U %W %w'|'%x %X %g%%';FORMAT",
	"UNIT":   "'year'|'quarter'|'month'|'week'|'day'|'hour'|'minute'|'second'|'millisecond'|'decade';UNIT",
	"PART":   "'quarter'|'week'|'doy'|'isodow'|'minute'|'second'|'millisecond';PART",
	"STEP":   "interval 1 month|interval '90' day|interval '1 year 2 days 03:00:00'|interval (small) hour|interval (small) month;STEP",
	"DATE":   "d|d|date '2024-01-31';(DATE + SMALL)|(DATE - SMALL)|cast(WHEN as date)|try_cast(stamp as date)|coalesce(DATE, DATE)",
	"LOCAL": "ts|ts|timestamp '2024-01-31 12:00:00';(LOCAL + STEP)|(DATE - STEP)|(ms + STEP)|date_trunc(UNIT, LOCAL)|date_trunc(UNIT, DATE)|timezone(ZONE, ZONED)|" +
		"cast(stamp as timestamp)|try_strptime(stamp, '%Y-%m-%d')|strptime(strftime(LOCAL, '%d %b %Y %I:%M %p'), '%d %b %Y %I:%M %p')|least(LOCAL, DATE)|(d + clock)",
	"ZONED": "tz|timestamptz '2024-01-31 01:00:00+01';(ZONED + STEP)|timezone(ZONE, LOCAL)|to_timestamp(d2)|to_timestamp(f64)|try_cast(stamp as timestamptz)|date_trunc('day', ZONED)",
	"ZONE":  "'UTC'|'America/New_York'|'Asia/Kolkata';ZONE",
	"WHEN":  "DATE|LOCAL|ZONED|ms;DATE|LOCAL|ZONED",
	"LIST":  "ints|ints|[1, 2];[SMALL, small]|(LIST & LIST)|case when BOOL then LIST else LIST end",
	"SIGN":  "=|<>|<|<=|>|>=;SIGN",
	"BOOL": "yes|(i32 SIGN 3)|(d2 SIGN 1.5)|(d SIGN date '2024-01-31')|(s SIGN 'ab')|(f64 SIGN 1.5)|(d5 SIGN 1)|(ts SIGN date '2024-01-31')|(2 SIGN small);" +
		"(NUMBER SIGN NUMBER)|(EXACT SIGN EXACT)|(TEXT SIGN TEXT)|(DATE SIGN LOCAL)|(ZONED SIGN WHEN)|(ns SIGN ts)|(ms SIGN d)|(clock SIGN time '10:30:00')|(BOOL SIGN BOOL)|" +
		"(LIST = LIST)|(ts - LOCAL SIGN STEP)|(year(d) SIGN 2023)|(BOOL and BOOL)|(BOOL or BOOL)|(BOOL and BOOL or BOOL)|(not BOOL)|(NUMBER is null)|(TEXT is not null)|" +
		"(BOOL is not true)|(EXACT is distinct from EXACT)|(EXACT between EXACT and EXACT)|(d2 not between 0.05 and 1.499)|(i32 > 0 and i32 <= 45)|" +
		"(EXACT in (1, 1.5, 24, EXACT))|(small not in (1, 2, null))|(i64 in (5, 12))|(TEXT in ('a', 'abc', TEXT))|(DATE in (date '2024-01-31', date '1970-01-01'))|" +
		"(TEXT like LIKE)|(s like LIKE)|(TEXT not ilike LIKE)|(s like 'a!%_' escape '!')|starts_with(TEXT, TEXT)|ends_with(TEXT, TEXT)|contains(TEXT, TEXT)|" +
		"regexp_matches(TEXT, REGEXP)|list_contains(LIST, SMALL)|case when BOOL then BOOL end",
	"ANY": "BOOL;BOOL|BOOL|BOOL|INT|DECIMAL|FLOAT|ROUGH|TEXT|TEXT|DATE|LOCAL|ZONED|LIST",
}

// sortPattern passes over quoted text.
var sortPattern = regexp.MustCompile(`'[^']*'|[A-Z]{3,}`)

func pick(r *rand.Rand, choices string) string {
	all := strings.Split(choices, "|")
	return strings.ReplaceAll(all[r.IntN(len(all))], "&", "||")
}

func randomExpression(r *rand.Rand, sort string, depth int) string {
	forms, found := grammar[sort]
	if !found {
		return sort
	}
	leaves, branches, _ := strings.Cut(forms, ";")
	form := pick(r, branches)
	if depth <= 0 || sort != "ANY" && r.IntN(5) == 0 {
		form = pick(r, leaves)
	}
	if _, onlySort := grammar[form]; !onlySort || form == sort {
		depth--
	}
	return sortPattern.ReplaceAllStringFunc(form, func(part string) string { return randomExpression(r, part, depth) })
}

// randomTable gives the text of each value, and the same as a batch. Its texts have dictionaries.
func randomTable(t *testing.T, r *rand.Rand, rows int) (texts []*table.Vector, batch *table.Batch) {
	schema, vectors := new(table.Schema), []*table.Vector{}
	for _, column := range sampleColumns {
		dictionary, text, v := newVector(stringType), new(table.Vector), new(table.Vector)
		for value := range strings.SplitSeq(column.values, "|") {
			dictionary.AppendBytes([]byte(value))
		}
		codes := make([]int32, rows)
		for row := range codes {
			codes[row] = r.Int32N(int32(dictionary.Len))
		}
		text.Take(dictionary, codes)
		text.Dictionary, text.Codes = dictionary, codes
		for row := range rows {
			if r.IntN(8) == 0 {
				text.SetNull(row)
			}
		}
		target := mustParse(t, "null::"+column.sqlType).root.target
		if err := cast.To(v, text, target); err != nil {
			t.Fatal(err)
		}
		schema.Columns = append(schema.Columns, table.Column{Name: column.name, Type: target})
		texts, vectors = append(texts, text), append(vectors, v)
	}
	batch = new(table.Batch)
	batch.Set(schema, rows, vectors, nil)
	return texts, batch
}

// How a null and a failure are spelled among values.
const (
	spelledNull  = "NULL"
	spelledError = "ERROR"
)

func spell(v *table.Vector, row int) string {
	if v.IsNull(row) {
		return spelledNull
	}
	return string(cast.AppendString(nil, v, row))
}

// rowByRow evaluates each row alone, and without its dictionaries.
func rowByRow(t *testing.T, e *Expr, batch *table.Batch) (values []string, typ table.Type) {
	t.Helper()
	evaluator, err := e.Bind(batch.Schema)
	if err != nil {
		t.Fatalf("%s: %v", e.root, err)
	}
	vectors, _ := batch.Columns()
	one := table.NewBuilder(batch.Schema)
	for row := range batch.Len {
		one.Reset()
		for i, v := range vectors {
			one.Vectors[i].AppendFrom(v, row)
		}
		one.Len = 1
		if v, err := evaluator.Eval(one.Batch()); err != nil {
			values = append(values, spelledError)
		} else {
			values = append(values, spell(v, 0))
		}
	}
	return values, evaluator.Type()
}
