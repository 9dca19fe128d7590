package process

import (
	"context"
	"io"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Once its stdin is closed, a command has stopTime to exit, plus time for an answer that it may still be
// working on, up to maxStopTime in all.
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

// StopIdle stops the slots' idle persistent commands of a stage. It gives a function that waits for
// them, and fails if one wrote a line that no task had asked for.
func StopIdle(ctx context.Context, slots []*Slot, stage int) (wait func() error) {
	var stopping errgroup.Group
	for _, slot := range slots {
		for _, w := range slot.takeWorkers(stage) {
			stopping.Go(func() error {
				defer w.kill()
				return w.stop(ctx, io.Discard)
			})
		}
	}
	return stopping.Wait
}

// stop closes stdin and reads the output until the process exits. That is the only sure way to find a
// surplus line: after one, the process has one more answer to write than was counted.
func (w *worker) stop(ctx context.Context, log io.Writer) (err error) {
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
			_, _ = log.Write(data) // A failure to log must not fail the task.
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

// awaitOutput waits until the process writes or exits, for at most pollInterval.
func (c *child) awaitOutput() {
	timeout := pollInterval
	if c.exited || c.needsExitPolling() {
		timeout = exitInterval
	}
	var polled []unix.PollFd
	for _, fd := range []descriptor{c.stdout, c.stderr, c.exit} {
		polled = append(polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	_, _ = unix.Poll(polled, int(timeout.Milliseconds())) // The caller checks each descriptor itself.
}

func (w *worker) kill() {
	w.child.kill()
	_ = RemoveAll(w.workspace.path) // Anything left is removed with the scratch folder.
}
