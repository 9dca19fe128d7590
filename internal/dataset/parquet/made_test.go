package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/parquet"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

var everyType = []string{
	"Boolean", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64", "Float", "Double",
	"Decimal(9,2)", "Decimal(18,3)", "Decimal(19,0)", "Decimal(38,10)", "String", "Binary", "Date", "Time(3)", "Time", "Time(9)",
	"Timestamp(3)", "Timestamp", "Timestamp(9)", "LocalTimestamp(3)", "LocalTimestamp", "LocalTimestamp(9)",
	"List(Float)", "List(List(String))", "Map(String, List(Int32))", "Struct(a Int64, b Struct(c String, d List(Boolean)))",
	"List(Struct(m Map(Int32, Decimal(30,1)), s String))",
}

// schemaOf names its columns c0, c1 and so on.
func schemaOf(t testing.TB, types ...string) *table.Schema {
	schema := new(table.Schema)
	for i, name := range types {
		typ, err := table.ParseType(name)
		Must(t, err)
		schema.Columns = append(schema.Columns, table.Column{Name: fmt.Sprint("c", i), Type: typ})
	}
	return schema
}

// madeRows draws each column's share of nulls, and the row from which its values stop repeating.
func madeRows(r *rand.Rand, schema *table.Schema, rows int) *table.Batch {
	b := table.NewBuilder(schema)
	for _, v := range b.Vectors {
		nulls, repeatsUntil := []float64{0, 0, 0.2, 0.999}[r.IntN(4)], []int{0, rows / 2, rows}[r.IntN(3)]
		source := rand.NewPCG(0, 0)
		values := rand.New(source)
		for row := range rows {
			if source.Seed(r.Uint64(), 0); row < repeatsUntil {
				source.Seed(r.Uint64N(50), 0)
			}
			if r.Float64() < nulls {
				v.AppendNull()
			} else {
				appendMade(values, v)
			}
		}
	}
	b.Len = rows
	return b.Batch()
}

func appendMade(r *rand.Rand, v *table.Vector) {
	appendChild := func(child *table.Vector) {
		if r.IntN(5) == 0 {
			child.AppendNull()
		} else {
			appendMade(r, child)
		}
	}
	switch t := v.Type; t.Kind {
	case table.Boolean:
		v.AppendInt(r.Int64N(2))
	case table.Int:
		if t.Unsigned {
			v.AppendDecimal(decimal.FromBig(new(big.Int).SetUint64(r.Uint64()>>(64-t.Bits)), 0))
		} else {
			v.AppendInt(int64(r.Uint64()) >> (64 - t.Bits))
		}
	case table.Decimal:
		digits := new(big.Int).Mul(big.NewInt(int64(r.Uint64())), big.NewInt(r.Int64()))
		v.AppendDecimal(decimal.FromBig(digits.Rem(digits, decimal.BigPower(1+r.Int32N(t.Precision))), t.Scale))
	case table.Float:
		v.AppendFloat([]float64{math.NaN(), math.Inf(-1), 0, float64(float32(r.NormFloat64()))}[min(r.IntN(200), 3)])
	case table.Date:
		v.AppendInt(r.Int64N(60_000) - 20_000)
	case table.Time:
		v.AppendInt(r.Int64N(table.SecondsPerDay * decimal.Powers[t.Scale]))
	case table.Timestamp:
		v.AppendInt(r.Int64N(4e9*decimal.Powers[t.Scale]) - 1e9*decimal.Powers[t.Scale])
	case table.String, table.Binary:
		v.AppendBytes([]byte(strings.Repeat(fmt.Sprintf("é%x", r.Uint32()>>r.IntN(32)), r.IntN(4))))
	case table.Struct:
		for _, member := range v.Children {
			appendChild(member)
		}
		v.Len++
	default:
		start := v.Children[0].Len
		for i := range r.IntN(4) {
			if keys := v.Children[0]; t.Kind == table.Map && keys.Type.Kind == table.String {
				keys.AppendBytes(fmt.Append(nil, "k", i))
			} else if t.Kind == table.Map {
				keys.AppendInt(int64(i))
			}
			appendChild(v.Children[len(v.Children)-1])
		}
		v.AppendSpan(start, v.Children[0].Len)
	}
}

// roomy keeps pages in memory.
var roomy = fileformat.Resources{Memory: parquet.RoomyBytes}

// encode writes rows in batches of the given size.
func encode(t testing.TB, rows *table.Batch, batchRows int, compression dag.Compression, resources fileformat.Resources) []byte {
	t.Helper()
	var file bytes.Buffer
	e, err := parquet.Format{}.NewRowEncoder(&file, dag.Format{Compression: compression}, rows.Schema, resources)
	Must(t, err)
	var view table.View
	for part := range slices.Chunk(table.FirstRows(rows.Len), batchRows) {
		Must(t, e.WriteRows(view.Rows(rows, part)))
	}
	Must(t, e.Close())
	return file.Bytes()
}

// memoryFile notes the offset and length of each read.
type memoryFile struct {
	storage.Reader
	data  []byte
	reads [][2]int64
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.reads = append(f.reads, [2]int64{offset, int64(len(p))})
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func inputOf(data []byte) *fileformat.Input {
	return &fileformat.Input{Reader: &memoryFile{data: data}, Path: "f.parquet", Size: int64(len(data))}
}

// eachBatch is a table.Stream.
type eachBatch func(*table.Batch) error

func (eachBatch) Write([]byte) (int, error)            { panic("lines from a Parquet file") }
func (f eachBatch) WriteRows(batch *table.Batch) error { return f(batch) }

func scanRows(in *fileformat.Input, settings dag.Format, wanted fileformat.Wanted, out table.Stream) error {
	return parquet.Format{}.NewRowReader(settings, wanted, out)(in, fileformat.Piece{End: in.Size})
}

func tryLines(data []byte, columns ...string) ([]string, error) {
	var text strings.Builder
	err := scanRows(inputOf(data), ParquetWith(columns...), fileformat.Wanted{}, table.AsLines(&text))
	return Lines(text.String()), err
}

func linesIn(t testing.TB, data []byte, columns ...string) []string {
	t.Helper()
	lines, err := tryLines(data, columns...)
	Must(t, err)
	return lines
}

func linesOf(t testing.TB, rows *table.Batch) []string {
	var text strings.Builder
	Must(t, table.AsLines(&text).WriteRows(rows))
	return Lines(text.String())
}

// sameLines shows only the first difference.
func sameLines(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			same := 0
			for same < min(len(got[i]), len(want[i])) && got[i][same] == want[i][same] {
				same++
			}
			from := max(same-50, 0)
			t.Fatalf("row %d, from byte %d:\n got %.200s\nwant %.200s", i+1, from, got[i][from:], want[i][from:])
		}
	}
	Same(t, len(got), len(want))
}
