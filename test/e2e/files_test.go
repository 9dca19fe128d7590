//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// filesSpec scatters large and small files from one pool to another, and gathers them back. It allows
// no retries, so a lost pod that is charged to a task fails the test.
const filesSpec = `
pools: [{name: first, slots: 1, max: 1}, {name: second, slots: 1, max: 1}]
steps:
- {name: numbers, range: {end: 4}}
- name: make
  from: [numbers]
  retries: 0
  run:
    script: |
      n=$($DATA/step); mkdir "$DAGJOB_OUTPUTS/$n"; cd "$DAGJOB_OUTPUTS/$n"
      seq $n 200000 >large; echo $n >small; chmod +x small
- {name: halves, items: [head, tail]}
- {name: pieces, from: [make], groupFiles: {each: halves}}
- name: cut
  from: [pieces]
  pool: second
  retries: 0
  run:
    files: true
    script: |
      key=$($DATA/step); n=${key%/*}; mkdir "$DAGJOB_OUTPUTS/$n"; test -x "$DAGJOB_FILES/$n/small"
      ${key#*/} -n 100000 "$DAGJOB_FILES/$n/large" >"$DAGJOB_OUTPUTS/$DAGJOB_KEY"
- {name: gathered, from: [cut], groupFiles: {}}
- name: merge
  from: [gathered]
  retries: 0
  run:
    files: true
    script: cat "$DAGJOB_FILES"/*/* >"$DAGJOB_OUTPUTS/$($DATA/step).txt"
- {name: out, from: [merge], save: {path: $(DATA)/out, format: Files}}
`

func TestFilesSurviveAPodKilledInEachPool(t *testing.T) {
	e := parallel(t)
	e.hold("make", 2)
	e.hold("cut", 3)
	j := e.submit("files", filesSpec)
	for _, step := range []string{"make", "cut"} {
		victim := j.awaitHeld(step, 1)[0]
		e.forceDelete(victim.pod)
		e.release(step)
		j.awaitRerun(victim)
	}
	j.succeeds()
	want := e.run("", "sh", "-c", "seq 3 100002; seq 100001 200000")
	if saved := e.saved(e.path("out")); len(saved) != 4 || saved["3.txt"] != want {
		t.Errorf("%d files were saved, and 3.txt has %d bytes; want 4 and %d", len(saved), len(saved["3.txt"]), len(want))
	}
	j.equalsLocalRun()
}

func TestSamplesExample(t *testing.T) {
	e := parallel(t)
	const example = "examples/samples.yaml"
	e.check(os.CopyFS(e.path("samples"), os.DirFS("examples/data/samples")))
	e.dagjob("submit", example, "-p", "IN=/data/samples", "-p", "OUT=/data/out", "-p", "ALIGN_IMAGE="+cluster.Busybox, "-p", "CALL_IMAGE="+cluster.Busybox, "--wait")
	out := filepath.Join(t.TempDir(), "out")
	e.run("", cli, "local", example, "-p", "OUT="+out)
	e.sameBytes(e.path("out"), out)
}

// packDuckDB loads an image of the Python in the folder $2, with DuckDB and no other package.
const packDuckDB = `root=$(mktemp -d) && trap 'rm -rf "$root"' EXIT && chmod 755 "$root"
lib=$("$2/python3" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
programs="$2/python3 /usr/bin/env $lib/lib-dynload/*.so $lib/site-packages/_duckdb*.so"
tar -ch --exclude=site-packages --exclude='config-*' --exclude=test "$lib" 2>/dev/null | tar -x -C "$root"
cp -RL --parents "$2/python3" /usr/bin/env "$lib"/site-packages/*duckdb* "$root"
for library in $(ldd $programs | grep -o ' /[^ ]* (\|	/[^ ]* (' | tr -d ' \t(' | xargs realpath -s | sort -u); do cp -L --parents "$library" "$root"; done
ln -s "$2/python3" "$root/usr/bin/python3"
"$0" image "$1" "$root"`

func TestDuckDBJoinExample(t *testing.T) {
	if cluster.Script == "" {
		t.Skip("only hack/cluster.sh can make an image of this machine's DuckDB")
	}
	e := parallel(t)
	const example, image = "examples/duckdb-join.yaml", "local.test/duckdb:1"
	peers := strings.TrimSpace(e.run("", "hack/install.sh", "peers"))
	e.run("", "sh", "-ec", packDuckDB, cluster.Script, image, peers)
	e.check(os.CopyFS(e.path("tpch"), os.DirFS("examples/data/tpch")))
	e.dagjob("submit", example, "-p", "IN=/data/tpch", "-p", "OUT=/data/out", "-p", "IMAGE="+image, "--wait")
	out := filepath.Join(t.TempDir(), "out")
	e.run("", "env", "PATH="+peers+":"+os.Getenv("PATH"), cli, "local", example, "-p", "OUT="+out)
	e.sameBytes(e.path("out"), out)
}
