// Package local_test runs the built dagjob command as a user would.
package local_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dagjob.dev/dagjob/api/v1alpha1"
	_ "dagjob.dev/dagjob/internal/cli" // Makes a change to the command void cached results.
)

const (
	root = "../.."
	// patience only ends a run that hangs.
	patience = 5 * time.Minute
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "dagjob-test-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "dagjob")
	code := 1
	if out, err := exec.Command("go", "build", "-o", binary, root+"/cmd/dagjob").CombinedOutput(); err != nil {
		fmt.Printf("%s%v\n", out, err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// sandbox is a working directory in which examples/ is that of the repository.
type sandbox struct {
	*testing.T
	dir, tmp string
}

func newSandbox(t *testing.T) *sandbox {
	t.Parallel()
	s := &sandbox{T: t, dir: t.TempDir(), tmp: t.TempDir()}
	examples, err := filepath.Abs(root + "/examples")
	s.must(err)
	s.must(os.Symlink(examples, s.path("examples")))
	return s
}

func (s *sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *sandbox) write(name, content string) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o666))
}

// manifest writes a DAGJob with the given spec, and returns its file's name.
func (s *sandbox) manifest(spec string) string {
	s.write("job.yaml", "apiVersion: dagjob.dev/v1alpha1\nkind: DAGJob\nmetadata: {name: test}\nspec:\n  "+
		strings.ReplaceAll(strings.TrimPrefix(spec, "\n"), "\n", "\n  ")+"\n")
	return "job.yaml"
}

// lines reads the files that match a glob, in order.
func (s *sandbox) lines(glob string) (all []string) {
	s.Helper()
	paths, err := filepath.Glob(s.path(glob))
	s.must(err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		s.must(err)
		for line := range strings.Lines(string(content)) {
			all = append(all, strings.TrimSuffix(line, "\n"))
		}
	}
	return all
}

// files maps the path of each file under a folder to its content.
func (s *sandbox) files(folder string) map[string]string {
	all, tree := map[string]string{}, os.DirFS(s.path(folder))
	s.must(fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		content, err := fs.ReadFile(tree, path)
		all[path] = string(content)
		return err
	}))
	return all
}

func (s *sandbox) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func (s *sandbox) sameLines(what string, got, want []string) {
	s.Helper()
	if len(want) == 0 {
		s.Fatalf("%s: the test expects nothing", what)
	}
	s.equal(what, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (s *sandbox) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// run is one use of the command.
type run struct {
	*sandbox
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr strings.Builder
	unread *bufio.Reader
}

func (s *sandbox) start(args ...string) *run { return s.startProgram(binary, args...) }

func (s *sandbox) startProgram(program string, args ...string) *run {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	s.Cleanup(cancel)
	r := &run{sandbox: s, cmd: exec.CommandContext(ctx, program, args...)}
	r.cmd.Dir, r.cmd.Stdout = s.dir, &r.stdout
	r.cmd.Env = append(os.Environ(), "TMPDIR="+s.tmp, "KUBECONFIG="+s.path("no-kubeconfig"), "KUBERNETES_SERVICE_HOST=")
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stderr, err := r.cmd.StderrPipe()
	s.must(err)
	r.unread = bufio.NewReader(stderr)
	s.must(r.cmd.Start())
	return r
}

// await reads stderr up to a line that holds marker, and returns the rest of that line.
func (r *run) await(marker string) string {
	r.Helper()
	for {
		line, err := r.unread.ReadString('\n')
		r.stderr.WriteString(line)
		if _, rest, found := strings.Cut(line, marker); found {
			return strings.TrimSpace(rest)
		} else if err != nil {
			r.Fatalf("stderr ended without %q:\n%s", marker, &r.stderr)
		}
	}
}

// interrupt does what Ctrl-C does: it signals the whole process group.
func (r *run) interrupt() { r.must(syscall.Kill(-r.cmd.Process.Pid, syscall.SIGINT)) }

// finish waits for the exit code, and for every executor, as each holds stderr open.
func (r *run) finish(code int) *run {
	r.Helper()
	_, err := r.unread.WriteTo(&r.stderr)
	r.must(err)
	if _ = r.cmd.Wait(); r.cmd.ProcessState.ExitCode() != code {
		r.Fatalf("%q ended with %s, want exit %d\n%s", r.cmd.Args[1:], r.cmd.ProcessState, code, &r.stderr)
	}
	if left, _ := os.ReadDir(r.tmp); len(left) > 0 {
		r.Errorf("scratch files were left: %v", left)
	}
	return r
}

// local runs a manifest that must succeed, with -o json.
func (s *sandbox) local(args ...string) *run {
	s.Helper()
	return s.start(append([]string{"local", "-o", "json"}, args...)...).finish(0)
}

func (r *run) status() v1alpha1.DAGJobStatus {
	var job v1alpha1.DAGJob
	r.must(json.Unmarshal(r.stdout.Bytes(), &job))
	return job.Status
}

func (r *run) result(step string) v1alpha1.Result {
	r.Helper()
	results := r.status().Results
	i := slices.IndexFunc(results, func(result v1alpha1.Result) bool { return result.Step == step })
	if i < 0 {
		r.Fatalf("no result for %s in %v", step, results)
	}
	return results[i]
}

// sequence formats the integers from 0 up to count.
func sequence(format string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}
