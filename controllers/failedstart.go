package controllers

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"dagjob.dev/dagjob/controllers/podstate"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	// maxFailedStarts is how many pods an executor gets. That takes longer than scheduler.BlockedGrace, so it is
	// reached only in a pool that has other executors.
	maxFailedStarts = 12
	// startSlack is how much longer than twice the last failed start a pod must last for that failure to count
	// as past.
	startSlack = 10 * time.Second
)

// failedStarts is what a member remembers of its pods that ended before their executor ran. Such a pod holds
// no work, so it is replaced without the scheduler losing the executor, and its failure stays in the status.
type failedStarts struct {
	count int
	// last is the latest failure, and took the time from that pod's placement until then.
	last podstate.Obstacle
	took time.Duration
	// replaceAt is when the failed pod is deleted. It is zero once the pod has gone.
	replaceAt time.Time
}

// observeFailedStart reports whether the pod has failed to start, and will be replaced.
func (p *pass) observeFailedStart(run *run, m *member, pod *corev1.Pod) bool {
	f := &m.failedStarts
	if f.replaceAt.IsZero() {
		cause := podstate.StartFailure(pod)
		if cause == "" || f.count+1 == maxFailedStarts {
			return false
		}
		if f.count++; !m.placed.IsZero() {
			f.took = p.now().Sub(m.placed)
		}
		// One failure may be chance.
		f.last = podstate.Obstacle{Reason: fault.StartFailed, Message: cause, NeedsUser: f.count > 1}
		f.replaceAt = p.now().Add(min(firstRefusalDelay<<f.count, maxRefusalDelay))
		p.warn(fault.StartFailed, fmt.Sprintf("Executor %d: %s", m.ID, cause))
		run.block(m, f.last)
	}
	if p.now().Before(f.replaceAt) {
		p.at(f.replaceAt)
	}
	return true
}

// due reports whether the failed pod should be deleted now.
func (f *failedStarts) due(now time.Time) bool {
	return !f.replaceAt.IsZero() && !now.Before(f.replaceAt)
}

// forgetPod readies a member for another pod, once the one that failed has gone.
func (f *fleet) forgetPod(m *member) {
	*m = member{Executor: m.Executor, blocked: m.blocked, failedStarts: m.failedStarts}
	m.failedStarts.replaceAt = time.Time{}
	f.connections.drop(m.ID)
}

// clearIfPast stops showing the last failure once the member's new pod has got further.
func (m *member) clearIfPast(now time.Time) {
	if !m.running.IsZero() || !m.placed.IsZero() && now.Sub(m.placed) > 2*m.failedStarts.took+startSlack {
		m.failedStarts.last = podstate.Obstacle{}
	}
}
