package shuffle

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// maxHandshakes bounds what strangers can make the server hold.
	maxHandshakes = 64
	// acceptPause lets a shortage of descriptors pass.
	acceptPause = 50 * time.Millisecond
)

// senders are borrowed for one request, so that an idle connection holds no buffers of ours.
var senders = sync.Pool{New: func() any {
	return &sender{walker: walker{extentBytes: wireBufferBytes}, out: bufio.NewWriterSize(nil, wireBufferBytes)}
}}

func (m *Manager) accept(listener net.Listener) {
	handshakes := make(chan struct{}, maxHandshakes)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		handshakes <- struct{}{}
		go func() {
			defer func() { _ = conn.Close() }()
			err := handshake(conn.(*tls.Conn))
			<-handshakes
			for err == nil {
				err = m.answer(conn)
			}
		}()
	}
}

func handshake(conn *tls.Conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	return conn.HandshakeContext(ctx)
}

// answer serves one request. It sets no deadline, since a reader goes only as fast as its command
// does; TCP's own timeouts find a reader that is gone.
func (m *Manager) answer(conn net.Conn) error {
	spans, err := readRequest(conn)
	if err != nil {
		return err
	}
	s, _ := senders.Get().(*sender)
	defer senders.Put(s)
	s.out.Reset(conn)
	s.midExtent = false
	var files opener
	defer files.close()
	for _, span := range spans {
		block := m.disk.find(span.Task)
		file, err := files.open(block)
		if err == nil {
			err = s.sendSpan(file, &block.index, span)
		}
		if err != nil {
			s.refuse(err)
			return errors.Join(err, s.out.Flush())
		}
	}
	return s.out.Flush()
}
