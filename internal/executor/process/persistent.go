package process

import (
	"bytes"
	"encoding/json"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	// stallTime is the silence after which a command that owes an answer is reported.
	stallTime = 10 * time.Second
	// A surplus line makes a task's answers seem complete while the last is still to come, so a
	// command is watched for one part in lingerShare of the task's time, up to maxLinger. After its
	// first task it is watched for at least firstLinger: most that print too much do so from the start.
	lingerShare            = 25
	firstLinger, maxLinger = 20 * time.Millisecond, time.Second
)

// dialogue holds a persistent command to one answer a line, for one task.
type dialogue struct {
	link    *link
	began   time.Time
	resumed bool
	// slowest is as in worker.
	slowest time.Duration
	// owed counts the lines sent and not yet answered.
	owed int
	// midLine is true while the output ends in an unfinished line.
	midLine bool
	// silentSince is zero until a wait for an answer begins.
	silentSince time.Time
	// array is the unfinished line of a batch, with gathered records in it.
	array    []byte
	gathered int
	answers  *record.Batcher
}

// resume takes over the slot's process, unless there is none or it has exited meanwhile.
func (d *dialogue) resume() (bool, error) {
	l := d.link
	d.began = time.Now()
	w := l.chain.slot.takeWorker(*l.Worker)
	if w == nil {
		return false, nil
	}
	if w.child.wait(syscall.WNOHANG); w.child.exited {
		defer w.destroy()
		return false, w.dismiss(l.chain.ctx, l.chain.log)
	}
	l.child, l.workspace, d.slowest, d.resumed = w.child, w.workspace, w.slowest, true
	return true, d.expectSilence()
}

// park hands the process back to the slot, if it is fit for another task.
func (d *dialogue) park() bool {
	l := d.link
	if l.child.exited || l.hasQuit() {
		return false
	}
	if outputs := l.workspace.outputs(); l.outputsTaken && (RemoveAll(outputs) != nil || l.workspace.makeFolder(outputs) != nil) {
		return false
	}
	l.chain.slot.keepWorker(*l.Worker, &worker{step: l.Step, child: l.child, workspace: l.workspace, slowest: d.slowest})
	return true
}

func (d *dialogue) ask(batch []byte) {
	if d.link.Batch == 0 {
		d.owed += record.Count(batch)
		d.link.send(batch)
		return
	}
	for len(batch) > 0 {
		var line []byte
		line, batch = record.Next(batch)
		d.array = record.AppendString(append(d.array, ','), line)
		if d.gathered++; d.gathered == d.link.Batch {
			d.askRest()
		}
	}
}

// askRest sends the records gathered so far.
func (d *dialogue) askRest() {
	if d.gathered == 0 {
		return
	}
	d.array[0] = '['
	d.array = append(d.array, ']', '\n')
	d.owed++
	d.link.send(d.array)
	d.array, d.gathered = d.array[:0], 0
}

// Write takes answers, as a record stream.
func (d *dialogue) Write(lines []byte) (int, error) {
	if !d.silentSince.IsZero() {
		d.slowest, d.silentSince = max(d.slowest, time.Since(d.silentSince)), time.Time{}
	}
	d.link.chain.slot.stall.Store(nil)
	if d.owed -= record.Count(lines); d.owed < 0 {
		last := lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:]
		return 0, surplus(d.link.Step, last)
	}
	if d.link.Batch == 0 && !bytes.HasPrefix(lines, []byte("\n")) && !bytes.Contains(lines, []byte("\n\n")) {
		return d.link.next.Write(lines)
	}
	if d.answers == nil {
		d.answers = record.NewBatcher(d.link.next)
	}
	for rest := lines; len(rest) > 0; {
		var line []byte
		line, rest = record.Next(rest)
		if err := d.answer(line); err != nil {
			return 0, err
		}
	}
	return len(lines), d.answers.Flush()
}

func (d *dialogue) answer(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	if d.link.Batch == 0 {
		return d.answers.Add(line)
	}
	var values []json.RawMessage
	if err := json.Unmarshal(line, &values); err != nil || values == nil {
		return d.violation("with batch, an answer must be a JSON array, not %s", record.Excerpt(line))
	}
	if len(values) > d.link.Batch {
		return d.violation("an answer holds %d records, and batch is %d", len(values), d.link.Batch)
	}
	for _, value := range values {
		buffer := d.answers.Begin()
		start := len(buffer)
		buffer = record.AppendText(buffer, value)
		if text := buffer[start:]; bytes.IndexByte(text, '\n') >= 0 {
			return d.violation("a record in an answer holds a line break: %s", record.Excerpt(text))
		}
		if len(buffer) > start {
			if err := d.answers.End(buffer); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *dialogue) settle() error {
	l := d.link
	switch {
	case d.owed > 0 || !l.inputEnded:
		d.watchForStall()
		return nil
	case d.midLine:
		return d.violation("the persistent command wrote more than one line for a line of input")
	// A parser may answer before it has read the line end.
	case l.backlog.Len()+l.child.stdin.unread() > 1:
		return d.violation("the persistent command wrote to stdout before it had read its input; anything but answers belongs on stderr")
	case l.full():
		return nil
	}
	if err := d.linger(); err != nil {
		return err
	}
	return l.finish()
}

func (d *dialogue) linger() error {
	wait := min(time.Since(d.began)/lingerShare, maxLinger)
	if !d.resumed {
		wait = max(wait, firstLinger)
	}
	// Go's own signals cut a poll short.
	for deadline := time.Now().Add(wait); wait >= time.Millisecond; wait = time.Until(deadline) {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(d.link.child.stdout), Events: unix.POLLIN}}, int(wait.Milliseconds())); ready > 0 {
			break
		}
	}
	return d.expectSilence()
}

func (d *dialogue) expectSilence() error {
	if data := d.link.read(&d.link.child.stdout); len(data) > 0 {
		return surplus(d.link.Step, data)
	}
	return nil
}

func (d *dialogue) watchForStall() {
	switch {
	case d.owed == 0 || d.link.next.full():
		d.silentSince = time.Time{}
	case d.silentSince.IsZero():
		d.silentSince = time.Now()
	case time.Since(d.silentSince) > stallTime:
		stall := fmt.Sprintf("the persistent command of step %q has owed an answer for over %s: it must write and flush one line for each line it reads", d.link.Step, stallTime)
		d.link.chain.slot.stall.Store(&stall)
	}
}

func surplus(step string, output []byte) error {
	line, _, _ := bytes.Cut(output, []byte("\n"))
	return Blame(step, fault.Finalf(fault.ProtocolViolation,
		"the persistent command wrote more lines than it read, which left over %s; anything but answers belongs on stderr", record.Excerpt(line)))
}

func (d *dialogue) violation(format string, args ...any) error {
	return d.link.blame(fault.Finalf(fault.ProtocolViolation, format, args...))
}
