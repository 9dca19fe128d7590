package spark_test

import (
	"regexp"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/history/spark"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/listenertest"
)

func TestEventsArePairedAcrossARestartAndADrop(t *testing.T) {
	s := listenertest.Start()
	s.Submit(listenertest.MapStage, 0, 1)
	s.TakeOver(2)
	s.Submit(listenertest.MapStage, 1, 1)
	task := s.Launch(listenertest.MapStage, 0)
	s.Events[len(s.Events)-1] = events.Dropped{Count: 1}
	s.End(task, events.Failed, listenertest.Even(0))
	s.Complete(listenertest.MapStage, events.Failed)
	s.Add(events.JobEnd{Time: s.Now, Result: events.Failed})
	s.Finish(events.Failed)
	run, err := listener.Replay(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}

	var log strings.Builder
	w := spark.NewWriter(&log, run.State())
	if err := s.Replay(t.Context(), w.WriteEvent); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`\{"Event":"SparkListener(\w+)".*\n`).ReplaceAllString(log.String(), "$1 ")
	const want = "LogStart EnvironmentUpdate ApplicationStart JobStart ExecutorAdded ExecutorAdded " +
		"StageSubmitted StageCompleted StageSubmitted TaskStart TaskEnd StageCompleted JobEnd ApplicationEnd "
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if strings.Contains(log.String(), "null") {
		t.Errorf("Spark refuses null:\n%s", &log)
	}
}
