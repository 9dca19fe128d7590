package cast_test

import (
	"errors"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

func typeOf(t *testing.T, name string) table.Type {
	t.Helper()
	if kind, ok := map[string]table.Kind{"Null": table.Null, "Text": table.Text, "JSON": table.JSON, "Number": table.Number}[name]; ok {
		return table.Type{Kind: kind}
	}
	parsed, err := table.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// The answers are DuckDB's, but for those from JSON to String. An empty one is a refusal.
func TestChainsOfCasts(t *testing.T) {
	for _, c := range []struct{ text, chain, want string }{
		{"2.5", "Int32", "3"},
		{" -12 ", "Int8", "-12"},
		{"128", "Int8", ""},
		{"", "Int32", ""},
		{"-1", "UInt64", ""},
		{"18446744073709551615", "UInt64>Decimal(22,2)", "18446744073709551615.00"},
		{"2.5", "Double>Int32", "2"},
		{"1.005", "Double>Decimal(5,2)", "1.00"},
		{"1000", "Int32>Decimal(5,2)", ""},
		{"999", "Int32>Decimal(5,2)>Double", "999.0"},
		{"-0.0", "Double", "-0.0"},
		{"1e16", "Double", "1e+16"},
		{"1e300", "Double>Float", ""},
		{"NaN", "Double>Int64", ""},
		{"Yes", "Boolean>Decimal(3,1)", "1.0"},
		{"2024/1/5", "Date>Timestamp", "2024-01-05 00:00:00+00"},
		{"2024-02-30", "Date", ""},
		{"2024-01-05 23:00:00-05", "Date", "2024-01-05"},
		{"2024-01-05 23:00:00-05", "Timestamp", "2024-01-06 04:00:00+00"},
		{"2024-01-05 3:04", "LocalTimestamp>Time", "03:04:00"},
		{"1960-01-05 03:04:05.1235", "LocalTimestamp>LocalTimestamp(3)", "1960-01-05 03:04:05.123"},
		{"8:00", "Time", "08:00:00"},
		{`\x00a`, "Binary", `\x00a`},
		{`["a", "d,e", null, "]\""]`, "List(String)", `[a, 'd,e', NULL, ']"']`},
		{`{"a":1,"c":[2]}`, "Struct(a Int8, c List(Int8))>Struct(A Double, b Date)", "{'A': 1.0, 'b': NULL}"},
		{`{"a":1,"c":2}`, "Struct(a Int8)", ""},
		{`{"a":"1"}`, "Map(String, Int8)", "{a=1}"},
		{"7", "JSON>Int8>JSON", "7"},
	} {
		v := new(table.Vector)
		v.Reset(table.Type{Kind: table.Text})
		v.AppendNull()
		v.AppendBytes([]byte(c.text))
		var err error
		for name := range strings.SplitSeq(c.chain+">String", ">") {
			next := new(table.Vector)
			if err = cast.To(next, v, typeOf(t, name)); err != nil {
				if cast.Try(next, v, typeOf(t, name)); next.Len != 2 || !next.IsNull(1) {
					t.Errorf("%q as %s: Try gives no null", c.text, c.chain)
				}
				break
			}
			v = next
		}
		if refusal, ok := errors.AsType[*cast.Error](err); c.want == "" {
			if !ok || refusal.Row != 1 {
				t.Errorf("%q as %s: got %v, want a refusal of row 1", c.text, c.chain, err)
			}
		} else if err != nil || !v.IsNull(0) || string(v.At(1)) != c.want {
			t.Errorf("%q as %s: got %s, %v, want %s", c.text, c.chain, v.AppendText(nil, 1), err, c.want)
		}
	}
}

func TestUnite(t *testing.T) {
	for _, c := range [][3]string{
		{"UInt32", "Int32", "Int64"},
		{"UInt64", "Int32", "Decimal(20,0)"},
		{"Int32", "Decimal(4,2)", "Decimal(12,2)"},
		{"Decimal(38,0)", "Decimal(20,10)", "Number"},
		{"Int64", "Float", "Double"},
		{"Date", "Timestamp(3)", "Timestamp(3)"},
		{"LocalTimestamp(9)", "Timestamp", "Timestamp(9)"},
		{"Text", "String", "String"},
		{"Null", "List(Date)", "List(Date)"},
		{"List(Struct(a Int8))", "List(Struct(a Int16, b Date))", "List(Struct(a Int16, b Date))"},
		{"Int8", "String", ""},
		{"Time", "Date", ""},
	} {
		for _, pair := range [][2]string{{c[0], c[1]}, {c[1], c[0]}} {
			got, ok := cast.Unite(typeOf(t, pair[0]), typeOf(t, pair[1]))
			if ok != (c[2] != "") || ok && got.String() != c[2] {
				t.Errorf("Unite(%v) = %s, %v, want %q", pair, got, ok, c[2])
			}
		}
	}
}

func TestConformToUnitedSchema(t *testing.T) {
	first := &table.Schema{Columns: typeOf(t, "Struct(Id Decimal(4,1), day Date)").Members}
	second := table.NewBuilder(&table.Schema{Columns: typeOf(t, "Struct(n Int8, ID Int8)").Members})
	second.Vectors[0].AppendInt(1)
	second.Vectors[1].AppendInt(2)
	second.Len = 1
	united, err := cast.UniteSchemas(first, second.Schema, nil)
	if err != nil {
		t.Fatal(err)
	}
	batch, err := cast.NewConformer(united).Conform(second.Batch())
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := table.AsLines(&got).WriteRows(batch); err != nil || got.String() != `{"Id":2.0,"day":null,"n":1}`+"\n" {
		t.Errorf("got %s, %v", &got, err)
	}
}
