package parquet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// checkGathers asks each batch for random rows of random columns, twice, and only then compares them
// with the rows that were written.
func checkGathers(t *testing.T, r *rand.Rand, in *fileformat.Input, want *table.Batch) {
	first := 0
	Must(t, scanRows(in, dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
		for column := range batch.Schema.Columns {
			all, _ := want.Column(column)
			rows, got := make([][]int32, r.IntN(3)), make([]table.Vector, 2)
			for i := range rows {
				share := []float64{0, 0.001, 0.3, 1}[r.IntN(4)]
				rows[i] = slices.DeleteFunc(slices.Clone(table.FirstRows(batch.Len)), func(int32) bool { return r.Float64() >= share })
				Must(t, batch.Gather(column, rows[i], &got[i]))
			}
			for i := range rows {
				v := &got[i]
				Same(t, v.Len, len(rows[i]))
				for at, row := range rows[i] {
					if a, b := v.AppendJSON(nil, at), all.AppendJSON(nil, first+int(row)); !bytes.Equal(a, b) {
						t.Fatalf("%s, %s: got %s, want %s", v.Type, batch.Place(int(row)), a, b)
					}
					if v.Dictionary != nil && !bytes.Equal(v.Dictionary.At(int(v.Codes[at])), v.At(at)) && !v.IsNull(at) {
						t.Fatalf("%s: the code names another value", batch.Place(int(row)))
					}
				}
			}
		}
		Same(t, batch.Place(0), fmt.Sprint("f.parquet, row ", first+1))
		first += batch.Len
		return nil
	})))
	Same(t, first, want.Len)
}

func TestAnyRowsCanBeGathered(t *testing.T) {
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := madeRows(r, schemaOf(t, append(everyType, "String", "String", "String")...), 25_000)
		in := inputOf(encode(t, rows, 4096, "", roomy))
		in.HighLatency = seed%2 == 1
		checkGathers(t, r, in, rows)
	}
}

// The library's writer gives small pages that end at other rows in each column, and encodings that ours does not.
func TestOtherEncodingsCanBeGathered(t *testing.T) {
	type row struct {
		Delta   int64    `parquet:"c0,delta"`
		Small   int32    `parquet:"c1,delta"`
		Split   float64  `parquet:"c2,split"`
		Prefix  string   `parquet:"c3,delta"`
		Lengths *string  `parquet:"c4,optional"`
		Coded   *string  `parquet:"c5,optional,dict"`
		Yes     bool     `parquet:"c6"`
		Words   []string `parquet:"c7,list"`
	}
	b := table.NewBuilder(schemaOf(t, "Int64", "Int32", "Double", "String", "String", "String", "Boolean", "List(String)"))
	var rows []row
	for v := b.Vectors; b.Len < 20_000; b.Len++ {
		i := b.Len
		word := fmt.Sprint("word ", i%7+i/10)
		x := row{int64(i * i), int32(-i), float64(i) / 3, word, nil, nil, i%3 == 0, []string{word, "", word}[:i%4]}
		v[0].AppendInt(x.Delta)
		v[1].AppendInt(int64(x.Small))
		v[2].AppendFloat(x.Split)
		v[3].AppendBytes([]byte(word))
		for _, optional := range v[4:6] {
			if i%5 == 0 || i/3000 == 1 {
				optional.AppendNull()
			} else {
				optional.AppendBytes([]byte(word))
				x.Lengths, x.Coded = &word, &word
			}
		}
		v[6].AppendInt(int64(1 - min(i%3, 1)))
		for _, element := range x.Words {
			v[7].Children[0].AppendBytes([]byte(element))
		}
		v[7].AppendSpan(v[7].Children[0].Len-len(x.Words), v[7].Children[0].Len)
		rows = append(rows, x)
	}
	for version, codec := range []parquet.WriterOption{parquet.Compression(&parquet.Brotli), parquet.Compression(&parquet.Lz4Raw)} {
		var file bytes.Buffer
		Must(t, parquet.Write(&file, rows, codec, parquet.DataPageVersion(version+1), parquet.PageBufferSize(3000),
			parquet.DictionaryMaxBytes(8000), parquet.MaxRowsPerRowGroup(13_000)))
		sameLines(t, linesIn(t, file.Bytes()), linesOf(t, b.Batch()))
		for seed := range uint64(4) {
			checkGathers(t, rand.New(rand.NewPCG(seed, 2)), inputOf(file.Bytes()), b.Batch())
		}
	}
}

func TestPagesThatNobodyAsksForStayPacked(t *testing.T) {
	b := table.NewBuilder(schemaOf(t, "Int64"))
	for ; b.Len < 200_000; b.Len++ {
		b.Vectors[0].AppendInt(int64(b.Len))
	}
	file := encode(t, b.Batch(), 4096, "", roomy)
	file[1000]++
	_, err := tryLines(file)
	WantFinal(t, err, fault.BadInput, `f.parquet, row group 1, column "c0"`, "checksum")
	var last table.Vector
	seen := 0
	Must(t, scanRows(inputOf(file), dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
		if seen += batch.Len; seen < b.Len {
			return nil
		}
		return batch.Gather(0, []int32{int32(batch.Len - 1)}, &last)
	})))
	Same(t, last.Ints, []int64{199_999})
}

func TestOnlyWhatIsNeededIsFetched(t *testing.T) {
	type row struct{ A, B, C, D, E int64 }
	rows := make([]row, 60_000)
	for i := range rows {
		rows[i].A = int64(i)
	}
	var file bytes.Buffer
	Must(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(20_000), parquet.PageBufferSize(4096)))
	_, footer := splitFile(t, file.Bytes())
	in := inputOf(file.Bytes())
	in.HighLatency = true
	wanted := fileformat.Wanted{
		Needs: dag.Needs{Some: true, Names: []string{"a", "b", "d"}},
		Skip:  func(_ *table.Schema, rangeOf func(int) table.Range) bool { return rangeOf(0).Ends.Ints[0] != 20_000 },
	}
	Must(t, scanRows(in, dag.Format{}, wanted, eachBatch(func(batch *table.Batch) error {
		for _, column := range []int{1, 0, 3} {
			_, err := batch.Column(column)
			Must(t, err)
		}
		return nil
	})))
	chunk := func(column int) format.ColumnMetaData { return footer.RowGroups[1].Columns[column].MetaData }
	Same(t, in.Reader.(*memoryFile).reads[1:], [][2]int64{
		{chunk(0).DataPageOffset, chunk(0).TotalCompressedSize + chunk(1).TotalCompressedSize},
		{chunk(3).DataPageOffset, chunk(3).TotalCompressedSize},
	})
}

// Nearly all the bytes and elements lie in a few rows.
func TestBatchesOfUnevenRowsStaySmall(t *testing.T) {
	for _, typ := range []string{"String", "List(Int8)"} {
		b := table.NewBuilder(schemaOf(t, typ))
		for v := b.Vectors[0]; b.Len < 50_000; b.Len++ {
			size := 0
			if b.Len/100 == 250 {
				size = 300_000
			}
			if typ == "String" {
				v.AppendBytes(fmt.Append(nil, b.Len, strings.Repeat("x", size)))
				continue
			}
			for range size / 8 {
				v.Children[0].AppendInt(1)
			}
			v.AppendSpan(v.Children[0].Len-size/8, v.Children[0].Len)
		}
		rows := 0
		Must(t, scanRows(inputOf(encode(t, b.Batch(), 4096, "", roomy)), dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
			v, err := batch.Column(0)
			Must(t, err)
			size := len(v.Bytes)
			for _, child := range v.Children {
				size += 8 * child.Len
			}
			if rows += batch.Len; size > 2*table.BatchBytes {
				t.Fatalf("a batch of %s has %d bytes", typ, size)
			}
			return nil
		})))
		Same(t, rows, b.Len)
	}
}

func TestNoNullsAreListedWhereThereAreNone(t *testing.T) {
	b := table.NewBuilder(schemaOf(t, "String"))
	for ; b.Len < 100; b.Len++ {
		b.Vectors[0].AppendBytes([]byte("same"))
	}
	var v table.Vector
	Must(t, scanRows(inputOf(encode(t, b.Batch(), 100, "", roomy)), dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
		return batch.Gather(0, nil, &v)
	})))
	Same(t, []int{len(v.Nulls), len(v.Codes), v.Dictionary.Len}, []int{0, 100, 1})
}

func TestALargeChunkComesInFewRequestsAndOnce(t *testing.T) {
	type row struct{ A, B int64 }
	var file bytes.Buffer
	rows := make([]row, 2_500_000)
	for i := range rows {
		rows[i] = row{int64(i), -int64(i)}
	}
	Must(t, parquet.Write(&file, rows))
	in, seen := inputOf(file.Bytes()), 0
	in.HighLatency = true
	Must(t, scanRows(in, dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
		vectors, err := batch.Columns()
		Must(t, err)
		for i := range batch.Len {
			if got := (row{vectors[0].Ints[i], vectors[1].Ints[i]}); got != rows[seen+i] {
				t.Fatalf("%s is %v", batch.Place(i), got)
			}
		}
		seen += batch.Len
		return nil
	})))
	_, footer := splitFile(t, file.Bytes())
	reads, fetched := in.Reader.(*memoryFile).reads[1:], int64(0)
	for _, read := range reads {
		fetched += read[1]
	}
	Same(t, []int64{int64(seen), int64(len(reads)), fetched}, []int64{int64(len(rows)), 4, footer.RowGroups[0].TotalCompressedSize})
}

// The footer is longer than the first read of it.
func TestColumnsOfAWideFile(t *testing.T) {
	b := table.NewBuilder(schemaOf(t, slices.Repeat([]string{"Int64"}, 2000)...))
	for i, v := range b.Vectors {
		v.AppendInt(int64(i))
	}
	b.Len = 1
	Same(t, linesIn(t, encode(t, b.Batch(), 1, "", roomy), "C1999", "missing", "c3"), []string{`{"C1999":1999,"c3":3}`})
}

func TestGathersDoNotAllocate(t *testing.T) {
	schema := schemaOf(t, "Int64", "String", "Double", "List(Int32)")
	file, batches := encode(t, madeRows(rand.New(rand.NewPCG(5, 0)), schema, 300_000), 4096, "", roomy), 0
	allocations := testing.AllocsPerRun(3, func() {
		batches = 0
		Must(t, scanRows(inputOf(file), dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
			batches++
			_, err := batch.Columns()
			return err
		})))
	})
	if allocations >= float64(batches*len(schema.Columns)) {
		t.Fatalf("%d batches took %v allocations", batches, allocations)
	}
}

// Some writers state the length of all values, and DuckDB the number of distinct ones.
func TestBatchesOfOneLongValueStaySmall(t *testing.T) {
	const length = 50_000
	file := encode(t, columnOf(t, "String", slices.Repeat([]string{strings.Repeat("x", length)}, 200)...), 100, "", roomy)
	counted := changeFooter(t, file, func(f *format.FileMetaData) {
		m := &f.RowGroups[0].Columns[0].MetaData
		m.SizeStatistics, m.Statistics.DistinctCount = format.SizeStatistics{}, 1
	})
	for _, file := range [][]byte{file, counted} {
		most := 0
		Must(t, scanRows(inputOf(file), dag.Format{}, fileformat.Wanted{}, eachBatch(func(batch *table.Batch) error {
			most = max(most, batch.Len)
			return nil
		})))
		if most == 0 || most*length > 2*table.BatchBytes {
			t.Fatalf("the largest batch has %d rows", most)
		}
	}
}
