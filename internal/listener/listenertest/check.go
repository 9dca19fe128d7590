package listenertest

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

// Equal fails the test if got differs from want. It treats nil and empty lists as equal.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(runstate.Attempt{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// StageLines describes each stage by its status, done/partitions and running, succeeded, failed and killed tasks.
func StageLines(s *runstate.State) (lines []string) {
	for i := range s.Stages {
		stage := &s.Stages[i]
		a, sum := stage.Latest(), stage.Totals()
		lines = append(lines, fmt.Sprintf("%s %d/%d r%d s%d f%d k%d",
			stage.Status, a.Done(), a.Partitions, len(a.Active), sum.Succeeded, sum.Failed, sum.Killed))
	}
	return lines
}

// Replay returns the run that the archive describes.
func Replay(t *testing.T, archive listener.Archive) *listener.Run {
	t.Helper()
	run, err := listener.Replay(t.Context(), archive)
	if err != nil {
		t.Fatal(err)
	}
	return run
}
