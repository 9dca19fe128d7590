package local_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
)

// answer is a small job and what it must give. The expected values were worked out by hand.
type answer struct {
	name string
	// files maps a path to its content. Each top-level file or folder is read by a step of its name,
	// in the format of its extension.
	files map[string]string
	// steps ends with the step "out".
	steps string
	// want lists the records in order, and fails is a part of the message if there must be none.
	want  []string
	fails string
}

func (a answer) check(t *testing.T) {
	s := newSandbox(t)
	formats, reads := map[string]string{".csv": "CSV", ".json": "JSON", ".txt": "Text"}, map[string]string{}
	for name, content := range a.files {
		s.write(name, content)
		top, _, _ := strings.Cut(name, "/")
		reads[top] = fmt.Sprintf("\n- {name: %s, read: {path: %s, format: %s}}", strings.TrimSuffix(top, path.Ext(top)), top, formats[path.Ext(name)])
	}
	spec := "params: {LIMIT: \"10\"}\nsteps:"
	for _, read := range reads {
		spec += read
	}
	job := s.manifest(spec + strings.ReplaceAll(a.steps, "\n\t\t\t", "\n") + "\n- {name: shown, from: [out], take: {}}")
	if a.fails != "" {
		s.contains(s.start("local", job).finish(1).stderr.String(), a.fails)
	} else {
		s.equal("records", s.local(job).result("shown").Records, a.want)
	}
}

func checkAnswers(t *testing.T, answers []answer) {
	t.Parallel()
	for _, a := range answers {
		t.Run(a.name, a.check)
	}
}

// typed gives steps that turn JSON objects into the typed rows of a Parquet file, as the step name.
func typed(name, columns string, objects ...string) string {
	return fmt.Sprintf(`
			- {name: %[1]s-lines, items: ['%[3]s']}
			- {name: %[1]s-saved, from: [%[1]s-lines], save: {path: %[1]s, format: Parquet, columns: [%[2]s]}}
			- {name: %[1]s, after: [%[1]s-saved], read: {path: %[1]s, format: Parquet}}`, name, columns, strings.Join(objects, "', '"))
}

func TestValuesOrderAndMatchByValue(t *testing.T) {
	const times = "at\n2025-06-01T00:00:00.25Z\n2025-06-01T01:30:00+02:00\n2025-06-01T00:00:00Z\n2025-05-31T19:00:00.250-05:00\n"
	checkAnswers(t, []answer{
		{name: "typed numbers", want: []string{`{"kg":300}`}, steps: typed("a", "{name: kg, type: Int32}", `{"kg":8}`, `{"kg":300}`, `{"kg":41}`) + `
			- {name: out, from: [a], sort: {order: [{field: kg, descending: true}], limit: 1}}`},
		{name: "a count in JSON", files: map[string]string{"a.txt": strings.Repeat("{\"k\":\"p\"}\n", 8) + strings.Repeat("{\"k\":\"q\"}\n", 12)}, steps: `
			- {name: counts, from: [a], aggregate: {key: [k], compute: [{op: Count}]}}
			- {name: out, from: [counts], sort: {order: [{field: count, descending: true}]}}`,
			want: []string{`{"k":"q","count":12}`, `{"k":"p","count":8}`}},
		{name: "a count in a column, after a join", files: map[string]string{"a.txt": strings.Repeat("p\n", 8) + strings.Repeat("q\n", 12), "b.txt": "p\tpear\nq\tquince\n"}, steps: `
			- {name: counts, from: [a], aggregate: {key: [1], compute: [{op: Count}]}}
			- {name: named, from: [counts, b], join: {key: [1]}}
			- {name: out, from: [named], sort: {order: [{field: 2, descending: true}]}}`,
			want: []string{"q\t12\tquince", "p\t8\tpear"}},
		{name: "timestamps within a second", steps: typed("a", "{name: at, type: Timestamp}", `{"at":"2025-06-01T10:00:07.25Z"}`, `{"at":"2025-06-01T10:00:07Z"}`, `{"at":"2025-06-01T10:00:07.2Z"}`) + `
			- {name: ordered, from: [a], sort: {order: [{field: at}]}}
			- {name: latest, from: [a], aggregate: {compute: [{op: Max, field: at, as: at, numeric: false}]}}
			- {name: out, from: [ordered, latest], select: {fields: at}}`,
			want: []string{`{"at":"2025-06-01T10:00:07Z"}`, `{"at":"2025-06-01T10:00:07.2Z"}`, `{"at":"2025-06-01T10:00:07.25Z"}`, `{"at":"2025-06-01T10:00:07.25Z"}`}},
		{name: "a timestamp meets one with another zone and unit", want: []string{"1"}, steps: typed("a", "{name: at, type: Timestamp(3)}", `{"at":"2025-06-01T12:00:00.5+02:00"}`) +
			typed("b", "{name: at, type: LocalTimestamp(9)}", `{"at":"2025-06-01T10:00:00.5"}`, `{"at":"2025-06-01T10:00:00.500000001"}`) + `
			- {name: pairs, from: [a, b], join: {key: [at]}}
			- {name: out, from: [pairs], aggregate: {compute: [{op: Count}]}}`},
		{name: "times as text with offsets", files: map[string]string{"a.csv": times}, steps: `
			- {name: out, from: [a], aggregate: {key: [1], compute: [{op: Count}]}}`,
			want: []string{"2025-06-01T01:30:00+02:00\t1", "2025-06-01T00:00:00Z\t1", "2025-06-01T00:00:00.25Z\t2"}},
		{name: "times as text meet a date", files: map[string]string{"a.csv": times}, steps: `
			- {name: out, from: [a], select: {where: "at < date '2025-06-01'"}}`, want: []string{`{"at":"2025-06-01T01:30:00+02:00"}`}},
		{name: "NaN and the infinities", steps: typed("a", "{name: x, type: Double}", `{"x":null}`, `{"x":NaN}`, `{"x":Infinity}`, `{"x":-3}`, `{"x":-Infinity}`) + `
			- {name: out, from: [a], sort: {order: [{field: x, numeric: true}]}}`,
			want: []string{`{"x":"-Infinity"}`, `{"x":-3}`, `{"x":"Infinity"}`, `{"x":"NaN"}`, `{"x":null}`}},
		{name: "a NaN in a JSON line", files: map[string]string{"a.txt": `{"loss": NaN, "run": "r1"}`}, want: []string{`{"run":"r1","count":1}`}, steps: `
			- {name: out, from: [a], aggregate: {key: [run], compute: [{op: Count}]}}`},
		{name: "one number in three spellings", files: map[string]string{"a.txt": "{\"k\":5}\n{\"k\":5.00}\n{\"k\":0.5e1}\n"}, want: []string{`{"k":5,"count":3}`}, steps: `
			- {name: out, from: [a], aggregate: {key: [k], compute: [{op: Count}]}}`},
		{name: "text stays text", files: map[string]string{"a.csv": "k\n5\n05\n5.0\n"}, want: []string{`{"kinds":3}`}, steps: `
			- {name: out, from: [a], aggregate: {compute: [{op: CountDistinct, field: k, as: kinds}]}}`},
		{name: "text meets a number", files: map[string]string{"a.csv": "k\n05\nfive\n", "b.json": `[{"k":5,"v":true}]`}, want: []string{`{"k":"05","v":true}`}, steps: `
			- {name: out, from: [a, b], join: {key: [k]}}`},
		{name: "the members of an object in any order", files: map[string]string{"a.json": `{"at":{"x":1,"y":2}}` + "\n" + `{"at":{"y":2,"x":1}}`}, steps: `
			- {name: out, from: [a], aggregate: {key: [at], compute: [{op: Count}]}}`, want: []string{`{"at":{"x":1,"y":2},"count":2}`}},
		{name: "a column number on rows", files: map[string]string{"a.csv": "sku,size\nk4,S\n", "b.csv": "sku,stock\nk4,6\n"}, steps: `
			- {name: out, from: [a, b], join: {key: [1]}}`, want: []string{`{"sku":"k4","size":"S","stock":"6"}`}},
		{name: "distinct rows of files with their columns in another order", files: map[string]string{"a/1.csv": "sku,size\nk4,S\n", "a/2.csv": "size,sku\nS,k4\n", "b.csv": "SIZE,sku\nS,k4\n"}, steps: `
			- {name: out, from: [a, b], distinct: {}}`, want: []string{`{"sku":"k4","size":"S"}`}},
	})
}

func TestAmbiguousTextFailsByName(t *testing.T) {
	keys := map[string]string{"a.csv": "k,a\n3,p\n4,q\n", "b.csv": "k,b\n3.0,r\n4.0,s\n,t\n"}
	join := func(settings string) string {
		return `
			- {name: pairs, from: [a, b], join: {key: [k]` + settings + `}}
			- {name: out, from: [pairs], aggregate: {compute: [{op: Count}]}}`
	}
	answers := []answer{
		{name: "join", files: keys, steps: join(""), fails: "numeric: true"},
		{name: "anti join", files: keys, steps: join(", type: Anti"), fails: "numeric: true"},
		{name: "join as numbers", files: keys, steps: join(", numeric: true"), want: []string{"2"}},
		{name: "join as text", files: keys, steps: join(", numeric: false"), want: []string{"0"}},
		{name: "less than", files: map[string]string{"a.csv": "low,high\n8,12\n"}, fails: "cast", steps: `
			- {name: out, from: [a], select: {where: low < high}}`},
		{name: "less than a param", files: map[string]string{"a.txt": "8\n"}, fails: "cast", steps: `
			- {name: out, from: [a], select: {where: $1 < $(LIMIT)}}`},
	}
	for name, input := range map[string]struct{ file, content, field string }{
		"CSV": {"a.csv", "v\n8\n12\n", "v"}, "columns": {"a.txt", "8\n12\n", "1"},
		"JSON lines": {"a.txt", "{\"v\":\"8\"}\n{\"v\":\"12\"}\n", "v"}, "JSON": {"a.json", `[{"v":"8"},{"v":"12"}]`, "v"},
		"padded numbers": {"a.csv", "k,v\np, 8\nq, 12\n", "v"}, "numbers and Python's inf": {"a.csv", "v\n8\n12\ninf\n", "v"},
	} {
		order := "order: [{field: " + input.field + "}]"
		for kind, settings := range map[string]string{"sort": order, "window": order + ", compute: [{op: Rank}]", "distinct": order + ", key: [" + input.field + "]"} {
			answers = append(answers, answer{name: kind + " of " + name, files: map[string]string{input.file: input.content}, fails: "numeric: true",
				steps: fmt.Sprintf("\n- {name: out, from: [a], %s: {%s}}", kind, settings)})
		}
	}
	checkAnswers(t, answers)
}

func TestNoColumnIsLost(t *testing.T) {
	const savedAsCSV = `
			- {name: saved, from: [rows], save: {path: result, format: CSV}}
			- {name: out, after: [saved], read: {path: result}}`
	checkAnswers(t, []answer{
		{name: "letter case between files", files: map[string]string{"a/1.csv": "Town,KG\nRiga,4\n", "a/2.csv": "town,kg\nRiga,7\n"}, want: []string{`{"town":"Riga","kg":11}`}, steps: `
			- {name: sums, from: [a], aggregate: {key: [TOWN], compute: [{op: Sum, field: kg, as: kg}]}}
			- {name: out, from: [sums], select: {fields: "town as town, kg"}}`},
		{name: "a column that later files gained", want: []string{`{"k":1,"note":null}`, `{"k":2,"note":"new"}`}, steps: `
			- {name: old, items: ['{"k":1}']}
			- {name: new, items: ['{"k":2,"note":"new"}']}
			- {name: first, from: [old], save: {path: t/1, format: Parquet}}
			- {name: second, from: [new], save: {path: t/2, format: Parquet}}
			- {name: out, after: [first, second], read: {path: t, format: Parquet, columns: [k, note]}}`},
		{name: "a cell is not taken for a header", fails: `"colour"`, steps: `
			- {name: lines, items: ["k,property", "1,colour", "2,weight"], partitions: 1}
			- {name: saved, from: [lines], save: {path: t}}
			- {name: out, after: [saved], read: {path: t, format: CSV, columns: [colour]}}`},
		{name: "names that clash", files: map[string]string{"a.csv": "id,shelf,state\n70,1,lent\n", "b.csv": "id,state\n1,full\n2,empty\n"}, steps: `
			- {name: pairs, from: [a, b], join: {key: [shelf], rightKey: [id], type: Full}}
			- {name: out, from: [pairs], sort: {order: [{field: id_right}]}}`, want: []string{
			`{"id":"70","shelf":"1","state":"lent","id_right":"1","state_right":"full"}`, `{"id":null,"shelf":null,"state":null,"id_right":"2","state_right":"empty"}`}},
		{name: "ragged columns", files: map[string]string{"a.txt": "1\tp\n2\tq\textra\n", "b.txt": "1\tsun\n2\tmoon\n"}, want: []string{"1\tp\t\tsun", "2\tq\textra\tmoon"}, steps: `
			- {name: pairs, from: [a, b], join: {key: [1]}}
			- {name: out, from: [pairs], sort: {}}`},
		{name: "a left join saved as CSV", files: map[string]string{"a.csv": "k,a\n1,p\n2,q\n", "b.csv": "k,b\n2,r\n"}, want: []string{"k,a,b", "1,p,", "2,q,r"}, steps: `
			- {name: pairs, from: [a, b], join: {key: [k], type: Left}}
			- {name: rows, from: [pairs], sort: {order: [{field: k}]}}` + savedAsCSV},
		{name: "a left join of JSON lines with no match", files: map[string]string{"a.txt": `{"k":4}`, "b.txt": `{"k":5,"b":6}`}, want: []string{`{"k":4,"b":null}`}, steps: `
			- {name: pairs, from: [a, b], join: {key: [k], type: Left}}
			- {name: saved, from: [pairs], save: {path: t, format: Parquet, columns: [{name: k, type: Int64}, {name: b, type: Int64}]}}
			- {name: out, after: [saved], read: {path: t, format: Parquet}}`},
		{name: "a side with only a header", files: map[string]string{"a.csv": "k,a\n1,p\n", "b.csv": "k,b\n"}, want: []string{`{"k":"1","b":null,"a":"p"}`}, steps: `
			- {name: out, from: [b, a], join: {key: [k], type: Right}}`},
		{name: "no rows cut into partitions", files: map[string]string{"a.csv": "k,a\n"}, want: []string{"k,a"}, steps: `
			- {name: rows, from: [a], repartition: {records: 10}}` + savedAsCSV},
		{name: "one header for all parts", want: []string{"p,q", "1,2", "p,q", "3,4"}, steps: `
			- {name: rows, items: ['{"p":1,"q":2}', '{"q":4,"p":3}']}` + savedAsCSV},
		{name: "a save changes no value", want: []string{`{"sum":98765432109876543.21,"id":9007199254740995,"at":"2025-06-01T00:00:00.987654321Z"}`}, steps: `
			- {name: rows, items: ['{"sum":98765432109876543.21,"id":9007199254740995,"at":"2025-06-01T00:00:00.987654321Z"}']}
			- {name: saved, from: [rows], save: {path: t, format: Parquet}}
			- {name: out, after: [saved], read: {path: t, format: Parquet}}`},
		{name: "a timestamp gains no zone", want: []string{`{"at":"2025-06-01T08:00:00"}`}, steps: typed("a", "{name: at, type: LocalTimestamp}", `{"at":"2025-06-01T08:00:00"}`) + `
			- {name: unique, from: [a], distinct: {}}
			- {name: saved, from: [unique], save: {path: t, format: Parquet}}
			- {name: out, after: [saved], read: {path: t, format: Parquet}}`},
		{name: "a column of one input, two selects later", files: map[string]string{"a.csv": "k\n1\n", "b.csv": "k,b\n2,p\n"}, want: []string{`{"b":null}`, `{"b":"p"}`}, steps: `
			- {name: both, from: [a, b], select: {where: k > 0}}
			- {name: out, from: [both], select: {fields: b}}`},
		{name: "a column of an input with no rows", files: map[string]string{"a.csv": "k\n1\n", "b.csv": "k,b\n"}, want: []string{`{"k":"1","b":null}`}, steps: `
			- {name: out, from: [a, b], select: {fields: "k, b"}}`},
	})
}

func TestPushdownChangesNoAnswer(t *testing.T) {
	sides := map[string]string{"a.csv": "k,v\n1,p\n2,q\n", "b.csv": "k,v,w\n1,q,x\n3,p,y\n"}
	after := func(joinType, where string) string {
		return fmt.Sprintf(`
			- {name: pairs, from: [a, b], join: {key: [k], type: %s}}
			- {name: out, from: [pairs], select: {where: %q, fields: k}}`, joinType, where)
	}
	checkAnswers(t, []answer{
		{name: "a name of both sides", files: sides, steps: after("Inner", "v = 'p'"), want: []string{`{"k":"1"}`}},
		{name: "a renamed column", files: sides, steps: after("Inner", "v_right = 'q'"), want: []string{`{"k":"1"}`}},
		{name: "nulls of a left join", files: sides, steps: after("Left", "w is null"), want: []string{`{"k":"2"}`}},
		{name: "nulls of a right join", files: sides, steps: after("Right", "v is null"), want: []string{`{"k":"3"}`}},
		{name: "the key of a full join", files: sides, steps: after("Full", "k = 3"), want: []string{`{"k":"3"}`}},
		{name: "a key by number among unused columns", files: map[string]string{"a.csv": "v,k\np,1\n", "b.csv": "w,k\nq,2\n"}, want: []string{`{"k":"2"}`}, steps: `
			- {name: pairs, from: [a, b], join: {key: [2], type: Right}}
			- {name: out, from: [pairs], select: {fields: k}}`},
		{name: "no column of either side is used", files: sides, want: []string{`{"place":1}`}, steps: `
			- {name: pairs, from: [a, b], join: {key: [k]}}
			- {name: numbered, from: [pairs], window: {compute: [{op: RowNumber, as: place}]}}
			- {name: out, from: [numbered], select: {fields: place}}`},
		{name: "no column of the named side is used", files: map[string]string{"a.csv": "k\n1\n", "b.txt": "p\tq\n"}, want: []string{`{"_c1":"q"}`}, steps: `
			- {name: pairs, from: [a, b], join: {type: Cross}}
			- {name: out, from: [pairs], select: {fields: _c1}}`},
		{name: "two spellings of a name", files: map[string]string{"a.csv": "k,v,V\np,x,x\nq,p,y\n"}, want: []string{`{"k":"q","v":"p","V":"q"}`}, steps: `
			- {name: copied, from: [a], select: {fields: "*, k as V"}}
			- {name: ordered, from: [copied], sort: {order: [{field: k}]}}
			- {name: out, from: [ordered], select: {where: v = 'p'}}`},
		{name: "a path that only dropped rows have", files: map[string]string{"a.json": `[{"k":1,"at":{"x":1}},{"k":2,"at":{}}]`}, want: []string{`{"k":2,"at":{}}`}, steps: `
			- {name: ordered, from: [a], sort: {order: [{field: at.x}]}}
			- {name: out, from: [ordered], select: {where: k = 2}}`},
	})
}

func TestEveryFormatGivesTheSameAnswer(t *testing.T) {
	const objects = `{"k":"p","v":9}` + "\n" + `{"k":"q","v":10.5}` + "\n" + `{"k":"p","v":-2}` + "\n" + `{"k":null,"v":100}` + "\n" + `{"k":"q"}` + "\n"
	byName := strings.NewReplacer("$K", "k", "$V", "v", "$R", "v_right", "#K", "k", "#V", "v")
	byNumber := strings.NewReplacer("$K", "$1", "$V", "$2", "$R", "$3", "#K", "1", "#V", "2")
	var answers []answer
	for format, input := range map[string]struct {
		file, content string
		fields        *strings.Replacer
	}{
		"columns":       {"a.txt", "p\t9\nq\t10.5\np\t-2\n\t100\nq\n", byNumber},
		"JSON lines":    {"a.txt", objects, byName},
		"JSON":          {"a.json", objects, byName},
		"CSV":           {"a.csv", "k,v\np,9\nq,10.5\np,-2\n,100\nq,\n", byName},
		"CSV by number": {"a.csv", "k,v\np,9\nq,10.5\np,-2\n,100\nq,\n", byNumber},
	} {
		for step, want := range map[string][]string{
			`from: [a], select: {where: "$V > 9 or $V is null"}`:                                                   {",100", "q,", "q,10.5"},
			`from: [a], sort: {order: [{field: #V, numeric: true, descending: true}], limit: 2}`:                   {",100", "q,10.5"},
			`from: [a], distinct: {key: [#K], order: [{field: #V, numeric: true}]}`:                                {",100", "p,-2", "q,10.5"},
			`from: [a], aggregate: {key: [#K], compute: [{op: Sum, field: #V}, {op: Max, field: #V}]}`:             {",100,100", "p,7,9", "q,10.5,10.5"},
			`from: [a], window: {key: [#K], order: [{field: #V, numeric: true}], compute: [{op: Lag, field: #V}]}`: {",100,", "p,-2,", "p,9,-2", "q,,10.5", "q,10.5,"},
			`from: [a, a], join: {key: [#K], type: Left, where: "$V + 0 < $R"}`:                                    {",100,", "p,-2,9", "p,9,", "q,,", "q,10.5,"},
			`from: [a, a], join: {key: [#K], type: Anti}`:                                                          {",100"},
		} {
			answers = append(answers, answer{name: format + " " + step, files: map[string]string{input.file: input.content}, want: want, steps: `
			- {name: made, ` + input.fields.Replace(step) + `}
			- {name: saved, from: [made], save: {path: t, format: CSV, header: false}}
			- {name: lines, after: [saved], read: {path: t}}
			- {name: out, from: [lines], sort: {}}`})
		}
	}
	checkAnswers(t, answers)
}

func TestRareSpellingsOfATypedKeyAreRefused(t *testing.T) {
	var answers []answer
	for typ, values := range map[string][2]string{"Int64": {"1", "1 "}, "Date": {`"2024-01-05"`, "2024-1-5"}, "Boolean": {"true", "True"}, "Time": {`"08:00:00.5"`, "08:00:00.500"}} {
		answers = append(answers, answer{name: typ, files: map[string]string{"b.csv": "k,v\n" + values[1] + ",x\n"}, fails: "would not match",
			steps: typed("a", "{name: k, type: "+typ+"}", `{"k":`+values[0]+`}`) + `
			- {name: out, from: [a, b], join: {key: [k]}}`})
	}
	checkAnswers(t, answers)
}
