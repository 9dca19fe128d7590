package controllers

import (
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/scheduler"
)

const initFailed = "{phase: Failed, initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 7, reason: Error}}}]}"

// failStart makes the one pod fail, and runs passes until another has taken its place.
func (w *world) failStart() {
	w.Helper()
	failed := w.pods()[0]
	w.place(failed, "node1", initFailed)
	w.wait(w.pass("job"))
	w.pass("job")
	w.pass("job")
	w.equal("a new pod", len(w.pods()) == 1 && w.pods()[0].UID != failed.UID, true)
}

func TestAFailingInitContainerIsNamedAtOnceAndStaysNamed(t *testing.T) {
	w := started(t, countSpec, 1)
	w.pass("job")
	blocked := scheduler.ExecutorBlocked{Executor: 1, Reason: fault.StartFailed, Message: "init container fetch ended with exit code 7 (Error)"}
	w.failStart()
	w.equal("after one failure", w.driver.sent, []scheduler.Event{blocked})

	// The scheduler fails a pool whose obstacle has stayed the same for its grace period.
	w.driver.sent, blocked.NeedsUser = nil, true
	w.failStart()
	for since := w.clock; w.clock.Sub(since) < scheduler.BlockedGrace; {
		w.failStart()
	}
	w.equal("after more", w.driver.sent, []scheduler.Event{blocked})
}

func TestAStartThatFailedForAWhileMayThenTakeLong(t *testing.T) {
	w := started(t, countSpec, 1)
	w.pass("job")
	w.failStart()
	w.failStart()
	w.told()
	w.place(w.pods()[0], "node1", "phase: Pending")
	w.pass("job")
	w.wait(startSlack + time.Second)
	w.pass("job")
	w.equal("told", w.told(), "blocked 1")
	w.dial(1, w.pods()[0])
}
