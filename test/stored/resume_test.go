package stored_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// retry mends the step "breaks" of a DAGJob that failed under 0.1.0, and runs its retry to success.
// It returns the records of the result, and the tasks in which the script `step` ran.
func (w *workspace) retry(name string, edits ...func(*v1alpha1.DAGJobSpec)) (records, tasks []string) {
	w.Helper()
	var failed v1alpha1.DAGJob
	w.check(yaml.UnmarshalStrict([]byte(w.read("failed/"+name+".yaml")), &failed))
	w.check(os.WriteFile("mended", nil, 0o600))
	w.check(os.WriteFile("runs", nil, 0o600))

	job := v1alpha1.DAGJob{Spec: failed.Spec}
	for _, edit := range edits {
		edit(&job.Spec)
	}
	job.Name, job.UID = "retry", "retry"
	job.Status.Driver = &v1alpha1.DriverStatus{
		Epoch: failed.Status.Driver.Epoch + 1, Ancestors: []string{string(failed.UID)}, Ledger: failed.Status.Driver.Ledger, Inherited: true,
	}
	w.drive(&job)
	w.succeeded(job.Status)
	for _, result := range job.Status.Results {
		records = append(records, result.Records...)
	}
	return records, lines(w.read("runs"))
}

func lines(text string) []string {
	return slices.Collect(strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }))
}

// The files in `in` hold these records, whose sums by name follow.
var (
	inputRecords = []string{"ann\t1", "bob\t2", "ann\t3", "cy\t4", "bob\t5"}
	inputSums    = []string{"ann\t4", "bob\t7", "cy\t4"}
)

func TestARetryRunsOnlyWhatWasUnfinished(t *testing.T) {
	for name, want := range map[string]struct {
		records, tasks []string
		// finished is the folder of a save that 0.1.0 committed.
		finished string
	}{
		"checkpoint":               {records: []string{"0\t30", "1\t36"}, tasks: []string{"breaks 0"}},
		"checkpoint-after-read":    {records: inputRecords},
		"checkpoint-after-shuffle": {records: []string{"a", "b", "c"}},
		"shuffle":                  {records: inputSums},
		"actions":                  {records: []string{"a", "b"}, tasks: []string{"breaks 2"}, finished: "out/finished"},
		"actions-after-shuffle":    {records: inputSums, tasks: []string{"breaks 0"}, finished: "out/sums"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			records, tasks := w.retry(name)
			w.sameLines("the result", records, want.records...)
			w.sameLines("the tasks that ran", tasks, want.tasks...)
			if want.finished == "" {
				return
			}
			marker, err := os.Stat(want.finished + "/_SUCCESS")
			w.check(err)
			if !marker.ModTime().Equal(modified) {
				t.Errorf("%s was committed again", want.finished)
			}
			w.sameLines("the saved result", w.records("path: "+want.finished), want.records...)
		})
	}
}

func TestARetryCommitsThePartsThatWereStaged(t *testing.T) {
	w := newWorkspace(t)
	_, tasks := w.retry("staged")
	w.sameLines("the tasks that ran", tasks, "breaks 2")
	w.sameLines("the saved result", w.records("path: out/staged"), "a", "b", "c")
}

// This shows that the tests above pass because of the stored blocks, and not for another reason.
func TestARetryWithoutTheStoreComputesTheCheckpointAgain(t *testing.T) {
	w := newWorkspace(t)
	w.check(os.RemoveAll("store"))
	records, tasks := w.retry("checkpoint")
	w.sameLines("the result", records, "0\t30", "1\t36")
	w.sameLines("the tasks that ran", tasks, "kept 0", "kept 1", "kept 2", "breaks 0")
}
