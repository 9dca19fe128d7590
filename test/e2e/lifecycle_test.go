//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
)

const withStore = "store: {path: $(DATA)/store}"

var checkpointSpec = withStore + strings.Replace(shuffleSpec, "- name: map\n", "- name: map\n  checkpoint: true\n", 1)

// storedFiles counts the files in the store. Folders may vanish while it looks.
func (e *env) storedFiles() (n int) {
	_ = fs.WalkDir(os.DirFS(e.path("store")), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			n++
		}
		return nil
	})
	return n
}

func TestSuspendReleasesPodsAndResumeGoesOn(t *testing.T) {
	e := parallel(t)
	e.hold("reduce", 2)
	j := e.submit("shuffle", withStore+shuffleSpec)
	held := j.awaitHeld("reduce", 1)[0]
	e.dagjob("suspend", j.Name)
	e.kubectl("wait", "--for=condition=Suspended", "dj/shuffle", "--timeout=3m")
	j.awaitNoPods()
	if e.storedFiles() == 0 {
		t.Error("nothing was handed to the store")
	}

	e.release("reduce")
	e.dagjob("resume", j.Name)
	j.givesShuffleResult()
	e.repeatedOnly(func(r run) bool { return r == held })
	e.kubectl("delete", "dj/shuffle")
	e.await("the store to be cleaned", func() bool { return e.storedFiles() == 0 })
}

func TestRetryAfterMendingAStep(t *testing.T) {
	e := parallel(t)
	mended := checkpointSpec + "- {name: aside, partitions: 2, run: {script: $DATA/step}}\n"
	broken := strings.Replace(mended, "retries: 0, run: {script: $DATA/step}", "retries: 0, run: {script: exit 3}", 1)
	e.submit("first", broken).fails(fault.CommandFailed, "reduce")

	e.run(e.build("first", mended).manifest(), e.in(cli, "retry", "first", "-", "--name", "second", "--wait")...)
	e.find("second").givesShuffleResult()
	e.nothingRepeated()
}

func TestRetryKeepsFinishedPartitions(t *testing.T) {
	e := parallel(t)
	e.submit("first", `
steps:
- name: work
  partitions: 4
  retries: 0
  run:
    script: $DATA/step; [ $DAGJOB_PARTITION != 3 ] || [ -e $DATA/mended ]
`).fails(fault.CommandFailed, "partition 3")
	e.write(e.path("mended"), "")
	e.dagjob("retry", "first", "--wait")
	if repeated := e.repeatedOnly(func(r run) bool { return r.partition == 3 }); len(repeated) != 1 {
		t.Errorf("ran again: %v", repeated)
	}
}

func TestDeletingTheNamespaceMidRun(t *testing.T) {
	e := parallel(t)
	e.hold("reduce", 1)
	e.submit("shuffle", checkpointSpec).awaitHeld("reduce", 1)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.box.Namespace}}
	e.check(cluster.Delete(e.ctx, namespace))
	e.awaitGone(namespace)
	if e.exists("out/_SUCCESS") {
		t.Error("an unfinished result was marked complete")
	}
}

func TestDeadlineThenTimeToLive(t *testing.T) {
	e := parallel(t)
	e.hold("work", 0)
	j := e.submit("late", "activeDeadlineSeconds: 2"+countSpec)
	j.fails(fault.DeadlineExceeded)
	j.awaitNoPods()
	e.kubectl("patch", "dj/late", "--type=merge", "-p", `{"spec": {"ttlSecondsAfterFinished": 1}}`)
	e.awaitGone(&v1alpha1.DAGJob{ObjectMeta: e.box.Meta("late")})
}
