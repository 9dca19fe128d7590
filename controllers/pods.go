package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler"
)

const (
	// cacheLag is how long a new pod may be missing from the cache before we ask the API server.
	cacheLag = 2 * time.Second
	// slowStart is when a pod that is placed but has not started is worth a look at its Events, and how often.
	slowStart = 4 * time.Second
	// connectPatience is how long a running executor may take to reach us before that is reported.
	connectPatience = 10 * time.Second
	// suspectPatience is how long a node that may be dead has to acknowledge a pod.
	suspectPatience = 5 * time.Second
	// dismissalSeconds replaces the default grace period for an executor that has been told to exit,
	// so that a sidecar that ignores SIGTERM does not hold the quota.
	dismissalSeconds = 2
	// abandonAfter is how long past its grace period a pod may stay before its node is taken for dead.
	abandonAfter = 30 * time.Second
	// changesPerPass bounds the creations, and the deletions, of one pass, so that the status keeps moving.
	changesPerPass = 20
)

// syncPods makes the pods match the snapshot, and tells the driver what has become of them.
func (p *pass) syncPods(ctx context.Context, run *run, snapshot *scheduler.Snapshot) error {
	fleet := &run.fleet
	fleet.follow(snapshot.Executors, p.now())
	if len(p.pods) < fleet.pods {
		fleet.retryRefusals()
	}
	fleet.pods = len(p.pods)
	pods, keep := map[protocol.ExecutorID]*corev1.Pod{}, map[string]bool{}
	for i := range p.pods {
		pod := &p.pods[i]
		if executor, epoch, ok := run.builder.Identify(pod); ok {
			pods[executor.ID] = pod
			// A later epoch's pod is that of a new leader, of whom we are about to hear.
			keep[pod.Name] = fleet.members[executor.ID] != nil || epoch > run.builder.Epoch
		}
	}
	var absent []*member
	var errs []error
	for _, executor := range snapshot.Executors {
		switch m, pod := fleet.members[executor.ID], pods[executor.ID]; {
		case m.lost:
		case pod != nil:
			p.observe(ctx, run, m, pod)
		case m.pod == "":
			absent = append(absent, m)
		default:
			errs = append(errs, p.search(ctx, run, m))
		}
	}
	p.createPods(ctx, run, absent, snapshot.AvoidNodes)
	return errors.Join(append(errs, p.removePods(ctx, keep), p.recordSweep(ctx, run))...)
}

// search is for a member whose pod the cache does not show.
func (p *pass) search(ctx context.Context, run *run, m *member) error {
	if m.seen {
		p.lose(run, m, loss{message: "pod " + m.pod + " was deleted"})
		return nil
	}
	if due := m.since.Add(cacheLag); p.now().Before(due) {
		p.at(due)
		return nil
	}
	pod := &corev1.Pod{}
	err := p.live.Get(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: m.pod}, pod)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if _, _, ours := run.builder.Identify(pod); !ours {
		p.lose(run, m, loss{message: "pod " + m.pod + " was deleted, or is not this DAGJob's"})
		return nil
	}
	m.since = p.now()
	p.after(cacheLag)
	return nil
}

func (p *pass) observe(ctx context.Context, run *run, m *member, pod *corev1.Pod) {
	door := run.fleet.door
	if executor, _, _ := run.builder.Identify(pod); door.pass(m.ID).pod == "" && executor == m.Executor {
		// It was created although the answer never came.
		m.pod = pod.Name
		door.expect(m.ID, pod.UID)
	}
	m.seen, m.node = true, pod.Spec.NodeName
	pass := door.pass(m.ID)
	if pass.pod != pod.UID {
		p.lose(run, m, loss{message: "another pod has taken the name " + pod.Name})
		return
	}
	if lost := lossOf(pod); lost != nil {
		p.lose(run, m, *lost)
		return
	}
	if disrupted := disruption(pod); disrupted != "" && !pass.used && !m.adopted {
		p.lose(run, m, loss{message: "pod " + pod.Name + " was taken away: " + disrupted})
		return
	} else if disrupted != "" && !m.leaving {
		m.leaving = true
		run.driver.Send(scheduler.ExecutorLeaving{Executor: m.ID})
	}
	if pass.used {
		run.block(m, obstacle{})
	} else {
		p.observeStart(ctx, run, m, pod)
	}
}

// observeStart looks for what holds up an executor that has not connected yet.
func (p *pass) observeStart(ctx context.Context, run *run, m *member, pod *corev1.Pod) {
	now := p.now()
	p.after(cacheLag)
	if m.placed.IsZero() && m.node != "" {
		m.placed = now
	}
	if m.running.IsZero() && executorState(pod).Running != nil {
		m.running = now
	}
	_, suspect := run.fleet.suspects[m.node]
	found := obstacleOf(pod)
	switch {
	case !m.running.IsZero() && now.Sub(m.running) < connectPatience:
		found = obstacle{}
	case !m.running.IsZero():
		message := fmt.Sprintf("pod %s has started but not reached the operator at %s; check its log, its node %s, DNS and network policies",
			pod.Name, p.Pods.Driver, m.node)
		found = obstacle{fault.OperatorUnreachable, message, true}
	case m.outdated:
		p.lose(run, m, loss{message: "pod " + pod.Name + " had not started when its pool was changed"})
		return
	case suspect && pod.Status.StartTime == nil && now.Sub(m.placed) > suspectPatience:
		p.lose(run, m, loss{message: fmt.Sprintf("pod %s was placed on node %s, which does not answer", pod.Name, m.node)})
		return
	case found.reason == "" && m.node != "" && now.Sub(m.placed) >= slowStart:
		found = p.inquire(ctx, run, m.Pool, pod)
	}
	if found.reason == "" && m.adopted && m.running.IsZero() {
		// So that recovery does not take it for lost.
		found = obstacle{reason: fault.StartingExecutors, message: "pod " + pod.Name + " is starting"}
	}
	run.block(m, found)
}

// inquire reads one slow pod's Events on behalf of its pool, so that the calls do not grow with the pods.
func (p *pass) inquire(ctx context.Context, run *run, pool int, pod *corev1.Pod) obstacle {
	last := run.fleet.inquiries[pool]
	if p.now().Sub(last.made) < slowStart {
		return last.obstacle
	}
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.uid": string(pod.UID)}
	if err := p.live.List(ctx, &events, client.InNamespace(pod.Namespace), about); err == nil {
		last.obstacle = obstacleInEvents(events.Items)
	}
	run.fleet.inquiries[pool] = inquiry{last.obstacle, p.now()}
	return last.obstacle
}

func (p *pass) lose(run *run, m *member, lost loss) {
	m.lost = true
	run.driver.Send(scheduler.ExecutorLost{Executor: m.ID, Blame: lost.blame, Message: lost.message})
	p.warn("ExecutorLost", fmt.Sprintf("Executor %d: %s", m.ID, lost.message))
}

func (r *run) block(m *member, found obstacle) {
	if found != m.blocked {
		m.blocked = found
		r.driver.Send(scheduler.ExecutorBlocked{Executor: m.ID, Reason: found.reason, Message: found.message, Hopeless: found.hopeless})
	}
}

// removePods deletes every pod but those to keep.
func (p *pass) removePods(ctx context.Context, keep map[string]bool) error {
	deleted := 0
	for i := range p.pods {
		pod := &p.pods[i]
		grace := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		if grace == corev1.DefaultTerminationGracePeriodSeconds {
			grace = dismissalSeconds
		}
		switch {
		case keep[pod.Name]:
			continue
		case deleted == changesPerPass:
			p.after(0)
			return nil
		case pod.DeletionTimestamp == nil:
		case ptr.Equal(pod.DeletionGracePeriodSeconds, ptr.To[int64](0)):
			// Only somebody's finalizer holds it.
			continue
		case p.now().Before(pod.DeletionTimestamp.Add(abandonAfter)):
			p.at(pod.DeletionTimestamp.Add(abandonAfter))
			continue
		default:
			// Should it still run, it can do no harm: its id is never admitted again.
			grace = 0
		}
		deleted++
		if err := deletePod(ctx, p.client, pod, grace); err != nil {
			return err
		}
	}
	return nil
}

func deletePod(ctx context.Context, c client.Writer, pod *corev1.Pod, graceSeconds int64) error {
	err := c.Delete(ctx, pod.DeepCopy(), client.GracePeriodSeconds(graceSeconds), client.Preconditions{UID: &pod.UID})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
