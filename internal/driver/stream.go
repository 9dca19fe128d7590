package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler"
)

// stream is one connection of one executor.
type stream struct {
	id     protocol.ExecutorID
	conn   *protocol.Conn
	outbox *unboundedQueue[*protocol.Orders]
}

// update is what a stream passes to Run: that it opened, a message, or why it closed. Exactly one of those
// three fields is set.
type update struct {
	stream  *stream
	opened  *protocol.Inventory
	message *protocol.Update
	closed  error
}

// Serve talks to an executor whose Greeting has been authenticated, until either side stops.
// It closes conn.
func (d *Driver) Serve(ctx context.Context, conn *protocol.Conn, id protocol.ExecutorID) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-ctx.Done():
		case <-d.stopped:
		}
		_ = conn.Close()
	}()
	inventory, err := d.handshake(conn, id)
	if err != nil {
		return err
	}
	s := &stream{id: id, conn: conn, outbox: newUnboundedQueue[*protocol.Orders]()}
	go s.write(ctx)
	for next := (update{stream: s, opened: inventory}); ; {
		select {
		case d.updates <- next:
		case <-d.stopped:
			return nil
		}
		if next.closed != nil {
			return next.closed
		}
		next = update{stream: s}
		next.message, next.closed = protocol.Receive[protocol.Update](conn)
	}
}

// handshake admits an executor, reads its inventory and sends it the plan. It refuses an executor that the
// scheduler does not want, or that has already connected to a newer driver.
func (d *Driver) handshake(conn *protocol.Conn, id protocol.ExecutorID) (*protocol.Inventory, error) {
	slots, wanted := d.slots(id)
	if !wanted {
		refusal := fmt.Sprintf("executor %d is no longer part of this DAGJob", id)
		return nil, errors.Join(errors.New(refusal), protocol.Send(conn, &protocol.Admission{Refusal: refusal, Final: true}))
	}
	if err := protocol.Send(conn, &protocol.Admission{}); err != nil {
		return nil, err
	}
	inventory, err := protocol.Receive[protocol.Inventory](conn)
	if err != nil {
		return nil, err
	}
	c := &d.config
	if inventory.Epoch > c.Epoch {
		return nil, fmt.Errorf("executor %d obeys epoch %d, and this driver has %d", id, inventory.Epoch, c.Epoch)
	}
	return inventory, protocol.Send(conn, &protocol.Welcome{
		Epoch: c.Epoch, Name: c.Name, UID: c.UID, Ancestors: c.Ancestors, Plan: c.Plan, Slots: slots, BlockSecret: c.BlockSecret,
	})
}

// write sends orders and heartbeats. After a failed write it just returns, and Serve finds the break when it
// reads. Serve can tell a timeout from a closed connection, and first receives the executor's last reports.
func (s *stream) write(ctx context.Context) {
	heartbeat := time.NewTicker(protocol.HeartbeatInterval)
	defer heartbeat.Stop()
	for {
		var batches []*protocol.Orders
		select {
		case <-ctx.Done():
			return
		case <-heartbeat.C:
			batches = []*protocol.Orders{{}}
		case <-s.outbox.nonEmpty:
			batches = s.outbox.take()
		}
		for _, orders := range batches {
			if protocol.Send(s.conn, orders) != nil {
				return
			}
		}
	}
}

// receive turns an update into scheduler events and appends them to the batch. It ignores updates from a
// stream that a newer one of the same executor has replaced.
func (d *Driver) receive(batch []scheduler.Event, u update) []scheduler.Event {
	id := u.stream.id
	switch current := d.streams[id]; {
	case u.opened != nil:
		if current != nil {
			_ = current.conn.Close()
		}
		d.streams[id] = u.stream
		return append(batch, scheduler.ExecutorAdded{Executor: id, Inventory: u.opened})
	case current != u.stream:
		return batch
	case u.closed != nil:
		delete(d.streams, id)
		return append(batch, scheduler.ExecutorDisconnected{Executor: id, Silent: errors.Is(u.closed, os.ErrDeadlineExceeded)})
	default:
		return appendUpdate(batch, id, u.message)
	}
}

func appendUpdate(batch []scheduler.Event, id protocol.ExecutorID, u *protocol.Update) []scheduler.Event {
	for _, log := range u.Logs {
		batch = append(batch, scheduler.TaskLogged{Executor: id, Log: log})
	}
	for i := range u.Reports {
		batch = append(batch, scheduler.TaskEnd{Executor: id, Report: &u.Reports[i]})
	}
	for _, moved := range u.Moved {
		batch = append(batch, scheduler.BlocksMoved{Executor: id, Moved: moved})
	}
	for _, stopped := range u.CommandsStopped {
		batch = append(batch, scheduler.CommandsStopped{Executor: id, Report: stopped})
	}
	if u.Health != nil {
		batch = append(batch, scheduler.HealthReported{Executor: id, Health: *u.Health})
	}
	if u.Leaving {
		batch = append(batch, scheduler.ExecutorLeaving{Executor: id})
	}
	return batch
}
