package shuffle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

func job(store string) *protocol.Welcome {
	plan := &dag.Plan{Store: store, Stages: []dag.Stage{{Fingerprint: 0xa}, {Fingerprint: 0xb}}}
	return &protocol.Welcome{UID: "uid", Plan: plan, Slots: 1, BlockSecret: []byte("secret")}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func newManager(t testing.TB, id protocol.ExecutorID, welcome *protocol.Welcome) *Manager {
	m, err := NewManager(id, welcome, t.TempDir(), listen(t))
	check(t, err)
	t.Cleanup(m.Close)
	return m
}

func (m *Manager) asPeer() protocol.Peer {
	return protocol.Peer{ID: m.self, Address: m.listener.Addr().String()}
}

// written is the model of a block.
type written struct {
	output   protocol.Output
	segments []block.Segment
}

func write(t testing.TB, m *Manager, partition int, segments ...block.Segment) written {
	w := m.NewWriter()
	defer w.Close()
	for i := range segments {
		segments[i].Partition = partition
		check(t, w.Append(segments[i].Bucket, segments[i].Data))
	}
	output := protocol.Output{Task: protocol.TaskID(100 + partition), Partition: partition, Digest: 7, Totals: dag.Totals{Records: 3}}
	check(t, w.Finish(&output))
	return written{output, segments}
}

func (w written) at(holder protocol.Holder) protocol.Block {
	return protocol.Block{Task: w.output.Task, Holder: holder}
}

func (w written) span(lo, hi int) []block.Segment {
	chosen := slices.DeleteFunc(slices.Clone(w.segments), func(s block.Segment) bool { return s.Bucket < lo || s.Bucket >= hi })
	slices.SortStableFunc(chosen, func(a, b block.Segment) int { return cmp.Compare(a.Bucket, b.Bucket) })
	return chosen
}

func randomSegments(random *rand.Rand, count, buckets, maxBytes int) []block.Segment {
	segments := make([]block.Segment, count)
	source := rand.NewChaCha8([32]byte{byte(random.Int())})
	for i := range segments {
		segments[i] = block.Segment{Bucket: random.IntN(buckets), Data: make([]byte, 1+random.IntN(maxBytes))}
		_, _ = source.Read(segments[i].Data)
	}
	return segments
}

func read(ctx context.Context, r *Reader, spans []block.Span) (got []block.Segment, err error) {
	err = r.Read(ctx, spans, func(s block.Segment) error {
		s.Data = slices.Clone(s.Data)
		got = append(got, s)
		return nil
	})
	return got, err
}

func readAll(ctx context.Context, m *Manager, blocks ...protocol.Block) ([]block.Segment, error) {
	r := m.NewReader(0, 0, blocks, &Traffic{})
	return read(ctx, r, block.Across(r, 0, AllBuckets))
}

func expect(t *testing.T, got, want []block.Segment) {
	t.Helper()
	same := func(a, b block.Segment) bool {
		return a.Partition == b.Partition && a.Bucket == b.Bucket && bytes.Equal(a.Data, b.Data)
	}
	if !slices.EqualFunc(got, want, same) {
		t.Fatalf("read %d segments that differ from the %d written", len(got), len(want))
	}
}

func expectFetchError(t *testing.T, err error, missing protocol.Block, words string) {
	t.Helper()
	fetch, ok := errors.AsType[*FetchError](err)
	if !ok || fetch.Missing.Block != missing || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a failed fetch of %v that says %q", err, missing, words)
	}
}

func TestSpansComeInOrderFromEveryKindOfHolder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	welcome := job(t.TempDir())
	welcome.Slots = 100 // few streams, so that a Read takes several windows
	var managers []*Manager
	for id := range protocol.ExecutorID(7) {
		managers = append(managers, newManager(t, id+1, welcome))
		managers[0].Meet(managers[id].asPeer())
	}
	shapes := [][3]int{{0, 1, 1}, {1, 1, 10}, {3000, 200, 20}, {3000, 1, 20}, {20, 200, 400 << 10}, {200, 5, 3000}}
	var model []written
	var blocks []protocol.Block
	for partition := range 36 {
		shape, holder := shapes[partition%len(shapes)], managers[partition%len(managers)]
		w := write(t, holder, partition, randomSegments(random, shape[0], shape[1], shape[2])...)
		at := w.at(protocol.Holder(holder.self))
		if partition%5 == 4 {
			check(t, holder.Upload(t.Context(), []protocol.Output{w.output}))
			holder.Drop(at.Task)
			at.Holder = protocol.InStore
		} else if w.output.Bytes == 0 {
			at.Holder = protocol.Nowhere
		}
		model, blocks = append(model, w), append(blocks, at)
	}
	for range 5 {
		var spans []block.Span
		var want []block.Segment
		for range 100 {
			span := block.Span{Partition: random.IntN(len(blocks)), Lo: random.IntN(1 + random.IntN(2)*200)}
			span.Hi = span.Lo + random.IntN(100)
			spans, want = append(spans, span), append(want, model[span.Partition].span(span.Lo, span.Hi)...)
		}
		got, err := read(t.Context(), managers[0].NewReader(0, 0, blocks, &Traffic{}), spans)
		check(t, err)
		expect(t, got, want)
	}
}

func TestManyBlocksTakeFewFilesAndOneConnection(t *testing.T) {
	holder, reader := newManager(t, 1, job("")), newManager(t, 2, job(""))
	link := newProxy(t, holder, func(int32) int64 { return 1 << 40 })
	reader.Meet(link.peer)
	var blocks []protocol.Block
	var want []block.Segment
	for partition := range 2*maxRequestSpans + 1 {
		w := write(t, holder, partition, block.Segment{Data: fmt.Append(nil, partition)})
		blocks, want = append(blocks, w.at(1)), append(want, w.segments...)
	}
	got, err := readAll(t.Context(), reader, blocks...)
	check(t, err)
	expect(t, got, want)
	files, err := os.ReadDir(holder.disk.dir)
	check(t, err)
	if len(files) != 1 || link.conns.Load() != 1 {
		t.Errorf("used %d files and %d connections, want one of each", len(files), link.conns.Load())
	}
}

func TestDropFreesTheDisk(t *testing.T) {
	m := newManager(t, 1, job(""))
	w := write(t, m, 0, block.Segment{Data: make([]byte, 1<<20)})
	if m.DiskBytes() < 1<<20 {
		t.Fatalf("DiskBytes = %d", m.DiskBytes())
	}
	m.Drop(w.output.Task)
	for files := []string{""}; len(files) > 0; time.Sleep(time.Millisecond) {
		files, _ = filepath.Glob(m.disk.dir + "/*")
	}
	_, err := readAll(t.Context(), m, w.at(1))
	expectFetchError(t, err, w.at(1), "does not hold")
	if m.DiskBytes() != 0 {
		t.Errorf("DiskBytes = %d after the drop", m.DiskBytes())
	}
}

// proxy stands between a reader and a holder, and cuts each answer after so many bytes.
type proxy struct {
	peer  protocol.Peer
	conns atomic.Int32
}

func newProxy(t *testing.T, to *Manager, cutAfter func(conn int32) int64) *proxy {
	listener := listen(t)
	p := &proxy{peer: protocol.Peer{ID: to.self, Address: listener.Addr().String()}}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to.asPeer().Address)
			if err != nil {
				return
			}
			limit := cutAfter(p.conns.Add(1))
			go func() { _, _ = io.Copy(far, near); _, _ = far.Close(), near.Close() }()
			go func() {
				// A negative limit falls silent instead of hanging up.
				if _, _ = io.CopyN(near, far, max(limit, -limit)); limit > 0 {
					_ = near.Close()
				}
			}()
		}
	}()
	return p
}

func TestBrokenFetches(t *testing.T) {
	holder := newManager(t, 1, job(""))
	w := write(t, holder, 0, randomSegments(rand.New(rand.NewPCG(3, 4)), 100, 3, 20<<10)...)
	through := func(cutAfter func(int32) int64) *Manager {
		reader := newManager(t, 2, job(""))
		reader.Meet(newProxy(t, holder, cutAfter).peer)
		return reader
	}
	silent := func(int32) int64 { return -200 << 10 }

	t.Run("a cut is resumed without repeating a segment", func(t *testing.T) {
		got, err := readAll(t.Context(), through(func(conn int32) int64 { return int64(conn) * 500 << 10 }), w.at(1))
		check(t, err)
		expect(t, got, w.span(0, 3))
	})
	t.Run("cuts without end fail", func(t *testing.T) {
		_, err := readAll(t.Context(), through(func(int32) int64 { return 100 << 10 }), w.at(1))
		expectFetchError(t, err, w.at(1), "executor 1")
	})
	t.Run("silence times out", func(t *testing.T) {
		reader := through(silent)
		reader.peers.timeout = 50 * time.Millisecond
		_, err := readAll(t.Context(), reader, w.at(1))
		expectFetchError(t, err, w.at(1), "timeout")
	})
	t.Run("a lost holder ends a fetch under way, and the next", func(t *testing.T) {
		reader := through(silent)
		r := reader.NewReader(0, 0, []protocol.Block{w.at(1)}, &Traffic{})
		for range 2 {
			err := r.Read(t.Context(), block.Across(r, 0, 3), func(block.Segment) error { reader.Lose(1); return nil })
			expectFetchError(t, err, w.at(1), "gone")
		}
	})
	t.Run("cancelling and a visitor's error are not failed fetches", func(t *testing.T) {
		r := through(silent).NewReader(0, 0, []protocol.Block{w.at(1)}, &Traffic{})
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := r.Read(ctx, block.Across(r, 0, 3), func(block.Segment) error { cancel(); return nil })
		refused := r.Read(t.Context(), block.Across(r, 0, 3), func(block.Segment) error { return io.ErrShortWrite })
		if fmt.Sprint(cancelled, refused) != fmt.Sprint(context.Canceled, io.ErrShortWrite) {
			t.Errorf("got %v and %v", cancelled, refused)
		}
	})
	t.Run("a block that the holder lacks is named", func(t *testing.T) {
		absent := protocol.Block{Task: 999, Holder: 1}
		_, err := readAll(t.Context(), through(func(int32) int64 { return 1 << 40 }), w.at(1), absent)
		expectFetchError(t, err, absent, "does not hold")
	})
}

func TestAnotherDAGJobIsRefused(t *testing.T) {
	holder := newManager(t, 1, job(""))
	w := write(t, holder, 0, block.Segment{Data: []byte("private")})
	other := job("")
	other.BlockSecret = []byte("another secret")
	stranger := newManager(t, 2, other)
	// It trusts the holder, so that the refusal seen is the holder's.
	stranger.peers.identity = stranger.peers.identity.Clone()
	stranger.peers.identity.RootCAs = holder.peers.identity.RootCAs
	stranger.Meet(holder.asPeer())
	got, err := readAll(t.Context(), stranger, w.at(1))
	expectFetchError(t, err, w.at(1), "executor 1")
	expect(t, got, nil)
}

func TestDamageIsFound(t *testing.T) {
	const dataBytes = 100 << 10
	for name, damage := range map[string]func([]byte) []byte{
		"segment":    func(b []byte) []byte { b[5]++; return b },
		"index":      func(b []byte) []byte { b[dataBytes]++; return b },
		"truncation": func(b []byte) []byte { return b[:10] },
	} {
		t.Run(name, func(t *testing.T) {
			holder, reader := newManager(t, 1, job("")), newManager(t, 2, job(""))
			reader.Meet(holder.asPeer())
			w := write(t, holder, 0, block.Segment{Data: make([]byte, dataBytes)})
			path := holder.disk.find(w.output.Task).file.path
			content, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, damage(content), 0o600))
			for _, m := range []*Manager{holder, reader} {
				_, err := readAll(t.Context(), m, w.at(1))
				expectFetchError(t, err, w.at(1), "damaged")
			}
		})
	}
}

func TestPulledBlocksOutliveTheirWriter(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	from, to := newManager(t, 1, job("")), newManager(t, 2, job(""))
	to.Meet(from.asPeer())
	a, empty, b := write(t, from, 0, randomSegments(random, 300, 9, 2000)...), write(t, from, 1), write(t, from, 2, randomSegments(random, 2, 9, 9)...)
	check(t, to.Pull(t.Context(), 1, []protocol.Output{b.output, empty.output, a.output}))
	to.Lose(1)
	got, err := readAll(t.Context(), to, a.at(2), empty.at(protocol.Nowhere), b.at(2))
	check(t, err)
	expect(t, got, append(a.span(0, 9), b.span(0, 9)...))
}
