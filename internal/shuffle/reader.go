package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
)

// AllBuckets as a Span's Hi reads to the end of a block.
const AllBuckets = math.MaxInt32

// retryPauses come before each new try at a broken stream. The first is for a connection that
// died while idle. They are brief, as the driver can recompute the block.
var retryPauses = [...]time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}

// FetchError is an input block that is missing, damaged or out of reach.
type FetchError struct {
	Missing protocol.Missing
	Err     error
}

func (e *FetchError) Error() string {
	holder := "the store"
	if e.Missing.Block.Holder > 0 {
		holder = fmt.Sprint("executor ", e.Missing.Block.Holder)
	}
	return fmt.Sprintf("cannot read block %d of stage %d from %s: %v", e.Missing.Partition, e.Missing.Stage, holder, e.Err)
}

func (e *FetchError) Unwrap() error { return e.Err }

// Traffic adds up what a task's readers read.
type Traffic struct {
	bytes, remoteBytes, wait atomic.Int64
}

// AddTo puts the figures into a task's metrics.
func (t *Traffic) AddTo(m *events.TaskMetrics) {
	m.ShuffleReadBytes += t.bytes.Load()
	m.ShuffleRemoteBytes += t.remoteBytes.Load()
	m.FetchWaitTime += time.Duration(t.wait.Load())
}

// Reader implements block.Reader. Reads may overlap and nest.
type Reader struct {
	manager *Manager
	stage   int
	// first is the partition of blocks[0].
	first   int
	blocks  []protocol.Block
	traffic *Traffic
}

// NewReader reads a stage's blocks from partition first on.
func (m *Manager) NewReader(stage, first int, blocks []protocol.Block, traffic *Traffic) *Reader {
	return &Reader{manager: m, stage: stage, first: first, blocks: blocks, traffic: traffic}
}

// Partitions implements block.Reader.
func (r *Reader) Partitions() int { return r.first + len(r.blocks) }

// Read implements block.Reader.
func (r *Reader) Read(ctx context.Context, spans []block.Span, visit func(block.Segment) error) error {
	g := r.manager.newReading(ctx, r.traffic, visit)
	defer g.close()
	for _, span := range spans {
		if span.Partition < r.first || span.Partition >= r.Partitions() {
			return fmt.Errorf("stage %d has no block %d", r.stage, span.Partition)
		}
		at := r.blocks[span.Partition-r.first]
		if at.Holder == protocol.Nowhere || span.Lo >= span.Hi {
			continue
		}
		lo, hi := min(max(span.Lo, 0), AllBuckets), min(max(span.Hi, 0), AllBuckets)
		if err := g.add(wanted{Block: at, stage: r.stage, partition: span.Partition, lo: uint32(lo), hi: uint32(hi)}); err != nil {
			return err
		}
	}
	return g.flush()
}

// lane names a stream: a peer, or one of several that read the store side by side.
type lane struct {
	holder protocol.Holder
	number int
}

// step is a span to read from a stream or, without one, from the disk.
type step struct {
	wanted
	stream *stream
	local  *placed
}

// reading is one Read. It works through the spans in windows: all holders in a window are asked
// for their spans at once, and their answers are then read in the order of the spans.
type reading struct {
	manager *Manager
	ctx     context.Context
	traffic *Traffic
	visit   func(block.Segment) error
	// visitFailed tells the visitor's errors from our own.
	visitFailed bool
	window      []step
	streams     map[lane]*stream
	files       opener
	walker
	receiver receiver
}

var readings = sync.Pool{New: func() any {
	return &reading{streams: map[lane]*stream{}, walker: walker{extentBytes: record.BatchBytes}}
}}

func (m *Manager) newReading(ctx context.Context, traffic *Traffic, visit func(block.Segment) error) *reading {
	g, _ := readings.Get().(*reading)
	g.manager, g.ctx, g.traffic, g.visit, g.visitFailed = m, ctx, traffic, visit, false
	return g
}

func (g *reading) close() {
	g.endWindow()
	g.files.close()
	g.manager, g.ctx, g.traffic, g.visit = nil, nil, nil, nil
	if cap(g.receiver.data) > 2*storeExtentBytes {
		g.receiver.data = nil
	}
	readings.Put(g)
}

func (g *reading) endWindow() {
	for _, s := range g.streams {
		s.close()
	}
	clear(g.streams)
	clear(g.window)
	g.window = g.window[:0]
}

func (g *reading) add(span wanted) error {
	next := step{wanted: span, local: g.manager.disk.find(span.Task)}
	remote := next.local == nil && span.Holder != protocol.Holder(g.manager.self)
	via := lane{holder: span.Holder}
	if span.Holder < 0 {
		via = lane{holder: protocol.InStore, number: span.partition % storeLanes}
	}
	if len(g.window) == maxRequestSpans || remote && g.streams[via] == nil && len(g.streams) == g.manager.maxStreams {
		if err := g.flush(); err != nil {
			return err
		}
	}
	if remote {
		if g.streams[via] == nil {
			g.streams[via] = &stream{}
		}
		next.stream = g.streams[via]
		next.stream.spans = append(next.stream.spans, span)
	}
	g.window = append(g.window, next)
	return nil
}

func (g *reading) flush() error {
	defer g.endWindow()
	for via, s := range g.streams {
		if via.holder == protocol.InStore {
			g.manager.store.request(g.ctx, s)
		} else {
			g.manager.peers.request(g.ctx, s, false)
		}
	}
	for i := range g.window {
		step := &g.window[i]
		read := g.readLocal
		if step.stream != nil {
			read = g.readRemote
		}
		if err := read(step); err != nil {
			return g.explain(step.wanted, err)
		}
	}
	return nil
}

func (g *reading) explain(span wanted, err error) error {
	switch {
	case g.visitFailed:
		return err
	case g.ctx.Err() != nil:
		return context.Cause(g.ctx)
	case span.Holder < 0 && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errDamaged):
		// Computing the block again would not mend the way to the store.
		return fmt.Errorf("reading the store: %w", err)
	default:
		return &FetchError{Missing: protocol.Missing{Stage: span.stage, Partition: span.partition, Block: span.Block}, Err: err}
	}
}

func (g *reading) readLocal(s *step) error {
	file, err := g.files.open(s.local)
	if err != nil {
		return err
	}
	return g.walk(file, &s.local.index, s.lo, s.hi, func(run extent) error {
		g.receiver.data = sized(g.receiver.data, run.bytes())
		if err := readAt(file, g.receiver.data, run[0].offset); err != nil {
			return err
		}
		return g.deliver(s.partition, run, g.receiver.data)
	})
}

func (g *reading) readRemote(s *step) error {
	// A new try repeats the span from its start, so what was delivered is passed over.
	for received, delivered, tries := 0, 0, 0; ; {
		began := time.Now()
		err := g.receiver.receive(s.stream.in)
		g.traffic.wait.Add(int64(time.Since(began)))
		switch {
		case err != nil:
			if tries == len(retryPauses) || !g.retry(s, err, retryPauses[tries]) {
				return err
			}
			received, tries = 0, tries+1
		case len(g.receiver.run) == 0:
			s.stream.spans = s.stream.spans[1:]
			return nil
		case received < delivered:
			received++
		default:
			received, delivered = received+1, delivered+1
			g.traffic.remoteBytes.Add(int64(len(g.receiver.data)))
			if err := g.deliver(s.partition, g.receiver.run, g.receiver.data); err != nil {
				return err
			}
		}
	}
}

// retry asks a peer again, if that may help. The store's client has retried by itself.
func (g *reading) retry(s *step, cause error, pause time.Duration) bool {
	for _, lasting := range []error{errRefused, errGone, os.ErrDeadlineExceeded, context.DeadlineExceeded} {
		if errors.Is(cause, lasting) {
			return false
		}
	}
	if s.Holder < 0 || g.ctx.Err() != nil {
		return false
	}
	s.stream.close()
	select {
	case <-time.After(pause):
	case <-g.ctx.Done():
		return false
	}
	g.manager.peers.request(g.ctx, s.stream, true)
	return true
}

func (g *reading) deliver(partition int, run extent, data []byte) error {
	if err := g.ctx.Err(); err != nil {
		return err
	}
	g.traffic.bytes.Add(int64(len(data)))
	for _, e := range run {
		segment := data[:e.length:e.length]
		data = data[e.length:]
		if xxh3.Hash(segment) != e.sum {
			return fmt.Errorf("%w: a segment has a wrong checksum", errDamaged)
		}
		if err := g.visit(block.Segment{Partition: partition, Bucket: int(e.bucket), Data: segment}); err != nil {
			g.visitFailed = true
			return err
		}
	}
	return nil
}
