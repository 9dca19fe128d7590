//go:build ignore

// Writes the made-up data of the examples. Run it in this folder: go run generate.go
// The python3 on PATH must have DuckDB, which writes the TPC-H tables.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dagjob.dev/dagjob/test/tpch"
)

var random = rand.New(rand.NewPCG(1, 2))

func main() {
	accessLogs()
	if err := errors.Join(os.MkdirAll("tpch", 0o777), tpch.WriteParquet(context.Background(), "tpch", 0.001)); err != nil {
		log.Fatal(err)
	}
	// The docs show results from the files below, so these have a seed of their own.
	random = rand.New(rand.NewPCG(0xe4ffccb4b0ae1982, 0xc17fcf940b5e458f))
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
