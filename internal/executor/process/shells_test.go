//go:build integration

package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// pathWithShell gives a PATH in which sh is the named shell.
func pathWithShell(t *testing.T, name string) string {
	dir := t.TempDir()
	shell, err := exec.LookPath(name)
	if err == nil {
		err = os.Symlink(shell, filepath.Join(dir, "sh"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir + ":" + os.Getenv("PATH")
}

func TestPipesInEachShell(t *testing.T) {
	for _, name := range []string{"dash", "bash", "busybox"} {
		t.Run(name, func(t *testing.T) { testPipes(t, pathWithShell(t, name)) })
	}
}

func TestAPipeDoesNotChangeWhatDashPrints(t *testing.T) {
	const script = `echo 'a\tb\\n' "c  d" {e,f}; echo -n g; echo -e h; echo -n; echo; echo -n -n; echo -E --; IFS=:
		echo '\0101\101\"\q%s\' '\x41\u00e9\\x41\\\x41\E\U0001'; echo 'i\cj' k; text=l; echo "$text"; echo`
	path := pathWithShell(t, "dash")
	want, err := exec.Command("dash", "-c", script).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := runScript(t, path, script+" | cat"); err != nil || got != string(want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
