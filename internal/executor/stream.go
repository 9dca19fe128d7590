package executor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/protocol"
)

const (
	// dialTimeout is short because a Service that is between leaders may swallow packets.
	dialTimeout = 2 * time.Second
	// The pause between dials doubles between these bounds. A restarted driver waits for inventories.
	minRedialPause, maxRedialPause = 20 * time.Millisecond, 500 * time.Millisecond
	// Trouble is printed once it has lasted quietTime, and again every complaintInterval.
	quietTime, complaintInterval = time.Second, 30 * time.Second
	// idleHeartbeats without a task make the executor give its heap back.
	idleHeartbeats = 3
)

// outbox is the next Update. It fills while the last is being sent, which batches without delay.
type outbox struct {
	protocol.Update
	logBytes int
	filled   chan struct{}
}

func (o *outbox) signal() {
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// run keeps a stream to the driver until ctx ends or the executor is told to exit.
func (e *executor) run(ctx context.Context) {
	defer context.AfterFunc(ctx, e.exit)()
	pause, complainAt := minRedialPause, time.Now().Add(quietTime)
	for {
		welcomed, err := e.converse()
		e.disconnect()
		if e.life.Err() != nil {
			return
		}
		if welcomed {
			pause, complainAt = minRedialPause, time.Now().Add(quietTime)
		} else if time.Now().After(complainAt) {
			e.logf("cannot reach the driver at %s, and will keep trying: %v", e.driver, err)
			complainAt = time.Now().Add(complaintInterval)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-e.life.Done():
			return
		}
		pause = min(2*pause, maxRedialPause)
	}
}

// converse runs one stream from the dial to its break.
func (e *executor) converse() (welcomed bool, err error) {
	stream, end := context.WithCancel(e.life)
	defer end()
	raw, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(stream, "tcp", e.driver)
	if err != nil {
		return false, err
	}
	context.AfterFunc(stream, func() { _ = raw.Close() })
	conn := protocol.NewConn(tls.Client(raw, e.driverTLS))
	if err := e.greet(conn); err != nil {
		return false, err
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		defer end()
		e.sendUpdates(stream, conn)
	}()
	for stream.Err() == nil {
		var orders *protocol.Orders
		if orders, err = protocol.Receive[protocol.Orders](conn); err != nil {
			break
		}
		e.obey(stream, orders)
	}
	end()
	// The next Inventory must not race this stream's sender for the outbox.
	<-sent
	return true, err
}

func (e *executor) greet(conn *protocol.Conn) error {
	token, err := os.ReadFile(e.tokenFile)
	if err != nil {
		return err
	}
	greeting := &protocol.Greeting{Version: protocol.Version, UID: e.uid, Executor: e.id, Token: strings.TrimSpace(string(token))}
	if err := protocol.Send(conn, greeting); err != nil {
		return err
	}
	admission, err := protocol.Receive[protocol.Admission](conn)
	switch {
	case err != nil:
		return err
	case admission.Final:
		if e.echoLogs {
			e.logf("the driver has no use for this executor: %s", admission.Refusal)
		}
		e.exit()
		return errors.New(admission.Refusal)
	case admission.Refusal != "":
		return fmt.Errorf("refused: %s", admission.Refusal)
	}
	if err := protocol.Send(conn, e.inventory()); err != nil {
		return err
	}
	welcome, err := protocol.Receive[protocol.Welcome](conn)
	if err != nil {
		return err
	}
	return e.welcome(welcome)
}

func (e *executor) sendUpdates(stream context.Context, conn *protocol.Conn) {
	heartbeat := time.NewTicker(protocol.HeartbeatInterval)
	defer heartbeat.Stop()
	var update protocol.Update
	for idle := 0; ; {
		var health *protocol.Health
		select {
		case <-stream.Done():
			return
		case <-e.outbox.filled:
			idle = 0
		case <-heartbeat.C:
			var busy bool
			if health, busy = e.checkUp(); busy {
				idle = 0
			} else if idle++; idle == idleHeartbeats {
				go releaseHeap()
			}
		}
		e.mu.Lock()
		update, e.outbox.Update, e.outbox.logBytes = e.outbox.Update, protocol.Update{Reports: update.Reports[:0]}, 0
		e.mu.Unlock()
		update.Health = health
		if protocol.Send(conn, &update) != nil {
			return
		}
		clear(update.Reports)
	}
}

// releaseHeap collects twice, as pooled buffers survive one collection.
func releaseHeap() {
	debug.FreeOSMemory()
	debug.FreeOSMemory()
}

// checkUp does what is due at each heartbeat.
func (e *executor) checkUp() (health *protocol.Health, busy bool) {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	health = &protocol.Health{MemoryBytes: int64(memory[0].Value.Uint64() - memory[1].Value.Uint64()), DiskBytes: e.blocks.DiskBytes()}
	var running []*attempt
	e.mu.Lock()
	for _, s := range e.slots {
		if s.running != nil {
			running = append(running, s.running)
			health.Stall = cmp.Or(health.Stall, s.Stall())
		}
	}
	e.mu.Unlock()
	for _, a := range running {
		a.log.catchUp()
	}
	return health, len(running) > 0
}
