// Package tpch makes the eight tables of the TPC-H benchmark by the rules of its specification, and
// holds the 22 queries as SQL. The rows are seeded, and differ from those of the official generator.
package tpch

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"

	"github.com/zeebo/xxh3"
)

//go:embed to_parquet.py
var toParquet string

// Table is one of the eight tables.
type Table struct {
	Name string
	// Columns gives each column's name and SQL type.
	Columns string
	rows    func(w *rowWriter, n sizes)
}

// sizes holds the numbers that depend on the scale.
type sizes struct{ suppliers, parts, customers, orders, clerks int }

func sizesAt(scale float64) sizes {
	scaled := func(rows float64) int { return max(suppliersOfPart, int(rows*scale+0.5)) }
	return sizes{suppliers: scaled(10e3), parts: scaled(200e3), customers: scaled(150e3), orders: scaled(1500e3), clerks: scaled(1e3)}
}

// WriteText writes a line for each row, with | between the values. Scale 1 is about 1 GB in all.
func (t Table) WriteText(out io.Writer, scale float64) error {
	w := &rowWriter{out: bufio.NewWriterSize(out, 256<<10)}
	t.rows(w, sizesAt(scale))
	return w.out.Flush()
}

// WriteParquet has DuckDB write TABLE.parquet for each table, with its default settings.
// The python3 on PATH must have the duckdb module.
func WriteParquet(ctx context.Context, folder string, scale float64) error {
	for _, t := range Tables {
		var stderr bytes.Buffer
		duckdb := exec.CommandContext(ctx, "python3", "-c", toParquet, t.Columns, filepath.Join(folder, t.Name+".parquet"))
		duckdb.Stderr = &stderr
		text, err := duckdb.StdinPipe()
		if err != nil {
			return err
		}
		if err := duckdb.Start(); err != nil {
			return err
		}
		if err := errors.Join(t.WriteText(text, scale), text.Close(), duckdb.Wait()); err != nil {
			return fmt.Errorf("writing %s with DuckDB: %w\n%s", t.Name, err, &stderr)
		}
	}
	return nil
}

// random is a seeded source of values. Each name gives another sequence.
type random struct{ *rand.Rand }

func newRandom(name string) random { return random{rand.New(rand.NewPCG(7, xxh3.HashString(name)))} }

// between includes both ends.
func (r random) between(least, most int) int { return least + r.IntN(most-least+1) }

func (r random) oneOf(choices []string) string { return choices[r.IntN(len(choices))] }
