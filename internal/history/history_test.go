package history_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/history"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/listener/runstate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantSample checks a state against what listenertest.Sample plays.
func wantSample(t *testing.T, s *runstate.State) {
	t.Helper()
	a := s.Stages[listenertest.ReduceStage].Latest()
	got := fmt.Sprintf("%s %s %s %s, %d+%d tasks in %s, %d rows, %d logs, %d executors, %d bytes, %s",
		s.Application.Name, s.Application.Phase, s.Jobs[0].Status, a.Status, a.Succeeded, a.Failed, a.Metrics.RunTime,
		len(a.Rows()), len(s.Logs), len(s.Executors), s.Datasets[0].Held().Bytes, s.Environment.Params["DAY"])
	if want := "report Succeeded Succeeded Succeeded, 4+1 tasks in 1.001s, 5 rows, 10 logs, 2 executors, 2048 bytes, monday"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTheSamplesOfVersionOneOpen(t *testing.T) {
	wantSample(t, must(history.Decode(must(os.ReadFile("testdata/summary-v1.json.gz")))))
	wantSample(t, must(history.Open(t.Context(), "testdata/events-v1.ndjson")).Checkpoint())
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	wantSample(t, must(history.Decode(must(history.Encode(listenertest.Sample().Run().Checkpoint())))))
	for _, name := range []string{"log", "log.gz"} {
		path := filepath.Join(t.TempDir(), name)
		log := must(history.Create(path))
		for _, e := range listenertest.Sample().Events {
			log.OnEvent(e)
		}
		if err := log.Close(); err != nil {
			t.Fatal(err)
		}
		wantSample(t, must(history.Open(t.Context(), path)).Checkpoint())
	}
}

func TestSegmentsAreReadInOrderAcrossEpochsAndFailedWrites(t *testing.T) {
	root := filepath.Join(t.TempDir(), "logs")
	folder := history.Folder(root, listenertest.Identity)
	segments := history.NewSegments(folder, 9, logr.Discard())
	if err := os.WriteFile(root, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for i, e := range listenertest.Sample().Events {
		if i == 20 {
			segments = history.NewSegments(folder, 10, logr.Discard())
		}
		segments.OnEvent(e)
		if err := segments.Flush(t.Context()); (err != nil) != (i == 0) {
			t.Fatalf("flush %d, of which only the first has a file in its way: %v", i, err)
		} else if err != nil && os.Remove(root) != nil {
			t.Fatal("cannot remove the file")
		}
	}
	wantSample(t, must(history.Open(t.Context(), folder)).Checkpoint())
}

func TestOddEventLogs(t *testing.T) {
	sample := string(must(os.ReadFile("testdata/events-v1.ndjson")))
	first, rest, _ := strings.Cut(sample, "\n")
	for name, test := range map[string]struct{ text, complaint string }{
		"saved on Windows":      {text: "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n\r\n")},
		"cut in its last line":  {text: sample + `{"event":"TaskE`},
		"with an unknown event": {text: first + "\n" + `{"event":"Novel"}` + "\n" + rest},
		"broken within":         {first + "\n{oops\n" + rest, "line 2"},
		"cut within":            {first + "\n{\n" + rest, "line 2"},
		"broken at its end":     {first + "\n" + `{"event":"JobEnd",}`, "line 2"},
		"newer":                 {`{"event":"LogStart","version":2}` + "\n" + rest, "format version 2"},
		"of Spark":              {`{"Event":"SparkListenerLogStart"}`, "not a DAGJob event log"},
		"a manifest":            {"kind: DAGJob\n", "not a DAGJob event log"},
		"empty":                 {"", "holds no run"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log")
			run, err := history.Open(t.Context(), must(path, os.WriteFile(path, []byte(test.text), 0o600)))
			if test.complaint == "" {
				wantSample(t, must(run, err).Checkpoint())
			} else if err == nil || !strings.Contains(err.Error(), test.complaint) {
				t.Errorf("got %v, want %q", err, test.complaint)
			}
		})
	}
}

func TestBadSummariesAreRefused(t *testing.T) {
	decode := func(plain string) error {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		must(w.Write([]byte(plain)))
		must(0, w.Close())
		_, err := history.Decode(packed.Bytes())
		return err
	}
	if err := decode(`{"version":2,"state":"of another shape"}`); !errors.Is(err, history.ErrNewer) {
		t.Errorf("a newer summary: %v", err)
	}
	for name, plain := range map[string]string{
		"without state":  `{"version":1}`,
		"too long":       `{"version":1,` + strings.Repeat(" ", 8<<20) + `"state":{}}`,
		"too many items": `{"version":1,"state":{"stages":[{"attempts":[` + strings.Repeat("{},", 1_000_000) + `{}]}]}}`,
	} {
		if err := decode(plain); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("a summary %s: %v", name, err)
		}
	}
}

func TestASummaryFitsItsCapAndKeepsTheFailure(t *testing.T) {
	s := listenertest.Start()
	s.Submit(listenertest.MapStage, 0, 20_000)
	failed := s.Fail(listenertest.MapStage, 0, "the cause")
	for p := range 20_000 {
		task := s.Launch(listenertest.MapStage, p)
		if p%100 == 0 {
			var noise strings.Builder
			for range 1000 {
				noise.WriteString(rand.Text())
			}
			s.Add(events.TaskLog{Task: task, Text: noise.String()})
		}
		s.End(task, events.Succeeded, listenertest.Even(p))
	}
	whole := s.Run().Checkpoint()
	packed := must(history.Encode(whole))
	state := must(history.Decode(packed))
	a := state.Stages[listenertest.MapStage].Latest()
	if len(packed) > history.MaxSummaryBytes || a.Succeeded != 20_000 || len(a.Tasks.Sample) < 100 {
		t.Errorf("%d bytes hold %d rows of %d tasks", len(packed), len(a.Tasks.Sample), a.Succeeded)
	}
	if log := state.Logs[0]; log.Task.ID != failed.ID || log.Text != "the cause" || a.Tasks.Failures[0].ID != failed.ID {
		t.Errorf("the failure is lost: the first log is of task %d", log.Task.ID)
	}
	if rows := whole.Stages[listenertest.MapStage].Latest().Tasks.Len(); rows != 20_001 {
		t.Errorf("encoding left the original with %d rows", rows)
	}
}

func TestTheLargestPlanFitsASummary(t *testing.T) {
	s, start := &listenertest.Script{Now: listenertest.Start().Now}, events.ApplicationStart{UID: "u"}
	const steps = 1000
	for i := range steps {
		start.Steps = append(start.Steps, events.Step{Name: rand.Text() + rand.Text(), Kind: "sort"})
		for range 2 {
			start.Stages = append(start.Stages, events.Stage{ID: len(start.Stages), Steps: []string{start.Steps[i].Name}, Parents: []int{i}})
		}
	}
	s.Add(start)
	for id := range start.Stages {
		metrics := events.TaskMetrics{RunTime: 1234567, ShuffleReadBytes: int64(id) * 7919, ShuffleWriteBytes: int64(id) * 104729}
		s.Add(events.StageSubmitted{Time: s.Pass(1234567), Stage: id, Partitions: 9, Tasks: 9})
		for p := range 9 {
			task := events.Task{ID: int64(id*9 + p), Stage: id, Partition: p, Started: s.Now}
			s.Add(events.TaskEnd{Time: s.Pass(7654321), Task: task, Result: events.Succeeded, Metrics: metrics})
		}
		s.Add(events.StageCompleted{Time: s.Now, Stage: id, Result: events.Succeeded, Succeeded: 9, Metrics: metrics})
	}
	state := must(history.Decode(must(history.Encode(s.Run().Checkpoint()))))
	if len(state.Stages) != 2*steps || state.Stages[2*steps-1].Latest().Succeeded != 9 {
		t.Errorf("%d stages came back", len(state.Stages))
	}
}
