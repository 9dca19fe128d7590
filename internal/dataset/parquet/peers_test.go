//go:build integration

package parquet_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
)

// duckDB runs statements, and gives the first column of the last one's rows.
func duckDB(t *testing.T, format string, args ...any) []string {
	t.Helper()
	const script = `
import duckdb, sys
for row in duckdb.execute("SET autoinstall_known_extensions = false; " + sys.argv[1]).fetchall():
    print(row[0])`
	var stderr strings.Builder
	python := exec.CommandContext(t.Context(), "python3", "-c", script, fmt.Sprintf(format, args...))
	python.Stderr = &stderr
	output, err := python.Output()
	if err != nil {
		t.Fatalf("python3 with duckdb: %v\n%s", err, &stderr)
	}
	return Lines(string(output))
}

func TestDuckDBReadsWhatIsSaved(t *testing.T) {
	s := NewSave(t.TempDir(), "A", false)
	s.Step.Format = ParquetWith(savedColumns...)
	MustSave(t, s, savedRecords, "")
	Same(t, duckDB(t, `SELECT concat_ws('|', to_json(s), i, d, b, day, epoch_ms("at"), hex(raw), typeof("at")) FROM '%s/*.parquet'`, s.Step.Path), []string{
		`"é\n"|-9223372036854775808|0.1|true|1969-12-31|1709161323500|00FF|TIMESTAMP WITH TIME ZONE`,
		`"{\"k\":1}"|100|1e+300|false|1709168523000|TIMESTAMP WITH TIME ZONE`,
		`""|TIMESTAMP WITH TIME ZONE`,
	})

	s = NewSave(t.TempDir(), "A", false, dag.Field{Path: "k"})
	s.Step.Format = dag.Format{Type: dag.CSV, Header: true, Columns: Named("v"), Compression: dag.Zstd}
	MustSave(t, s, `{"k":"a/b=c","v":"1,\"2\""}`+"\n"+`{"v":"3"}`+"\n")
	Same(t, duckDB(t, `SELECT concat(coalesce(k, 'null'), ' ', v) FROM read_csv('%s/*/*.zst', hive_partitioning = true, header = true) ORDER BY 1`, s.Step.Path),
		[]string{`a/b=c 1,"2"`, "null 3"})
}

// So many distinct strings outgrow the dictionary, and so many bytes a row group.
func TestDuckDBReadsLargeParquet(t *testing.T) {
	const count = 600_000
	var records strings.Builder
	for i := range count {
		fmt.Fprintf(&records, "%d\t%050d\n", i, i)
	}
	s := NewSave(t.TempDir(), "A", false)
	s.Step.Format = ParquetWith("n:Int64", "s:String")
	MustSave(t, s, records.String())
	Same(t, duckDB(t, `SELECT count(DISTINCT n) FROM '%[1]s/*.parquet' WHERE n = s::BIGINT
		UNION ALL SELECT num_row_groups FROM parquet_file_metadata('%[1]s/*.parquet')`, s.Step.Path), []string{fmt.Sprint(count), "2"})
	Same(t, len(ReadAll(t, s.Step.Path, ParquetWith(), 0)), count)
}

func TestParquetAgreesWithDuckDB(t *testing.T) {
	const table = `SELECT i, i %% 5 AS few, CASE WHEN i %% 3 > 0 THEN 'text ' || i END AS text, i %% 7 = 0 AS yes, i + 0.25::DOUBLE AS d,
		DATE '2020-01-01' + (i %% 999)::INTEGER AS day, md5((i %% 9)::VARCHAR)::UUID AS id, range(i %% 4) AS list,
		CASE WHEN i %% 4 > 0 THEN {'a': [{'b': nullif(i %% 3, 0)}, NULL][:i %% 3], 'm': MAP {'k': i}} END AS nested FROM range(30000) t(i)`
	want := strings.Join(duckDB(t, `SELECT to_json(r) FROM (`+table+`) r`), "\n")
	for _, options := range []string{"PARQUET_VERSION v1, COMPRESSION gzip", "PARQUET_VERSION v2, COMPRESSION lz4"} {
		path := t.TempDir() + "/f.parquet"
		duckDB(t, `COPY (`+table+`) TO '%s' (ROW_GROUP_SIZE 8192, %s)`, path, options)
		Same(t, strings.Join(ReadAll(t, path, ParquetWith(), 3), "\n"), want)
	}
}
