package process

import (
	"fmt"
	"time"

	"dagjob.dev/dagjob/internal/fault"
)

// Check says when a persistent process is made to exit, which is the only proof that no surplus line has
// shifted its answers. A crash costs all the answers since the process started.
type Check uint8

const (
	// CheckAtStageEnd keeps the process for as long as its stage has tasks.
	CheckAtStageEnd Check = iota
	// CheckWhenDue replaces the process after a task once it has worked workPerStart times as long as it
	// took to start. That is for commands that are expected to crash: the starts add a small share to their
	// time, and what a crash costs does not grow with the stage.
	CheckWhenDue
	// CheckNow ends the process with this task.
	CheckNow
)

const (
	workPerStart = 25
	// minUncheckedWork spares a command that starts at once from being replaced all the time.
	minUncheckedWork = time.Second
)

// checkIfDue follows a task's last answer.
func (a *answerCounter) checkIfDue() error {
	inv, c := a.invocation, a.invocation.child
	if c == nil || c.exited || inv.Check == CheckAtStageEnd {
		return nil
	}
	if c.worked += time.Since(a.began); inv.Check == CheckWhenDue && c.worked < max(workPerStart*c.startup, minUncheckedWork) {
		return nil
	}
	w := worker{step: inv.Step, child: c, slowest: a.slowest}
	if err := w.stop(inv.chain.ctx, inv.chain.slot, inv.AnswerTimeout, inv.chain.log); err != nil {
		return err
	}
	inv.chain.slot.forgetWorker(a.worker)
	return nil
}

// checkTimeout fails a command that has owed one answer for too long.
func (a *answerCounter) checkTimeout() error {
	inv := a.invocation
	if inv.AnswerTimeout == 0 || a.waitingSince.IsZero() || time.Since(a.waitingSince) <= inv.AnswerTimeout {
		return nil
	}
	return inv.blame(inv.child.failure(fault.TimedOut, fmt.Sprintf("the command gave no answer within %s (timeoutSeconds)", inv.AnswerTimeout)))
}
