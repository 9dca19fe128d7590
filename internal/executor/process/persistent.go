package process

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"golang.org/x/sys/unix"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	// A surplus line makes a task's answers seem complete while the last is still to come, so a
	// command is watched for one part in surplusWatchShare of the task's time, up to maxSurplusWatch. After its
	// first task it is watched for at least firstSurplusWatch: most that print too much do so from the start.
	surplusWatchShare                  = 25
	firstSurplusWatch, maxSurplusWatch = 20 * time.Millisecond, time.Second
)

// lineProtocol checks, for one task, that a persistent command answers each line with one line.
type lineProtocol struct {
	invocation *invocation
	began      time.Time
	// worker is set if the process has served earlier tasks.
	worker *worker
	// slowest is the longest that the process has taken over an answer.
	slowest time.Duration
	// unanswered counts the lines sent and not yet answered.
	unanswered int
	// midLine is true while the output ends in an unfinished line.
	midLine bool
	// waitingSince is zero until a wait for an answer begins.
	waitingSince time.Time
	// array is the unfinished line of a batch, with gathered records in it.
	array    []byte
	gathered int
	answers  *record.Batcher
}

// resume takes over the slot's process, unless there is none or it cannot serve another task.
func (d *lineProtocol) resume() (bool, error) {
	inv, slot := d.invocation, d.invocation.chain.slot
	d.began = time.Now()
	w := slot.useWorker(*inv.Worker)
	if w == nil {
		return false, nil
	}
	if w.spent || w.child.hasExited() {
		defer w.remove()
		err := w.stop(inv.chain.ctx, slot, 0, inv.chain.log)
		if err == nil {
			slot.forgetWorker(w)
		}
		return false, err
	}
	inv.child, inv.workspace, d.slowest, d.worker = w.child, w.workspace, w.slowest, w
	inv.child.stderrTail = nil
	return true, d.checkNoOutput()
}

// keepIdle returns the process to the slot after a task that succeeded, unless it has exited.
func (d *lineProtocol) keepIdle() bool {
	inv := d.invocation
	if inv.child.exited {
		return false
	}
	w := cmp.Or(d.worker, &worker{key: *inv.Worker, step: inv.Step, child: inv.child, workspace: inv.workspace})
	outputs := inv.workspace.outputs()
	w.slowest = d.slowest
	w.spent = inv.stoppedReading() || inv.outputsTaken && (RemoveAll(outputs) != nil || inv.workspace.makeFolder(outputs) != nil)
	inv.chain.slot.keepWorker(w)
	return true
}

// handleExit follows an exit with code 0, once all output has been read.
func (d *lineProtocol) handleExit() error {
	inv := d.invocation
	if d.unanswered > 0 || !inv.inputEnded {
		return inv.blame(inv.child.failure(fault.ProtocolViolation, "the persistent command exited before its input ended: it must answer line after line until stdin closes"))
	}
	inv.chain.slot.forgetWorker(d.worker)
	return nil
}

func (d *lineProtocol) sendRecords(batch []byte) {
	if d.invocation.Batch == 0 {
		d.unanswered += record.Count(batch)
		d.invocation.send(batch)
		return
	}
	for len(batch) > 0 {
		var line []byte
		line, batch = record.Next(batch)
		d.array = record.AppendString(append(d.array, ','), line)
		if d.gathered++; d.gathered == d.invocation.Batch {
			d.sendBatch()
		}
	}
}

// sendBatch sends the records gathered so far.
func (d *lineProtocol) sendBatch() {
	if d.gathered == 0 {
		return
	}
	d.array[0] = '['
	d.array = append(d.array, ']', '\n')
	d.unanswered++
	d.invocation.send(d.array)
	d.array, d.gathered = d.array[:0], 0
}

// Write takes answers, as a record stream.
func (d *lineProtocol) Write(lines []byte) (int, error) {
	if !d.waitingSince.IsZero() {
		d.slowest, d.waitingSince = max(d.slowest, time.Since(d.waitingSince)), time.Time{}
	}
	if d.unanswered -= record.Count(lines); d.unanswered < 0 {
		last := lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:]
		return 0, surplus(d.invocation.Step, last)
	}
	if d.invocation.Batch == 0 && !bytes.HasPrefix(lines, []byte("\n")) && !bytes.Contains(lines, []byte("\n\n")) {
		return d.invocation.next.Write(lines)
	}
	if d.answers == nil {
		d.answers = record.NewBatcher(d.invocation.next)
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

func (d *lineProtocol) answer(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	if d.invocation.Batch == 0 {
		return d.answers.Add(line)
	}
	var values []json.RawMessage
	if err := json.Unmarshal(line, &values); err != nil || values == nil {
		return d.violation("with batch, an answer must be a JSON array, not %s", record.Excerpt(line))
	}
	if len(values) > d.invocation.Batch {
		return d.violation("an answer holds %d records, and batch is %d", len(values), d.invocation.Batch)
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

func (d *lineProtocol) advance() error {
	inv := d.invocation
	switch {
	case d.unanswered > 0 || !inv.inputEnded:
		d.watchForStall()
		return nil
	case d.midLine:
		return d.violation("the persistent command wrote more than one line for a line of input")
	// A parser may answer before it has read the line end.
	case inv.backlog.Len()+inv.child.stdin.unread() > 1:
		return d.violation("the persistent command wrote to stdout before it had read its input; anything but answers belongs on stderr")
	case inv.full():
		return nil
	}
	if err := cmp.Or(d.watchForSurplus(), inv.child.checkMemory()); err != nil {
		return inv.blame(err)
	}
	return inv.finish()
}

func (d *lineProtocol) watchForSurplus() error {
	wait := min(time.Since(d.began)/surplusWatchShare, maxSurplusWatch)
	if d.worker == nil {
		wait = max(wait, firstSurplusWatch)
	}
	// Go's own signals cut a poll short.
	for deadline := time.Now().Add(wait); wait >= time.Millisecond; wait = time.Until(deadline) {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(d.invocation.child.stdout), Events: unix.POLLIN}}, int(wait.Milliseconds())); ready > 0 {
			break
		}
	}
	return d.checkNoOutput()
}

func (d *lineProtocol) checkNoOutput() error {
	if data := d.invocation.read(&d.invocation.child.stdout); len(data) > 0 {
		return surplus(d.invocation.Step, data)
	}
	return nil
}

func (d *lineProtocol) watchForStall() {
	switch {
	case d.unanswered == 0 || d.invocation.next.full():
		d.waitingSince = time.Time{}
	case d.waitingSince.IsZero():
		d.waitingSince = time.Now()
	}
}

func (d *lineProtocol) stalled() bool {
	return !d.waitingSince.IsZero() && time.Since(d.waitingSince) > stallTime
}

func surplus(step string, output []byte) error {
	line, _, _ := bytes.Cut(output, []byte("\n"))
	return Blame(step, fault.Finalf(fault.ProtocolViolation,
		"the persistent command wrote more lines than it read, which left over %s; anything but answers belongs on stderr", record.Excerpt(line)))
}

func (d *lineProtocol) violation(format string, args ...any) error {
	return d.invocation.blame(fault.Finalf(fault.ProtocolViolation, format, args...))
}
