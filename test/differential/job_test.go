//go:build integration

package differential_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// job is one seed's manifest. Each step that is added to it is also run in DuckDB, as a table.
type job struct {
	*testing.T
	*rand.Rand
	db    *duckDB
	seed  int
	large bool
	dir   string

	steps, sql       []string
	relations, saved []*relation
	names            int
	// anyColumnOrder is set once a select adds a field after the star of a union. The field follows the
	// columns of the first input, where SQL has it follow those of all.
	anyColumnOrder bool
}

// relation is a step's output. DuckDB's table has one more column, _place.
type relation struct {
	name       string
	step, rows int
	columns    []column
	// ordered says that the docs promise an order, which is then that of _place.
	ordered bool
	read    bool
	// ofUnion says that the rows come from a union, and that no shuffle has united their columns yet.
	ofUnion bool
}

type column struct {
	name   string
	family *family
	// anyType says that the values must be DuckDB's, but not the type that holds them.
	anyType bool
	// inexact floats may differ in their last digits, so nothing may be decided by them.
	inexact bool
}

// input is a step's from: one step, or a union.
type input struct {
	relation
	from []*relation
}

// maxColumns lets an order name them all.
const maxColumns = 13

func pick[T any](j *job, choices ...T) T { return choices[j.IntN(len(choices))] }

// some picks from least to most of the choices, in any order.
func some[T any](j *job, choices []T, least, most int) []T {
	choices = slices.Clone(choices)
	j.Shuffle(len(choices), func(a, b int) { choices[a], choices[b] = choices[b], choices[a] })
	return choices[:min(least+j.IntN(most-least+1), len(choices))]
}

func (j *job) oneIn(n int) bool { return j.IntN(n) == 0 }

func (j *job) newName(prefix string) string {
	j.names++
	return fmt.Sprint(prefix, j.names)
}

func list(items []string) string { return strings.Join(items, ", ") }

func names(columns []column) (all []string) {
	for _, c := range columns {
		all = append(all, c.name)
	}
	return all
}

func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

func exact(columns []column) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.inexact })
}

// spelled gives a column's name, sometimes in another letter case.
func (j *job) spelled(c column) string {
	if j.oneIn(8) {
		return strings.ToUpper(c.name)
	}
	return c.name
}

// add adds a step. sql must give the columns, and _place.
func (j *job) add(from []*relation, settings, sql string, columns []column, ordered bool) *relation {
	r := &relation{name: j.newName("step"), step: len(j.steps), columns: columns, ordered: ordered}
	var inputs []string
	for _, input := range from {
		input.read, inputs = true, append(inputs, input.name)
	}
	if len(from) > 0 {
		settings = fmt.Sprintf("from: [%s], %s", list(inputs), settings)
	}
	if j.oneIn(12) {
		settings += ", checkpoint: true"
	}
	sql = fmt.Sprintf("create table %s as select %s, row_number() over (order by _place) as _place from (%s);", r.name, list(names(columns)), sql)
	j.query("%s", sql)
	r.rows = j.count(r.name)
	j.steps, j.sql = append(j.steps, fmt.Sprintf("  - {name: %s, %s}", r.name, settings)), append(j.sql, sql)
	j.relations = append(j.relations, r)
	return r
}

// partitions sometimes sets a step's width.
func (j *job) partitions() string {
	return pick(j, "", "", ", partitions: 1", ", partitions: 2", ", partitions: 5")
}

// anyRelation prefers one that is recent and has rows, which makes long chains.
func (j *job) anyRelation() *relation {
	r := j.relations[len(j.relations)-1]
	if j.oneIn(2) {
		r = pick(j, j.relations...)
	}
	if r.rows == 0 && !j.oneIn(3) {
		return j.anyRelation()
	}
	return r
}

func only(r *relation) input { return input{*r, []*relation{r}} }

func (j *job) anyInput() input {
	first, second := j.anyRelation(), pick(j, j.relations...)
	if !j.oneIn(4) || first == second || first.rows+second.rows > j.maxRows() {
		return only(first)
	}
	columns, ok := unite(first.columns, second.columns)
	if !ok || len(columns) > maxColumns {
		return only(first)
	}
	sql := fmt.Sprintf("(from %s union all by name select * replace (_place + %d as _place) from %s)", first.name, first.rows, second.name)
	return input{relation{name: sql, rows: first.rows + second.rows, columns: columns, ordered: first.ordered && second.ordered, ofUnion: true}, []*relation{first, second}}
}

func unite(first, second []column) (united []column, ok bool) {
	united = slices.Clone(first)
	for _, c := range second {
		switch i := indexOf(united, c.name); {
		case i < 0:
			united = append(united, c)
		case united[i].family != c.family:
			return nil, false
		default:
			united[i].anyType, united[i].inexact = united[i].anyType || c.anyType, united[i].inexact || c.inexact
		}
	}
	return united, true
}

func (j *job) maxRows() int {
	if j.large {
		return 2 * largeRows
	}
	return 3000
}

func (j *job) generate() {
	steps := 14
	for i := range 3 {
		j.addRead(j.large && i < 2)
	}
	if j.large {
		// Whatever else is drawn, one shuffle takes a whole large table.
		steps = 8
		j.saved = append(j.saved, j.addSort(only(j.relations[0]), 0))
	}
	for range steps {
		j.addAnyStep()
	}
	for _, r := range slices.Clone(j.relations) {
		if !r.read && !slices.Contains(j.saved, r) {
			// A last select gives pushdown something to push.
			if j.oneIn(2) {
				r = j.addSelect(only(r))
			}
			j.saved = append(j.saved, r)
		}
	}
	if *everyStep {
		j.saved = j.relations
	}
	manifest := "apiVersion: dagjob.dev/v1alpha1\nkind: DAGJob\nmetadata: {name: random}\nspec:\n  params: {OUT: out}\n  store: {path: store}\n  steps:\n" + strings.Join(j.steps, "\n")
	for _, r := range j.saved {
		manifest += fmt.Sprintf("\n  - {name: save-%s, from: [%[1]s], save: {path: $(OUT)/%[1]s, format: Parquet}}", r.name)
	}
	must(j.T, os.WriteFile(filepath.Join(j.dir, "job.yaml"), []byte(manifest+"\n"), 0o666))
	must(j.T, os.WriteFile(filepath.Join(j.dir, "job.sql"), []byte(strings.Join(j.sql, "\n")), 0o666))
}
