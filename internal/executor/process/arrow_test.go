package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// cat is a right Arrow command of either kind, since it answers each batch with itself.

func feed(chain *Chain, lines string) error {
	_, err := chain.Write([]byte(lines))
	return errors.Join(err, chain.Finish())
}

func TestArrowInputThatWasSpooledToDiskArrivesWhole(t *testing.T) {
	var lines strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&lines, `{"n":%d,"text":"some words of padding"}`+"\n", i)
	}
	for _, worker := range []*WorkerKey{nil, {}} {
		var got strings.Builder
		chain := newTestChain(t, WatchOOM(t.TempDir()), Command{Arrow: true, Worker: worker}, "cat", &got)
		if err := feed(chain, lines.String()); err != nil || got.String() != lines.String() {
			t.Errorf("got %v and %d of %d bytes", err, got.Len(), lines.Len())
		}
	}
	unread := newTestChain(t, WatchOOM(t.TempDir()), Command{Arrow: true}, "true", io.Discard)
	if err := feed(unread, lines.String()); err != nil {
		t.Errorf("a command that reads nothing gave %v", err)
	}
}

func TestAnArrowCommandWithoutInputGetsAStream(t *testing.T) {
	var got strings.Builder
	// The script prints the first four bytes and the last eight.
	const script = `cat >"$TMPDIR/in"; head -c 4 "$TMPDIR/in"; tail -c 8 "$TMPDIR/in"`
	chain := newTestChain(t, WatchOOM(t.TempDir()), Command{Arrow: true, StartEmpty: true}, script, nil)
	chain.invocations[0].next.(*sinkReader).stream = table.AsLines(&got)
	if err := chain.Finish(); err != nil || got.String() != "\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00" {
		t.Errorf("got %q and %v", got.String(), err)
	}
}

func stopWorkers(t *testing.T, slot *Slot) Stopped {
	return StopIdle(t.Context(), []*Slot{slot}, 0, make([]dag.Step, 1))()
}

func TestAPersistentArrowCommandLivesUntilTheSchemaChanges(t *testing.T) {
	slot, starts := NewSlot(t.TempDir(), 0, WatchOOM(t.TempDir())), filepath.Join(t.TempDir(), "starts")
	for _, task := range []struct {
		lines  string
		starts int
	}{{`{"a":1}` + "\n", 1}, {"", 1}, {`{"a":2}` + "\n" + `{"a":3}` + "\n", 1}, {`{"a":"x"}` + "\n", 2}} {
		var got strings.Builder
		chain := newChainIn(t, slot, Command{Arrow: true, Worker: &WorkerKey{}, Batch: 1}, "echo >>"+starts+"; cat", &got)
		err := feed(chain, task.lines)
		chain.Close(err == nil)
		if started, _ := os.ReadFile(starts); err != nil || got.String() != task.lines || len(started) != task.starts {
			t.Fatalf("%q gave %q and %v, after %d starts", task.lines, got.String(), err, len(started))
		}
	}
	if stopped := stopWorkers(t, slot); stopped.Err != nil || len(stopped.Unchecked) > 0 {
		t.Errorf("the stop gave %+v", stopped)
	}
}

func TestArrowCommandsThatGoWrong(t *testing.T) {
	for name, c := range map[string]struct {
		persistent   bool
		script, want string
	}{
		"a print before":        {false, "echo loading; cat", "has `loading` where a message should start"},
		"a print after":         {false, "cat; echo done", "has `done` where"},
		"a cut stream":          {false, `cat >"$TMPDIR/in"; head -c 50 "$TMPDIR/in"`, "breaks off after 50 bytes"},
		"a crash":               {false, "head -c 50; exit 3", "exit code 3"},
		"a missing batch":       {true, "head -c 1 >/dev/null", "must answer batch after batch"},
		"a surplus batch":       {true, `tee "$TMPDIR/in"; cat "$TMPDIR/in"`, "more batches than it read"},
		"a print at the exit":   {true, "cat; echo done", "has `done` where"},
		"a cut end at the exit": {true, `cat; printf '\377\377'`, "breaks off after 2 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			slot, command := NewSlot(t.TempDir(), 0, WatchOOM(t.TempDir())), Command{Step: "model", Arrow: true}
			if c.persistent {
				command.Worker = &WorkerKey{}
			}
			chain := newChainIn(t, slot, command, c.script, io.Discard)
			err := feed(chain, `{"a":1}`+"\n")
			chain.Close(err == nil)
			err = errors.Join(err, stopWorkers(t, slot).Err)
			if failure, ok := errors.AsType[*Error](err); !ok || failure.Step != "model" || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
