package process

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// descriptor is a raw file descriptor, or closed. Poll ignores a closed one.
type descriptor int

const closed descriptor = -1

func (d *descriptor) close() {
	if *d != closed {
		_ = unix.Close(int(*d)) // closing a pipe loses nothing
		*d = closed
	}
}

// child is a started command, the leader of its own process group. Our ends of its pipes never block.
type child struct {
	pid                   int
	stdin, stdout, stderr descriptor
	// exit turns readable when the process ends. It is closed where the system has no such thing.
	exit   descriptor
	exited bool
	status syscall.WaitStatus
	cpu    time.Duration
}

func spawn(program *Program, env []string) (*child, error) {
	c := &child{stdin: closed, stdout: closed, stderr: closed, exit: closed}
	theirs := [3]descriptor{closed, closed, closed}
	defer func() {
		for i := range theirs {
			theirs[i].close()
		}
	}()
	err := errors.Join(openPipe(&theirs[0], &c.stdin), openPipe(&c.stdout, &theirs[1]), openPipe(&c.stderr, &theirs[2]))
	if err == nil {
		err = errors.Join(c.stdin.unblock(), c.stdout.unblock(), c.stderr.unblock())
	}
	if err == nil {
		files := []uintptr{uintptr(theirs[0]), uintptr(theirs[1]), uintptr(theirs[2])}
		c.pid, err = family.fork(program, &syscall.ProcAttr{Env: env, Files: files, Sys: ownGroup()})
	}
	if err != nil {
		c.closePipes()
		return nil, program.startFailure(err)
	}
	c.exit = watchExit(c.pid)
	return c, nil
}

func (d descriptor) unblock() error {
	_, err := unix.FcntlInt(uintptr(d), unix.F_SETFL, unix.O_NONBLOCK)
	return err
}

// wait collects the exit status, and then kills what is left of the process group.
func (c *child) wait(options int) {
	for !c.exited {
		var usage syscall.Rusage
		pid, err := syscall.Wait4(c.pid, &c.status, options, &usage)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil:
			c.status = syscall.WaitStatus(syscall.SIGKILL) // KillAll took the status
		case pid == 0:
			return
		}
		c.exited, c.cpu = true, time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
		c.exit.close()
		family.bury(c.pid)
	}
}

// exitIsDue means that the process has closed its pipes, and no descriptor will announce its exit.
func (c *child) exitIsDue() bool {
	return !c.exited && c.exit == closed && c.stdout == closed && c.stderr == closed
}

// read closes a pipe at its end, which after the exit is as soon as it is empty: a process that
// left the group may hold it open for ever.
func (c *child) read(pipe *descriptor, buffer []byte) []byte {
	n, err := unix.Read(int(*pipe), buffer)
	if n <= 0 && (c.exited || !mustWait(err)) {
		pipe.close()
	}
	return buffer[:max(n, 0)]
}

// destroy kills before it closes stdin, so that a command never takes input that broke off for
// the whole of it.
func (c *child) destroy() {
	if !c.exited {
		killWithGroup(c.pid)
		c.wait(0)
	}
	c.closePipes()
}

func (c *child) closePipes() {
	c.stdin.close()
	c.stdout.close()
	c.stderr.close()
}

func (c *child) succeeded() bool { return c.status.Exited() && c.status.ExitStatus() == 0 }

// wasKilled includes a shell that passes on the death of its own child.
func (c *child) wasKilled() bool {
	return c.status.Signal() == syscall.SIGKILL || c.status.ExitStatus() == 128+int(syscall.SIGKILL)
}

func (c *child) describeExit() string {
	if c.status.Signaled() {
		return fmt.Sprintf("signal %d (%s)", c.status.Signal(), unix.SignalName(c.status.Signal()))
	}
	return fmt.Sprintf("exit code %d", c.status.ExitStatus())
}
