package json_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

var format = dag.Format{Type: dag.JSON}

func TestJSONAsPeopleSaveIt(t *testing.T) {
	const first, second = `{"id":1.50,"tags":["a", {"b":"}\n{"}]}`, `{"note":"é","I\u0044":2,"tags":null}`
	want := []string{`{"id":1.50,"tags":["a",{"b":"}\n{"}],"note":null}`, `{"id":2,"tags":null,"note":"é"}`}
	pretty := strings.NewReplacer(`{"id`, "{\n\"id", `, {`, ",\n{", `,"`, ",\n  \"").Replace
	root := t.TempDir()
	for name, content := range map[string]string{
		"lines":          first + "\n" + second + "\n",
		"windows":        fileformat.UTF8Mark + "\r\n" + first + "\r\n\r\n" + second,
		"lines.gz":       Gzipped(first + "\n" + second),
		"array":          "[" + first + "," + second + "]",
		"array-of-lines": "[\n" + first + ",\n" + second + "\n]\n",
		"pretty-array":   pretty("[\n" + first + ",\n" + second + "\n]\n"),
		"pretty-objects": pretty(first + "\n" + second),
		"arrays":         "[" + first + "]\n[]\n[" + second + "]\n",
	} {
		for _, partitions := range []int{0, 2, 3, 50} {
			Same(t, append(ReadAll(t, Put(t, root+"/"+name, content), format, partitions), name), append(want, name))
		}
	}
	for _, empty := range []string{"", "\n\n", "[]", "[ ]\n"} {
		Same(t, ReadAll(t, Put(t, root+"/empty", empty), format, 2), nil)
	}
}

func TestNames(t *testing.T) {
	path := t.TempDir() + "/f"
	Same(t, ReadAll(t, Put(t, path, `{"A":0}{"a":1,"A":2}{"a":3,"a":4}`), format, 0), []string{`{"A":0,"a":null}`, `{"A":2,"a":1}`, `{"A":null,"a":4}`})
	Same(t, ReadAll(t, Put(t, path, `{"a":1,"b":2}{"c":3}`), dag.Format{Type: dag.JSON, Columns: Named("C", "a")}, 0), []string{`{"C":null,"a":1}`, `{"C":3,"a":null}`})
	Same(t, ReadAll(t, Put(t, path, `{"a": NaN, "b": -Infinity}`), format, 0), []string{`{"a":NaN,"b":-Infinity}`})
	Same(t, ReadAll(t, Put(t, path, `{"from":{"x":1},"to":{"x":2}}`+"\n"), format, 0), []string{`{"from":{"x":1},"to":{"x":2}}`})
}

func TestBadJSONNamesThePlace(t *testing.T) {
	var manyNames strings.Builder
	for i := range table.MaxColumns + 1 {
		fmt.Fprintf(&manyNames, "{\"k%d\":1}\n", i)
	}
	good, root := strings.Repeat(`{"a":"some text"}`+"\n", 20_000), t.TempDir()
	for name, c := range map[string]struct{ content, want string }{
		"broken":        {good + `{"secret":` + "\n" + good, "line 20001: the record is not one valid JSON object"},
		"cut-line":      {good + `{"a":"secret`, "line 20001"},
		"cut-array":     {"[\n{},\n{}\n", "never closed"},
		"no-comma":      {"[{}\n{}]", "line 2: a comma"},
		"last-comma":    {"[{},\n]", "line 2"},
		"numbers":       {"[1,2]", "where a JSON object must start"},
		"latin-1":       {good + "{\"a\":\"caf\xe9\"}\n" + good, "line 20001: the text is not UTF-8"},
		"pandas":        {`{"a":{"0":1,"1":2},"b":{"0":"x","1":"y"}}`, `orient="records"`},
		"pandas-labels": {`{"a":{"x":1},"b":{"x":2}}`, `orient="records"`},
		"pandas-series": {`{"0":1,"1":2}`, `orient="records"`},
		"many-names":    {manyNames.String(), "limit of 10000"},
	} {
		for _, partitions := range []int{1, 3} {
			_, err := TryRead(t.Context(), ReadStep(Put(t, root+"/"+name, c.content), format, partitions))
			WantFinal(t, err, fault.BadInput, root+"/"+name, c.want)
			Same(t, strings.Contains(err.Error(), "secret"), false)
		}
	}
	for _, partitions := range []int{1, 20} {
		rows := ReadAll(t, root+"/many-names", dag.Format{Type: dag.JSON, Columns: Named("k10000")}, partitions)
		Same(t, rows[len(rows)-2:], []string{`{"k10000":null}`, `{"k10000":1}`})
	}
}

func TestAnySplitGivesTheSameRows(t *testing.T) {
	path := t.TempDir() + "/f"
	values := rapid.SampledFrom([]string{"", "x", "\n{", "\"", strings.Repeat("long", 40_000)})
	records := rapid.SliceOfN(rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c\"", "é"}), values), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		want := records.Draw(t, "records")
		var content strings.Builder
		encoder := json.NewEncoder(&content)
		if rapid.Bool().Draw(t, "pretty") {
			encoder.SetIndent("", " ")
		}
		for _, object := range want {
			Must(t, encoder.Encode(object))
		}
		rows := ReadAll(t, Put(t, path, content.String()), format, rapid.IntRange(0, 9).Draw(t, "partitions"))
		Same(t, slices.EqualFunc(rows, want, func(row string, object map[string]string) bool {
			var got map[string]*string
			Must(t, json.Unmarshal([]byte(row), &got))
			maps.DeleteFunc(got, func(_ string, value *string) bool { return value == nil })
			return maps.EqualFunc(got, object, func(a *string, b string) bool { return *a == b })
		}), true)
	})
}

func TestLinesAreReadInParallel(t *testing.T) {
	path := Put(t, t.TempDir()+"/f", strings.Repeat("{\"a\":1}\n", 4000))
	partitions, err := ReadPartitions(t.Context(), ReadStep(path, format, 4))
	Must(t, err)
	for _, rows := range partitions {
		if len(rows) < 990 || len(rows) > 1010 {
			t.Fatalf("a partition has %d of 4000 rows", len(rows))
		}
	}
}
