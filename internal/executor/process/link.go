package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	// A pipe is widened once it has carried narrowPipeBytes, the default size. Wide pipes save
	// context switches, but the kernel rations them per user.
	narrowPipeBytes = 64 << 10
	widePipeBytes   = 2 * record.BatchBytes
	// stderrTailBytes leaves room within protocol.MaxFailureBytes for the words before it.
	stderrTailBytes = 1536
)

// link is a command's part in one chain.
type link struct {
	*Command
	appetite
	chain *Chain
	next  reader
	// stdout receives the raw output. It is the framer, unless that is nil.
	stdout io.Writer
	framer *record.Framer
	// dialogue is set for a persistent command.
	dialogue *dialogue

	child     *child
	workspace *workspace
	// backlog is the input that the pipe had no room for.
	backlog                        bytes.Buffer
	sent, received                 int64
	stderrTail                     []byte
	inputEnded, done, outputsTaken bool
}

func newLink(chain *Chain, command *Command, next reader, raw bool) *link {
	l := &link{Command: command, chain: chain, next: next, stdout: next}
	switch {
	case command.Worker != nil:
		l.dialogue = &dialogue{link: l}
		l.framer = record.NewFramer(l.dialogue)
	case !raw:
		l.framer = record.NewFramer(next)
	}
	if l.framer != nil {
		l.stdout = l.framer
	}
	return l
}

func (l *link) blame(err error) error { return Blame(l.Step, err) }

func (l *link) start() error {
	if l.dialogue != nil {
		if resumed, err := l.dialogue.resume(); resumed || err != nil {
			return err
		}
	}
	var err error
	if l.workspace, err = l.chain.slot.takeWorkspace(); err != nil {
		return err
	}
	folders := []string{EnvTemp + "=" + l.workspace.tmp(), EnvOutputs + "=" + l.workspace.outputs()}
	l.child, err = spawn(l.Program, slices.Concat(l.Program.env, l.Env, folders))
	return l.blame(err)
}

func (l *link) Write(batch []byte) (int, error) {
	if l.hasQuit() || len(batch) == 0 {
		return len(batch), nil
	}
	if l.child == nil {
		if err := l.start(); err != nil {
			return 0, err
		}
	}
	if l.dialogue != nil {
		l.dialogue.ask(batch)
	} else {
		l.send(batch)
	}
	return len(batch), nil
}

func (l *link) full() bool { return l.backlog.Len() > 0 }

func (l *link) endInput() error {
	l.inputEnded = true
	if l.child == nil && l.StartEmpty {
		return l.start()
	}
	if l.dialogue != nil {
		l.dialogue.askRest()
	}
	return nil
}

func (l *link) send(data []byte) {
	countAndWiden(l.child.stdin, &l.sent, len(data))
	if !l.full() {
		data = data[l.writeStdin(data):]
	}
	if !l.hasQuit() {
		l.backlog.Write(data)
	}
}

func countAndWiden(pipe descriptor, total *int64, n int) {
	if *total <= narrowPipeBytes && *total+int64(n) > narrowPipeBytes {
		pipe.widen()
	}
	*total += int64(n)
}

func (l *link) writeStdin(data []byte) int {
	n, err := unix.Write(int(l.child.stdin), data)
	if err != nil && !mustWait(err) {
		l.refuseInput()
	}
	return max(n, 0)
}

func (l *link) refuseInput() {
	l.quit()
	l.backlog.Reset()
	l.child.stdin.close()
}

func mustWait(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// The descriptors of a link in the order polled. With stderr after stdout, what a command logged
// before an answer is seen no later than the answer.
const (
	pollStdin = iota
	pollStdout
	pollStderr
	pollExit
	pollsPerLink
)

func (l *link) appendPolls(polled []unix.PollFd) []unix.PollFd {
	fds := [pollsPerLink]descriptor{closed, closed, closed, closed}
	if l.child != nil && !l.done {
		fds[pollStderr], fds[pollExit] = l.child.stderr, l.child.exit
		if l.full() {
			fds[pollStdin] = l.child.stdin
		}
		if !l.next.full() {
			fds[pollStdout] = l.child.stdout
		}
	}
	polled = append(polled, unix.PollFd{Fd: int32(fds[pollStdin]), Events: unix.POLLOUT})
	for _, fd := range fds[pollStdout:] {
		polled = append(polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return polled
}

func (l *link) serve(polled []unix.PollFd) error {
	if l.child == nil || l.done {
		return nil
	}
	if polled[pollStdin].Revents != 0 && l.full() {
		n := l.writeStdin(l.backlog.Bytes())
		l.backlog.Next(n)
	}
	if polled[pollStderr].Revents != 0 {
		l.readStderr()
	}
	if polled[pollExit].Revents != 0 || l.child.exit == closed {
		l.child.wait(syscall.WNOHANG)
	}
	if polled[pollStdout].Revents != 0 {
		return l.readStdout()
	}
	return nil
}

func (l *link) read(pipe *descriptor) []byte { return l.child.read(pipe, l.chain.slot.buffer) }

func (l *link) readStderr() {
	data := l.read(&l.child.stderr)
	if len(data) == 0 {
		return
	}
	_, _ = l.chain.log.Write(data) // a log never fails its task
	l.stderrTail = append(l.stderrTail, data[max(len(data)-stderrTailBytes, 0):]...)
	l.stderrTail = l.stderrTail[max(len(l.stderrTail)-stderrTailBytes, 0):]
}

func (l *link) readStdout() error {
	data := l.read(&l.child.stdout)
	if len(data) == 0 {
		return nil
	}
	countAndWiden(l.child.stdout, &l.received, len(data))
	if l.next.spurns(l.received) {
		l.child.destroy()
		l.refuseInput()
		return l.finish()
	}
	if l.dialogue != nil {
		l.dialogue.midLine = data[len(data)-1] != '\n'
	}
	_, err := l.stdout.Write(data)
	return l.blame(err)
}

// settle draws the conclusions from what has moved.
func (l *link) settle() error {
	switch {
	case l.done:
	case l.child == nil:
		if l.inputEnded {
			return l.finish()
		}
	case l.child.exited:
		return l.settleExit()
	case l.dialogue != nil:
		return l.dialogue.settle()
	case l.inputEnded && !l.full():
		l.child.stdin.close()
	}
	return nil
}

func (l *link) settleExit() error {
	l.refuseInput()
	for l.child.stderr != closed && l.chain.ctx.Err() == nil {
		l.readStderr()
	}
	for l.child.stdout != closed {
		if l.next.full() || l.chain.ctx.Err() != nil {
			return nil
		}
		if err := l.readStdout(); err != nil || l.done {
			return err
		}
	}
	if !l.child.succeeded() {
		return l.exitFailure()
	}
	if l.framer != nil {
		if err := l.framer.Close(); err != nil {
			return err
		}
	}
	if l.dialogue != nil && (l.dialogue.owed > 0 || !l.inputEnded) {
		return l.failure(fault.ProtocolViolation, "the persistent command exited before its input ended: it must answer line after line until stdin closes")
	}
	return l.finish()
}

func (l *link) finish() error {
	l.done = true
	return l.next.endInput()
}

func (l *link) exitFailure() error {
	exit := l.child.describeExit()
	switch {
	case l.child.wasKilled() && l.chain.slot.oom.claim():
		return l.failure(fault.OutOfMemory, "out of memory: the command ended with "+exit+"; raise the pool's memory limit or lower its slots")
	case bytes.Contains(bytes.ToLower(l.stderrTail), []byte(syscall.ENOSPC.Error())):
		return l.failure(fault.DiskFull, "disk full: the command ended with "+exit)
	default:
		return l.failure(fault.CommandFailed, "the command ended with "+exit)
	}
}

func (l *link) failure(reason fault.Reason, what string) error {
	if tail := bytes.TrimSpace(l.stderrTail); len(tail) > 0 {
		what = fmt.Sprintf("%s; end of stderr: %s", what, tail)
	}
	return l.blame(fault.Errorf(reason, "%s", what))
}

func (l *link) release(succeeded bool) (cpu time.Duration) {
	if l.child != nil {
		if succeeded && l.dialogue != nil && l.dialogue.park() {
			return 0
		}
		l.child.destroy()
		cpu = l.child.cpu
	}
	if l.workspace != nil {
		l.chain.slot.returnWorkspace(l.workspace)
	}
	return cpu
}
