//go:build e2e

// Package e2e tests the installed operator on a real cluster with at least two nodes: `make e2e`.
//
// Tests that keep to their own namespace run in parallel. Those that disturb a node or the operator
// do not, and put back what they took.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/test/sandbox"
)

// patience only ends a test that hangs. It is no measure of speed.
const patience = 3 * time.Minute

var (
	cluster   *sandbox.Cluster
	clientset *kubernetes.Clientset
	cli       = os.Getenv("E2E_CLI")
	image     = os.Getenv("E2E_IMAGE")
)

func TestMain(m *testing.M) {
	var err error
	if cluster, err = sandbox.Connect(); err == nil {
		clientset, err = kubernetes.NewForConfig(cluster.Config)
	}
	if err == nil {
		err = os.Chdir("../..")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// env is a test with its sandbox. Its methods end the test when they fail.
type env struct {
	*testing.T
	box *sandbox.Sandbox
	// ctx, unlike the test's own, lasts through the clean-up.
	ctx      context.Context
	patience time.Duration
}

// parallel starts a test that disturbs no other.
func parallel(t *testing.T) *env {
	t.Parallel()
	return newEnv(t, corev1.ReadWriteMany)
}

// alone starts a test that has the cluster to itself.
func alone(t *testing.T) *env { return newEnv(t, corev1.ReadWriteMany) }

func newEnv(t *testing.T, mode corev1.PersistentVolumeAccessMode) *env {
	e := &env{T: t, ctx: context.Background(), patience: patience}
	var err error
	e.box, err = cluster.NewSandbox(e.ctx, "e2e", mode)
	e.check(err)
	t.Cleanup(func() {
		if t.Failed() {
			e.describe()
		}
		e.check(e.box.Close(e.ctx))
	})
	e.prepare(e.box.Dir)
	return e
}

func (e *env) check(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *env) await(what string, done func() bool) {
	e.Helper()
	poll := func(context.Context) (bool, error) { return done(), nil }
	if wait.PollUntilContextTimeout(e.ctx, sandbox.PollInterval, e.patience, true, poll) != nil {
		e.Fatalf("gave up waiting for %s", what)
	}
}

func (e *env) awaitGone(object client.Object) {
	e.Helper()
	e.await(object.GetName()+" to go", func() bool {
		err := cluster.Get(e.ctx, client.ObjectKeyFromObject(object), object)
		e.check(client.IgnoreNotFound(err))
		return err != nil
	})
}

// create makes the object of a manifest in the sandbox.
func (e *env) create(manifest string) {
	e.Helper()
	_, err := e.box.Submit(e.ctx, manifest)
	e.check(err)
}

// attempt runs a program, and returns all that it printed and its exit code.
func (e *env) attempt(stdin string, argv ...string) (string, int) {
	e.Helper()
	ctx, cancel := context.WithTimeout(e.ctx, e.patience)
	defer cancel()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		e.Fatal(err)
	}
	return string(output), command.ProcessState.ExitCode()
}

// run is attempt for a program that must succeed.
func (e *env) run(stdin string, argv ...string) string {
	e.Helper()
	output, code := e.attempt(stdin, argv...)
	if code != 0 {
		e.Fatalf("%q exited with %d:\n%s", argv, code, output)
	}
	return output
}

// in points kubectl or the CLI at the sandbox.
func (e *env) in(program string, args ...string) []string {
	return append([]string{program, "-n", e.box.Namespace}, args...)
}

func (e *env) kubectl(args ...string) string {
	e.Helper()
	return e.run("", e.in("kubectl", args...)...)
}

func (e *env) dagjob(args ...string) string {
	e.Helper()
	return e.run("", e.in(cli, args...)...)
}

func (e *env) contains(what, text string, parts ...string) {
	e.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			e.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func (e *env) path(name string) string { return filepath.Join(e.box.Dir, name) }

// write makes a file that every pod may read, change and run.
func (e *env) write(path, text string) {
	e.Helper()
	e.check(os.MkdirAll(filepath.Dir(path), 0o755))
	e.check(os.WriteFile(path, []byte(text), 0o777))
	e.check(os.Chmod(path, 0o777))
}

func (e *env) read(path string) string {
	e.Helper()
	data, err := os.ReadFile(path)
	e.check(err)
	return string(data)
}

// describe logs what is needed to understand a failure, as the sandbox is about to go.
func (e *env) describe() {
	for _, argv := range [][]string{
		e.in("kubectl", "get", "dagjobs,pods", "-o", "wide"),
		e.in("kubectl", "get", "dagjobs", "-o", `jsonpath={range .items[*]}{.status.message} {.status.stages}{"\n"}{end}`),
		e.in("kubectl", "get", "events", "--field-selector", "reason!=Pulled,reason!=Created,reason!=Started,reason!=Scheduled"),
		e.in("kubectl", "logs", "-l", v1alpha1.LabelUID, "-c", v1alpha1.ExecutorContainer, "--prefix", "--tail", "10"),
		{"kubectl", "-n", operatorNamespace, "logs", "-l", v1alpha1.LabelLeader, "--tail", "10"},
		{"tail", "-n", "60", e.path(runLog)},
	} {
		output, _ := e.attempt("", argv...)
		e.Logf("%s\n%.6000s", strings.Join(argv, " "), output)
	}
}

func (e *env) exists(name string) bool {
	_, err := os.Stat(e.path(name))
	return err == nil
}
