package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/transform"
)

type madeColumn struct {
	name    string
	node    parquet.Node
	numeric bool
	value   func(*rand.Rand) parquet.Value
}

func oneOf[T any](values ...T) func(*rand.Rand) parquet.Value {
	return func(r *rand.Rand) parquet.Value { return parquet.ValueOf(values[r.IntN(len(values))]) }
}

// madeColumns is in order of name, as a parquet.Group is.
var madeColumns = []madeColumn{
	{"cents", parquet.Decimal(2, 9, parquet.Int32Type), true, oneOf[int32](-150, 0, 5, 99999)},
	{"day", parquet.Date(), false, oneOf[int32](-1, 0, 20000)},
	{"double", parquet.Leaf(parquet.DoubleType), true, oneOf(0.25, -1.5, 3, 0.12345678901234566, 4e17)},
	{"huge", parquet.Int(64), true, oneOf[int64](math.MaxInt64, math.MinInt64, 1<<62, 1, -1)},
	{"id", parquet.Leaf(parquet.Int64Type), true, func(r *rand.Rand) parquet.Value { return parquet.Int64Value(r.Int64N(2000) - 1000) }},
	{"long", parquet.String(), false, oneOf("a", "b", strings.Repeat("c", 1000), strings.Repeat("d", 1100))},
	{"spelled", parquet.String(), true, oneOf("1", "1.0", "1.00", "-2e0", "-2.0")},
	{"unsigned", parquet.Uint(32), true, oneOf[int32](-1, 7)},
	{"vast", parquet.Leaf(parquet.DoubleType), true, oneOf(1, 2, 1e300)},
	{"word", parquet.String(), false, oneOf("", "null", "é\"\n", "\x00")},
	{"yes", parquet.Leaf(parquet.BooleanType), false, oneOf(true, false)},
}

// madeTable draws each column's encoding and share of nulls, and the sizes of pages and row groups.
func madeTable(t *testing.T, r *rand.Rand) string {
	schema, nulls := parquet.Group{}, make([]float64, len(madeColumns))
	for i, column := range madeColumns {
		node := parquet.Encoded(column.node, &parquet.Plain)
		if r.IntN(4) > 0 && column.name != "yes" {
			node = parquet.Encoded(column.node, &parquet.RLEDictionary)
		}
		if nulls[i] = []float64{0, 0, 0.2, 0.995}[r.IntN(4)]; nulls[i] > 0 {
			node = parquet.Optional(node)
		}
		schema[column.name] = node
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("made", schema), parquet.MaxRowsPerRowGroup(300<<r.IntN(4)),
		parquet.PageBufferSize(256<<r.IntN(8)), parquet.DictionaryMaxBytes(1024<<r.IntN(8)))
	for range 1 + r.IntN(2500) {
		row := make(parquet.Row, len(madeColumns))
		for i, column := range madeColumns {
			if row[i] = row[i].Level(0, 0, i); r.Float64() >= nulls[i] {
				row[i] = column.value(r).Level(0, int(math.Ceil(nulls[i])), i)
			}
		}
		_, err := w.WriteRows([]parquet.Row{row})
		Must(t, err)
	}
	Must(t, w.Close())
	return file.String()
}

func madeAggregate(r *rand.Rand) *dag.Step {
	step := &dag.Step{Kind: dag.KindAggregate, Partitions: 1}
	for _, i := range r.Perm(len(madeColumns))[:r.IntN(3)] {
		step.Key = append(step.Key, dag.Field{Path: madeColumns[i].name})
	}
	for i := range 1 + r.IntN(3) {
		column, op := madeColumns[r.IntN(len(madeColumns))], []dag.Op{dag.OpCount, dag.OpMin, dag.OpMax, dag.OpSum, dag.OpMean}[r.IntN(5)]
		compute := dag.Compute{Op: op, Field: dag.Field{Path: column.name}, As: fmt.Sprint("c", i), Numeric: column.numeric}
		if !column.numeric && (op == dag.OpSum || op == dag.OpMean) {
			compute.Op, compute.Field = dag.OpCount, dag.Field{}
		}
		step.Compute = append(step.Compute, compute)
	}
	return step
}

// aggregateFiles reads Parquet files in one task, through what wrap makes of the mapper.
func aggregateFiles(t *testing.T, path string, step *dag.Step, wrap func(transform.Mapper) io.Writer) ([]string, error) {
	task, out := transform.Task{Step: step, Partitions: 1, Memory: 48 << 20}, MemoryBlock{}
	mapper := transform.NewMapper(task, 0, out)
	defer mapper.Close()
	if err := Scan(t.Context(), ReadStep(path, ParquetWith(), 1), func() io.Writer { return wrap(mapper) }); err != nil {
		return nil, err
	}
	totals, err := mapper.Finish()
	Must(t, err)
	var result bytes.Buffer
	sides := []transform.Side{{Blocks: out, Summary: dag.Summary{Partitions: 1, Totals: totals}}}
	err = transform.Reduce(t.Context(), task, sides, nil, dag.LegLayout{Partitions: 1, Streamed: dag.NoSide}, &result)
	return slices.Concat(Lines(result.String()), []string{fmt.Sprint(totals.Records)}), err
}

func asColumns(m transform.Mapper) io.Writer { return m }
func asRecords(m transform.Mapper) io.Writer { return struct{ io.Writer }{m} }

// The way through records is the one that the tests of transform compare with SQLite.
func TestColumnsAggregateAsRecordsDo(t *testing.T) {
	for seed := range uint64(25) {
		r, folder := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		for i := range 2 {
			Put(t, fmt.Sprint(folder, "/", i), madeTable(t, r))
		}
		for range 12 {
			step := madeAggregate(r)
			want, err := aggregateFiles(t, folder, step, asRecords)
			Must(t, err)
			got, err := aggregateFiles(t, folder, step, asColumns)
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("seed %d, key %v, compute %v: %v", seed, step.Key, step.Compute, err)
				Same(t, got, want)
			}
		}
	}
}

func TestMoreKeysThanAreFoldedAtOnce(t *testing.T) {
	type row struct {
		Key string `parquet:"key,dict"`
	}
	const keys = 2000
	var rows []row
	var want []string
	for i := range keys {
		rows, want = append(rows, row{fmt.Sprintf("%0900d", i)}), append(want, fmt.Sprintf(`{"key":"%0900d","n":3}`, i))
	}
	path := t.TempDir() + "/f.parquet"
	Must(t, parquet.WriteFile(path, slices.Repeat(rows, 3)))
	step := &dag.Step{Kind: dag.KindAggregate, Partitions: 1, Key: []dag.Field{{Path: "key"}}, Compute: []dag.Compute{{Op: dag.OpCount, As: "n"}}}
	got, err := aggregateFiles(t, path, step, asColumns)
	Must(t, err)
	Same(t, got, append(want, "6000"))
}

func TestDamageToProjectedColumnsIsAFault(t *testing.T) {
	content, _ := manyGroups(t)
	path := t.TempDir() + "/f.parquet"
	step := &dag.Step{
		Kind: dag.KindAggregate, Partitions: 1, Key: []dag.Field{{Path: "word"}},
		Compute: []dag.Compute{{Op: dag.OpSum, Field: dag.Field{Path: "id"}, As: "sum", Numeric: true}},
	}
	want, err := aggregateFiles(t, Put(t, path, content), step, asRecords)
	Must(t, err)
	refused := 0
	for i := 4; i < len(content)/5; i += 397 {
		damaged := []byte(content)
		damaged[i] ^= 0x15
		got, err := aggregateFiles(t, Put(t, path, string(damaged)), step, asColumns)
		if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Reason == fault.BadInput {
			refused++
		} else if err != nil || !slices.Equal(got, want) {
			t.Fatalf("byte %d: another result, or %v", i, err)
		}
	}
	if refused == 0 {
		t.Fatal("no damage was noticed")
	}
}
