package gateway_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"dagjob.dev/dagjob/internal/gateway"
	"dagjob.dev/dagjob/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func identity(t *testing.T, fill byte) *gateway.Identity {
	t.Helper()
	id, err := gateway.NewIdentity(bytes.Repeat([]byte{fill}, gateway.SeedBytes))
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// fakeDriver admits an executor, tells it its id as the epoch, and holds the stream until it breaks.
type fakeDriver struct{}

func (fakeDriver) Serve(_ context.Context, conn *protocol.Conn, id protocol.ExecutorID) error {
	if err := errors.Join(protocol.Send(conn, &protocol.Admission{}), protocol.Send(conn, &protocol.Welcome{Epoch: int64(id)})); err != nil {
		return err
	}
	_, err := protocol.Receive[protocol.Update](conn)
	return err
}

func serve(t *testing.T, id *gateway.Identity) (address string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := &gateway.Gateway{Identity: id, Authenticate: func(_ context.Context, greeting *protocol.Greeting) (gateway.Server, error) {
		switch greeting.Token {
		case "good":
			return fakeDriver{}, nil
		case "ended":
			return nil, &gateway.Refusal{Message: "the DAGJob has ended", Final: true}
		default:
			return nil, errors.New("private detail")
		}
	}}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return listener.Addr().String(), stop
}

func greet(t *testing.T, address, authority string, greeting protocol.Greeting) (*protocol.Conn, *protocol.Admission, error) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	raw, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots, ServerName: protocol.ServerName})
	if err != nil {
		return nil, nil, err
	}
	conn := protocol.NewConn(raw)
	t.Cleanup(func() { _ = conn.Close() })
	if err := protocol.Send(conn, &greeting); err != nil {
		return nil, nil, err
	}
	admission, err := protocol.Receive[protocol.Admission](conn)
	return conn, admission, err
}

func TestAdmittedStreamLastsUntilShutdown(t *testing.T) {
	id := identity(t, 1)
	address, stop := serve(t, id)
	conn, admission, err := greet(t, address, id.AuthorityPEM(), protocol.Greeting{Version: protocol.Version, Executor: 7, Token: "good"})
	if err != nil || admission.Refusal != "" {
		t.Fatalf("admission %+v, error %v", admission, err)
	}
	if welcome, err := protocol.Receive[protocol.Welcome](conn); err != nil || welcome.Epoch != 7 {
		t.Fatalf("welcome %+v, error %v", welcome, err)
	}
	stop()
	if _, err := protocol.Receive[protocol.Orders](conn); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("after shutdown: %v, want a closed connection", err)
	}
}

func TestRefusals(t *testing.T) {
	id := identity(t, 1)
	address, _ := serve(t, id)
	for _, c := range []struct {
		greeting protocol.Greeting
		says     string
		final    bool
	}{
		{protocol.Greeting{Version: protocol.Version, Token: "ended"}, "has ended", true},
		{protocol.Greeting{Version: protocol.Version, Token: "junk"}, "could not check", false},
		{protocol.Greeting{Version: protocol.Version + 1, Token: "good"}, "protocol version", true},
	} {
		_, admission, err := greet(t, address, id.AuthorityPEM(), c.greeting)
		if err != nil || !strings.Contains(admission.Refusal, c.says) || strings.Contains(admission.Refusal, "private") || admission.Final != c.final {
			t.Errorf("%+v: admission %+v, error %v", c.greeting, admission, err)
		}
	}
}

func TestAnotherSeedIsNotTrusted(t *testing.T) {
	address, _ := serve(t, identity(t, 1))
	_, _, err := greet(t, address, identity(t, 2).AuthorityPEM(), protocol.Greeting{Version: protocol.Version, Token: "good"})
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Fatalf("got %v, want a certificate error", err)
	}
}

// Executors that an earlier release started hold this authority and these secrets.
func TestVersion1SeedGivesTheSameIdentity(t *testing.T) {
	authority, err := os.ReadFile("testdata/authority-v1.pem")
	if err != nil {
		t.Fatal(err)
	}
	id := identity(t, 1)
	address, _ := serve(t, id)
	if _, admission, err := greet(t, address, string(authority), protocol.Greeting{Version: protocol.Version, Token: "good"}); err != nil || admission.Refusal != "" {
		t.Errorf("admission %+v, error %v", admission, err)
	}
	// From Python: hmac.new(b"\1" * 32, b"blocks/uid-1", "sha256").hexdigest()
	if got := hex.EncodeToString(id.BlockSecret("uid-1")); got != "c32d3c860b0f9321560cb13eee19f5b0edcb5a80a8bff33b38f5a5a70929eaa0" {
		t.Errorf("block secret %s", got)
	}
	if bytes.Equal(id.BlockSecret("uid-1"), id.BlockSecret("uid-2")) {
		t.Error("two DAGJobs share a block secret")
	}
}

func TestShortSeedIsRefused(t *testing.T) {
	if _, err := gateway.NewIdentity([]byte("short")); err == nil {
		t.Fatal("no error")
	}
}
