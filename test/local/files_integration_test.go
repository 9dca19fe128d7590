//go:build integration

package local_test

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/storage/s3test"
)

func TestDuckDBJoinExample(t *testing.T) {
	s := newSandbox(t)
	s.local("examples/duckdb-join.yaml")
	r := s.startProgram("python3", "-c", `
import duckdb
whole = duckdb.sql("""
    select o_orderkey, o_orderdate, count(*), sum(l_extendedprice * (1 - l_discount))
    from 'examples/data/tpch/orders.parquet' join 'examples/data/tpch/lineitem.parquet' on l_orderkey = o_orderkey
    group by all order by 1""").fetchall()
saved = duckdb.sql("from 'out/duckdb-join/*.parquet' order by 1").fetchall()
print(len(whole), saved == whole)`).finish(0)
	s.equal("rows, and whether they are those of one join", r.stdout.String(), "1500 True\n")
	s.equal("files, with _SUCCESS", len(s.files("out/duckdb-join")), 5)
}

func TestFilesInABucket(t *testing.T) {
	server := s3test.Start(t)
	bucket, err := storage.For(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	// The large object has several sections, and is saved in several parts.
	files := map[string]string{"empty": "", "deep/a b+é": "odd", "large": noise(1, 33<<20+1)}
	for i := range 20 {
		files[fmt.Sprint("small/", i)] = noise(byte(i), 100)
	}
	for name, content := range files {
		if err := storage.WriteFile(t.Context(), bucket, server.URL+"/in/"+name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	// The server sets variables, so this test cannot be parallel as those of newSandbox are.
	s := &sandbox{T: t, dir: t.TempDir(), tmp: t.TempDir()}
	s.local("--slots", "1", s.manifest(`
params: {S3: "`+server.URL+`"}
steps:
- {name: in, list: {path: $(S3)/in}}
- {name: copy, from: [in], `+copyFiles+`}
- {name: up, from: [copy], save: {path: $(S3)/out, format: Files}}
- {name: again, after: [up], list: {path: $(S3)/out}}
- {name: down, from: [again], save: {path: out, format: Files}}`))
	s.sameFiles("out", files)
}
