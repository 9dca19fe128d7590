package tpch_test

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/test/tpch"
)

type row map[string]string

func (r row) number(column string) float64 {
	number, _ := strconv.ParseFloat(r[column], 64)
	return number
}

func daysBetween(from, to string) float64 {
	start, _ := time.Parse(time.DateOnly, from)
	end, _ := time.Parse(time.DateOnly, to)
	return end.Sub(start).Hours() / 24
}

func text(t *testing.T, table tpch.Table, scale float64) string {
	var all strings.Builder
	if err := table.WriteText(&all, scale); err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func rows(t *testing.T, table tpch.Table, scale float64) (all []row) {
	columns := strings.Split(table.Columns, ", ")
	for line := range strings.Lines(text(t, table, scale)) {
		r, values := row{}, strings.Split(strings.TrimSuffix(line, "\n"), "|")
		if len(values) != len(columns) {
			t.Fatalf("%s has %d columns, but a line is %q", table.Name, len(columns), line)
		}
		for i, column := range columns {
			r[strings.Fields(column)[0]] = values[i]
		}
		all = append(all, r)
	}
	return all
}

func TestSizesAndSeeds(t *testing.T) {
	want := map[string]float64{"region": 5, "nation": 25, "part": 400, "supplier": 20, "partsupp": 1600, "customer": 300, "orders": 3000, "lineitem": 12000}
	for _, table := range tpch.Tables {
		// Only the number of line items is left to chance.
		slack := map[string]float64{"lineitem": 400}[table.Name]
		if got := float64(len(rows(t, table, 0.002))); math.Abs(got-want[table.Name]) > slack {
			t.Errorf("%s has %g rows, want %g", table.Name, got, want[table.Name])
		}
		if first, second := text(t, table, 0.002), text(t, table, 0.002); first != second {
			t.Errorf("%s differs from call to call", table.Name)
		}
	}
}

func TestEachLineNamesOneOfFourSuppliersOfItsPart(t *testing.T) {
	for _, scale := range []float64{0.0001, 0.0006, 0.001, 0.003} {
		offers, suppliers := map[[2]string]bool{}, float64(len(rows(t, tpch.Supplier, scale)))
		for _, r := range rows(t, tpch.PartSupp, scale) {
			if key := r.number("ps_suppkey"); key < 1 || key > suppliers {
				t.Fatalf("scale %g has no supplier %g", scale, key)
			}
			offers[[2]string{r["ps_partkey"], r["ps_suppkey"]}] = true
		}
		if parts := len(rows(t, tpch.Part, scale)); len(offers) != 4*parts {
			t.Errorf("scale %g has %d different offers for %d parts", scale, len(offers), parts)
		}
		for _, r := range rows(t, tpch.LineItem, scale) {
			if !offers[[2]string{r["l_partkey"], r["l_suppkey"]}] {
				t.Fatalf("scale %g has no offer for %v", scale, r)
			}
		}
	}
}

func TestOrdersAgreeWithTheirLines(t *testing.T) {
	const scale, today = 0.002, "1995-06-17"
	lines, parts := map[string][]row{}, rows(t, tpch.Part, scale)
	for _, l := range rows(t, tpch.LineItem, scale) {
		lines[l["l_orderkey"]] = append(lines[l["l_orderkey"]], l)
	}
	for _, o := range rows(t, tpch.Orders, scale) {
		check := func(rule string, holds bool) {
			if !holds {
				t.Fatalf("wrong %s in %v with %v", rule, o, lines[o["o_orderkey"]])
			}
		}
		within := func(rule string, value, least, most float64) { check(rule, least <= value && value <= most) }
		total, status := 0.0, ""
		for _, l := range lines[o["o_orderkey"]] {
			total += l.number("l_extendedprice") * (1 - l.number("l_discount")) * (1 + l.number("l_tax"))
			status += l["l_linestatus"]
			within("price", l.number("l_extendedprice")-l.number("l_quantity")*parts[int(l.number("l_partkey"))-1].number("p_retailprice"), -1e-6, 1e-6)
			within("ship date", daysBetween(o["o_orderdate"], l["l_shipdate"]), 1, 121)
			within("commit date", daysBetween(o["o_orderdate"], l["l_commitdate"]), 30, 90)
			within("receipt date", daysBetween(l["l_shipdate"], l["l_receiptdate"]), 1, 30)
			check("line status", (l["l_linestatus"] == "O") == (l["l_shipdate"] > today))
			check("return flag", (l["l_returnflag"] == "N") == (l["l_receiptdate"] > today))
		}
		within("number of lines", float64(len(status)), 1, 7)
		within("total", total-o.number("o_totalprice"), -1e-6, 0.07)
		within("customer", o.number("o_custkey"), 1, 300)
		check("customer", int(o.number("o_custkey"))%3 != 0)
		check("date", "1992-01-01" <= o["o_orderdate"] && o["o_orderdate"] <= "1998-08-02")
		mixed := strings.Contains(status, "O") && strings.Contains(status, "F")
		check("status", mixed && o["o_orderstatus"] == "P" || !mixed && o["o_orderstatus"] == status[:1])
	}
}

func TestCommentsHoldWhatTheQueriesLookFor(t *testing.T) {
	for _, c := range []struct {
		table       tpch.Table
		scale       float64
		pattern     string
		least, most int
	}{
		{tpch.Supplier, 1, "Customer.*Complaints", 5, 5},
		{tpch.Supplier, 1, "Customer.*Recommends", 5, 5},
		{tpch.Orders, 0.01, "special.*requests", 100, 300},
	} {
		if got := len(regexp.MustCompile(c.pattern).FindAllString(text(t, c.table, c.scale), -1)); got < c.least || got > c.most {
			t.Errorf("%d rows of %s match %s, want %d to %d", got, c.table.Name, c.pattern, c.least, c.most)
		}
	}
}

func TestQueriesFollowTheScale(t *testing.T) {
	queries := tpch.Queries(10)
	if len(queries) != 22 {
		t.Fatalf("%d queries", len(queries))
	}
	for i, q := range queries {
		if q.Name != fmt.Sprintf("q%02d", i+1) {
			t.Errorf("query %d is called %s", i+1, q.Name)
		}
	}
	if q := queries[10]; q.Params["FRACTION"] != "0.00001000" || !strings.Contains(q.SQL, "0.00001000") {
		t.Errorf("query 11 is %+v", q)
	}
}
