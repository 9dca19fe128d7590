package keyed

import (
	"bytes"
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

// firstAndLast is associative, shows the order of its calls, and changes the size of a value.
func firstAndLast(older, newer []byte) []byte {
	first, _, _ := bytes.Cut(older, []byte("-"))
	return fmt.Appendf(nil, "%s-%s", first, newer[bytes.IndexByte(newer, '-')+1:])
}

func combined(input []pair) (out []pair) {
	for _, p := range stablySorted(input) {
		if n := len(out) - 1; n >= 0 && out[n].key == p.key {
			out[n].value = string(firstAndLast([]byte(out[n].value), []byte(p.value)))
		} else {
			out = append(out, p)
		}
	}
	return out
}

func TestSorterCombinesInOrder(t *testing.T) {
	forShapes(t, func(t *testing.T, input []pair, memory int64) {
		o := options(t, memory)
		o.Combine = firstAndLast
		checkSorter(t, o, input, combined(input))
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
		}), memory, firstAndLast)
		defer s.Close()
		for _, p := range input {
			hash := Hash([]byte(p.key))
			_, err := s.Merge(Bucket(hash, buckets), hash, []byte(p.key), []byte(p.value))
			check(t, err)
		}
		check(t, s.Flush())
		if !slices.Equal(combined(got), combined(input)) || s.Written() != int64(len(got)) {
			t.Fatalf("%d entries, counted as %d, do not combine as the input does", len(got), s.Written())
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
	if err == nil || !strings.Contains(err.Error(), "format version 2") {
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
