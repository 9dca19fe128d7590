package local_test

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/test/tpch"
)

// ranking gives "key<TAB>count" lines, the commonest first.
func ranking(counts map[string]int) (lines []string) {
	byCount := func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(counts), byCount) {
		lines = append(lines, fmt.Sprintf("%s\t%d", key, counts[key]))
	}
	return lines
}

func (s *sandbox) table(glob, separator string) (rows [][]string) {
	for _, line := range s.lines(glob) {
		rows = append(rows, strings.Split(line, separator))
	}
	return rows
}

func (s *sandbox) float(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	s.must(err)
	return number
}

func exact(text string) *big.Rat {
	number, _ := new(big.Rat).SetString(text)
	return number
}

func TestWordCountExample(t *testing.T) {
	s := newSandbox(t)
	counts := map[string]int{}
	text := strings.ToLower(strings.Join(s.lines("examples/data/books/*.txt"), " "))
	for _, word := range regexp.MustCompile("[a-z]+").FindAllString(text, -1) {
		counts[word]++
	}
	for range 2 {
		r := s.start("local", "examples/wordcount.yaml").finish(0)
		s.sameLines("counts", s.lines("out/wordcount/part-*"), ranking(counts))
		s.equal("stdout", r.stdout.String(), "commonest:\n  "+strings.Join(ranking(counts)[:5], "\n  ")+"\n")
		s.contains(r.stderr.String(), "stage 0 (lines > words > counts): Succeeded", "wordcount Succeeded")
	}
}

func TestDiamondExample(t *testing.T) {
	s := newSandbox(t)
	s.contains(s.local("examples/diamond.yaml").stderr.String(), "[report 0] evens add up to 2550, odds to 2500\n")
}

func TestLogETLExample(t *testing.T) {
	s := newSandbox(t)
	visits, times := map[string]int{}, map[string][]time.Time{}
	for _, packed := range s.files("examples/data/logs") {
		unpacked, err := gzip.NewReader(strings.NewReader(packed))
		s.must(err)
		text, err := io.ReadAll(unpacked)
		s.must(err)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); f[4] == "200" {
				at, err := time.Parse(time.RFC3339, f[0])
				s.must(err)
				visits[f[3]]++
				times[f[1]] = append(times[f[1]], at)
			}
		}
	}
	byDay := map[string][]string{}
	for user, at := range times {
		slices.SortFunc(at, time.Time.Compare)
		for start, i := 0, 1; i <= len(at); i++ {
			if i == len(at) || at[i].Sub(at[i-1]) > 30*time.Minute {
				day := at[start].Format(time.DateOnly)
				byDay[day] = append(byDay[day], fmt.Sprintf(`{"day":%q,"user":%q,"start":%q,"pages":%d}`, day, user, at[start].Format(time.RFC3339), i-start))
				start = i
			}
		}
	}
	s.equal("top pages", s.local("examples/log-etl.yaml").result("top-pages").Records, ranking(visits)[:3])
	s.sameLines("sessions", s.lines("out/log-etl/*/part-*"), slices.Concat(slices.Collect(maps.Values(byDay))...))
	for day, sessions := range byDay {
		s.sameLines(day, s.lines("out/log-etl/day="+day+"/part-*"), sessions)
	}
}

func TestSweepExample(t *testing.T) {
	s := newSandbox(t)
	points := s.table("examples/data/points.tsv", "\t")
	var bestPenalty, bestSlope float64
	leastError := math.Inf(1)
	for _, penalty := range []float64{0, 1, 3, 10, 30, 100} {
		var xy, xx, squares float64
		for i := 0; i < len(points); i += 2 {
			x, y := s.float(points[i][0]), s.float(points[i][1])
			xy, xx = xy+x*y, xx+x*x
		}
		slope := xy / (xx + penalty)
		for i := 1; i < len(points); i += 2 {
			miss := s.float(points[i][1]) - slope*s.float(points[i][0])
			squares += miss * miss
		}
		if squares < leastError {
			leastError, bestPenalty, bestSlope = squares, penalty, slope
		}
	}
	r := s.local("examples/sweep.yaml")
	s.equal("penalty", s.float(strings.Fields(r.result("winner").Records[0])[1]), bestPenalty)
	predictions := s.table("out/sweep/part-*", "\t")
	s.equal("predictions", len(predictions), len(points))
	for i, row := range predictions {
		if want := bestSlope * s.float(points[i][0]); math.Abs(s.float(row[1])-want) > 0.001 {
			t.Errorf("prediction %d is %s, want %f", i, row[1], want)
		}
	}
	s.contains(r.stderr.String(), "[notify 0] sweep ended as Succeeded\n")
}

// The benchmark's integration test compares the answers of all 22 with DuckDB's, on larger tables.
func TestTPCHExamplesRunOnTheSampleTables(t *testing.T) {
	s := newSandbox(t)
	for _, query := range tpch.Queries(1) {
		s.local("examples/tpch/" + query.Name + ".yaml")
	}

	var items strings.Builder
	s.must(tpch.LineItem.WriteText(&items, 0.001))
	counts, charges := map[string]int{}, map[string]*big.Rat{}
	for line := range strings.Lines(items.String()) {
		if item := strings.Split(line, "|"); item[10] <= "1998-09-02" {
			key := fmt.Sprintf(`"l_returnflag":%q,"l_linestatus":%q`, item[8], item[9])
			charge := new(big.Rat).Sub(exact("1"), exact(item[6]))
			charge.Mul(charge, exact(item[5])).Mul(charge, new(big.Rat).Add(exact("1"), exact(item[7])))
			counts[key]++
			charges[key] = charge.Add(charge, cmp.Or(charges[key], new(big.Rat)))
		}
	}
	var want []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		want = append(want, fmt.Sprintf(`{%s,"sum_charge":%s,"count_order":%d}`, key, charges[key].FloatString(6), counts[key]))
	}
	s.equal("query 1", s.local(s.manifest(`
steps:
- {name: saved, read: {path: out/tpch/q01, format: Parquet, columns: [l_returnflag, l_linestatus, sum_charge, count_order]}}
- {name: shown, from: [saved], take: {}}`)).result("shown").Records, want)
}

func TestPageRankExample(t *testing.T) {
	s := newSandbox(t)
	links := s.table("examples/data/links.tsv", "\t")
	degree, rank := map[string]float64{}, map[string]float64{}
	for _, link := range links {
		degree[link[0]]++
		rank[link[0]] = 1
	}
	for range 3 {
		next := map[string]float64{}
		for page := range rank {
			next[page] = 0.15
		}
		for _, link := range links {
			next[link[1]] += 0.85 * rank[link[0]] / degree[link[0]]
		}
		rank = next
	}
	s.local("examples/pagerank.yaml")
	for _, row := range s.table("out/pagerank/part-*", "\t") {
		if math.Abs(s.float(row[1])-rank[row[0]]) > 1e-9 {
			t.Errorf("%s has rank %s, want %.12f", row[0], row[1], rank[row[0]])
		}
		delete(rank, row[0])
	}
	s.equal("pages left out", rank, map[string]float64{})
}

func TestNightlyExample(t *testing.T) {
	s := newSandbox(t)
	rows, err := csv.NewReader(strings.NewReader(strings.Join(s.lines("examples/data/sales.csv")[1:], "\n"))).ReadAll()
	s.must(err)
	type key struct{ day, shop string }
	sales, totals := map[key]int{}, map[key]*big.Rat{}
	for _, row := range rows {
		k := key{row[0], row[1]}
		sales[k]++
		totals[k] = new(big.Rat).Add(cmp.Or(totals[k], new(big.Rat)), exact(row[3]))
	}
	byDay := map[string][]string{}
	for k, total := range totals {
		byDay[k.day] = append(byDay[k.day], fmt.Sprintf("%s,%d,%s", k.shop, sales[k], total.FloatString(2)))
	}
	s.local("examples/nightly/crondagjob.yaml")
	// The next night brings one more day, and leaves the others.
	s.write("tonight.csv", "day,shop,item,amount\n2026-03-04,north,bread,2.50\n")
	s.local("examples/nightly/crondagjob.yaml", "-p", "IN=tonight.csv")
	byDay["2026-03-04"] = []string{"north,1,2.50"}
	for day, want := range byDay {
		s.sameLines(day, s.lines("out/nightly/day="+day+"/part-*"), append(want, "shop,sales,total"))
	}
}
