package stored_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
)

// chain returns a function that runs the steps as a DAGJob, which is a retry of the one that it ran before.
// Its arguments are pairs of old and new text, with which it mends the steps for that run.
func (w *workspace) chain(steps string) func(mended ...string) v1alpha1.DAGJobStatus {
	left := v1alpha1.DriverStatus{}
	return func(mended ...string) v1alpha1.DAGJobStatus {
		w.Helper()
		var job v1alpha1.DAGJob
		spec := "{store: {path: store}, pools: [{name: default, max: 1, image: busybox}], steps: [" + strings.NewReplacer(mended...).Replace(steps) + "]}"
		w.check(yaml.UnmarshalStrict([]byte(spec), &job.Spec))
		w.check(os.WriteFile("runs", nil, 0o600))
		left.Epoch++
		job.Name, job.UID = "test", types.UID(fmt.Sprint("run-", left.Epoch))
		job.Status = v1alpha1.DAGJobStatus{Driver: &left}
		w.drive(&job)
		left.Ancestors, left.Inherited = append([]string{string(job.UID)}, left.Ancestors...), true
		return job.Status
	}
}

func TestARetrySeesChangedFiles(t *testing.T) {
	write := func(path, text string) func() error {
		return func() error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	for name, test := range map[string]struct {
		source string
		change func() error
		want   []string
	}{
		"added":   {"read", write("new/c", "3\n"), []string{"1", "2", "3"}},
		"changed": {"read", write("new/b", "22\n"), []string{"1", "22"}},
		"removed": {"read", func() error { return os.Remove("new/b") }, []string{"1"}},
		"listed":  {"list", write("new/c", ""), []string{"new/a", "new/b", "new/c"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.check(os.Mkdir("new", 0o700))
			w.check(write("new/a", "1\n")())
			w.check(write("new/b", "2\n")())
			run := w.chain("{name: in, " + test.source + ": {path: new}}, {name: kept, from: [in], checkpoint: true, run: {script: sh step}}," +
				"{name: shown, from: [kept], take: {}}, {name: saved, from: [kept], save: {path: out/new, overwrite: true}}")
			w.succeeded(run())
			w.succeeded(run())
			w.sameLines("the tasks that ran with the same files", lines(w.read("runs")))
			w.check(test.change())
			status := run()
			w.succeeded(status)
			w.sameLines("the result", status.Results[0].Records, test.want...)
			w.sameLines("the saved result", w.records("path: out/new"), test.want...)
		})
	}
}

// Mending one reader changes which columns are read, and with that the fingerprint of the list.
func TestARetrySeesChangedFilesBehindAMendedReader(t *testing.T) {
	w := newWorkspace(t)
	w.check(os.WriteFile("rows.csv", []byte("a,b,c\n1,2,3\n"), 0o600))
	run := w.chain("{name: in, read: {path: rows.csv, format: CSV}}, {name: as, from: [in], select: {fields: a}}," +
		"{name: saved, from: [as], save: {path: out/new, format: CSV}}," +
		"{name: other, from: [in], select: {fields: b}}, {name: total, from: [other], take: {}}")
	w.succeeded(run())
	w.succeeded(run("fields: b", "fields: c"))
	w.check(os.WriteFile("rows.csv", []byte("a,b,c\n1,2,3\n4,5,6\n"), 0o600))
	if status := run(); status.Reason != string(fault.OutputExists) {
		t.Errorf("the retry did not try to save again, but ended %s: %s", status.Phase, status.Message)
	}
}

func TestARetryReplacesItsEarlierResultOnlyWithOverwrite(t *testing.T) {
	w := newWorkspace(t)
	run := w.chain("{name: in, read: {path: in}}, {name: saved, from: [in], save: {path: out/new}}")
	w.succeeded(run())
	w.check(os.WriteFile("in/c.txt", []byte("dee\t6\n"), 0o600))
	if status := run(); status.Reason != string(fault.OutputExists) {
		t.Errorf("the retry ended %s: %s", status.Phase, status.Message)
	}
	w.sameLines("the saved result", w.records("path: out/new"), inputRecords...)
}

func TestARetrySavesADeletedResultAgain(t *testing.T) {
	for deleted, overwrite := range map[string]bool{"out/new": false, "out/new/part-00001": true} {
		t.Run(deleted, func(t *testing.T) {
			w := newWorkspace(t)
			run := w.chain(fmt.Sprintf("{name: in, items: [a, b]}, {name: saved, from: [in], save: {path: out/new, overwrite: %t}}", overwrite))
			w.succeeded(run())
			w.check(os.RemoveAll(deleted))
			w.succeeded(run())
			w.sameLines("the saved result", w.records("path: out/new"), "a", "b")
		})
	}
}

func TestARetrySavesADeletedResultOfTheFirstReleaseAgain(t *testing.T) {
	w := newWorkspace(t)
	w.check(os.RemoveAll("out/sums"))
	_, tasks := w.retry("actions-after-shuffle")
	w.sameLines("the tasks that ran", tasks, "breaks 0")
	w.sameLines("the saved result", w.records("path: out/sums"), inputSums...)
}
