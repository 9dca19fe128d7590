//go:build integration

package local_test

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/storage/buckettest"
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

func TestFilesInABucket(t *testing.T) { buckettest.Each(t, testFilesInABucket) }

func testFilesInABucket(t *testing.T, url string) {
	bucket, err := storage.For(url)
	if err != nil {
		t.Fatal(err)
	}
	// The large object has several sections, and is saved in several parts.
	files := map[string]string{"empty": "", "deep/a b+é": "odd", "large": noise(1, 33<<20+1)}
	for i := range 20 {
		files[fmt.Sprint("small/", i)] = noise(byte(i), 100)
	}
	for name, content := range files {
		if err := storage.WriteFile(t.Context(), bucket, url+"/in/"+name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	// The server sets variables, so this test cannot be parallel as those of newSandbox are.
	s := &sandbox{T: t, dir: t.TempDir(), tmp: t.TempDir()}
	s.local("--slots", "1", s.manifest(`
params: {BUCKET: "`+url+`"}
steps:
- {name: in, list: {path: $(BUCKET)/in}}
- {name: copy, from: [in], `+copyFiles+`}
- {name: up, from: [copy], save: {path: $(BUCKET)/out, format: Files}}
- {name: again, after: [up], list: {path: $(BUCKET)/out}}
- {name: down, from: [again], save: {path: out, format: Files}}`))
	s.sameFiles("out", files)

	// The first task ends only once the file of the second has been fetched.
	s.local("--slots", "1", "--executors", "1", s.manifest(`
steps:
- {name: in, list: {path: "`+url+`/in/small"}}
- name: wait
  from: [in]
  timeoutSeconds: 120
  retries: 0
  run:
    files: true
    script: |
      [ "$DAGJOB_PARTITION" = 0 ] || exit 0
      until [ -e "$DAGJOB_FILES"/../ahead-*/1 ]; do sleep 0.05; done`))
}
