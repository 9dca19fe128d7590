package parquet_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/parquet"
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
