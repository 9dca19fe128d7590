//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
)

// wordSpec saves $WORD, or else the file /config/word, once for each of three partitions. The last partition
// fails while the file `broken` exists.
const wordSpec = `
steps:
- name: work
  partitions: 3
  retries: 0
  run:
    script: |
      $DATA/step
      [ $DAGJOB_PARTITION != 2 ] || [ ! -e $DATA/broken ]
      echo "${WORD:-$(cat /config/word)}"
- {name: out, from: [work], save: {path: $(DATA)/out}}
`

// These give a pool the ConfigMap `words` in each way that Kubernetes has.
var configMapUses = map[string]string{
	"volume": `{containers: [{name: executor, volumeMounts: [{name: config, mountPath: /config}]}],
  volumes: [{name: config, configMap: {name: words}}]}`,
	"projected": `{containers: [{name: executor, volumeMounts: [{name: config, mountPath: /config}]}],
  volumes: [{name: config, projected: {sources: [{configMap: {name: words}}]}}]}`,
	"env":     `{containers: [{name: executor, env: [{name: WORD, valueFrom: {configMapKeyRef: {name: words, key: word}}}]}]}`,
	"envFrom": `{containers: [{name: executor, envFrom: [{configMapRef: {name: words}}]}]}`,
}

func (e *env) withPodSpec(text string) func(*v1alpha1.Pool) {
	var spec corev1.PodSpec
	e.check(yaml.UnmarshalStrict([]byte(text), &spec))
	return func(pool *v1alpha1.Pool) {
		pool.Template.Spec.Containers, pool.Template.Spec.Volumes = spec.Containers, spec.Volumes
	}
}

func (e *env) setWord(word string) {
	e.Helper()
	e.run(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: words}, data: {word: %s, WORD: %[1]s}}", word),
		e.in("kubectl", "apply", "-f", "-")...)
}

// retryBroken retries a DAGJob of wordSpec, which fails again, and returns how many tasks that started.
func (e *env) retryBroken(from, name string) int {
	e.Helper()
	before := len(e.logged("started", "work"))
	e.dagjob("retry", from, "--name", name)
	e.find(name).fails(fault.CommandFailed, "partition 2")
	return len(e.logged("started", "work")) - before
}

func TestRetryAfterEditingAConfigMap(t *testing.T) {
	for name, podSpec := range configMapUses {
		t.Run(name, func(t *testing.T) {
			e := parallel(t)
			e.setWord("old")
			e.write(e.path("broken"), "")
			e.submit("first", wordSpec, e.withPodSpec(podSpec)).fails(fault.CommandFailed, "partition 2")
			if started := e.retryBroken("first", "second"); started != 1 {
				t.Errorf("with the same ConfigMap, the retry started %d tasks", started)
			}
			e.setWord("new")
			e.check(os.Remove(e.path("broken")))
			e.dagjob("retry", "second", "--wait")
			// What the first DAGJob staged stays until that DAGJob is deleted, and is no part of the result.
			e.check(os.RemoveAll(e.path("out/_dagjob")))
			e.hasLines(e.path("out"), "new\nnew\nnew\n")
		})
	}
}

func TestEditingAConfigMapMidRun(t *testing.T) {
	e := parallel(t)
	e.setWord("old")
	e.hold("work", 1)
	j := e.submit("first", wordSpec, e.withPodSpec(configMapUses["volume"]))
	held := j.awaitHeld("work", 1)[0]
	e.setWord("new")
	// The kubelet would give a new pod the edited ConfigMap at once.
	e.forceDelete(held.pod)
	j.awaitRerun(held)
	e.release("work")
	j.succeeds()
	e.hasLines(e.path("out"), "old\nold\nold\n")
}

func TestRetryAfterATagHasMoved(t *testing.T) {
	if cluster.Script == "" {
		t.Skip("only hack/cluster.sh can put another image under a tag")
	}
	e := parallel(t)
	tag := "local.test/" + e.box.Namespace + ":1"
	// The entry point is never run, but it gives the image another digest.
	push := func(entryPoint string) {
		e.run("", cluster.Script, "image", tag, filepath.Join(os.Getenv("CLUSTER_STATE"), "busybox"), entryPoint)
	}
	push("/bin/true")
	e.write(e.path("broken"), "")
	e.submit("first", wordSpec, func(pool *v1alpha1.Pool) {
		pool.Image, pool.Env = tag, append(pool.Env, corev1.EnvVar{Name: "WORD", Value: "any"})
	}).fails(fault.CommandFailed, "partition 2")
	if started := e.retryBroken("first", "second"); started != 1 {
		t.Errorf("with the same image, the retry started %d tasks", started)
	}
	push("/bin/false")
	if started := e.retryBroken("second", "third"); started != 3 {
		t.Errorf("with another image, the retry started %d tasks", started)
	}
}
