package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"dagjob.dev/dagjob/test/corpus"
	"dagjob.dev/dagjob/test/tpch"
)

// tableJob is a query on typed tables, whose answer is Parquet.
type tableJob struct {
	name  string
	input tableInput
	scale float64
	// steps reads the folder $(IN), and saves to $(OUT).
	steps  string
	params map[string]string
	// A peer runs the sql, or else the function of functions.py.
	sql, function string
	// ordered makes the order of the rows a part of the answer.
	ordered bool
}

// tableInput is a folder that DuckDB makes from the TPC-H tables. The zero value stands for those tables themselves.
type tableInput struct {
	// name must change when anything else does, as it names the cached folder.
	name string
	// statement writes TABLE.FORMAT in the folder $(OUT).
	statement string
	// columns is the schema of a format that has none.
	columns string
}

func (in tableInput) ensure(ctx context.Context, b *bench, scale float64) (string, error) {
	named := func(name string) string { return filepath.Join(b.data, fmt.Sprintf("%s-%g", name, scale)) }
	tables, err := corpus.Cached(named("tpch"), func(folder string) error { return tpch.WriteParquet(ctx, folder, scale) })
	if err != nil || in.name == "" {
		return tables, err
	}
	return corpus.Cached(named(in.name), func(folder string) error {
		statement := strings.ReplaceAll(in.statement, "$(OUT)", strings.ReplaceAll(folder, "'", "''"))
		_, err := b.duckdb.time(ctx, request{Query: "execute", In: tables, Out: folder, SQL: statement})
		return err
	})
}

// tpchJobs takes the steps of the 22 queries from the examples.
func tpchJobs(scale float64) (all []tableJob, err error) {
	for _, q := range tpch.Queries(scale) {
		example, err := os.ReadFile("examples/tpch/" + q.Name + ".yaml")
		if err != nil {
			return nil, err
		}
		_, steps, _ := strings.Cut(string(example), "\n  steps:")
		all = append(all, tableJob{name: "tpch/" + q.Name, scale: scale, steps: steps, params: q.Params, sql: q.SQL, ordered: true})
	}
	return all, nil
}

func (j tableJob) spec(in, out string) string {
	params := map[string]string{"IN": in, "OUT": out}
	maps.Copy(params, j.params)
	// A map of strings always has a JSON form.
	text, _ := json.Marshal(params)
	return fmt.Sprintf("\n  params: %s\n  steps:%s", text, j.steps)
}

func (j tableJob) prepare(ctx context.Context, b *bench, share float64) (request, error) {
	in, err := j.input.ensure(ctx, b, j.scale*share)
	return request{Query: j.name, In: in, Out: b.output("theirs"), SQL: j.sql, Function: j.function, Columns: j.input.columns}, err
}

// timeLocally passes the flags to dagjob local, and returns the folder of the answer as well.
func (j tableJob) timeLocally(ctx context.Context, b *bench, runs int, flags ...string) (float64, string, error) {
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return 0, "", err
	}
	out := b.output(j.name)
	seconds, err := bestWriting(runs, out, func() (float64, error) {
		seconds, _, err := b.runLocal(ctx, j.name, j.spec(r.In, out), flags...)
		return seconds, err
	})
	return seconds, out, err
}

func (j tableJob) locally(ctx context.Context, b *bench) (*measured, error) {
	if b.local[j.name] == nil {
		seconds, folder, err := j.timeLocally(ctx, b, b.runs)
		if err != nil {
			return nil, err
		}
		b.local[j.name] = &measured{ours: seconds, theirs: map[*peer]float64{}, folder: folder}
	}
	return b.local[j.name], nil
}

func (j tableJob) onPeer(ctx context.Context, b *bench, p *peer, ours *measured) (float64, error) {
	if _, err := b.warmUp(ctx, p, j); err != nil {
		return 0, err
	}
	return j.checkAgainst(ctx, b, p, b.runs, ours.folder)
}

// checkAgainst times a peer on the job, and compares the answer in a folder with the peer's.
func (j tableJob) checkAgainst(ctx context.Context, b *bench, p *peer, runs int, answer string) (float64, error) {
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return 0, err
	}
	seconds, err := bestWriting(runs, r.Out, func() (float64, error) { return p.time(ctx, r) })
	if err != nil {
		return 0, err
	}
	return seconds, b.compare(ctx, comparison{answer, r.Out, j.ordered}, p.name)
}

func (b *bench) compare(ctx context.Context, c comparison, whose string) error {
	difference, err := ask[string](ctx, b.duckdb, c)
	if difference != "" {
		return fmt.Errorf("wrong answer, going by %s: %s", whose, difference)
	}
	return err
}
