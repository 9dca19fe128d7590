//go:build integration

package parquet_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/table"
)

// copyThrough has a tool read a file of ours, and write it again with each of some options. The rows must
// stay the same, and lie within the ranges that the copy's statistics give.
func copyThrough(t *testing.T, tool string, types []string, options ...string) {
	rows := madeRows(rand.New(rand.NewPCG(11, 0)), schemaOf(t, slices.Concat(types, types)...), 12_000)
	root, want := t.TempDir(), linesOf(t, rows)
	var jobs []map[string]string
	for i, option := range options {
		file := encode(t, rows, 4096, []dag.Compression{"", dag.Zstd, dag.Gzip, dag.Uncompressed}[i%4], roomy)
		jobs = append(jobs, map[string]string{"source": Put(t, fmt.Sprint(root, "/", i, ".parquet"), string(file)), "target": fmt.Sprint(root, "/copy", i), "options": option})
	}
	list, err := json.Marshal(jobs)
	Must(t, err)
	python := exec.CommandContext(t.Context(), "python3", "testdata/peers.py", tool, string(list))
	python.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	if output, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, output)
	}
	for _, job := range jobs {
		t.Run(job["options"], func(t *testing.T) {
			parts, _ := filepath.Glob(job["target"] + "/*.parquet")
			file, err := os.ReadFile(append(parts, job["target"])[0])
			Must(t, err)
			sameLines(t, linesIn(t, file), want)
			checkGathers(t, rand.New(rand.NewPCG(1, 1)), inputOf(file), rows)
			checkRanges(t, file)
		})
	}
}

func checkRanges(t *testing.T, file []byte) {
	var ranges []table.Range
	known := 0
	note := func(schema *table.Schema, rangeOf func(int) table.Range) bool {
		ranges = ranges[:0]
		for column := range schema.Columns {
			ranges = append(ranges, rangeOf(column))
		}
		return false
	}
	Must(t, scanRows(inputOf(file), dag.Format{}, fileformat.Wanted{Skip: note}, eachBatch(func(batch *table.Batch) error {
		vectors, err := batch.Columns()
		for column, v := range vectors {
			r := ranges[column]
			if r.Ends != nil {
				known++
			}
			for row := range v.Len {
				if null := v.IsNull(row); null && r.NoNulls || !null && (r.OnlyNulls || r.Ends != nil && (less(v, row, r.Ends, 0) || less(r.Ends, 1, v, row))) {
					t.Fatalf("%s: the %s %s is outside its range", batch.Place(row), v.Type, v.AppendJSON(nil, row))
				}
			}
		}
		return err
	})))
	Same(t, known > 0, true)
}

func less(a *table.Vector, i int, b *table.Vector, j int) bool {
	switch {
	case a.Type.Kind.InBytes():
		return string(a.At(i)) < string(b.At(j))
	case a.Type.Kind == table.Float:
		return a.Floats[i] < b.Floats[j]
	default:
		return a.Decimal(i).Integer().Cmp(b.Decimal(j).Integer()) < 0
	}
}

func everyTypeBut(prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(everyType), func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name+".", prefix) })
	})
}

func TestCopiesThroughDuckDB(t *testing.T) {
	// DuckDB's copy of these has microseconds.
	copyThrough(t, "duckdb", everyTypeBut("Timestamp(9)", "Time(9)"), "COMPRESSION snappy", "PARQUET_VERSION v2, COMPRESSION zstd, ROW_GROUP_SIZE 4096",
		"COMPRESSION brotli", "PARQUET_VERSION v2, COMPRESSION lz4")
}

func TestCopiesThroughPandas(t *testing.T) {
	copyThrough(t, "pandas", everyType, `{}`,
		`{"compression": "lz4", "data_page_version": "2.0", "data_page_size": 2000, "dictionary_pagesize_limit": 3000}`,
		`{"compression": "gzip", "row_group_size": 5000, "store_decimal_as_integer": true, "use_compliant_nested_type": false}`,
		`{"compression": "none", "use_dictionary": false, "column_encoding": {"c3": "BYTE_STREAM_SPLIT", "c4": "BYTE_STREAM_SPLIT", "c7": "DELTA_BINARY_PACKED",
			"c9": "BYTE_STREAM_SPLIT", "c13": "BYTE_STREAM_SPLIT", "c14": "DELTA_BYTE_ARRAY", "c15": "DELTA_BYTE_ARRAY", "c16": "DELTA_LENGTH_BYTE_ARRAY"}}`)
}

func TestCopiesThroughSpark(t *testing.T) {
	copyThrough(t, "spark", everyTypeBut("Time(", "Time.", "Timestamp(9)", "LocalTimestamp(9)"), `{}`,
		`{"spark.sql.parquet.compression.codec": "lz4", "spark.sql.parquet.writeLegacyFormat": "true"}`,
		`{"spark.sql.parquet.compression.codec": "zstd", "parquet.writer.version": "v2", "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}`)
}
