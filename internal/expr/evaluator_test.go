package expr

import (
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// onLine evaluates an expression on one line. It gives the value's text, or ! and the error.
func onLine(t *testing.T, text, line string) string {
	t.Helper()
	e := mustParse(t, text)
	lines, vectors, _, err := table.NewPicker(e.Reads()).FromLines([]byte(line + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	schema := new(table.Schema)
	for _, v := range vectors {
		schema.Columns = append(schema.Columns, table.Column{Type: v.Type})
	}
	var batch table.Batch
	batch.Set(schema, lines.Len, vectors, nil)
	evaluator, err := e.BindFields(e.Reads(), schema)
	if err != nil {
		return "!" + err.Error()
	}
	v, err := evaluator.Eval(&batch)
	if err != nil {
		return "!" + err.Error()
	}
	return spell(v, 0)
}

func checkOnLine(t *testing.T, line string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got := onLine(t, text, line)
		if part, fails := strings.CutPrefix(want, "!"); got != want && (!fails || got[0] != '!' || !strings.Contains(got, part)) {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
}

func TestUntypedText(t *testing.T) {
	checkOnLine(t, "007\t1.10\tx\t2024-01-31T23:30:00.0000000001-02:00\t2024-02-01 01:30:00\t9\tNaN\t12345678901234567890.1", map[string]string{
		"$1 = 7":                    "true",
		"$1 = '7'":                  "false",
		"$1 in (6, 7.0)":            "true",
		"$1 in ('7', $(N))":         "false",
		"$2 = '1.1'":                "false",
		"$2 * $1":                   "7.70",
		"$2 + 1e0":                  "2.1",
		"$1 / 2":                    "3.5",
		"$2 // 1 || $2 % 1":         "10.10",
		"$8 * 10 - 1":               "123456789012345678900.0",
		"round($8, -19)":            "10000000000000000000",
		"ceil($2)":                  "2",
		"$3 + 1":                    `!column 3: "x" is not a valid Number`,
		"$3 <> 'x' and $3 > 1":      "false",
		"$3 = 'x' or $3 > 1":        "true",
		"coalesce($1, $3::int)":     "7",
		"coalesce($9, $1)":          "007",
		"$7 = $7 + 1 and $7 > $8+0": "true",
		"$7 > 1e999":                "true",
		"$7 between 1 and 2":        "false",
		"$1 < $6":                   "true",
		"$1 < $2":                   `!"007" and "1.10" are in one order as numbers, and in another as text: say which with cast, or with the CSV's types`,
		"$6 < $(N)":                 "!in one order as numbers",
		"greatest($6, $(N))":        "!in one order as numbers",
		"$6 < $(N)::int":            "true",
		"$6 < '10'":                 "false",
		"$6::text < $(N)":           "false",
		"$3 > $6":                   "true",
		"$4 > $5":                   "true",
		"$4::text > $5":             "false",
		"$4 > $5::timestamp":        "true",
		"$4 >= date '2024-02-01'":   "true",
		"$5 = '2024-02-01T01:30:00Z' and $5 in ('2024-02-01T02:30:00+01:00')": "true",
		"$5 > date '2024-01-01' and $5 > 1":                                   "!not a valid Number",
		"day($4)":                                                             "1",
		"$(FROM) + interval 1 month":                                          "2024-02-29 00:00:00+00",
		"date $(FROM) - $(N)":                                                 "2024-01-21",
		"$5::date - $(FROM)":                                                  "1",
		"timezone('Asia/Tokyo', $5)":                                          "2024-02-01 10:30:00",
		"substring($0, $2)":                                                   `!"1.10" is not a valid Int64`,
		"$(QUOTE)":                                                            "x' or true or '",
		"case when $3 = 'x' then 0 else $(QUOTE)::int end":                    "0",
	})
}

func TestJSONKeepsItsTypes(t *testing.T) {
	checkOnLine(t, `{"n":9,"m":10.0,"s":"9","t":"10","e":"a\u00e9","yes":true,"l":[1,"2",{"k":null,"j":[3]}],"o":{"a": 1},"none":null}`, map[string]string{
		"n < m and n < t and m = 10 and m = '10' and s = n": "true",
		"s < t":                                "!in one order as numbers",
		"n = 'x' or n = yes or o = e":          "false",
		"n < e":                                "!have no order",
		"e = 'aé' and e in ('aé') and yes":     "true",
		"e || n || o":                          `aé9{"a":1}`,
		"n + m * s":                            "99.0",
		"coalesce(none, absent, 'x')":          "x",
		"none is null and o.b is null":         "true",
		"length(e) || len(l)":                  "23",
		"l[2] + l[-1].j[1] + o['a']":           "6",
		"l[3].k is null and l[4] is null":      "true",
		"contains(l, 'x') or contains(e, 'x')": "false",
		"list_contains(l, '2')":                "true",
		"list_contains(l, 1)":                  "!not a valid Number",
		"n[1]":                                 "!not a valid List",
		"($0::json).o.a":                       "1",
		"try_cast(e::text as json)":            spelledNull,
	})
}

// DuckDB gave these answers, but where a comment says otherwise.
func TestTypedValues(t *testing.T) {
	checkOnLine(t, "", map[string]string{
		"2147483647 + 1":             "!out of range for Int32",
		"-9223372036854775808 // -1": "!out of range for Int64",
		"7 % 0":                      spelledNull,
		"1 / 0":                      "inf",
		"ln(0)":                      "!not defined",
		"null and false":             "false",
		"1 not in (2, null)":         spelledNull,
		"substring('héllo', -2, -2)": "él",
		"split_part('a,b', ',', -1)": "b",
		"string_split('ab', '')":     "[a, b]",
		"regexp_replace('héllo', '(l)', '\\1\\0!')":                     "héll!lo",
		"strptime('2024 +01', '%Y %z')":                                 "2023-12-31 23:00:00+00",
		"strptime('2023-02-29', '%Y-%m-%d')":                            "!not a time in the format",
		"date '2024-01-31' + interval '1 mon -1 h'":                     "2024-02-28 23:00:00",
		"date_trunc('century', date '2024-01-31')":                      "2000-01-01 00:00:00",
		"timezone('America/New_York', timestamp '2024-11-03 01:30:00')": "2024-11-03 06:30:00+00",
		// DuckDB overflows here.
		"999999999999999999::decimal(18,0) * 10.0::decimal(18,1)": "9999999999999999990.0",
		"99999999999999999999999999999999999999 + 1":              "!out of range for Decimal(38,0)",
		"lpad('', 100000000, 'x')":                                "!longer than the limit",
	})
}

func TestCanBeTrue(t *testing.T) {
	ends := map[string][2]string{"n": {"10", "20"}, "f": {"1", "2"}, "s": {"'bb'", "'dd'"}, "day": {"'2024-01-01'", "'2024-03-01'"}, "folder": {"'eu'", "'eu'"}}
	schema, ranges := new(table.Schema), []table.Range{}
	for name, sqlType := range map[string]string{"n": "int", "f": "double", "s": "text", "day": "date", "folder": "text"} {
		pair, _ := mustParse(t, "["+ends[name][0]+", "+ends[name][1]+"]::"+sqlType+"[]").Bind(schema)
		v := pair.value.constant.Children[0]
		schema.Columns, ranges = append(schema.Columns, table.Column{Name: name, Type: v.Type}), append(ranges, table.Range{Ends: v, NoNulls: true})
	}
	for want, conditions := range map[bool][]string{
		true: {"n = 15", "n >= 20", "f > 2", "not f < 3", "s like 'c%'", "s > 5", "absent = 1 and false", "n % 2 = 7", "n < 0 or day > $(FROM)", "month(day) = 2"},
		false: {
			"n = 21", "$(N) > n", "n in (1, 30)", "n not between 10 and 20", "n is null", "f < 1", "s like 'e%'", "s = 'a'",
			"year(day) = 2023", "day >= date $(FROM) + interval 2 month", "upper(folder) <> 'EU'", "n % 2 = 0 and n > 20.5", "n = null",
		},
	} {
		for _, text := range conditions {
			if mustParse(t, text).CanBeTrue(schema, func(column int) table.Range { return ranges[column] }) != want {
				t.Errorf("%s: want %t", text, want)
			}
		}
	}
}

// FuzzEvaluate looks for panics.
func FuzzEvaluate(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	for _, forms := range grammar {
		for form := range strings.SplitSeq(forms, "|") {
			f.Add(sortPattern.ReplaceAllString(form, "a"))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(dag.Expression{Text: text, Params: testParams}); err == nil {
			onLine(t, text, `{"a":2,"b":"2024-01-31","c":[1,null],"d":{"a":"é"}}`)
		}
	})
}
