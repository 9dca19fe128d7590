package stored_test

import (
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// The step "large" is not in the store, so it runs again. The checkpoint that read it is kept only if its
// files still have the digest that 0.1.0 gave them.
func TestACheckpointWithFilesIsBroadcast(t *testing.T) {
	w := newWorkspace(t)
	records, tasks := w.retry("checkpoint-with-files")
	w.sameLines("the result", records, "tool 0", "tool 1", "100000")
	w.sameLines("the tasks that ran", tasks, "large 0", "breaks 0")
}

func TestACheckpointWithFilesFeedsTheStepsThatTakeFiles(t *testing.T) {
	w := newWorkspace(t)
	records, tasks := w.retry("checkpoint-with-files", func(spec *v1alpha1.DAGJobSpec) {
		tools := &v1alpha1.Run{Files: true, Script: `for tool in "$DAGJOB_FILES"/*/tool; do echo $DAGJOB_STEP $("$tool"); done`}
		spec.Steps = append(spec.Steps[:2],
			v1alpha1.Step{Name: "each", From: []string{"kept"}, Run: tools},
			v1alpha1.Step{Name: "all", From: []string{"kept"}, GroupFiles: &v1alpha1.GroupFiles{Key: "()"}},
			v1alpha1.Step{Name: "gathered", From: []string{"all"}, Run: tools},
			v1alpha1.Step{Name: "shown", From: []string{"each", "gathered"}, Take: &v1alpha1.Take{}})
	})
	w.sameLines("the result", records, "each tool 0", "each tool 1", "gathered tool 0", "gathered tool 1")
	w.sameLines("the tasks that ran", tasks)
}
