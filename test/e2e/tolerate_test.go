//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestInferenceExampleFromABucket(t *testing.T) {
	e := parallel(t)
	const example = "examples/inference.yaml"
	b := e.startBucket()
	onHost := func(manifest string, args ...string) string {
		command := exec.CommandContext(e.ctx, cli, append([]string{"local", manifest}, args...)...)
		command.Env = append(os.Environ(), bucketEnv(b.onHost)...)
		printed, err := command.Output()
		e.check(err)
		return string(printed)
	}
	folder := t.TempDir()
	copyFiles := func(from, to string) {
		manifest := filepath.Join(folder, "copy.yaml")
		e.write(manifest, fmt.Sprintf(`{apiVersion: dagjob.dev/v1alpha1, kind: DAGJob, metadata: {name: copy}, spec: {steps: [
  {name: files, list: {path: %q}}, {name: out, from: [files], save: {path: %q, format: Files}}]}}`, from, to))
		onHost(manifest)
	}
	copyFiles("examples/data/images", "s3://lake/images")
	e.kubectl("create", "secret", "generic", "bucket", "--from-literal=endpoint="+b.inCluster, "--from-literal=id=key", "--from-literal=secret=secret")
	e.dagjob("submit", example, "-p", "IN=s3://lake/images", "-p", "OUT=s3://lake/labels", "-p", "IMAGE="+cluster.Busybox, "--wait")

	copyFiles("s3://lake/labels", folder+"/cluster")
	printed := onHost(example, "-p", "OUT="+folder+"/local")
	e.sameBytes(folder+"/cluster", folder+"/local")
	status := e.find("inference").Status
	if rejects := status.Results[0].Records; status.Rejected != 2 || printed != "bad:\n  "+strings.Join(rejects, "\n  ")+"\n" {
		t.Errorf("the cluster set aside %d inputs, %q, and a local run printed %q", status.Rejected, rejects, printed)
	}
}

// The pod that is deleted takes the first reject with it, and the task of a good input, which has no retry to spare.
func TestALostPodIsNoReject(t *testing.T) {
	e := parallel(t)
	j := e.submit("hog", `
pools: [{name: default, max: 1, slots: 1, resources: {limits: {memory: 96Mi}}}]
steps:
- {name: names, items: [greedy, slow, quick]}
- name: work
  from: [names]
  retries: 0
  tolerate: {inputs: 1}
  run:
    script: |
      read name
      if [ "$name" = greedy ]; then `+greedy+`; fi
      if [ "$name" = slow ] && [ ! -e "$DATA/pod" ]; then echo "$POD" > "$DATA/next"; mv "$DATA/next" "$DATA/pod"; sleep 1000; fi
      echo "$name"
- {name: failed, rejects: {step: work}}
- {name: reasons, from: [failed], select: {fields: "input, reason"}}
- {name: shown, from: [work, reasons], take: {}}`)
	j.await("the slow input", func() bool { return e.exists("pod") })
	e.forceDelete(strings.TrimSpace(e.read(e.path("pod"))))
	j.takes("slow", "quick", `{"input":"greedy","reason":"OutOfMemory"}`)
	if j.Status.Rejected != 1 {
		t.Errorf("status.rejected is %d", j.Status.Rejected)
	}
}
