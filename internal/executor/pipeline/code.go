package pipeline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"dagjob.dev/dagjob/internal/dag"
)

const envCode = "DAGJOB_CODE"

// codeEnv writes a command's share of spec.code, and gives the variable that names its folder. Steps with
// the same share have one folder. The caller holds the runner's lock.
func (t *task) codeEnv(code *dag.Code) ([]string, error) {
	if code == nil {
		return nil, nil
	}
	folder := filepath.Join(t.runner.config.Dir, "code-"+code.Digest)
	if _, err := os.Stat(folder); err != nil {
		if err := writeCode(folder, code, t.plan.Code); err != nil {
			return nil, fmt.Errorf("writing spec.code: %w", errors.Join(err, os.RemoveAll(folder)))
		}
	}
	return []string{envCode + "=" + folder}, nil
}

// writeCode makes every file executable, since a manifest has no modes, and read-only, since tasks share it.
func writeCode(folder string, code *dag.Code, files map[string]string) error {
	for name := range code.Names(files) {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := writeExecutable(path, files[name]); err != nil {
			return err
		}
	}
	return nil
}

// writeExecutable keeps other tasks from forking meanwhile. A child would hold the file open for writing
// until its exec, and running the file would then fail with ETXTBSY.
func writeExecutable(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o555)
}
