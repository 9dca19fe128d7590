package selection

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// sink keeps what it gets as lines, and notes the batches.
type sink struct {
	bytes.Buffer
	schema *table.Schema
	sizes  []int
}

func (s *sink) WriteRows(batch *table.Batch) error {
	s.schema, s.sizes = batch.Schema, append(s.sizes, batch.Len)
	return table.AsLines(&s.Buffer).WriteRows(batch)
}

func newStep(where, fields string, reads ...dag.Field) *dag.Step {
	params := map[string]string{"N": "10", "QUOTE": "x' or 'a' = 'a"}
	return &dag.Step{From: []int{0}, Select: &dag.Select{
		Where: dag.Expression{Text: where, Params: params}, Fields: dag.Expression{Text: fields, Params: params}, Reads: reads,
	}}
}

func start(t *testing.T, step *dag.Step, out table.Stream) *Operator {
	t.Helper()
	o, err := New(step, out)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// check takes a want that starts with ! for a part of the error's message.
func check(t *testing.T, name, got string, err error, want string) {
	t.Helper()
	if message, fails := strings.CutPrefix(want, "!"); fails {
		if failure, ok := errors.AsType[*fault.Error](err); !ok || failure.Reason != fault.BadInput || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want BadInput with %q", name, err, message)
		}
	} else if got = strings.TrimSuffix(got, "\n"); err != nil || got != want {
		t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
	}
}

func TestLines(t *testing.T) {
	const tabs = "a\t9\t1.50\nb\t10\t\nc\t007\t2\tmore\n"
	const objects = `{"id": 1, "u": {"n": "x"}, "tags": ["p", "q"], "N": 1.10}` + "\n\n" + `{"id":12,"tags":[],"more":null}` + "\n"
	for _, c := range []struct {
		input, where, fields, want string
		rows                       bool
	}{
		{tabs, "$2 < 10", "", "a\t9\t1.50\nc\t007\t2\tmore", false},
		{tabs, "$0 like '%more'", "*", "c\t007\t2\tmore", false},
		{tabs, "$1 = $(QUOTE)", "", "", false},
		{tabs, "$2 < $(N)", "", "!say which with cast", false},
		{tabs, "$1 > 0", "", `!column 1: "a" is not a valid Number`, false},
		{tabs, "", "$2, $3 * 2", "9\t3.00\n10\t\n007\t4", true},
		{tabs, "$3 > 1.5", "*, $2 + 1", "c\t007\t2\tmore\t8", false},
		{tabs, "$3 > 1.5", "upper($0)", "C\t007\t2\tMORE", false},
		{tabs, "$3 > 1.5", "length($0), $1", "12\tc", true},
		{tabs, "$3 > 1.5", "$1 || '\t' || $2", "c\t007", false},
		{"9\n", "$0 < $(N)", "", "!say which with cast", false},
		{tabs, "$3 > 1.5", "$2 as n, $2 + 1, $4", `{"n":"007","$2 + 1":8,"$4":"more"}`, true},
		{tabs, "", "*, $1 as n", "!their columns have no names", false},
		{tabs, "$4 is not null", "unnest(string_split($4, 'o')), $1", "m\tc\nre\tc", true},
		{objects, "id > $(N)", "", `{"id":12,"tags":[],"more":null}`, false},
		{objects, "", "id, u.n, N * 2 as twice", `{"id":1,"n":"x","twice":2.20}` + "\n" + `{"id":12,"n":null,"twice":null}`, true},
		{objects, "id = 1", "id as n, N, 2 as n", `{"n":2,"N":1.10}`, true},
		{objects, "", "* exclude (tags, u), id + 1 as id, 'é' as n", `{"id":2,"N":1.10,"n":"é"}` + "\n" + `{"id":13,"more":null,"n":"é"}`, false},
		{objects, "", "0 as more, * exclude (tags, u, N)", `{"more":0,"id":1}` + "\n" + `{"more":null,"id":12}`, false},
		{objects, "", "* exclude (tags, u, N, id)", "{}\n" + `{"more":null}`, false},
		{objects, "", "* exclude (tags, u, N), unnest(tags) as tag", `{"id":1,"tag":"p"}` + "\n" + `{"id":1,"tag":"q"}`, false},
		{objects, "", "unnest(id) as x", `!field "id": "1" is not a valid List`, false},
	} {
		var whole, single sink
		_, err := start(t, newStep(c.where, c.fields), &whole).Write([]byte(c.input))
		check(t, c.where+" / "+c.fields, whole.String(), err, c.want)
		if err != nil {
			continue
		}
		if c.rows != (whole.schema != nil) {
			t.Errorf("%s: rows are %v", c.fields, whole.schema)
		}
		o := start(t, newStep(c.where, c.fields), &single)
		for line := range strings.Lines(c.input) {
			_, failure := o.Write([]byte(line))
			err = errors.Join(err, failure)
		}
		check(t, "a line at a time", single.String(), err, c.want)
	}
}

func TestBadLineGoesToTheLog(t *testing.T) {
	_, err := start(t, newStep("$1 <> 'a'", "$2 + 1"), new(sink)).Write([]byte("a\tx\nb\t1\nsecret\ty\n"))
	if blamed, ok := errors.AsType[*record.Error](err); !ok || string(blamed.Record) != "secret\ty" || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %#v", err)
	}
}

// file is a table.Source that notes what it is asked for.
type file struct {
	vectors []*table.Vector
	asked   []string
}

func (f *file) Gather(column int, rows []int32, dst *table.Vector) error {
	if f.asked = append(f.asked, fmt.Sprint(column, rows)); rows == nil {
		rows = table.FirstRows(f.vectors[column].Len)
	}
	dst.Take(f.vectors[column], rows)
	return nil
}

func (*file) Place(row int) string { return fmt.Sprint("a.parquet, row ", row+1) }

// newRows takes for each column its name, its type and its values in JSON, with two spaces between them.
func newRows(t *testing.T, columns ...string) (*table.Batch, *file) {
	schema, source, batch := new(table.Schema), new(file), new(table.Batch)
	for _, column := range columns {
		parts := strings.Split(column, "  ")
		typ, err := table.ParseType(parts[1])
		if parts[1] == "JSON" {
			typ, err = table.Type{Kind: table.JSON}, nil
		}
		text, v := &table.Vector{Type: table.Type{Kind: table.JSON}}, new(table.Vector)
		for value := range strings.SplitSeq(parts[2], "|") {
			text.AppendBytes([]byte(value))
		}
		if err = errors.Join(err, cast.To(v, text, typ)); err != nil {
			t.Fatal(err)
		}
		schema.Columns, source.vectors = append(schema.Columns, table.Column{Name: parts[0], Type: typ}), append(source.vectors, v)
	}
	batch.Set(schema, source.vectors[0].Len, nil, source)
	return batch, source
}

func trips(t *testing.T) (*table.Batch, *file) {
	return newRows(t, "Id  Int32  1|2|3", "fare  Decimal(5,2)  1.5|0|7", `zone  String  "4"|"N"|"x"`,
		"stops  List(Int32)  [1,2]|[]|[3]", `car  Struct(seats Int8)  {"seats":4}|{}|{"seats":2}`, `extra  JSON  {"a":1}|5|{"a":{"b":2}}`)
}

func TestRows(t *testing.T) {
	for _, c := range [][3]string{
		{"fare > 5", "", `{"Id":3,"fare":7.00,"zone":"x","stops":[3],"car":{"seats":2},"extra":{"a":{"b":2}}}`},
		{"id = 1", "ID, $2, car.seats, extra.a, fare * 2", `{"Id":1,"fare":1.50,"seats":4,"a":1,"fare * 2":3.00}`},
		{"id = 1", "* exclude (STOPS, car, extra), -fare as FARE, 1 as n", `{"Id":1,"FARE":-1.50,"zone":"4","n":1}`},
		{"$0 like '%\"N\"%'", "id, 5 as id", `{"id":5}`},
		{"", "id, unnest(stops) as s, unnest([id]) as o", `{"Id":1,"s":1,"o":1}
{"Id":1,"s":2,"o":null}
{"Id":2,"s":null,"o":2}
{"Id":3,"s":3,"o":3}`},
		{"fair > 0", "", `!the rows have no field "fair": did you mean "fare"?`},
		{"", "* exclude (zome)", `!did you mean "zone"?`},
		{"", "stops + 1", `!field "stops": this is List(Int32), where a number is needed`},
		{"id > 0 and fare > 0", "zone + 1", `!a.parquet, row 3: field "zone": "x" is not a valid Number`},
	} {
		var out sink
		batch, _ := trips(t)
		err := start(t, newStep(c[0], c[1]), &out).WriteRows(batch)
		check(t, c[0]+" / "+c[1], out.String(), err, c[2])
	}
}

func TestTwoSpellingsStayApart(t *testing.T) {
	for _, fields := range []string{"a, A", "*, A"} {
		var out sink
		batch, _ := newRows(t, "a  Int8  1", "A  Int8  2")
		err := start(t, newStep("", fields), &out).WriteRows(batch)
		check(t, fields, out.String(), err, `{"a":1,"A":2}`)
	}
}

type ignoring struct{ sink }

func (*ignoring) WriteRows(*table.Batch) error { return nil }

func TestOnlyWhatIsNeededIsDecoded(t *testing.T) {
	batch, source := trips(t)
	step := newStep("id <> 2 and (fare > 5 or fare < 2)", "*, zone as z, zone::int as unused")
	step.Needs = dag.Needs{Some: true, Names: []string{"id", "z"}}
	if err := start(t, step, new(ignoring)).WriteRows(batch); err != nil {
		t.Fatal(err)
	}
	if want := []string{"0 []", "1 [0 2]"}; !slices.Equal(source.asked, want) {
		t.Errorf("decoded %q, want %q", source.asked, want)
	}
}

func TestSchemaPassesWithoutRows(t *testing.T) {
	for _, fields := range []string{"id", "unnest(stops) as id"} {
		var out sink
		batch, _ := trips(t)
		if err := start(t, newStep("false", fields), &out).WriteRows(batch); err != nil || out.schema == nil || !out.schema.Columns[0].Type.Equal(table.Int32) {
			t.Errorf("%s: %v, %v", fields, out.schema, err)
		}
	}
}

func TestFound(t *testing.T) {
	step := newStep("", "id, tip, extra.a as a, extra.z as z", dag.Field{Path: "id"}, dag.Field{Path: "tip"}, dag.Field{Path: "extra.a"}, dag.Field{Path: "extra.z"})
	step.From = []int{0, 1}
	var out sink
	o := start(t, step, &out)
	if sought, _ := o.Found(); sought {
		t.Error("sought without records")
	}
	batch, _ := trips(t)
	err := o.WriteRows(batch)
	if sought, found := o.Found(); err != nil || !sought || !slices.Equal(found, []bool{true, false, true, false}) || !strings.Contains(out.String(), `"tip":null`) {
		t.Errorf("after rows: %v, %v, %s", found, err, &out)
	}
	_, err = o.Write([]byte(`{"tip":null}` + "\n"))
	if _, found := o.Found(); err != nil || !slices.Equal(found, []bool{true, true, true, false}) {
		t.Errorf("after lines: %v, %v", found, err)
	}
}

func TestUnnestKeepsBatchesSmall(t *testing.T) {
	for _, c := range []struct{ elements, textBytes, mostRows int }{{10_000, 1, table.BatchRows}, {10, table.BatchBytes / 2, 2}} {
		var out sink
		batch, _ := newRows(t, `text  String  "`+strings.Repeat("x", c.textBytes)+`"`, "list  List(Int8)  [1"+strings.Repeat(",1", c.elements-1)+"]")
		err := start(t, newStep("", "text, unnest(list)"), &out).WriteRows(batch)
		if err != nil || record.Count(out.Bytes()) != c.elements || slices.Max(out.sizes) > c.mostRows {
			t.Errorf("batches of %v rows, %v", out.sizes, err)
		}
	}
}
