//go:build integration

package transform

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
)

// sqlTable makes two partitions of two text columns and an integer one, all with nulls, and the
// SQL that loads the same rows.
func sqlTable(g generator, name string) (partitioned, string) {
	input, script := make(partitioned, 2), fmt.Sprintf("create table %s (a text, b text, n integer);\n", name)
	for i := range 1 + g.IntN(120) {
		cells := []string{fmt.Sprint("k", g.IntN(25)), pick(g, "x", "X", "y", "10", "9"), strconv.Itoa(g.IntN(2000) - 1000)}
		for c := range cells {
			if g.IntN(6) == 0 {
				cells[c] = ""
			}
		}
		input[i%2] = append(input[i%2], strings.Join(cells, "\t"))
		script += fmt.Sprintf("insert into %s values (nullif('%s', ''), nullif('%s', ''), nullif('%s', ''));\n", name, cells[0], cells[1], cells[2])
	}
	return input, script
}

func sqlite(t *testing.T, script string) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sqlite3", "-bail", "-list", "-noheader", "-separator", "\t", ":memory:")
	command.Stdin = strings.NewReader(script + ";\n")
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("sqlite3: %v\n%s", err, out)
	}
	rows := strings.Split(string(out), "\n")
	return sorted(rows[:len(rows)-1])
}

// roundMean prints the last column to six places. SQLite rounds halves away from zero, so both
// sides are rounded here.
func roundMean(rows []string) []string {
	for i, row := range rows {
		last := strings.LastIndexByte(row, '\t') + 1
		if mean, err := strconv.ParseFloat(row[last:], 64); err == nil {
			rows[i] = fmt.Sprintf("%s%.6f", row[:last], mean)
		}
	}
	return sorted(rows)
}

func TestAgreesWithSQLite(t *testing.T) {
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			g := generator{Rand: rand.New(rand.NewPCG(seed, 2))}
			l, loadLeft := sqlTable(g, "l")
			r, loadRight := sqlTable(g, "r")
			for _, kind := range joinTypes {
				query := fmt.Sprintf("select coalesce(l.a, r.a), coalesce(l.b, r.b), l.n, r.n from l %s join r on l.a = r.a and l.b = r.b", kind)
				if negation, filters := map[dag.JoinType]string{dag.JoinSemi: "", dag.JoinAnti: "not"}[kind]; filters {
					query = "select * from l where " + negation + " exists (select 1 from r where l.a = r.a and l.b = r.b)"
				}
				step, c := joinStep(kind, columns(1, 2), columns(1, 2), ""), g.conditions()
				step.Partitions, c.lookupWeight = g.width(), pick[int64](g, 0, 1)
				equal(t, sqlite(t, loadLeft+loadRight+query), sorted(mustRun(t, step, c, l, r).Output.flat()))
			}
			const computes = "count(*), min(b), max(b), count(n), sum(n), min(n), max(n), avg(n)"
			for query, key := range map[string][]dag.Field{
				"select " + computes + " from l":                     nil,
				"select a, " + computes + " from l group by a":       columns(1),
				"select b, a, " + computes + " from l group by a, b": columns(2, 1),
			} {
				step := aggregateStep(key, dag.Field{Column: 3}, allOps...)
				step.Compute = append([]dag.Compute{{Op: dag.OpCount}, {Op: dag.OpMin, Field: second}, {Op: dag.OpMax, Field: second}}, step.Compute...)
				equal(t, roundMean(sqlite(t, loadLeft+query)), roundMean(mustRun(t, step, g.conditions(), l).Output.flat()))
			}
		})
	}
}
