package process

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// Commands are tested from the outside, in package executor. Here is what needs a fake cgroup or clock.

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func newTestChain(t *testing.T, oom *OOMCounter, command Command, script string, sink io.Writer) *Chain {
	t.Helper()
	dir := t.TempDir()
	var err error
	if command.Program, err = Prepare(&dag.Run{Script: script}, os.Environ(), dir); err != nil {
		t.Fatal(err)
	}
	chain := NewSlot(dir, 0, oom).NewChain(t.Context(), []Command{command}, sink, io.Discard)
	t.Cleanup(func() { chain.Close(false) })
	return chain
}

func TestOutOfMemoryIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ membership, file, before string }{
		"v2 in a container": {"0::/\n", "sys/fs/cgroup/memory.events", "low 0\noom 9\noom_kill "},
		"v2 on a host":      {"0::/user.slice/a\n", "sys/fs/cgroup/user.slice/a/memory.events", "oom_kill "},
		"v1 in a container": {"5:cpu:/\n4:memory:/kubepods/a\n0::/\n", "sys/fs/cgroup/memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill "},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			writeFile(t, filepath.Join(root, "proc/self/cgroup"), c.membership)
			writeFile(t, filepath.Join(root, c.file), c.before+"3\n")
			oom := WatchOOM(root)
			expect := func(script string, want fault.Reason) {
				t.Helper()
				err := newTestChain(t, oom, Command{StartEmpty: true}, script, nil).Finish()
				if got, ok := errors.AsType[*fault.Error](err); !ok || got.Reason != want {
					t.Errorf("%s: got %v, want %s", script, err, want)
				}
			}
			expect("kill -KILL $$", fault.CommandFailed)
			writeFile(t, filepath.Join(root, c.file), c.before+"5\n")
			expect("exit 1", fault.CommandFailed)
			expect("kill -KILL $$", fault.OutOfMemory)
			expect("sh -c 'kill -KILL $$'; echo", fault.OutOfMemory)
			expect("kill -KILL $$", fault.CommandFailed)
		})
	}
}

func TestAStallIsReportedUntilTheAnswer(t *testing.T) {
	chain := newTestChain(t, &OOMCounter{}, Command{Step: "model", Worker: &WorkerKey{}}, "read a; read b; echo; echo; read c", io.Discard)
	send := func(records string) {
		t.Helper()
		if _, err := chain.Write([]byte(records)); errors.Join(err, chain.pollOnce(0)) != nil {
			t.Fatal("the chain failed")
		}
	}
	send("a\n")
	chain.invocations[0].lineProtocol.waitingSince = time.Now().Add(-2 * stallTime)
	send("")
	if stall := chain.slot.Stall(); !strings.Contains(stall, `"model"`) {
		t.Errorf("the stall is %q", stall)
	}
	send("b\n")
	if err := chain.Finish(); err != nil || chain.slot.Stall() != "" {
		t.Errorf("got %v and the stall %q", err, chain.slot.Stall())
	}
}

func TestASlowEndlessWriterIsCutOff(t *testing.T) {
	chain := newTestChain(t, &OOMCounter{}, Command{StartEmpty: true}, "while sleep 0.01; do echo tick; done", io.Discard)
	chain.invocations[0].next.(*sinkReader).stoppedAt = time.Now().Add(-2 * unwantedTime)
	if err := chain.Finish(); err != nil {
		t.Error(err)
	}
}
