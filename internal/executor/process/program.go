// Package process runs users' commands: it starts them, streams records through them, and
// leaves nothing of them behind.
//
// It avoids os/exec, whose goroutines and bookkeeping cost more than a small command does: the
// task's own goroutine drives all of a chain's pipes from one poll loop.
package process

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// defaultPath is what container runtimes give an image that sets no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Program is a step's command, looked up once and started many times.
type Program struct {
	path      string
	argv, env []string
	// pipes is set for a script that runs with pipefail.
	pipes *pipes
}

// Prepare finds the file to execute, and writes a script into dir. Of two pairs in env with one
// name, the later wins.
func Prepare(run *dag.Run, env []string, dir string) (*Program, error) {
	program := &Program{argv: run.Command, env: lastOfEach(env)}
	if len(run.Command) == 0 {
		script, err := chooseInterpreter(run.Script, program.env)
		if err != nil {
			return nil, err
		}
		path, err := writeScript(dir, script.text)
		if err != nil {
			return nil, err
		}
		program.argv, program.pipes = slices.Concat(script.interpreter, []string{path}), script.pipes
	}
	if program.path = lookPath(program.argv[0], program.env); program.path == "" {
		return nil, fault.Finalf(fault.CommandFailed, "command %q was not found in PATH (%s)", program.argv[0], searchPath(program.env))
	}
	return program, nil
}

func writeScript(dir, script string) (string, error) {
	file, err := os.CreateTemp(dir, "script-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(script)
	return file.Name(), errors.Join(err, file.Chmod(0o555), file.Close())
}

// lookPath searches the command's own PATH, which exec.LookPath cannot do.
func lookPath(name string, env []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	dirs := filepath.SplitList(searchPath(env))
	if name == "sh" {
		dirs = append(dirs, "/bin")
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}

func searchPath(env []string) string {
	for _, pair := range env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			return path
		}
	}
	return defaultPath
}

// lastOfEach also drops an inherited envTag, because each process gets its own.
func lastOfEach(env []string) []string {
	seen := map[string]bool{envTag: true}
	var kept []string
	for _, pair := range slices.Backward(env) {
		if name, _, _ := strings.Cut(pair, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, pair)
		}
	}
	slices.Reverse(kept)
	return kept
}

// startFailure explains an error of execve, whose own words mislead.
func (p *Program) startFailure(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(p.path); err == nil {
			return fault.Finalf(fault.CommandFailed, "cannot start %s: its interpreter or dynamic loader is not in the image", p.path)
		}
		return fault.Finalf(fault.CommandFailed, "command %q was not found", p.path)
	case errors.Is(err, syscall.ENOEXEC):
		return fault.Finalf(fault.CommandFailed, "cannot start %s: it has no #! line, or was built for another architecture", p.path)
	case errors.Is(err, syscall.E2BIG):
		return fault.Finalf(fault.LimitExceeded, "cannot start %s: its arguments and variables are too long (Linux allows 128 KiB each)", p.path)
	case errors.Is(err, syscall.EINVAL):
		return fault.Finalf(fault.CommandFailed, "cannot start %s: an argument or a variable holds a NUL byte", p.path)
	case errors.Is(err, fs.ErrPermission):
		return fault.Finalf(fault.CommandFailed, "cannot start %s as user %d: %w", p.path, os.Getuid(), err)
	default:
		return fault.Errorf(fault.CommandFailed, "cannot start %s: %w", p.path, err)
	}
}
