// Package stored_test checks that today's code opens what release 0.1.0 stored, from end to end.
// testdata/README.md says how the files were made.
package stored_test

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/cli"
)

const (
	// actAsCommand is the variable that makes the test binary act as the dagjob command.
	actAsCommand = "STORED_TEST_IS_DAGJOB"
	// patience only ends a run that hangs.
	patience = 3 * time.Minute
)

// modified is the time of change of every file in a workspace. Git keeps no times, yet a stored
// list of input files pins each file by its time.
var modified = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		os.Exit(cli.Main(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}
	os.Exit(m.Run())
}

// workspace is a test whose working directory is a copy of the folder in which 0.1.0 ran.
// Its methods end the test when they fail.
type workspace struct {
	*testing.T
	ctx context.Context
}

func newWorkspace(t *testing.T) *workspace {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w, dir := &workspace{T: t, ctx: ctx}, t.TempDir()
	w.check(os.CopyFS(dir, os.DirFS("testdata/0.1.0")))
	t.Chdir(dir)
	w.check(filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, modified, modified)
	}))
	return w
}

func (w *workspace) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) read(path string) string {
	w.Helper()
	content, err := os.ReadFile(path)
	w.check(err)
	return string(content)
}

// sameLines compares two lists in any order.
func (w *workspace) sameLines(what string, got []string, want ...string) {
	w.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *workspace) command(args ...string) *exec.Cmd {
	w.Helper()
	self, err := os.Executable()
	w.check(err)
	command := exec.CommandContext(w.ctx, self, args...)
	command.Env = append(os.Environ(), actAsCommand+"=1")
	return command
}

// local runs steps, written in YAML's flow style, with `dagjob local`, and returns the status.
func (w *workspace) local(steps ...string) v1alpha1.DAGJobStatus {
	w.Helper()
	var stderr strings.Builder
	command := w.command("local", "-", "-o", "json")
	command.Stdin = strings.NewReader("apiVersion: dagjob.dev/v1alpha1\nkind: DAGJob\nmetadata: {name: test}\n" +
		"spec: {steps: [" + strings.Join(steps, ", ") + "]}\n")
	command.Stderr = &stderr
	// A DAGJob that fails is printed too, and the caller looks at its status.
	printed, err := command.Output()
	var job v1alpha1.DAGJob
	if json.Unmarshal(printed, &job) != nil {
		w.Fatalf("dagjob local: %v\n%s", err, &stderr)
	}
	return job.Status
}

func (w *workspace) succeeded(status v1alpha1.DAGJobStatus) {
	w.Helper()
	if status.Phase != v1alpha1.PhaseSucceeded {
		w.Fatalf("the DAGJob ended %s: %s: %s", status.Phase, status.Reason, status.Message)
	}
}

// records returns what a `read` with these settings gives.
func (w *workspace) records(settings string) []string {
	w.Helper()
	status := w.local("{name: in, read: {"+settings+"}}", "{name: all, from: [in], take: {limit: 100}}")
	w.succeeded(status)
	return status.Results[0].Records
}
