//go:build ignore

// Writes the made-up data of the examples. Run it in this folder: go run generate.go
package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var random = rand.New(rand.NewPCG(1, 2))

func main() {
	accessLogs()
	tpch()
	write("points.tsv", lines(40, func(int) string {
		x := random.Float64() * 4
		return fmt.Sprintf("%.3f\t%.3f", x, 2.5*x+random.NormFloat64()*2)
	}))
	write("links.tsv", lines(40, func(i int) string {
		const pages = 10
		// Steps of 1 to 9, all different for one page, so that no link repeats or loops.
		from := i % pages
		return fmt.Sprintf("page-%d\tpage-%d", from, (from+1+i/pages*2+random.IntN(2))%pages)
	}))
	write("reviews.jsonl", lines(60, func(i int) string {
		text := pick("The kettle", "This lamp", "My new tent") + " " + pick("works well", "broke in a week", "is too loud", "was worth it")
		return fmt.Sprintf(`{"id":%d,"text":%q}`, i, text)
	}))
	write("sales.csv", "day,shop,item,amount\n"+lines(90, func(i int) string {
		return fmt.Sprintf("2026-03-%02d,%s,%s,%s", 1+i/30, pick("north", "harbour", "market"), pick("bread", `"tea, green"`, "apples"), money(100, 3000))
	}))
}

func accessLogs() {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	var requests []string
	for range 90 {
		user, at := random.IntN(12), start.Add(time.Duration(random.IntN(70*3600))*time.Second)
		for range 1 + random.IntN(8) {
			at = at.Add(time.Duration(1+random.IntN(600)) * time.Second)
			page := pick("/", "/", "/", "/docs", "/docs", "/docs/install", "/pricing", "/blog", "/about")
			requests = append(requests, fmt.Sprintf("%s user-%02d GET %s %s\n", at.Format(time.RFC3339), user, page, pick("200", "200", "200", "200", "404")))
		}
	}
	slices.Sort(requests)
	for server := range 3 {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		for i := server; i < len(requests); i += 3 {
			w.Write([]byte(requests[i]))
		}
		w.Close()
		write(fmt.Sprintf("logs/web-%d.log.gz", server), packed.String())
	}
}

// tpch writes only the columns that the two queries use.
func tpch() {
	const customers, orders = 20, 120
	day := func(n int) string { return time.Date(1995, 1, 1+n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }
	write("tpch/customer.tbl", lines(customers, func(i int) string {
		return fmt.Sprintf("%d|%s", i+1, pick("BUILDING", "MACHINERY"))
	}))
	var items strings.Builder
	write("tpch/orders.tbl", lines(orders, func(i int) string {
		ordered := random.IntN(150)
		items.WriteString(lines(1+random.IntN(4), func(int) string {
			return fmt.Sprintf("%d|%d|%s|0.%02d|0.%02d|%s|%s|%s", i+1, 1+random.IntN(50), money(90_000, 9_000_000),
				random.IntN(11), random.IntN(9), pick("A", "N", "R"), pick("F", "O"), day(ordered+1+random.IntN(120)))
		}))
		return fmt.Sprintf("%d|%d|%s|0", i+1, 1+random.IntN(customers), day(ordered))
	}))
	write("tpch/lineitem.tbl", items.String())
}

func pick(choices ...string) string { return choices[random.IntN(len(choices))] }

func money(leastCents, mostCents int) string {
	cents := leastCents + random.IntN(mostCents-leastCents)
	return fmt.Sprintf("%d.%02d", cents/100, cents%100)
}

func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func write(path, content string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		log.Fatal(err)
	}
}
