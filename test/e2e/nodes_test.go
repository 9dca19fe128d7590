//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// withPowerOverNodes starts a test that needs hack/cluster.sh.
func withPowerOverNodes(t *testing.T) *env {
	if cluster.Script == "" {
		t.Skip("only the nodes of hack/cluster.sh can be switched off or unplugged")
	}
	return alone(t)
}

// awayFromLeader picks the run whose node does not hold the leading operator.
func (e *env) awayFromLeader(runs []run) run {
	e.Helper()
	node := e.leader().Spec.NodeName
	return runs[slices.IndexFunc(runs, func(r run) bool { return r.node != node })]
}

// disturb does something to a node. It is undone by the returned function, or at the test's end.
func (e *env) disturb(node, verb, undoVerb string) (undo func()) {
	e.Helper()
	number, undone := strings.TrimPrefix(node, "node"), false
	undo = func() {
		if undone {
			return
		}
		undone = true
		e.run("", cluster.Script, undoVerb, number)
		e.awaitHealthy(node)
	}
	e.Cleanup(undo)
	e.run("", cluster.Script, verb, number)
	return undo
}

// awaitHealthy runs a pod on a node, as the node's own status lags behind by most of a minute.
func (e *env) awaitHealthy(node string) {
	e.Helper()
	e.submit("healthy", `steps: [{name: proof, run: {command: ["true"]}}]`, func(pool *v1alpha1.Pool) {
		pool.Name, pool.Template.Spec.NodeSelector = "proof", map[string]string{corev1.LabelHostname: node}
	}).succeeds()
	e.awaitOperator()
}

// movesOn waits for a held task of a silent node to start elsewhere. Kubernetes alone would take
// minutes to evict its pod, longer than the test waits.
func (j *job) movesOn(lost run) {
	j.e.Helper()
	start := time.Now()
	j.e.release(lost.step)
	j.awaitRerun(lost)
	j.e.Logf("the work moved after %.1f s", time.Since(start).Seconds())
}

func TestNodeKilledMidShuffle(t *testing.T) {
	e := withPowerOverNodes(t)
	j, held := e.midShuffle("reduce", onTwoNodes)
	victim := e.awayFromLeader(held)
	powerOn := e.disturb(victim.node, "kill", "start")
	j.movesOn(victim)
	j.givesShuffleResult()
	// Reducers that were reading from the dead node have to start again, but finished ones do not.
	finished := e.logged("started", "reduce")[:2]
	e.repeatedOnly(func(r run) bool { return r.pod == victim.pod || r.step == "reduce" && !slices.Contains(finished, r) })
	powerOn()
	j.awaitNoPods()
}

func TestNodeCutOffAndHealed(t *testing.T) {
	e := withPowerOverNodes(t)
	j, held := e.midShuffle("map", onTwoNodes)
	victim := e.awayFromLeader(held)
	e.hold("reduce", 1)
	heal := e.disturb(victim.node, "cut", "heal")
	// The executor that is cut off still sees the claim, so it finishes its task and keeps the result.
	j.movesOn(victim)
	j.awaitHeld("reduce", 1)
	heal()
	e.awaitGone(&corev1.Pod{ObjectMeta: e.box.Meta(victim.pod)})
	e.release("reduce")
	j.givesShuffleResult()
	e.repeatedOnly(lostWith(victim.pod))
}

func TestDrainHandsBlocksOver(t *testing.T) {
	e := alone(t)
	j, held := e.midShuffle("reduce", onTwoNodes, func(pool *v1alpha1.Pool) {
		pool.Template.Spec.TerminationGracePeriodSeconds = new(int64(10))
	})
	victim := held[0]
	t.Cleanup(func() { e.kubectl("uncordon", victim.node) })
	e.kubectl("drain", victim.node, "--pod-selector", v1alpha1.LabelUID+"="+string(j.UID), "--delete-emptydir-data")
	e.release("reduce")
	j.givesShuffleResult()
	e.repeatedOnly(func(r run) bool { return r == victim })
}
