//go:build integration

package main

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// smallScale is about the least at which every TPC-H query finds something. The comparison refuses an empty answer.
const smallScale = 0.05

// patience only ends a run that hangs.
const patience = 2 * time.Minute

func TestAnswersEqualDuckDBs(t *testing.T) {
	t.Chdir("../..")
	b := newBench(options{runs: 1, data: t.TempDir(), cli: filepath.Join(t.TempDir(), "dagjob")})
	defer b.close()
	if output, err := exec.Command("go", "build", "-o", b.cli, "./cmd/dagjob").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	jobs, err := tpchJobs(smallScale)
	if err != nil || len(jobs) != 22 {
		t.Fatalf("%d queries: %v", len(jobs), err)
	}
	for function, words := range map[string]string{
		"vectorised": "len(string_split(o_comment, ' '))",
		"loop":       "len(regexp_extract_all(o_comment, '[^ ]+'))",
	} {
		j := pythonJob(function, smallScale)
		j.function, j.sql = "", "select o_orderkey, o_custkey, o_comment, "+words+" as words from orders"
		jobs = append(jobs, j)
	}
	// One session of DuckDB serves all the subtests.
	ctx := t.Context()
	for _, j := range append(jobs, untunedJobs(smallScale)...) {
		t.Run(j.name, func(t *testing.T) {
			patient, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			_, answer, err := j.timeLocally(patient, b, 1)
			if err == nil {
				_, err = j.checkAgainst(ctx, b, b.duckdb, 1, answer)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
