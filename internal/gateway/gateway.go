// Package gateway accepts executors' connections and hands each, once authenticated, to its driver.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"dagjob.dev/dagjob/internal/protocol"
)

const (
	// admissionTimeout bounds the whole time for which a peer may hold a connection without being
	// authenticated, even if it keeps sending bytes.
	admissionTimeout = protocol.HeartbeatTimeout
	// acceptPause is the wait after a failed Accept, which usually means that file descriptors have run out
	// for a moment.
	acceptPause = 100 * time.Millisecond
)

// Server runs the stream of an authenticated executor. It starts by sending the executor's Admission.
type Server interface {
	Serve(ctx context.Context, conn *protocol.Conn, id protocol.ExecutorID) error
}

// Refusal is an error from Authenticate whose message is sent to the executor. For any other error the
// executor gets only a general message.
type Refusal struct {
	Message string
	// Final tells the executor to exit instead of dialling again.
	Final bool
}

func (r *Refusal) Error() string { return r.Message }

// Gateway accepts the connections for all drivers of one process.
type Gateway struct {
	Identity *Identity
	// Authenticate checks that the greeting comes from the executor that it names, and finds its driver.
	Authenticate func(ctx context.Context, greeting *protocol.Greeting) (Server, error)
	Log          logr.Logger
}

// Serve accepts plain TCP connections and speaks TLS on them. When ctx ends it closes the listener
// and every connection, and returns nil once all their Servers have returned.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	config := g.Identity.TLSConfig()
	for {
		raw, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() {
				if err := g.serve(ctx, raw, config); err != nil {
					g.Log.V(1).Info("Executor connection ended", "peer", raw.RemoteAddr().String(), "cause", err.Error())
				}
			})
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			g.Log.Error(err, "Could not accept an executor")
			time.Sleep(acceptPause)
		}
	}
}

func (g *Gateway) serve(ctx context.Context, raw net.Conn, config *tls.Config) error {
	hangUp := func() { _ = raw.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	conn := protocol.NewConn(tls.Server(raw, config))

	admitting, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	admitted := context.AfterFunc(admitting, hangUp)
	greeting, err := protocol.Receive[protocol.Greeting](conn)
	if err != nil {
		return fmt.Errorf("reading the greeting: %w", err)
	}
	server, err := g.admit(admitting, greeting)
	if err != nil {
		refusal := &Refusal{Message: "the operator could not check the executor's identity"}
		errors.As(err, &refusal)
		return errors.Join(err, protocol.Send(conn, &protocol.Admission{Refusal: refusal.Message, Final: refusal.Final}))
	}
	admitted()
	return server.Serve(ctx, conn, greeting.Executor)
}

func (g *Gateway) admit(ctx context.Context, greeting *protocol.Greeting) (Server, error) {
	if greeting.Version != protocol.Version {
		message := fmt.Sprintf("the executor speaks protocol version %d and the operator version %d", greeting.Version, protocol.Version)
		return nil, &Refusal{Message: message, Final: true}
	}
	return g.Authenticate(ctx, greeting)
}
