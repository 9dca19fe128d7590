package controllers

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dagjob.dev/dagjob/internal/scheduler"
)

// configuredSpec names one ConfigMap in each way that a pod can.
const configuredSpec = countSpec + `
pools:
- name: default
  image: theirs:1
  env: [{name: A, valueFrom: {configMapKeyRef: {name: variable, key: k}}}]
  template:
    spec:
      initContainers: [{name: fetch, image: fetcher, envFrom: [{configMapRef: {name: variables}}]}]
      containers: [{name: executor, envFrom: [{configMapRef: {name: absent, optional: true}}]}]
      volumes:
      - {name: a, configMap: {name: mounted}}
      - {name: b, projected: {sources: [{configMap: {name: projected, items: [{key: k, path: k}]}}]}}
`

var configMapNames = []string{"variable", "variables", "mounted", "projected"}

func (w *world) putConfigMap(name, key, text string) {
	w.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Data: map[string]string{key: text}}
	if w.api.Update(w.Context(), configMap) != nil {
		w.must(w.api.Create(w.Context(), configMap))
	}
}

func newConfiguredWorld(t *testing.T) *world {
	w := newWorld(t)
	for _, name := range configMapNames {
		w.putConfigMap(name, "k", "one")
	}
	return w
}

func startedWith(image, initImage string) string {
	return "{containerStatuses: [{name: executor, imageID: '" + image + "', state: {running: {}}}], " +
		"initContainerStatuses: [{name: fetch, imageID: '" + initImage + "'}]}"
}

// startPod lets a DAGJob's first pod start with a status, and returns the version that its driver is told.
func (w *world) startPod(name, status string) uint64 {
	w.Helper()
	w.want(1)
	w.pass(name)
	for _, pod := range w.pods() {
		if metav1.IsControlledBy(&pod, w.job(name)) {
			w.place(pod, "node", status)
		}
	}
	w.pass(name)
	w.equal("versions told", len(w.driver.versions), 1)
	return w.driver.versions[0]
}

func TestAPoolsVersionFollowsItsImagesAndConfigMaps(t *testing.T) {
	w := newConfiguredWorld(t)
	versionOf := func(name, status string) uint64 {
		w.submit(name, configuredSpec)
		return w.startPod(name, status)
	}
	same := startedWith("theirs@sha256:1", "fetcher@sha256:2")
	first := versionOf("first", same)
	w.putConfigMap("mounted", "k", "one")
	w.equal("the version of equal content", versionOf("again", startedWith("mirror/theirs@sha256:1", "fetcher@sha256:2")), first)

	seen := map[uint64]bool{first: true}
	differs := func(name, status string) {
		version := versionOf(name, status)
		w.equal("after a change to "+name+" the version is an earlier one", seen[version], false)
		seen[version] = true
	}
	differs("image", startedWith("theirs@sha256:3", "fetcher@sha256:2"))
	differs("init-image", startedWith("theirs@sha256:1", "fetcher@sha256:3"))
	for _, name := range append(configMapNames, "absent") {
		w.putConfigMap(name, "k", "two")
		differs(name, same)
	}
}

func TestAnEditOfAConfigMapDoesNotReachARunningDAGJob(t *testing.T) {
	w := newConfiguredWorld(t)
	w.submit("a", configuredSpec)
	status := startedWith("1", "2")
	before := w.startPod("a", status)
	for _, name := range configMapNames {
		w.putConfigMap(name, "k", "two")
	}
	w.restart()
	w.pass("a")
	w.equal("the version after a restart", w.startPod("a", status), before)
	w.want(1, 2)
	w.pass("a")
	spec := w.pods()[1].Spec
	for _, name := range []string{
		spec.Containers[0].Env[0].ValueFrom.ConfigMapKeyRef.Name, spec.InitContainers[1].EnvFrom[0].ConfigMapRef.Name,
		spec.Volumes[0].ConfigMap.Name, spec.Volumes[1].Projected.Sources[0].ConfigMap.Name,
	} {
		var used corev1.ConfigMap
		w.must(w.api.Get(w.Context(), key(name), &used))
		w.equal(name, []any{used.Data["k"], metav1.IsControlledBy(&used, w.job("a"))}, []any{"one", true})
	}
}

func TestAMissingConfigMapOrKeyCanStillBeAdded(t *testing.T) {
	w := newWorld(t)
	w.submit("a", configuredSpec)
	w.want(1)
	for _, key := range []string{"other", "k"} {
		w.pass("a")
		w.equal("pods and events", []any{len(w.pods()), w.told()}, []any{0, "blocked 1MissingReference"})
		for _, name := range configMapNames {
			w.putConfigMap(name, key, "one")
		}
		w.wait(maxRefusalDelay)
	}
	w.pass("a")
	w.equal("pods", len(w.pods()), 1)
}

func TestAShortDAGJobEndsAtOnceAndGetsItsVersionBeforeARetry(t *testing.T) {
	w := newWorld(t)
	w.submit("a", countSpec)
	w.want(1)
	w.pass("a")
	first := w.driver
	first.snapshot.LacksVersion = true
	w.finish("a", scheduler.Succeeded)
	w.submit("b", countSpec+"resumeFrom: a")
	w.equal("phases and pods", []any{string(w.job("a").Status.Phase), string(w.job("b").Status.Phase), len(w.pods())}, []any{"Succeeded", "", 1})

	w.place(w.pods()[0], "node", startedWith("1", ""))
	w.pass("a")
	w.equal("versions told", len(first.versions), 1)
	first.snapshot.LacksVersion, first.snapshot.Ledger = false, []byte("with the version")
	w.pass("a")
	w.pass("b")
	w.equal("the inherited ledger and the pods", []any{string(w.driver.config.Ledger), len(w.pods())}, []any{"with the version", 0})
}

func TestTheWaitForAVersionEnds(t *testing.T) {
	w := newWorld(t)
	w.submit("a", countSpec)
	w.want(1)
	w.pass("a")
	w.driver.snapshot.LacksVersion = true
	w.finish("a", scheduler.Failed)
	w.wait(w.pass("a"))
	w.pass("a")
	w.equal("pods", len(w.pods()), 0)
}
