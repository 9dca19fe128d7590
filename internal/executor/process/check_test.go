package process

import (
	"io"
	"slices"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

func TestACrashCostsOnlyTheTasksSinceTheLastCheck(t *testing.T) {
	slot := NewSlot(t.TempDir(), 0, WatchOOM(t.TempDir()))
	run := func(task protocol.TaskID, input string, worked time.Duration) error {
		slot.Task = task
		chain := newChainIn(t, slot, Command{Worker: &WorkerKey{}, Check: CheckWhenDue}, `while read n; do [ "$n" != bad ]; echo "$n"; done`, io.Discard)
		_, err := chain.Write([]byte(input + "\n"))
		if err == nil {
			child := chain.invocations[0].child
			child.startup, child.worked = time.Hour, worked
			err = chain.Finish()
		}
		chain.Close(err == nil)
		return err
	}
	// The second task passes 25 times the start, so the third gets a new process.
	for i, worked := range []time.Duration{24 * time.Hour, 25 * time.Hour, 0, 24 * time.Hour} {
		if err := run(protocol.TaskID(i+1), "good", worked); err != nil {
			t.Fatal(err)
		}
	}
	if run(5, "bad", 0) == nil {
		t.Fatal("the command did not crash")
	}
	if lost := StopIdle(t.Context(), []*Slot{slot}, 0, make([]dag.Step, 1))().Unchecked; !slices.Equal(lost, []protocol.TaskID{3, 4}) {
		t.Errorf("the tasks %v must run again, want 3 and 4", lost)
	}
}
