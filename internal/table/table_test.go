package table_test

import (
	"bytes"
	"encoding/hex"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

var update = flag.Bool("write-stored", false, "write testdata/rows-v1.txt, which must not change once released")

// samples has a type and a value as JSON, for every kind.
var samples = [][2]string{
	{"Boolean", "true"}, {"Int8", "-128"}, {"Int64", "-9223372036854775808"}, {"UInt64", "18446744073709551615"},
	{"Float", "0.1"}, {"Double", `"NaN"`}, {"Double", "1e+300"}, {"Decimal(5,2)", "-0.50"}, {"Decimal(38,9)", "-12345678901234567890123456789.123456789"},
	{"String", `"a\"\n\u0000é"`}, {"Binary", `"AP8="`}, {"Date", `"1969-12-31"`}, {"Time(3)", `"08:00:00.05"`},
	{"Timestamp(9)", `"2024-02-29T08:00:00.000000001Z"`}, {"LocalTimestamp", `"1901-01-01T00:00:00"`},
	{"List(List(Int32))", "[[1,null],null,[]]"}, {"Map(String, Double)", `{"a":1.5,"b":null}`}, {"Struct(a Int16, b List(String))", `{"a":null,"b":["x"]}`},
}

// sampleRows has a null row between two rows of the samples.
func sampleRows(t *testing.T) (batch *table.Batch, lines string) {
	schema, vectors := &table.Schema{}, []*table.Vector{}
	var values, nulls []string
	for i, sample := range samples {
		typ, err := table.ParseType(sample[0])
		if err != nil || typ.String() != sample[0] {
			t.Fatalf("%s is read as %s: %v", sample[0], typ, err)
		}
		source, v, name := new(table.Vector), new(table.Vector), string(rune('a'+i))
		source.Reset(table.Type{Kind: table.JSON})
		source.AppendBytes([]byte(sample[1]))
		source.AppendNull()
		source.AppendBytes([]byte(sample[1]))
		if typ.Kind == table.Binary {
			source.Reset(typ)
			source.AppendBytes([]byte{0, 255})
			source.AppendNull()
			source.AppendBytes([]byte{0, 255})
		}
		if err := cast.To(v, source, typ); err != nil {
			t.Fatal(err)
		}
		schema.Columns, vectors = append(schema.Columns, table.Column{Name: name, Type: typ}), append(vectors, v)
		values, nulls = append(values, `"`+name+`":`+sample[1]), append(nulls, `"`+name+`":null`)
	}
	batch = new(table.Batch)
	batch.Set(schema, 3, vectors, nil)
	row := "{" + strings.Join(values, ",") + "}\n"
	return batch, row + "{" + strings.Join(nulls, ",") + "}\n" + row
}

func render(t *testing.T, batch *table.Batch) string {
	var out bytes.Buffer
	if err := table.AsLines(&out).WriteRows(batch); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Checkpoints store these segments, so the file is of format version 1 for good.
func TestStoredRowsKeepTheirValues(t *testing.T) {
	batch, want := sampleRows(t)
	var written strings.Builder
	err := new(table.Encoder).Encode(batch, func(segment []byte) error {
		_, err := written.WriteString(hex.EncodeToString(segment) + "\n")
		return err
	})
	if err == nil && *update {
		err = os.WriteFile("testdata/rows-v1.txt", []byte(written.String()), 0o644)
	}
	stored, readErr := os.ReadFile("testdata/rows-v1.txt")
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	for _, segments := range []string{written.String(), string(stored)} {
		var decoder table.Decoder
		got := ""
		for _, line := range strings.Fields(segments) {
			segment, _ := hex.DecodeString(line)
			decoded, err := decoder.Decode(segment)
			if err != nil || !decoded.Schema.Equal(batch.Schema) {
				t.Fatalf("got the schema %v: %v", decoded, err)
			}
			got += render(t, decoded)
		}
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestViewsOfViewsShowTheirRows(t *testing.T) {
	batch, all := sampleRows(t)
	lines := strings.SplitAfter(all, "\n")
	var outer, inner table.View
	if got := render(t, inner.Rows(outer.Rows(batch, []int32{1, 2}), []int32{0})); got != lines[1] {
		t.Errorf("got %s, want %s", got, lines[1])
	}
	if got := render(t, outer.Rows(batch, nil)); got != "" {
		t.Errorf("no rows gave %s", got)
	}
}

func TestNamesMatchInAnyCaseUnlessBothSpellingsExist(t *testing.T) {
	user, _ := table.ParseType("Struct(Id Int64)")
	schema := &table.Schema{Columns: []table.Column{{Name: "City"}, {Name: "v"}, {Name: "V"}, {Name: "ab"}, {Name: "AB"}, {Name: "user", Type: user}, {Name: "user.name"}}}
	for path, want := range map[string]int{"city": 0, "v": 1, "V": 2, "Ab": -1, "USER.id": 5, "user.name": 6, "user.other": -1, "city.x": -1} {
		if ref, found := schema.Find(dag.Field{Path: path}); found != (want >= 0) || found && ref.Column != want {
			t.Errorf("%s gives column %d, %t, want %d", path, ref.Column, found, want)
		}
	}
}

func FuzzInstantsAgreeWithPackageTime(f *testing.F) {
	for _, text := range strings.Fields(`2024-02-29T08:00:00Z 2023-02-29T08:00:00Z 1969-12-31T23:59:59.999999999-00:30 0000-01-01T00:00:00.50+23:59
		2024-01-01T24:00:00Z 2024-13-01T00:00:00Z 2024-01-01T00:00:00.Z 2024-01-01T00:00:00+1 2024-01-01T00:00:00Zx`) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := table.ParseInstant([]byte(text))
		want, err := time.Parse(time.RFC3339Nano, text)
		// Each reads a few spellings that the other does not, so they must agree only on the usual one.
		if usual := err == nil && want.Format(time.RFC3339Nano) == text && !strings.ContainsAny(text[len(text)-5:len(text)-3], "4"); usual && !ok {
			t.Fatalf("%s is refused", text)
		}
		if ok && err != nil && got.HasTime && text[10] == 'T' && strings.HasSuffix(text, "Z") {
			t.Fatalf("%s is accepted", text)
		}
		if micros, _ := got.At(6); ok && err == nil && micros != want.UnixMicro() {
			t.Fatalf("%s gives %d, want %d", text, micros, want.UnixMicro())
		}
	})
}
