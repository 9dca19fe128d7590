package shuffle

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"dagjob.dev/dagjob/internal/protocol"
)

const (
	// dialTimeout covers the handshake with a holder whose cores are all busy.
	dialTimeout = protocol.HeartbeatTimeout
	// progressTimeout ends a fetch from a holder that the driver hears and we do not. A holder
	// that is dead is reported Gone sooner.
	progressTimeout = 3 * protocol.HeartbeatTimeout
	// maxIdleConns bounds the connections kept for the next fetch, to all peers together.
	maxIdleConns = 128
)

var errGone = errors.New("the executor is gone")

type peer struct {
	address string
	// life ends when the peer is gone.
	life context.Context
	end  context.CancelFunc
}

// peerConn is a connection whose reads and writes fail after long without progress.
type peerConn struct {
	*tls.Conn
	peer     *peer
	patience time.Duration
}

func (c *peerConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *peerConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// hangUp never blocks, unlike a TLS goodbye.
func (c *peerConn) hangUp() { _ = c.NetConn().Close() }

type peers struct {
	identity *tls.Config
	patience time.Duration

	mu    sync.Mutex
	known map[protocol.ExecutorID]*peer
	// idle has the longest unused first.
	idle []*peerConn
}

// Meet notes where a peer serves its blocks.
func (m *Manager) Meet(p protocol.Peer) {
	m.peers.mu.Lock()
	defer m.peers.mu.Unlock()
	if old := m.peers.known[p.ID]; old != nil && old.address == p.Address {
		return
	}
	m.peers.loseLocked(p.ID)
	life, end := context.WithCancel(context.Background())
	m.peers.known[p.ID] = &peer{address: p.Address, life: life, end: end}
}

// Lose fails every fetch from a peer, those under way too.
func (m *Manager) Lose(id protocol.ExecutorID) {
	m.peers.mu.Lock()
	defer m.peers.mu.Unlock()
	m.peers.loseLocked(id)
}

func (p *peers) loseLocked(id protocol.ExecutorID) {
	lost := p.known[id]
	if lost == nil {
		return
	}
	delete(p.known, id)
	lost.end()
	p.idle = slices.DeleteFunc(p.idle, func(conn *peerConn) bool {
		if conn.peer == lost {
			conn.hangUp()
		}
		return conn.peer == lost
	})
}

func (p *peers) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range p.known {
		p.loseLocked(id)
	}
}

func (p *peers) find(id protocol.ExecutorID) *peer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known[id]
}

func (p *peers) takeIdle(to *peer) *peerConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, conn := range slices.Backward(p.idle) {
		if conn.peer == to {
			p.idle = slices.Delete(p.idle, i, i+1)
			return conn
		}
	}
	return nil
}

func (p *peers) keepIdle(conn *peerConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn.peer.life.Err() != nil {
		conn.hangUp()
		return
	}
	if len(p.idle) == maxIdleConns {
		p.idle[0].hangUp()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, conn)
}

func (p *peers) dial(ctx context.Context, to *peer) (*peerConn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: p.identity}
	conn, err := dialer.DialContext(ctx, "tcp", to.address)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", to.address, err)
	}
	return &peerConn{Conn: conn.(*tls.Conn), peer: to, patience: p.patience}, nil
}
