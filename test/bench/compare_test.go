//go:build integration

package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestComparisonFindsEachKindOfDifference(t *testing.T) {
	const two = "values (1, 0.5::double), (2, 0.25)"
	folder, ctx := t.TempDir(), t.Context()
	duckdb := newDuckDB(folder)
	defer duckdb.close()
	noTables := t.TempDir()
	for _, c := range []struct {
		got, want  string
		ordered    bool
		difference string
	}{
		{two, two, true, ""},
		{"values (2, 0.25::double), (1, 0.5)", two, false, ""},
		{"values (2, 0.25::double), (1, 0.5)", two, true, "a row is"},
		{"values (1::bigint, 0.5000000001::double), (2, 0.25)", two, true, ""},
		{"values (1, 0.500000001::double), (2, 0.25)", two, true, "a row is"},
		{"values (1, null::double), (2, 0.25)", two, true, "a row is"},
		{"values (1, 'nan'::double), (2, 0.25)", two, true, "a row is"},
		{"values (1, 0.5::double)", two, true, "there are 1 rows, not 2"},
		{"values (1, 0.5), (2, 0.25)", two, true, "the columns are"},
		{"select 1 as a", "select 1 as b", true, "the columns are"},
		{"select 1.50 as a", "select 1.5::decimal(30, 4) as a", true, ""},
		{"select 1000000000000.0001 as a", "select 1000000000000.0002 as a", true, "a row is"},
		{"select 1 as a where false", "select 1 as a where false", true, "empty"},
		{"select null::double as a", "select null::double as a", true, "empty"},
	} {
		folders := comparison{filepath.Join(folder, "got"), filepath.Join(folder, "want"), c.ordered}
		for out, sql := range map[string]string{folders.Got: c.got, folders.Want: c.want} {
			if _, err := duckdb.time(ctx, request{In: noTables, Out: out, SQL: sql}); err != nil {
				t.Fatal(err)
			}
		}
		difference, err := ask[string](ctx, duckdb, folders)
		if err != nil || !strings.Contains(difference, c.difference) || (difference == "") != (c.difference == "") {
			t.Errorf("%s beside %s: got %q, %v; want %q", c.got, c.want, difference, err, c.difference)
		}
	}
}
