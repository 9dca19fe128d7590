package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
)

func show(v Value) string {
	text := v.Raw
	if v.Kind == Null || v.Kind == Nested || bytes.HasPrefix(text, []byte{'"'}) {
		text = nil
		if v.Raw != nil {
			text = AppendText(nil, v.Raw)
		}
	}
	return [...]string{"absent", "null", "string ", "number ", "boolean ", "nested "}[v.Kind] + string(text)
}

func extract(t *testing.T, e *Extractor, record string) (shown []string) {
	t.Helper()
	values, err := e.Extract([]byte(record))
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range values {
		shown = append(shown, show(v))
	}
	return shown
}

func TestColumns(t *testing.T) {
	e := NewExtractor([]dag.Field{{Column: 3}, {Column: 1}, {}, {Column: 3}})
	for record, want := range map[string][]string{
		"a\tb\tc\td": {"string c", "string a", "string a\tb\tc\td", "string c"},
		"a b\t\t":    {"null", "string a b", "string a b\t\t", "null"},
		"\tb":        {"absent", "null", "string \tb", "absent"},
		"":           {"absent", "null", "string ", "absent"},
	} {
		if got := extract(t, e, record); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", record, got, want)
		}
	}
}

func TestPaths(t *testing.T) {
	e := NewExtractor([]dag.Field{{Path: "a.b"}})
	for record, want := range map[string]string{
		`{"a":{"b":1.50}}`:               "number 1.50",
		`{"a":{"b":1},"a.b":true}`:       "boolean true",
		`{"a.b":null,"a":{"b":1}}`:       "null",
		`{"a":{"b":1},"a":{"c":2}}`:      "absent",
		`{"a":[{"b":1}],"b":2}`:          "absent",
		` {"\u0061" : {"b" : ""}} `:      "string ",
		`{"a.b":"\ud83d\ude00\t\ud800"}`: "string 😀\t\uFFFD",
		`{"a":{"b":[1, "x y", { }]}}`:    `nested [1,"x y",{}]`,
	} {
		if got := extract(t, e, record)[0]; got != want {
			t.Errorf("%s: got %q, want %q", record, got, want)
		}
	}
}

func TestManyPaths(t *testing.T) {
	var fields []dag.Field
	var members, want []string
	for i := range 2 * maxLabels {
		fields, want = append(fields, dag.Field{Path: fmt.Sprint("c", i)}), append(want, fmt.Sprint("number ", i))
		members = append(members, fmt.Sprintf(`"c%d":%d`, i, i))
	}
	e := NewExtractor(fields)
	for range 3 {
		if got := extract(t, e, "{"+strings.Join(members, ",")+"}"); !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
		slices.Reverse(members[:100])
	}
}

func TestExtractDoesNotAllocate(t *testing.T) {
	e, record := NewExtractor([]dag.Field{{Path: "a.b"}, {Path: "c"}}), []byte(`{"x":[1],"a":{"b":"\u00e9"},"c":{ }}`)
	extract(t, e, string(record))
	if n := testing.AllocsPerRun(10, func() { _, _ = e.Extract(record) }); n > 0 {
		t.Errorf("%v allocations a record", n)
	}
}

// referencePath finds a path with encoding/json.
func referencePath(object []byte, path string) (raw json.RawMessage) {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return nil
	}
	if first, rest, dotted := strings.Cut(path, "."); members[path] == nil && dotted {
		return referencePath(members[first], rest)
	}
	return members[path]
}

func referenceText(raw []byte) string {
	var text string
	var compact bytes.Buffer
	if json.Unmarshal(raw, &text) == nil || json.Compact(&compact, raw) != nil {
		return text
	}
	return compact.String()
}

func TestPythonsNaNAndInfinityAreNumbers(t *testing.T) {
	for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
		values, err := NewExtractor([]dag.Field{{Path: "a"}}).Extract([]byte(`{"z":[` + word + `],"a":` + word + `}`))
		if err != nil || values[0].Kind != Number || string(values[0].Raw) != word {
			t.Errorf("%s gives %v and %v", word, values, err)
		}
	}
}

// FuzzJSON gives one Extractor two records, since it learns from the first.
func FuzzJSON(f *testing.F) {
	const usual = `{"ts":1700000000,"a":{"b":"u1","c":{"d":-1.5e+3}},"b": "some longer text, \"quoted\"","z":[true,false,null]}`
	for _, record := range []string{
		usual, `{}`, ``, `[]`, `1`, `{"a":1,}`, `{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":tru}`, `{"a":"\x"}`, `{"a":"\u12g4"}`,
		"{\"a\":\"raw\ttab and more\"}", `{"a":1}{}`, `{"a" 1}`, `{"z":[1,]}`, `{"z":{"a"}}`, `{a:1}`, `{"a":nan}`,
		`{"a.c":{"d":1},"a":{"c.d":2,"c":{"d":3}},"a":{"c":{"d":4}}}`, strings.ReplaceAll(usual, ":", ":  "),
		`{"z":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + `}`,
	} {
		f.Add([]byte(usual), []byte(record))
	}
	for end := range usual {
		f.Add([]byte(usual), []byte(usual[:end]))
	}
	fields := []dag.Field{{Path: "a"}, {Path: "a.b"}, {Path: "a.c.d"}, {Path: "b"}}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		e := NewExtractor(fields)
		for _, record := range [][]byte{first, second} {
			if bytes.Contains(record, []byte("NaN")) || bytes.Contains(record, []byte("Infinity")) {
				continue // encoding/json does not know them.
			}
			var want map[string]json.RawMessage
			valid := json.Unmarshal(record, &want) == nil && want != nil
			values, err := e.Extract(record)
			members, membersErr := AppendMembers(nil, record)
			if (err == nil) != valid || (membersErr == nil) != valid {
				t.Fatalf("%q: valid is %t, but got %v and %v", record, valid, err, membersErr)
			}
			// encoding/json replaces invalid UTF-8, which records keep.
			if !valid || !utf8.Valid(record) {
				continue
			}
			for i, v := range values {
				raw := referencePath(record, fields[i].Path)
				if !bytes.Equal(v.Raw, raw) || raw != nil && string(AppendText(nil, raw)) != referenceText(raw) {
					t.Errorf("%q: %s is %q, want %q", record, fields[i].Path, v.Raw, raw)
				}
			}
			got := map[string]json.RawMessage{}
			for _, member := range members {
				got[string(member.Name)] = member.Raw
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%q: got members %s, want %s", record, got, want)
			}
		}
	})
}

func FuzzAppendString(f *testing.F) {
	f.Add("plain text of some length")
	f.Add("\"\\/\b\f\n\r\t\x00\x1f\x7f é😀<>\u2028")
	f.Add("not UTF-8: \xff\xc3")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := AppendString(nil, []byte(text))
		if !json.Valid(quoted) || string(AppendText(nil, quoted)) != text || utf8.ValidString(text) && referenceText(quoted) != text {
			t.Errorf("%q became %s", text, quoted)
		}
	})
}
