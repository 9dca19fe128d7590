package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/api/v1alpha1"
)

func TestPlainLinesFromEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		l := NewListener(New(&out))
		first, second := events.Task{ID: 1}, events.Task{ID: 2, Partition: 1}
		post := func(all ...events.Event) {
			for _, e := range all {
				l.OnEvent(e)
			}
		}
		post(
			events.ApplicationStart{
				Steps:  []events.Step{{Name: "in", Kind: "read"}, {Name: "parse", Kind: "run"}},
				Stages: []events.Stage{{Steps: []string{"in", "parse"}}, {Steps: []string{"out"}}, {Steps: []string{"in"}, Chore: true}},
			},
			events.StageSubmitted{Stage: 2, Partitions: 1, Tasks: 1},
			events.StageSubmitted{Partitions: 4, Tasks: 4},
			events.TaskLog{Task: first, Text: "a\nb"},
			events.TaskLog{Task: second, Text: "c\n"},
			events.TaskEnd{Task: first, Result: events.Succeeded},
		)
		time.Sleep(plainInterval + time.Second)
		post(
			events.TaskEnd{Task: events.Task{ID: 3, Partition: 2}, Result: events.Succeeded},
			events.TaskEnd{Task: second, Result: events.Failed, Message: "exit code 1\nc"},
			events.StageCompleted{Result: events.Failed, Failed: 1},
			events.ApplicationEnd{},
		)
		const want = `stage 0 (in > parse): Running, 0/4 tasks
[parse 0] a
[parse 1] c
[parse 0] b
stage 0 (in > parse): Running, 2/4 tasks
[parse 1] failed: exit code 1
stage 0 (in > parse): Failed, 2/4 tasks, 1 failed
stage 1 (out): Skipped
`
		if out.String() != want {
			t.Errorf("got\n%swant\n%s", &out, want)
		}
	})
}

func TestBarsFitTheTerminalAndStayBelowLogs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := &Display{out: &out, size: func() (int, int) { return 45, 5 }}
		for id, phase := range []v1alpha1.Phase{v1alpha1.PhaseSucceeded, v1alpha1.PhaseSucceeded, v1alpha1.PhaseRunning, v1alpha1.PhasePending} {
			d.SetStage(v1alpha1.StageStatus{ID: int32(id), Steps: []string{"step"}, Phase: phase, Partitions: 4, Succeeded: int32(3 - id)})
		}
		time.Sleep(2 * frameInterval)
		d.Print("\x1b[2Jred\a\r\n")
		d.Close()
		const frame = `  2 step [======>                 ] Running,
  3 step [                        ] Pending,
    and 2 more stages
`
		if want := frame + "\r\x1b[3A\x1b[Jred\n" + frame; out.String() != want {
			t.Errorf("got %q\nwant %q", &out, want)
		}
	})
}

func TestPlainLeavesNoPartOfAnEscapeSequence(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31mred\x1b(B\x1b[m.":                   "red.",
		"\x1b]8;;http://docs\x1b\\link\x1b]8;;\x1b\\.": "link.",
		"\x1b]0;title\asaved\x1b7\x1b8.":               "saved.",
		"\x1b]never ended\nnext\a [31m":                "never ended\nnext\a [31m",
	} {
		if got := Plain(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
