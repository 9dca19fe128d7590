package keyed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type pair struct{ key, value string }

func options(t *testing.T, memory int64) Options {
	dir := t.TempDir()
	return Options{Memory: memory, TempDir: func() (string, error) { return dir, nil }, Canceled: t.Context().Err, Spilled: new(int64)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect(into *[]pair) Visit {
	return func(key, value []byte) error {
		*into = append(*into, pair{string(key), string(value)})
		return nil
	}
}

// shapes are kinds of keys that take a radix sort down its different paths.
var shapes = map[string]func(r *rand.Rand, i int) string{
	"random":     func(r *rand.Rand, _ int) string { return strconv.FormatUint(r.Uint64()>>r.IntN(64), 36) },
	"repeated":   func(r *rand.Rand, _ int) string { return strconv.Itoa(r.IntN(6000)) },
	"descending": func(_ *rand.Rand, i int) string { return fmt.Sprintf("%09d", 1e8-i/3) },
	"zeros":      func(r *rand.Rand, _ int) string { return strings.Repeat("\x00", r.IntN(20)) },
	"staircase":  func(r *rand.Rand, _ int) string { return strings.Repeat("a", r.IntN(400)) + "b"[:r.IntN(2)] },
	"shared prefixes": func(r *rand.Rand, _ int) string {
		return fmt.Sprintf("https://example.test/%d/a/long/path/%d", r.IntN(3), r.IntN(9000))
	},
	"some long": func(r *rand.Rand, i int) string {
		if i%5000 == 4999 {
			return strings.Repeat("x", r.IntN(2*slabBytes))
		}
		return strconv.Itoa(r.IntN(1e5))
	},
}

func forShapes(t *testing.T, test func(t *testing.T, input []pair, memory int64)) {
	t.Parallel()
	for name, shape := range shapes {
		r, input := rand.New(rand.NewPCG(1, 2)), make([]pair, 15_000)
		for i := range input {
			input[i] = pair{shape(r, i), strconv.Itoa(i)}
		}
		for _, memory := range []int64{100 << 10, 64 << 20} {
			t.Run(fmt.Sprint(name, "/", memory), func(t *testing.T) { test(t, input, memory) })
		}
	}
}

func stablySorted(input []pair) []pair {
	return slices.SortedStableFunc(slices.Values(input), func(a, b pair) int { return strings.Compare(a.key, b.key) })
}

func checkSorter(t *testing.T, o Options, input, want []pair) {
	t.Helper()
	s := NewSorter(o)
	defer s.Close()
	for _, p := range input {
		check(t, s.Add([]byte(p.key), []byte(p.value)))
	}
	for pass := range 2 {
		var got []pair
		check(t, s.Each(collect(&got)))
		if !slices.Equal(got, want) {
			t.Fatalf("pass %d with limit %d: the %d entries differ from the %d wanted", pass, o.Limit, len(got), len(want))
		}
	}
}

func TestSorterIsStable(t *testing.T) {
	forShapes(t, func(t *testing.T, input []pair, memory int64) {
		o, want := options(t, memory), stablySorted(input)
		checkSorter(t, o, input, want)
		if spilled := *o.Spilled > 0; spilled != (memory < 1<<20) {
			t.Errorf("spilled %d bytes", *o.Spilled)
		}
		for _, o.Limit = range []int64{1, 700, 5000} {
			checkSorter(t, o, input, want[:o.Limit])
		}
	})
}

func TestCursorsWalkSideBySide(t *testing.T) {
	forShapes(t, func(t *testing.T, input []pair, memory int64) {
		s := NewSorter(options(t, memory))
		defer s.Close()
		for _, p := range input {
			check(t, s.Add([]byte(p.key), []byte(p.value)))
		}
		var cursors [2]*Cursor
		var got [2][]pair
		for i := range cursors {
			var err error
			cursors[i], err = s.Cursor()
			check(t, err)
			defer cursors[i].Close()
		}
		// The first takes two steps for each of the second's, and goes on stepping past the end.
		for step := range 3 * (len(input) + 1) {
			i := step % 3 / 2
			if check(t, cursors[i].Step()); cursors[i].Valid {
				got[i] = append(got[i], pair{string(cursors[i].Key), string(cursors[i].Value)})
			}
		}
		if want := stablySorted(input); !slices.Equal(got[0], want) || !slices.Equal(got[1], want) {
			t.Fatalf("the cursors gave %d and %d entries, which differ from the %d wanted", len(got[0]), len(got[1]), len(want))
		}
	})
}

func TestTableNumbersKeysAsTheyFirstCome(t *testing.T) {
	forShapes(t, func(t *testing.T, input []pair, _ int64) {
		var table Table
		defer table.Reset()
		want := map[string]int32{}
		for some := range slices.Chunk(input, 700) {
			var keys List
			for _, p := range some {
				keys.Add([]byte(p.key))
			}
			for i, number := range table.Find(nil, &keys) {
				if _, known := want[some[i].key]; !known {
					want[some[i].key] = int32(len(want))
				}
				if number != want[some[i].key] || string(table.Keys.At(int(number))) != some[i].key {
					t.Fatalf("key %.20q has the number %d, want %d", some[i].key, number, want[some[i].key])
				}
			}
		}
	})
}

type appendFunc func(bucket int, segment []byte) error

func (f appendFunc) Append(bucket int, segment []byte) error { return f(bucket, segment) }

func TestScatterKeepsEachKeyInOrderInItsBucket(t *testing.T) {
	const buckets = 1_000_000
	forShapes(t, func(t *testing.T, input []pair, memory int64) {
		var got []pair
		s := NewScatter(appendFunc(func(bucket int, segment []byte) error {
			return ReadSegment(segment, func(key, value []byte) error {
				if want := Bucket(Hash(key), buckets); bucket != want {
					return fmt.Errorf("key %.20q is in bucket %d, not %d", key, bucket, want)
				}
				return collect(&got)(key, value)
			})
		}), memory)
		defer s.Close()
		for _, p := range input {
			check(t, s.Add(Bucket(Hash([]byte(p.key)), buckets), []byte(p.key), []byte(p.value)))
		}
		check(t, s.Flush())
		if !slices.Equal(stablySorted(got), stablySorted(input)) || s.Written() != int64(len(got)) {
			t.Fatalf("%d entries, counted as %d, are not the input in its order", len(got), s.Written())
		}
	})
}

func TestSorterKeepsFewFilesOpen(t *testing.T) {
	open := func() int {
		dir, err := os.Open("/dev/fd")
		check(t, err)
		names, err := dir.Readdirnames(0)
		check(t, errors.Join(err, dir.Close()))
		return len(names)
	}
	o, most := options(t, 1), 0
	before := open()
	o.Canceled = func() error {
		most = max(most, open())
		return nil
	}
	var input []pair
	for i := range 100 {
		input = append(input, pair{key: strconv.Itoa(i)})
	}
	checkSorter(t, o, input, stablySorted(input))
	if after := open(); most != before+2 || after != before {
		t.Errorf("%d files were open before, %d at most and %d after", before, most, after)
	}
}

func TestSorterStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := options(t, 1)
	o.Canceled = ctx.Err
	s := NewSorter(o)
	defer s.Close()
	check(t, s.Add([]byte("a"), nil))
	cancel()
	if err := s.Each(collect(new([]pair))); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	err := ReadSegment([]byte{formatVersion + 1, 0, 0}, collect(new([]pair)))
	if err == nil || !strings.Contains(err.Error(), "format version 3") {
		t.Fatalf("got %v", err)
	}
}

// FuzzSegment checks that any bytes are read without a panic, and that what is read can be written.
func FuzzSegment(f *testing.F) {
	f.Add([]byte("\x01\x01\x02kvv\x00\x00"))
	f.Add([]byte("\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01"))
	f.Add([]byte("\x01\x05\x05cut"))
	f.Add(appendEntry([]byte{formatVersion}, make([]byte, 200), []byte("v")))
	f.Fuzz(func(t *testing.T, segment []byte) {
		var first, second []pair
		if ReadSegment(segment, collect(&first)) != nil {
			return
		}
		w := NewWriter(appendFunc(func(_ int, segment []byte) error { return ReadSegment(segment, collect(&second)) }))
		for _, p := range first {
			check(t, w.Add(0, []byte(p.key), []byte(p.value)))
		}
		check(t, w.Flush())
		if !slices.Equal(first, second) {
			t.Fatalf("%q came back as %q", first, second)
		}
	})
}
