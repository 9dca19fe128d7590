package parquet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// columnOf casts texts to a type. The text "null" is a null.
func columnOf(t testing.TB, typ string, texts ...string) *table.Batch {
	b := table.NewBuilder(schemaOf(t, typ))
	source := table.Vector{Type: table.Type{Kind: table.String}}
	for _, text := range texts {
		if text == "null" {
			source.AppendNull()
		} else {
			source.AppendBytes([]byte(text))
		}
	}
	Must(t, cast.To(b.Vectors[0], &source, b.Schema.Columns[0].Type))
	b.Len = len(texts)
	return b.Batch()
}

// rangeIn describes the first column in the last row group.
func rangeIn(t testing.TB, file []byte) (text string) {
	skip := func(_ *table.Schema, rangeOf func(int) table.Range) bool {
		r := rangeOf(0)
		if text = "?"; r.Ends != nil {
			text = fmt.Sprintf("%s to %s", r.Ends.AppendText(nil, 0), r.Ends.AppendText(nil, 1))
		}
		if r.NoNulls {
			text += ", no nulls"
		}
		if r.OnlyNulls {
			text += ", only nulls"
		}
		return true
	}
	Must(t, scanRows(inputOf(file), dag.Format{}, fileformat.Wanted{Skip: skip}, nil))
	return text
}

func TestOnlyCertainStatisticsAreUsed(t *testing.T) {
	statistics := func(f *format.FileMetaData) *format.Statistics { return &f.RowGroups[0].Columns[0].MetaData.Statistics }
	asWritten := func(*format.FileMetaData) {}
	noOrder := func(f *format.FileMetaData) { f.ColumnOrders = nil }
	olderPair := func(f *format.FileMetaData) {
		s := statistics(f)
		*s, f.ColumnOrders = format.Statistics{Min: s.MinValue, Max: s.MaxValue, NullCount: s.NullCount}, nil
	}
	for _, c := range []struct {
		typ, values string
		change      func(*format.FileMetaData)
		want        string
	}{
		{"Int32", "5 -3 null", asWritten, "-3 to 5"},
		{"Int64", "5 -3", olderPair, "-3 to 5, no nulls"},
		{"Int64", "null null", asWritten, "?, only nulls"},
		{"Int64", "1 null", func(f *format.FileMetaData) { *statistics(f) = format.Statistics{} }, "?"},
		{"Int64", "1 2 null", func(f *format.FileMetaData) { s := statistics(f); s.MinValue, s.MaxValue = s.MaxValue, s.MinValue }, "?"},
		{"Int64", "1 2 null", func(f *format.FileMetaData) { statistics(f).MinValue = []byte{1} }, "?"},
		{"Boolean", "true false null", asWritten, "false to true"},
		{"UInt32", "4294967295 1 null", asWritten, "1 to 4294967295"},
		{"UInt64", "18446744073709551615 1 null", asWritten, "1 to 18446744073709551615"},
		{"UInt32", "2 1 null", olderPair, "?"},
		{"UInt32", "2 1 null", noOrder, "?"},
		{"Double", "0 1.5 null", asWritten, "-0 to 1.5"},
		{"Double", "1 NaN 2 null", asWritten, "?"},
		{"Float", "1 2 null", func(f *format.FileMetaData) { statistics(f).MaxValue = []byte{0, 0, 0xc0, 0x7f} }, "?"},
		{"Decimal(9,2)", "1 -2 null", olderPair, "-2.00 to 1.00"},
		{"Decimal(38,1)", "1 -2 -1e30 null", asWritten, "-1000000000000000000000000000000.0 to 1.0"},
		{"Decimal(38,1)", "1 2 null", olderPair, "?"},
		{"Decimal(38,1)", "1 2 null", func(f *format.FileMetaData) { f.CreatedBy = "parquet-cpp version 1.5.1" }, "?"},
		{"String", "é z  null", asWritten, " to é"},
		{"String", "b b b b a a a a null", asWritten, "a to b"},
		{"String", "a b null", olderPair, "?"},
		{"String", "a b null", noOrder, "?"},
		{"String", "a null " + strings.Repeat("b", 300), asWritten, "?"},
	} {
		file := encode(t, columnOf(t, c.typ, strings.Split(c.values, " ")...), 100, "", roomy)
		if got := rangeIn(t, changeFooter(t, file, c.change)); got != c.want {
			t.Errorf("%s %.40s: got %q, want %q", c.typ, c.values, got, c.want)
		}
	}
}
