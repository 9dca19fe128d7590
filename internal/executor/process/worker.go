package process

import (
	"context"
	"io"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Once its stdin is closed, a command has stopTime to tidy up, and time for an answer that it may
// still owe, but no more than maxStopTime.
const stopTime, maxStopTime = 5 * time.Second, time.Minute

// WorkerKey names the persistent process that a slot keeps for a step.
type WorkerKey struct {
	Stage, Step int
	// Inputs stands for the broadcasts that the process may have loaded.
	Inputs string
}

// worker is a persistent process between tasks.
type worker struct {
	step      string
	child     *child
	workspace *workspace
	// slowest is the longest that it has taken over an answer.
	slowest time.Duration
}

// Retire stops the slots' idle persistent commands of a stage. It gives a function that waits for
// them, and fails if one wrote a line that no task had asked for.
func Retire(ctx context.Context, slots []*Slot, stage int) (wait func() error) {
	var stopping errgroup.Group
	for _, slot := range slots {
		for _, w := range slot.takeWorkers(stage) {
			stopping.Go(func() error {
				defer w.destroy()
				return w.dismiss(ctx, io.Discard)
			})
		}
	}
	return stopping.Wait
}

// dismiss closes stdin and watches the process up to its exit. That is the only sure way to find a
// surplus line, which has left the process owing one more answer than was counted.
func (w *worker) dismiss(ctx context.Context, log io.Writer) (err error) {
	c, buffer := w.child, make([]byte, narrowPipeBytes)
	c.stdin.close()
	deadline := time.Now().Add(min(stopTime+2*w.slowest, maxStopTime))
	for !c.exited || c.stdout != closed || c.stderr != closed {
		if ctx.Err() != nil || time.Now().After(deadline) {
			break
		}
		c.awaitOutput()
		c.wait(syscall.WNOHANG)
		if data := c.read(&c.stderr, buffer); len(data) > 0 {
			_, _ = log.Write(data) // a log never fails its task
		}
		if data := c.read(&c.stdout, buffer); len(data) > 0 && err == nil {
			err = surplus(w.step, data)
		}
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	return err
}

// awaitOutput also returns at the exit, and after pollInterval.
func (c *child) awaitOutput() {
	patience := pollInterval
	if c.exited || c.exitIsDue() {
		patience = exitInterval
	}
	var polled []unix.PollFd
	for _, fd := range []descriptor{c.stdout, c.stderr, c.exit} {
		polled = append(polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	_, _ = unix.Poll(polled, int(patience.Milliseconds())) // the caller looks for itself
}

func (w *worker) destroy() {
	w.child.destroy()
	_ = RemoveAll(w.workspace.path) // what stays goes with the scratch folder
}
