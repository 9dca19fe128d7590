package pages_test

import (
	"fmt"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/ui"
	"dagjob.dev/dagjob/internal/ui/uitest"
)

func TestPagesDropTerminalColoursAndThePlainLogKeepsThem(t *testing.T) {
	const coloured = "\x1b[1;31mout of\x1b[0m luck\x1b[K"
	script := listenertest.Start()
	script.Submit(listenertest.MapStage, 0, 1)
	task := script.Launch(listenertest.MapStage, 0)
	script.Add(
		events.TaskLog{Task: task, Text: coloured},
		events.TaskEnd{Time: script.Now, Task: task, Result: events.Failed, Message: coloured},
		events.StageCompleted{Time: script.Now, Result: events.Failed, Failed: 1, Message: coloured},
		events.JobEnd{Time: script.Now, Result: events.Failed, Message: coloured},
		events.ApplicationEnd{Time: script.Now, Phase: "Failed", Message: coloured},
	)
	s := uitest.NewSite(t, script, ui.Options{})
	for _, path := range []string{"/jobs", "/jobs/0", "/stages", "/stages/0", fmt.Sprint("/tasks/", task.ID)} {
		if page := s.Get(uitest.Pages + path); strings.Contains(page, "\x1b") || !strings.Contains(page, "out of luck") {
			t.Errorf("%s does not show the text without its colours", path)
		}
	}
	uitest.Equal(t, "the plain log", s.Get(fmt.Sprint(uitest.App, "/tasklogs/", task.ID)), coloured)
}

func TestExecutorsAreShownWithTheirPods(t *testing.T) {
	script := listenertest.Start()
	script.Add(events.ExecutorAdded{Time: script.Now, Executor: 3, Pod: "report-1a2b-3"})
	s := uitest.NewSite(t, script, ui.Options{})
	uitest.Equal(t, "pods", uitest.Fields(s.Get(uitest.App+"/executors"), "pod"), []string{"-", "-", `"report-1a2b-3"`})
	if !strings.Contains(s.Get(uitest.Pages+"/executors"), "report-1a2b-3") {
		t.Error("the page does not name the pod")
	}
}
