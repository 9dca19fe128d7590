package parquet_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/parquet"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

func TestEveryTypeComesBack(t *testing.T) {
	schema := schemaOf(t, everyType...)
	for seed, compression := range []dag.Compression{"", dag.Uncompressed, dag.Gzip, dag.Zstd, "", ""} {
		rows := madeRows(rand.New(rand.NewPCG(uint64(seed), 0)), schema, []int{30_000, 20_000, 999, 3000, 1, 0}[seed])
		file := encode(t, rows, 4096, compression, roomy)
		got, err := parquet.Format{}.Schema(inputOf(file), dag.Format{})
		Must(t, err)
		Same(t, got.Equal(schema), true)
		sameLines(t, linesIn(t, file), linesOf(t, rows))
	}
}

func TestBatchesAndMemoryDoNotChangeTheFile(t *testing.T) {
	rows := madeRows(rand.New(rand.NewPCG(7, 0)), schemaOf(t, everyType...), 25_000)
	want := encode(t, rows, rows.Len, "", roomy)
	scratch, asked := t.TempDir(), 0
	tight := fileformat.Resources{Memory: 4 << 20, TempDir: func() (string, error) { asked++; return scratch, nil }}
	Same(t, bytes.Equal(encode(t, rows, 7, "", roomy), want), true)
	Same(t, bytes.Equal(encode(t, rows, 1001, "", tight), want), true)
	Same(t, asked, 1)
	Same(t, Tree(t, scratch), nil)
}

func TestValuesThatCannotBeStoredAreRefused(t *testing.T) {
	for typ, spoil := range map[string]func(v *table.Vector){
		"Int8":          func(v *table.Vector) { v.AppendInt(128) },
		"UInt64":        func(v *table.Vector) { v.AppendInt(-1) },
		"Date":          func(v *table.Vector) { v.AppendInt(1 << 31) },
		"Decimal(3,1)":  func(v *table.Vector) { v.AppendInt(-1000) },
		"Decimal(20,0)": func(v *table.Vector) { v.AppendDecimal(decimal.FromBig(decimal.BigPower(20), 0)) },
		"String":        func(v *table.Vector) { v.AppendBytes([]byte("\xc3")) },
		"List(String)": func(v *table.Vector) {
			v.Children[0].AppendBytes(nil)
			v.Children[0].AppendBytes([]byte("\xff"))
			v.AppendSpan(0, 2)
		},
		"Map(Int32, Int32)": func(v *table.Vector) {
			v.Children[0].AppendNull()
			v.Children[1].AppendInt(1)
			v.AppendSpan(0, 1)
		},
	} {
		b := table.NewBuilder(schemaOf(t, typ))
		b.Vectors[0].AppendNull()
		spoil(b.Vectors[0])
		b.Vectors[0].AppendNull()
		b.Len = 3
		e, err := parquet.Format{}.NewRowEncoder(io.Discard, dag.Format{}, b.Schema, roomy)
		Must(t, err)
		err = e.WriteRows(b.Batch())
		WantFinal(t, err, fault.BadInput, "the "+typ+` column "c0" gets`)
		blamed, _ := errors.AsType[*record.Error](err)
		Same(t, string(blamed.Record), linesOf(t, b.Batch())[1])
	}
}

// Our pages have checksums, so only damage to the footer can change what is read.
func TestDamageToPagesNeverGivesOtherRows(t *testing.T) {
	rows := madeRows(rand.New(rand.NewPCG(3, 0)), schemaOf(t, "Int32", "String", "Boolean", "List(Struct(a Decimal(30,1), s String))"), 120)
	file, want := encode(t, rows, 100, "", roomy), linesOf(t, rows)
	pages, _ := splitFile(t, file)
	for i := range file {
		for _, bits := range []byte{0x01, 0x94} {
			damaged := bytes.Clone(file)
			damaged[i] ^= bits
			if got, err := tryLines(damaged); err != nil {
				WantFinal(t, err, fault.BadInput, "f.parquet")
			} else if i < len(pages) {
				sameLines(t, got, want)
			}
		}
	}
}
