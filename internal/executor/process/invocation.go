package process

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

const (
	// A pipe is widened once it has carried narrowPipeBytes, the default size. Wide pipes save context
	// switches, but the kernel limits their total size for each user.
	narrowPipeBytes = 64 << 10
	widePipeBytes   = 2 * record.BatchBytes
)

// backlogs spares each task from growing a buffer to the size of an Arrow batch.
var backlogs = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// invocation is the state of one command within one chain.
type invocation struct {
	*Command
	readState
	chain  *Chain
	next   reader
	format format
	// raw means that stdout goes to the log as it is.
	raw bool
	// answers is set for a persistent command.
	answers *answerCounter

	child     *child
	workspace *workspace
	// backlog is the input that the pipe had no room for.
	backlog        *bytes.Buffer
	sent, received int64
	// flushing is true from the last record until the format has sent all that it held, which sets inputEnded.
	flushing, inputEnded bool
	done, outputsTaken   bool
}

func newInvocation(chain *Chain, command *Command, next reader, raw bool) *invocation {
	inv := &invocation{Command: command, chain: chain, next: next, backlog: backlogs.Get().(*bytes.Buffer), raw: raw && command.Worker == nil}
	if command.Worker != nil {
		inv.answers = &answerCounter{invocation: inv}
	}
	if command.Arrow {
		inv.format = newArrowFormat(inv)
	} else {
		inv.format = newLineFormat(inv)
	}
	return inv
}

func (inv *invocation) blame(err error) error { return Blame(inv.Step, err) }

// start takes the schema of an Arrow command's input, or nil for lines.
func (inv *invocation) start(schema *table.Schema) error {
	if inv.answers != nil {
		if resumed, err := inv.answers.resume(schema); resumed || err != nil {
			return err
		}
	}
	var err error
	inv.workspace, inv.child, err = inv.chain.slot.startProcess(inv.Command)
	if err == nil && schema != nil {
		inv.child.arrow = &arrowStreams{schema: schema}
	}
	return inv.blame(err)
}

func (inv *invocation) Write(batch []byte) (int, error) {
	if inv.stoppedReading() || len(batch) == 0 {
		return len(batch), nil
	}
	n, err := inv.format.Write(batch)
	return n, inv.blame(err)
}

func (inv *invocation) WriteRows(batch *table.Batch) error {
	if inv.stoppedReading() {
		return nil
	}
	return inv.blame(inv.format.WriteRows(batch))
}

func (inv *invocation) full() bool { return inv.backlog.Len() > 0 }

func (inv *invocation) endInput() error {
	inv.flushing = true
	return inv.flush()
}

// flush sends what the format has held back, until the pipe is full.
func (inv *invocation) flush() (err error) {
	for inv.flushing {
		if inv.stoppedReading() {
			// Input has been dropped, which a persistent command must not get away with.
			inv.flushing, inv.inputEnded = false, inv.answers == nil
			break
		}
		inv.inputEnded, err = inv.format.flush()
		if inv.flushing = !inv.inputEnded; err != nil || inv.full() {
			break
		}
	}
	return inv.blame(err)
}

// queue is send, but leaves all the writing to the next poll.
func (inv *invocation) queue(data []byte) {
	if !inv.stoppedReading() {
		countAndWiden(inv.child.stdin, &inv.sent, len(data))
		inv.backlog.Write(data)
	}
}

func (inv *invocation) send(data []byte) {
	countAndWiden(inv.child.stdin, &inv.sent, len(data))
	if !inv.full() {
		data = data[inv.writeStdin(data):]
	}
	if !inv.stoppedReading() {
		inv.backlog.Write(data)
	}
}

func countAndWiden(pipe descriptor, total *int64, n int) {
	if *total <= narrowPipeBytes && *total+int64(n) > narrowPipeBytes {
		pipe.widen()
	}
	*total += int64(n)
}

func (inv *invocation) writeStdin(data []byte) int {
	n, err := unix.Write(int(inv.child.stdin), data)
	if err != nil && !mustWait(err) {
		inv.dropInput()
	}
	return max(n, 0)
}

func (inv *invocation) dropInput() {
	inv.stopReading()
	inv.backlog.Reset()
	inv.child.stdin.close()
}

func mustWait(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// These are the positions of a command's descriptors in a poll. Both outputs are polled together, so what
// a command logged before an answer is seen no later than the answer.
const (
	pollStdin = iota
	pollStdout
	pollStderr
	pollExit
	pollsPerCommand
)

func (inv *invocation) appendPolls(polled []unix.PollFd) []unix.PollFd {
	fds := [pollsPerCommand]descriptor{closed, closed, closed, closed}
	if inv.child != nil && !inv.done {
		fds[pollStderr], fds[pollExit] = inv.child.stderr, inv.child.exit
		if inv.full() {
			fds[pollStdin] = inv.child.stdin
		}
		if !inv.next.full() {
			fds[pollStdout] = inv.child.stdout
		}
	}
	polled = append(polled, unix.PollFd{Fd: int32(fds[pollStdin]), Events: unix.POLLOUT})
	for _, fd := range fds[pollStdout:] {
		polled = append(polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return polled
}

func (inv *invocation) handleEvents(polled []unix.PollFd) error {
	if inv.child == nil || inv.done {
		return nil
	}
	if polled[pollStdin].Revents != 0 && inv.full() {
		n := inv.writeStdin(inv.backlog.Bytes())
		inv.backlog.Next(n)
	}
	if polled[pollStderr].Revents != 0 {
		inv.readStderr()
	}
	if polled[pollExit].Revents != 0 || inv.child.exit == closed {
		inv.child.wait(syscall.WNOHANG)
	}
	if polled[pollStdout].Revents != 0 {
		return inv.readStdout()
	}
	return nil
}

func (inv *invocation) read(pipe *descriptor) []byte {
	return inv.child.read(pipe, inv.chain.buffer)
}

func (inv *invocation) readStderr() {
	data := inv.read(&inv.child.stderr)
	if len(data) == 0 {
		return
	}
	_, _ = inv.chain.log.Write(data) // A failure to log must not fail the task.
	inv.child.keepStderr(data)
}

func (inv *invocation) readStdout() error {
	data := inv.read(&inv.child.stdout)
	if len(data) == 0 {
		return nil
	}
	countAndWiden(inv.child.stdout, &inv.received, len(data))
	if inv.raw {
		_, err := inv.next.Write(data)
		return inv.blame(err)
	}
	return inv.blame(inv.format.receive(data))
}

// advance acts on what the last poll changed: it closes stdin after the last input, and checks how a
// process ended.
func (inv *invocation) advance() error {
	if !inv.full() {
		if err := inv.flush(); err != nil {
			return err
		}
	}
	switch {
	case inv.done:
	case inv.child == nil:
		if inv.inputEnded {
			return inv.finish()
		}
	case inv.child.exited:
		return inv.handleExit()
	case inv.answers != nil:
		return inv.answers.advance()
	case inv.inputEnded && !inv.full():
		inv.child.stdin.close()
	}
	return nil
}

func (inv *invocation) handleExit() error {
	inv.dropInput()
	for inv.child.stderr != closed && inv.chain.ctx.Err() == nil {
		inv.readStderr()
	}
	for inv.child.stdout != closed {
		if inv.next.full() || inv.chain.ctx.Err() != nil {
			return nil
		}
		if err := inv.readStdout(); err != nil {
			return err
		}
	}
	if err := inv.child.checkExit(); err != nil {
		return inv.blame(err)
	}
	if !inv.raw {
		if err := inv.format.endOutput(); err != nil {
			return inv.blame(err)
		}
	}
	if inv.answers != nil {
		if err := inv.answers.handleExit(); err != nil {
			return err
		}
	}
	return inv.finish()
}

func (inv *invocation) finish() error {
	inv.done = true
	return inv.next.endInput()
}

// stall describes a command that has kept its task waiting for long, or is nil.
func (inv *invocation) stall() *Stall {
	switch {
	case inv.done || inv.child == nil:
		return nil
	case inv.answers != nil && inv.answers.stalled():
		return &Stall{fault.CommandStalled, fmt.Sprintf(
			"the persistent command of step %q has owed an answer for over %s: it must write and flush one %[3]s for each %[3]s it reads",
			inv.Step, stallTime, inv.format.unit())}
	case inv.next.stoppedFor() > stallTime:
		return &Stall{fault.OutputUnread, fmt.Sprintf(
			"the command of step %q still runs, over %s after its reader left: a command always runs to its end, so to stop it sooner put `| head` in its script", inv.Step, stallTime)}
	default:
		return nil
	}
}

func (inv *invocation) release(succeeded bool) (cpu time.Duration) {
	inv.format.close()
	inv.backlog.Reset()
	backlogs.Put(inv.backlog)
	inv.backlog = new(bytes.Buffer)
	if inv.child != nil {
		if succeeded && inv.answers != nil && inv.answers.keepIdle() {
			return 0
		}
		inv.child.kill()
		cpu = inv.child.cpu
	}
	if inv.workspace != nil {
		inv.chain.slot.returnWorkspace(inv.workspace)
	}
	return cpu
}
