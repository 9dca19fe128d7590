//go:build integration

package differential_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// duckDB is one Python process, which all the seeds share.
type duckDB struct {
	mu        sync.Mutex
	questions *json.Encoder
	answers   *json.Decoder
}

func startDuckDB(t *testing.T) *duckDB {
	python := exec.Command("python3", "oracle.py")
	python.Stderr = os.Stderr
	stdin, err := python.StdinPipe()
	must(t, err)
	stdout, err := python.StdoutPipe()
	must(t, err)
	must(t, python.Start())
	t.Cleanup(func() {
		must(t, stdin.Close())
		must(t, python.Wait())
	})
	return &duckDB{questions: json.NewEncoder(stdin), answers: json.NewDecoder(stdout)}
}

// query runs SQL in the job's own schema.
func (j *job) query(format string, args ...any) [][]string {
	j.Helper()
	sql := fmt.Sprintf(format, args...)
	j.db.mu.Lock()
	defer j.db.mu.Unlock()
	var answer struct {
		Rows  [][]string
		Error string
	}
	must(j.T, j.db.questions.Encode(fmt.Sprintf("create schema if not exists seed%d; use memory.seed%[1]d; %s", j.seed, sql)))
	must(j.T, j.db.answers.Decode(&answer))
	if answer.Error != "" {
		j.Fatalf("DuckDB: %s\n%s", answer.Error, sql)
	}
	return answer.Rows
}

func (j *job) count(from string) int {
	j.Helper()
	count, err := strconv.Atoi(j.query("select count(*) from %s", from)[0][0])
	must(j.T, err)
	return count
}

// asSaved gives the type that DuckDB reads from a file that holds one of its own types. A HUGEINT is
// its mix of signed and unsigned integers.
var asSaved = strings.NewReplacer("HUGEINT", "DECIMAL(20,0)", "TIMESTAMP_MS", "TIMESTAMP")

// difference says how the Parquet files of a folder differ from DuckDB's table, if they do.
func (j *job) difference(r *relation, folder string) string {
	files := fmt.Sprintf("read_parquet('%s/*.parquet', filename = true, file_row_number = true, hive_partitioning = false)", folder)
	got := j.query("describe select * exclude (filename, file_row_number) from %s", files)
	want := j.query("describe select * exclude (_place) from %s", r.name)
	if len(got) != len(want) {
		return fmt.Sprintf("the columns are %v, want %v", got, want)
	}
	if j.anyColumnOrder {
		slices.SortFunc(got, func(a, b []string) int { return indexOf(r.columns, a[0]) - indexOf(r.columns, b[0]) })
	}
	var values, exact, inexact, same []string
	for i, c := range r.columns {
		if got[i][0] != c.name || got[i][1] != asSaved.Replace(want[i][1]) && !c.anyType {
			return fmt.Sprintf("column %d is %v, want %s %s", i+1, got[i][:2], c.name, want[i][1])
		}
		value, equal := c.name, fmt.Sprintf("got.%s is not distinct from want.%[1]s", c.name)
		if got[i][1] != want[i][1] && j.count(files+" where "+c.name+" is not null") == 0 {
			value = "null as " + c.name // Nothing gives a type to untyped nulls.
		}
		if c.inexact {
			inexact = append(inexact, "round("+c.name+"::double, 6)")
			equal += fmt.Sprintf(" or isfinite(want.%s::double) and abs(got.%[1]s::double - want.%[1]s::double) <= 1e-9 * (1 + abs(want.%[1]s::double))", c.name)
		} else {
			exact = append(exact, c.name)
		}
		values, same = append(values, value), append(same, "coalesce("+equal+", false)")
	}
	gotOrder, wantOrder := "filename, file_row_number", "_place"
	if !r.ordered {
		gotOrder = list(append(exact, inexact...))
		wantOrder = gotOrder
	}
	if rows := j.count(files); rows != r.rows {
		return fmt.Sprintf("there are %d rows, want %d", rows, r.rows)
	}
	var report string
	for _, row := range j.query(`select got::varchar, want::varchar
		from (select %s, row_number() over (order by %s) as _row from %s) got
		join (select * exclude (_place), row_number() over (order by %s) as _row from %s) want using (_row)
		where not (%s) order by _row limit 3`, list(values), gotOrder, files, wantOrder, r.name, strings.Join(same, " and ")) {
		report += fmt.Sprintf("\n got %.600s\nwant %.600s", row[0], row[1])
	}
	return report
}
