//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	oldImage = "local.test/dagjob:0.1.0"
	// oldRelease keeps the build of release 0.1.0 from one run to the next.
	oldRelease = "bin/release-0.1.0"
	// buildPatience is enough to compile the old release's dependencies too.
	buildPatience = 15 * time.Minute
	// With one replica there is no old standby, so the first take-over is that of the new version.
	oneReplica = "replicas=1"
)

// savedSpec has a save that is finished at the upgrade, and a read of that save that is not.
const savedSpec = `
steps:
- {name: numbers, range: {end: 100}, partitions: 2}
- {name: write, from: [numbers], run: {script: $DATA/step}}
- {name: saved, from: [write], save: {path: $(DATA)/saved}}
- {name: again, after: [saved], read: {path: $(DATA)/saved}, partitions: 2}
- {name: reread, from: [again], run: {script: $DATA/step}}
- {name: total, from: [reread], count: {}}
`

// commandsSpec has only commands. The pool "late" gets its first pod from the new operator.
const commandsSpec = `
pools: [{name: early, max: 1}, {name: late, max: 1}]
steps:
- {name: before, run: {script: $DATA/step}}
- {name: during, after: [before], partitions: 4, run: {script: $DATA/step}}
- {name: last, after: [during], pool: late, run: {script: $DATA/step}}
`

// installOldRelease builds release 0.1.0 from the git history, and installs its chart and image.
func (e *env) installOldRelease() {
	e.Helper()
	building := *e
	building.patience = buildPatience
	building.run("", "hack/old-release.sh", oldRelease, oldImage)
	e.run("", append(strings.Fields(os.Getenv("E2E_LOAD")), oldRelease+"/image.tar")...)
	e.installChart(oldRelease+"/chart", oldImage, oneReplica)
}

// interrupted is a DAGJob that is in the middle of a step while the operator is upgraded.
type interrupted struct {
	*job
	held run
	// retried is true once the DAGJob has failed and job has become its retry.
	retried bool
}

// interruptedIn returns once a task of the step is held and the status counts the tasks before it.
func (j *job) interruptedIn(step string, finished int32) *interrupted {
	j.e.Helper()
	held := j.awaitHeld(step, 1)[0]
	j.await(fmt.Sprintf("the status to count %d tasks of %s", finished, step), func() bool {
		return slices.ContainsFunc(j.Status.Stages, func(stage v1alpha1.StageStatus) bool {
			return slices.Contains(stage.Steps, step) && stage.Succeeded == finished
		})
	})
	if got := j.Status.Driver.ExecutorImage; got != oldImage {
		j.e.Fatalf("%s started with the executor of %s", j.Name, got)
	}
	return &interrupted{job: j, held: held}
}

// goOn releases the held step once the new operator has seen the DAGJob. The operator either drives
// the DAGJob on, or fails it with InternalError, in which case the user is told to retry it.
func (i *interrupted) goOn() {
	e, epoch := i.e, i.Status.Driver.Epoch
	e.Helper()
	i.await("the new operator", func() bool { return i.Status.Driver.Epoch > epoch || i.Status.Phase.Terminal() })
	if i.retried = i.Status.Phase.Terminal(); !i.retried {
		e.Logf("%s goes on under the new operator", i.Name)
		e.release(i.held.step)
		return
	}
	e.Logf("%s goes on through a retry: %s", i.Name, i.Status.Message)
	i.fails(fault.InternalError, "dagjob retry")
	i.awaitNoPods()
	e.release(i.held.step)
	e.dagjob("retry", i.Name, "--name", i.Name+"-retry")
	i.job = e.find(i.Name + "-retry")
}

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	e := changingOperator(t)
	e.installOldRelease()
	token := e.token("edit")
	e.hold("reduce", 2)
	e.hold("reread", 1)
	e.hold("during", 2)
	ended := e.submit("ended", failingSpec)
	submitted := []*job{e.submit("shuffle", checkpointSpec), e.submit("saved", savedSpec), e.submit("commands", commandsSpec)}
	shuffle, saved, commands := submitted[0].interruptedIn("reduce", 2), submitted[1].interruptedIn("reread", 1), submitted[2].interruptedIn("during", 2)
	ended.fails(fault.CommandFailed)
	ended.awaitNoPods()
	history, marker := ended.stageCounts(token), e.read(e.path("saved/_SUCCESS"))

	e.install(image, oneReplica)
	if got := e.leader().Spec.Containers[0].Image; got != image {
		t.Fatalf("the leader runs %s", got)
	}
	shuffle.goOn()
	saved.goOn()
	commands.goOn()

	shuffle.succeeds()
	// What the old release staged under another fingerprint stays until the DAGJob and its retry are deleted.
	e.kubectl("delete", "dagjob", "--ignore-not-found", submitted[0].Name, shuffle.Name)
	e.await("the staged files to be swept", func() bool {
		_, err := os.Stat(e.path("out/_dagjob"))
		return errors.Is(err, fs.ErrNotExist)
	})
	shuffle.savedShuffleResult()
	saved.counts(100)
	commands.succeeds()

	var numbers strings.Builder
	for n := range 100 {
		fmt.Fprintln(&numbers, n)
	}
	e.hasLines(e.path("saved"), numbers.String())
	if now := e.read(e.path("saved/_SUCCESS")); now != marker {
		t.Errorf("the finished save was committed again:\n%s\nwas\n%s", now, marker)
	}
	ran := map[string]bool{}
	for _, r := range e.logged("started", "") {
		ran[fmt.Sprint(r.step, r.partition)] = true
	}
	for _, task := range []string{"before0", "during0", "during1", "during2", "during3", "last0"} {
		if !ran[task] {
			t.Errorf("the task %s never ran", task)
		}
	}
	// A retry may repeat an unfinished step that follows a shuffle or a read, since the new version
	// may divide its records differently. It repeats no checkpoint and no finished part of an action.
	e.repeatedOnly(func(r run) bool {
		return r.step == "fragile" ||
			shuffle.retried && r.step == "reduce" ||
			saved.retried && r.step == "reread" ||
			commands.retried && r == commands.held
	})

	if now := ended.stageCounts(token); now != history {
		t.Errorf("the stages were %s and are %s", history, now)
	}
	e.contains("the log", e.dagjob("logs", ended.Name, "--failed"), "the last words")
}
