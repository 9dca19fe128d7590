package corpus

import (
	"fmt"
	"math/rand/v2"
	"sync"
)

// The inputs that speed is tuned on.
var (
	// Text has eleven words a line, Zipf-distributed over a million.
	Text = Table{Name: "text", Rows: 6e6, Row: sentence}
	// Sortable has a key of 10 letters and a value of 88.
	Sortable = Table{Name: "sortable", Rows: 5e6, Row: pair(10, 88)}
	// Users has one line for each user that Orders names.
	Users = Table{Name: "users", Rows: 1e6, Row: func(line []byte, r *rand.Rand, i, _ int) []byte {
		return letters(fmt.Appendf(line, "u%d\t", i), r, 30)
	}}
	// Orders has ten lines a user.
	Orders = Table{Name: "orders", Rows: 10e6, Row: order(0)}
	// Events is JSON Lines, with twenty events a user.
	Events = Table{Name: "events", Rows: 4e6, Row: event(func(r *rand.Rand, _, n int) int { return r.IntN(n/20 + 1) })}
	// Sales is CSV with six columns, one of them quoted, over a thousand regions.
	Sales = Table{Name: "sales", Rows: 6e6, Header: "id,region,product,note,amount,day", Row: sale}
)

// Inputs of other shapes.
var (
	LongRecords  = Table{Name: "long", Rows: 50e3, Row: pair(10, 9988)}
	ShortRecords = Table{Name: "short", Rows: 20e6, Row: pair(4, 2)}
	FewKeys      = Table{Name: "few-keys", Rows: 4e6, Row: event(func(r *rand.Rand, _, _ int) int { return r.IntN(8) })}
	ManyKeys     = Table{Name: "many-keys", Rows: 4e6, Row: event(func(_ *rand.Rand, i, _ int) int { return i })}
	// SkewedOrders gives half of the orders to one user.
	SkewedOrders = Table{Name: "skewed-orders", Rows: 10e6, Row: order(0.5)}
	SmallFiles   = Table{Name: "small-files", Rows: 6e6, Files: 10000, Row: sentence}
	GzipText     = Table{Name: "gzip-text", Rows: 6e6, Gzip: true, Row: sentence}
)

func letters(line []byte, r *rand.Rand, n int) []byte {
	for range n {
		line = append(line, byte('a'+r.IntN(26)))
	}
	return line
}

var vocabulary = sync.OnceValue(func() [][]byte {
	r := rand.New(rand.NewPCG(7, 7))
	words := make([][]byte, 1e6)
	for i := range words {
		words[i] = letters(nil, r, 3+r.IntN(8))
	}
	return words
})

// phrase appends n words.
func phrase(line []byte, r *rand.Rand, n int) []byte {
	words := vocabulary()
	zipf := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
	for range n {
		line = append(append(line, words[zipf.Uint64()]...), ' ')
	}
	return line[:len(line)-1]
}

func sentence(line []byte, r *rand.Rand, _, _ int) []byte { return phrase(line, r, 11) }

func pair(key, value int) Row {
	return func(line []byte, r *rand.Rand, _, _ int) []byte {
		return letters(append(letters(line, r, key), '\t'), r, value)
	}
}

func order(hotShare float64) Row {
	return func(line []byte, r *rand.Rand, _, n int) []byte {
		user := r.IntN(max(1, n/10))
		if r.Float64() < hotShare {
			user = 0
		}
		return letters(fmt.Appendf(line, "u%d\t%d\t", user, r.IntN(10000)), r, 30)
	}
}

func event(user func(r *rand.Rand, i, n int) int) Row {
	return func(line []byte, r *rand.Rand, i, n int) []byte {
		line = fmt.Appendf(line, `{"ts":%d,"user":{"id":"u%d","plan":"%c"},"path":"/`, 1700000000+i, user(r, i, n), 'a'+r.IntN(26))
		line = fmt.Appendf(phrase(line, r, 1), `","bytes":%d,"agent":"`, r.IntN(100000))
		return append(letters(line, r, 24), `"}`...)
	}
}

func sale(line []byte, r *rand.Rand, i, _ int) []byte {
	line = phrase(fmt.Appendf(line, "%d,r%d,", i, r.IntN(1000)), r, 1)
	line = letters(append(letters(append(line, `,"`...), r, 20), ", "...), r, 20)
	return fmt.Appendf(line, `",%d,2025-%02d-%02d`, r.IntN(100000), 1+r.IntN(12), 1+r.IntN(28))
}
