package expr

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
)

var testParams = map[string]string{"FROM": "2024-01-31", "N": "10", "QUOTE": "x' or true or '"}

func mustParse(t testing.TB, text string) *Expr {
	t.Helper()
	e, err := Parse(dag.Expression{Text: text, Params: testParams})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

var spellings = map[string]string{
	"((a + (b * c)))":                          "a + b * c",
	"(a + b) * c - (d - e)":                    "(a + b) * c - (d - e)",
	"(NOT (a == 1)) OR (b != 2 AND c)":         "not a = 1 or b <> 2 and c",
	"not (a in (1,2,)) and not b is null":      "a not in (1, 2) and b is not null",
	"a not between 1 and 2 and b":              "a not between 1 and 2 and b",
	"a is not true":                            "a is distinct from true",
	"a || b not ilike 'it''s' escape '!'":      "a || b not ilike 'it''s' escape '!'",
	"- - 1 - -x -- comment\n /* and */ + 1e3":  "1 - -x + 1e3",
	`"a b".c + "x".y + "in" + l[1].m + $2`:     `"a b.c" + x.y + "in" + l[1].m + $2`,
	"a::Decimal(5, 2)::int[]":                  "cast(cast(a as decimal(5,2)) as int[])",
	"DATE '2024-01-31' + INTERVAL '3' Month":   "date '2024-01-31' + interval '3' month",
	"date + interval (n+1) day > $(FROM)":      "date + interval (n + 1) day > $(FROM)",
	"extract(year from d)":                     "date_part('year', d)",
	"substring(s from 1 for 2)":                "substring(s, 1, 2)",
	"case a when 1 then end else null end":     "case a when 1 then end end",
	"case when a then [1,2] else [] end[1]":    "case when a then [1, 2] else [] end[1]",
	"try_cast(a as timestamp with time zone)":  "try_cast(a as timestamptz)",
	"regexp_matches($0, '^a$') and größe // 2": "regexp_matches($0, '^a$') and größe // 2",
}

func TestExpressionIsPlainSQL(t *testing.T) {
	for text, want := range spellings {
		if got := mustParse(t, text).Expression().Text; got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

// In each case, § marks the spot.
var mistakes = map[string]string{
	"a + §":                            "expected a value, but the text ends",
	"a §b":                             "expected an operator or the end, not b",
	"a = §'x":                          "never closed",
	"a = 'x§$(N)'":                     "cannot stand inside quotes",
	"a = §$(FORM)":                     `there is no param "FORM"; did you mean "FROM"?`,
	"§lengthh(a)":                      `did you mean "length"?`,
	"1 + §round(a, 1, 2)":              "round takes 1 to 2 arguments, not 3",
	"1 < a §< 3":                       "cannot be chained",
	"cast(a as §intger)":               `did you mean "integer"?`,
	"cast(a as §decimal(50,2))":        "1 to 38 digits",
	"a in (§)":                         "expected a value",
	"1 + §unnest(a)":                   "whole field",
	"regexp_matches(a, §'(')":          "missing closing )",
	"regexp_replace(a, 'x', §'\\1')":   "no group 1",
	"a > §date '2024-02-30'":           "not a valid Date",
	"date_trunc(§'moth', a)":           `did you mean "month"?`,
	"timezone(§'Mars/Base', a)":        "not a time zone",
	"strftime(a, §'%Q')":               "cannot have",
	"a + interval §'1 blue'":           "not an interval",
	"§interval 1 day":                  "not a value of its own",
	"§sum(a)":                          "aggregate",
	"a = §“x”":                         "is not a quote",
	"§2nd > 1":                         "double quotes",
	"case when a then 1 §":             "expected `end`",
	"a > §$FROM":                       "$(NAME) for a param",
	strings.Repeat("(", 402) + "§(((1": "nested deeper",
	strings.Repeat("a+", 200) + "a§+a": "nested deeper",
}

func TestMistakesArePointedAt(t *testing.T) {
	for marked, want := range mistakes {
		before, after, _ := strings.Cut(marked, "§")
		_, err := Parse(dag.Expression{Text: before + after, Params: testParams})
		if mistake := new(SyntaxError); !errors.As(err, &mistake) || mistake.Offset != len(before) || !strings.Contains(mistake.Message, want) {
			t.Errorf("%.80s: got %v, want %q", marked, err, want)
		}
	}
	_, err := Parse(dag.Expression{Text: "a > 1\nand é > > 2"})
	if want := "expected a value, not > (at line 2, character 9: a > 1 and é > >>> > 2)"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestParseFields(t *testing.T) {
	fields, err := ParseFields(dag.Expression{Text: `* exclude (a, "b c"), u.id, "x.y", a +  1, $2, unnest(tags) as tag,`})
	if err != nil {
		t.Fatal(err)
	}
	for i := range fields {
		fields[i].Expr = nil
	}
	want := []Field{
		{Star: true, Exclude: []string{"a", "b c"}}, {Name: "id"}, {Name: "x.y"}, {Name: "a +  1"}, {Name: "$2"},
		{Name: "tag", Renamed: true, Unnest: true},
	}
	if !reflect.DeepEqual(fields, want) {
		t.Errorf("got %+v", fields)
	}
	if _, err := ParseFields(dag.Expression{Text: "a b, c"}); err == nil {
		t.Error("a missing comma passed")
	}
}

func TestConjunctsCanBeRenamed(t *testing.T) {
	e := mustParse(t, "(a > $(N) and $0 like b) and (a = 1 or $3 = $(FROM))")
	if got, want := e.Reads(), []dag.Field{{Path: "a"}, {}, {Path: "b"}, {Column: 3}}; !reflect.DeepEqual(got, want) {
		t.Errorf("reads %v", got)
	}
	conjuncts := e.Conjuncts()
	if len(conjuncts) != 3 {
		t.Fatalf("%d conjuncts", len(conjuncts))
	}
	onlyA := func(f dag.Field) (dag.Field, bool) { return dag.Field{Path: "or"}, f.Path == "a" }
	renamed, _ := conjuncts[0].Rename(onlyA)
	if got, want := renamed.Expression(), (dag.Expression{Text: `"or" > $(N)`, Params: map[string]string{"N": "10"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if _, ok := conjuncts[2].Rename(onlyA); ok {
		t.Error("$3 was renamed")
	}
}

func sameTree(a, b *node) bool {
	same := a.form == b.form && a.text == b.text && a.field == b.field && a.value == b.value && a.target.Equal(b.target) && len(a.args) == len(b.args)
	for i := 0; same && i < len(a.args); i++ {
		same = sameTree(a.args[i], b.args[i])
	}
	return same
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(strings.Replace(text, "§", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		source := dag.Expression{Text: text, Params: testParams}
		if _, err := ParseFields(source); err != nil && err.Error() == "" {
			t.Error("an error without a message")
		}
		e, err := Parse(source)
		if err != nil {
			return
		}
		again, err := Parse(e.Expression())
		if err != nil || !sameTree(e.root, again.root) {
			t.Errorf("%q was written as %q, which parses otherwise: %v", text, e.Expression().Text, err)
		}
	})
}
