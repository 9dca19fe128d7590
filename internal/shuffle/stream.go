package shuffle

import (
	"bufio"
	"context"
	"io"
	"sync"

	"dagjob.dev/dagjob/internal/protocol"
)

var answerBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 16<<10) }}

// stream is one holder's answer to one request. It runs ahead of its reader by what the socket,
// or the store's pipe, will hold.
type stream struct {
	// spans are those not yet read to their end.
	spans []wanted
	in    *bufio.Reader
	// end frees the stream's connection, for reuse if the whole answer was read.
	end func(whole bool)
}

func (s *stream) attach(answer io.Reader, end func(whole bool)) {
	s.in, _ = answerBuffers.Get().(*bufio.Reader)
	s.in.Reset(answer)
	s.end = end
}

func (s *stream) close() {
	if s.in != nil {
		s.end(len(s.spans) == 0)
		s.in.Reset(nil)
		answerBuffers.Put(s.in)
		s.in = nil
	}
}

// fetch is a request to a peer. It is made in the background, so that handshakes overlap.
type fetch struct {
	ctx  context.Context
	sent chan struct{}
	// These are set before sent is closed.
	conn    *peerConn
	err     error
	unwatch func() bool
}

func (f *fetch) Read(p []byte) (n int, err error) {
	<-f.sent
	if err = f.err; err == nil {
		n, err = f.conn.Read(p)
	}
	if err != nil && f.ctx.Err() != nil {
		err = context.Cause(f.ctx)
	}
	return n, err
}

// request asks a peer for the stream's spans, over an idle connection unless fresh.
func (p *peers) request(ctx context.Context, s *stream, fresh bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	f := &fetch{ctx: ctx, sent: make(chan struct{})}
	holder := p.find(protocol.ExecutorID(s.spans[0].Holder))
	if holder == nil {
		cancel(errGone)
		f.err = errGone
		close(f.sent)
		s.attach(f, func(bool) {})
		return
	}
	unwatchHolder := context.AfterFunc(holder.life, func() { cancel(errGone) })
	go f.send(p, holder, encodeRequest(s.spans), fresh)
	s.attach(f, func(whole bool) {
		if whole && f.unwatch() {
			p.keepIdle(f.conn)
		}
		unwatchHolder()
		cancel(nil)
	})
}

func (f *fetch) send(p *peers, holder *peer, request []byte, fresh bool) {
	defer close(f.sent)
	if !fresh {
		f.conn = p.takeIdle(holder)
	}
	if f.conn == nil {
		if f.conn, f.err = p.dial(f.ctx, holder); f.err != nil {
			return
		}
	}
	f.unwatch = context.AfterFunc(f.ctx, f.conn.hangUp)
	_, f.err = f.conn.Write(request)
}
