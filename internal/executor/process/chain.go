package process

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"dagjob.dev/dagjob/internal/record"
)

// ErrEnough is how a record stream says that it wants no more. It is not a failure.
var ErrEnough = errors.New("no more records are wanted")

// When a reader quits early, its writer runs on into the void, so that whether the writer fails
// does not hang on who was quicker. These bounds end a writer that never would: it is cut off,
// as a success, when it writes past either.
const (
	// unwantedBytes counts from the writer's first byte, and is far above what pipes hold.
	unwantedBytes = 16 << 20
	// unwantedTime counts from when the reader quit.
	unwantedTime = 10 * time.Second
)

const (
	// pollInterval is how soon a waiting chain notices that its task was cancelled.
	pollInterval = 50 * time.Millisecond
	// exitInterval paces the look for an exit that is due, where no descriptor announces it.
	exitInterval = time.Millisecond
)

// Command is one step of a chain.
type Command struct {
	Step    string
	Program *Program
	// Env holds the NAME=value pairs that the Program's own lack.
	Env []string
	// StartEmpty starts the process even when no record comes.
	StartEmpty bool
	// Worker is set for a persistent command. Batch is then 0, or the most records in a line.
	Worker *WorkerKey
	Batch  int
}

// Error is a failure of one step.
type Error struct {
	Step string
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Blame puts an error down to a step, unless it names one already.
func Blame(step string, err error) error {
	if _, named := errors.AsType[*Error](err); err == nil || named {
		return err
	}
	return &Error{Step: step, Err: err}
}

// Chain streams records through commands. Write it the input, Finish it, and always Close it.
//
// A command starts at its first record, and sees the end of its input only when everything before
// it has succeeded. Nothing moves between calls.
type Chain struct {
	ctx   context.Context
	slot  *Slot
	log   io.Writer
	links []*link
	// written counts the input.
	written int64
	err     error
}

// NewChain connects commands to a record stream, which may return ErrEnough. With a nil sink,
// the last command's stdout goes to the log, as every stderr does.
func (s *Slot) NewChain(ctx context.Context, commands []Command, sink, log io.Writer) *Chain {
	if s.buffer == nil {
		s.buffer = make([]byte, record.BatchBytes)
	}
	c := &Chain{ctx: ctx, slot: s, log: log, links: make([]*link, len(commands))}
	var next reader = &end{stream: sink}
	if sink == nil {
		next = &end{stream: log}
	}
	for i := len(commands) - 1; i >= 0; i-- {
		c.links[i] = newLink(c, &commands[i], next, sink == nil && i == len(commands)-1)
		next = c.links[i]
	}
	return c
}

// Write takes a batch of a record stream. It returns ErrEnough when the source should stop.
func (c *Chain) Write(batch []byte) (int, error) {
	first := c.links[0]
	if c.err == nil {
		_, c.err = first.Write(batch)
	}
	if c.err == nil && c.written > 0 && !first.full() {
		c.err = c.exchange(0) // keeps logs flowing when the pipe never fills
	}
	for c.err == nil && first.full() {
		c.err = c.exchange(pollInterval)
	}
	c.written += int64(len(batch))
	switch {
	case c.err != nil:
		return 0, c.err
	case first.spurns(c.written):
		return 0, ErrEnough
	}
	return len(batch), nil
}

// Finish ends the input and waits for every command.
func (c *Chain) Finish() error {
	if c.err == nil {
		c.err = c.links[0].endInput()
	}
	if c.err == nil {
		c.err = c.settle()
	}
	for c.err == nil && c.running() {
		c.err = c.exchange(pollInterval)
	}
	return c.err
}

// Outputs names the folder in which the last command left files, or is empty. It lasts until Close.
func (c *Chain) Outputs() string {
	last := c.links[len(c.links)-1]
	if last.workspace == nil || last.workspace.untouched(last.workspace.outputs()) {
		return ""
	}
	last.outputsTaken = true
	return last.workspace.outputs()
}

// Close kills what still runs, and returns the commands' CPU time. Persistent commands live on
// only after a task that succeeded.
func (c *Chain) Close(succeeded bool) (cpu time.Duration) {
	c.slot.stall.Store(nil)
	// Last to first, so that none sees its input end.
	for i := len(c.links) - 1; i >= 0; i-- {
		cpu += c.links[i].release(succeeded)
	}
	return cpu
}

func (c *Chain) running() bool {
	for _, l := range c.links {
		if !l.done {
			return true
		}
	}
	return false
}

// exchange waits for any pipe to be ready, and moves what it can.
func (c *Chain) exchange(patience time.Duration) error {
	polled := c.slot.polled[:0]
	for _, l := range c.links {
		polled = l.appendPolls(polled)
		if l.child != nil && l.child.exitIsDue() {
			patience = min(patience, exitInterval)
		}
	}
	c.slot.polled = polled
	if _, err := unix.Poll(polled, int(patience.Milliseconds())); err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	for i, l := range c.links {
		if err := l.serve(polled[i*pollsPerLink:]); err != nil {
			return err
		}
	}
	return c.settle()
}

// settle goes from first to last, so that of two failures the one upstream is reported.
func (c *Chain) settle() error {
	for _, l := range c.links {
		if err := l.settle(); err != nil {
			return err
		}
	}
	return nil
}

// reader is what a command writes to: the next command, or the end of the chain.
type reader interface {
	// Write never blocks on a pipe, and drops what is no longer wanted.
	io.Writer
	// full asks the writer to hold back.
	full() bool
	endInput() error
	// spurns reports whether to cut off a writer that has written so many bytes.
	spurns(written int64) bool
}

// appetite remembers when a reader stopped reading.
type appetite struct{ lost time.Time }

func (a *appetite) quit() {
	if !a.hasQuit() {
		a.lost = time.Now()
	}
}

func (a *appetite) hasQuit() bool { return !a.lost.IsZero() }

func (a *appetite) spurns(written int64) bool {
	return a.hasQuit() && (written > unwantedBytes || time.Since(a.lost) > unwantedTime)
}

// end is the reader after the last command.
type end struct {
	appetite
	stream io.Writer
}

func (e *end) Write(batch []byte) (int, error) {
	if e.hasQuit() {
		return len(batch), nil
	}
	_, err := e.stream.Write(batch)
	if errors.Is(err, ErrEnough) {
		e.quit()
		err = nil
	}
	return len(batch), err
}

func (e *end) full() bool      { return false }
func (e *end) endInput() error { return nil }
