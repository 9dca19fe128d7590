package protocol

import (
	"bytes"
	"math"
	"net"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// A message may take this many bytes. The first must be small, as its sender is not yet known.
const (
	maxGreetingBytes = 64 << 10
	maxMessageBytes  = 256 << 20
)

// Message lists what travels on a Conn.
type Message interface {
	Greeting | Admission | Inventory | Welcome | Orders | Update
}

// Conn carries CBOR messages. One goroutine may Send while another Receives.
// Both fail when the peer makes no progress for HeartbeatTimeout.
type Conn struct {
	raw    net.Conn
	frames framer
	// limit is the greatest size of the next message.
	limit   int
	encoder *cbor.Encoder
}

// NewConn takes over an encrypted connection.
func NewConn(raw net.Conn) *Conn {
	timed := impatient{raw}
	return &Conn{raw: raw, frames: framer{in: timed, buffer: new(bytes.Buffer)}, limit: maxGreetingBytes, encoder: cbor.NewEncoder(timed)}
}

// Close breaks the connection, and with it any Send or Receive under way.
func (c *Conn) Close() error { return c.raw.Close() }

// Send writes one message.
func Send[M Message](c *Conn, message *M) error { return c.encoder.Encode(message) }

// Receive reads the next message.
func Receive[M Message](c *Conn) (*M, error) {
	data, err := c.frames.next(c.limit)
	if err != nil {
		return nil, err
	}
	message := new(M)
	if err := decoding.Unmarshal(data, message); err != nil {
		return nil, err
	}
	c.limit = maxMessageBytes
	return message, nil
}

// Strings carry users' bytes, which need not be UTF-8.
var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32}.DecMode()

// impatient times each read and write, not each message, so that a large one may take long.
type impatient struct{ conn net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.conn.SetReadDeadline(time.Now().Add(HeartbeatTimeout)); err != nil {
		return 0, err
	}
	return c.conn.Read(p)
}

func (c impatient) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.conn.SetWriteDeadline(time.Now().Add(HeartbeatTimeout)); err == nil {
			var n int
			n, err = c.conn.Write(p[written:min(len(p), written+1<<20)])
			written += n
		}
	}
	return written, err
}
