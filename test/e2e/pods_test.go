//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/test/sandbox"
)

// midShuffle starts shuffleSpec on two executors, and returns when each has finished one task of a
// step and is held in another.
func (e *env) midShuffle(step string, changes ...func(*v1alpha1.Pool)) (*job, []run) {
	e.Helper()
	// No executor may run away with every map before the other is up.
	e.hold("map", 1)
	j := e.submit("shuffle", shuffleSpec, changes...)
	return j, j.advanceTo(step)
}

func (j *job) advanceTo(step string) []run {
	j.e.Helper()
	held := j.awaitHeld("map", 2)
	if step == "map" {
		return held
	}
	j.e.hold(step, 1)
	j.e.release("map")
	return j.awaitHeld(step, 2)
}

// awaitReplacement returns when the DAGJob has a pod beside those of some runs.
func (j *job) awaitReplacement(runs []run) {
	j.e.Helper()
	j.await("a new pod", func() bool {
		return slices.ContainsFunc(j.pods(), func(pod corev1.Pod) bool { return !slices.ContainsFunc(runs, lostWith(pod.Name)) })
	})
}

func TestPodDeletedWhilePending(t *testing.T) {
	e := parallel(t)
	e.hold("start", 0)
	j := e.submit("shuffle", shuffleSpec, func(pool *v1alpha1.Pool) {
		gate := shellContainer("gate", "touch /data/pending; while [ -e /data/hold-start ]; do sleep 0.2; done")
		gate.VolumeMounts = []corev1.VolumeMount{{Name: "gate", MountPath: "/data"}}
		pool.Mounts = nil
		spec := &pool.Template.Spec
		spec.InitContainers = []corev1.Container{gate}
		spec.Containers = []corev1.Container{{Name: v1alpha1.ExecutorContainer, VolumeMounts: gate.VolumeMounts}}
		spec.Volumes = []corev1.Volume{{Name: "gate", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: sandbox.Claim},
		}}}
	})
	j.await("a pod to be held at its start", func() bool { return e.exists("pending") })
	e.forceDelete(j.pods()[0].Name)
	e.release("start")
	j.givesShuffleResult()
	e.nothingRepeated()
}

func TestPodDeletedWhileBusy(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"map", "reduce"} {
		t.Run(step, func(t *testing.T) {
			e := parallel(t)
			j, held := e.midShuffle(step, executors(2))
			victim := held[0]
			e.forceDelete(victim.pod)
			j.awaitReplacement(held)
			e.release(step)
			j.givesShuffleResult()
			// A reducer that has not read all its input when a holder goes has to start again.
			repeated := e.repeatedOnly(func(r run) bool { return r.pod == victim.pod || r == held[1] && step == "reduce" })
			if !slices.Contains(repeated, victim) {
				t.Errorf("%v did not run again", victim)
			}
		})
	}
}

func TestRandomKeysCountOnceAfterALoss(t *testing.T) {
	e := parallel(t)
	e.hold("map", 1)
	j := e.submit("random", `
steps:
- {name: numbers, range: {end: 6000}, partitions: 6}
- name: map
  from: [numbers]
  run:
    script: $DATA/step | awk -v seed=$(od -An -N3 -tu4 /dev/urandom | tr -d ' ') 'BEGIN {srand(seed)} {print int(rand() * 1000) "\t" $1}'
- {name: groups, from: [map], partitions: 6, group: {key: [1]}}
- {name: reduce, from: [groups], run: {script: $DATA/step | cut -f2}}
- {name: out, from: [reduce], save: {path: $(DATA)/out}}
`, executors(2))
	held := j.advanceTo("reduce")
	finished := slices.DeleteFunc(e.logged("started", "reduce"), func(r run) bool { return slices.Contains(held, r) })
	// Even a pod that is deleted by force may find time to hand its blocks over, so this one crashes.
	e.attempt("", e.in("kubectl", "exec", held[0].pod, "-c", v1alpha1.ExecutorContainer, "--", "kill", "-ABRT", "1")...)
	j.awaitReplacement(held)
	e.release("reduce")
	j.succeeds()

	e.hasLines(e.path("out"), e.run("", "seq", "0", "5999"))
	repeated := e.repeatedOnly(func(r run) bool { return r.step == "reduce" || r.pod == held[0].pod })
	for _, r := range finished {
		if !slices.Contains(repeated, r) {
			t.Errorf("%v read the old keys and was not redone", r)
		}
	}
}

// setQuota returns once the quota is in force.
func (e *env) setQuota(hard string) *corev1.ResourceQuota {
	e.Helper()
	e.create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight}, spec: {hard: " + hard + "}}")
	quota := &corev1.ResourceQuota{ObjectMeta: e.box.Meta("tight")}
	e.await("the quota to be counted", func() bool {
		e.check(cluster.Get(e.ctx, client.ObjectKeyFromObject(quota), quota))
		return len(quota.Status.Used) > 0
	})
	return quota
}

func TestQuotaForTwoOfTenExecutors(t *testing.T) {
	e := parallel(t)
	// A quota on limits also refuses any container that has none.
	e.setQuota("{limits.memory: 512Mi, limits.cpu: 20, requests.memory: 10Gi, requests.cpu: 20}")
	e.hold("map", 1)
	j := e.submit("shuffle", `
pools: [{name: default, min: 10, max: 10, resources: {requests: {cpu: 10m}, limits: {cpu: 1, memory: 256Mi}}}]`+shuffleSpec)
	j.awaitHeld("map", 2)
	if pods := len(j.pods()); pods != 2 {
		t.Errorf("%d pods", pods)
	}
	e.release("map")
	j.givesShuffleResult()
	e.nothingRepeated()
}

func TestEndlessSidecar(t *testing.T) {
	e := parallel(t)
	sidecar := func(pool *v1alpha1.Pool) {
		pool.Template.Spec.Containers = []corev1.Container{shellContainer("sidecar", "trap exit TERM; sleep 100000 & wait")}
	}
	warm := e.submit("shuffle", shuffleSpec, sidecar)
	fresh := e.submit("fresh", `{pools: [{name: default, max: 1, tasksPerPod: 1}], steps: [{name: work, partitions: 2, run: {script: $DATA/step}}]}`, sidecar)
	warm.givesShuffleResult()
	fresh.succeeds()
	e.nothingRepeated()
	warm.awaitNoPods()
	fresh.awaitNoPods()
}

func TestReadWriteOnceClaimKeepsExecutorsOnOneNode(t *testing.T) {
	t.Parallel()
	e := newEnv(t, corev1.ReadWriteOnce)
	e.hold("map", 0)
	j := e.submit("shuffle", shuffleSpec, executors(4))
	if pods, nodes := places(j.awaitHeld("map", 4)); pods != 4 || nodes != 1 {
		t.Errorf("%d pods on %d nodes", pods, nodes)
	}
	e.release("map")
	j.givesShuffleResult()
	e.nothingRepeated()
}

func (j *job) waitsFor(reason fault.Reason, message string) {
	j.e.Helper()
	j.await(fmt.Sprintf("reason %s naming %q", reason, message), func() bool {
		return j.Status.Reason == string(reason) && strings.Contains(j.Status.Message, message)
	})
}

func TestReasonsForWaiting(t *testing.T) {
	e := parallel(t)
	cases := map[string]struct {
		pool    string
		reason  fault.Reason
		message string
	}{
		"image":   {"image: localhost:1/absent:1", fault.ImagePullFailed, "absent:1"},
		"secret":  {"env: [{name: KEY, valueFrom: {secretKeyRef: {name: late, key: key}}}]", fault.MissingReference, "late"},
		"claim":   {"mounts: [{claimName: unheard-of, mountPath: /other}]", fault.MissingReference, "unheard-of"},
		"node":    {"template: {spec: {nodeSelector: {no-such: label}}}", fault.Unschedulable, "selector"},
		"dns":     {"template: {spec: {dnsPolicy: None, dnsConfig: {nameservers: [127.0.0.1]}}}", fault.OperatorUnreachable, "operator"},
		"refused": {"template: {spec: {hostNetwork: true}}", fault.PodRefused, "restricted"},
	}
	jobs := map[string]*job{}
	for name, c := range cases {
		jobs[name] = e.submit(name, "pools: [{name: default, max: 1, "+c.pool+"}]"+countSpec)
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		jobs[name].waitsFor(cases[name].reason, cases[name].message)
	}
	e.kubectl("create", "secret", "generic", "late", "--from-literal=key=value")
	jobs["secret"].counts(100)
	jobs["image"].fails(fault.ImagePullFailed, "absent:1")
}

func TestFullQuotaShowsAndClears(t *testing.T) {
	e := parallel(t)
	quota := e.setQuota("{pods: 0}")
	j := e.submit("starved", countSpec)
	j.waitsFor(fault.QuotaExceeded, "tight")
	e.check(cluster.Delete(e.ctx, quota))
	j.counts(100)
}
