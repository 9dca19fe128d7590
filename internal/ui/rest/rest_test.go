package rest_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/ui"
	"dagjob.dev/dagjob/internal/ui/uitest"
)

func TestAnswersHaveSparksFields(t *testing.T) {
	s := uitest.NewSite(t, listenertest.Sample(), ui.Options{})
	for _, test := range []struct{ path, fields, want string }{
		{"", "id name phase", `"uid-1" "report" "Succeeded"`},
		{"/jobs", "jobId name status stageIds numTasks numCompletedTasks numFailedTasks numCompletedStages", `0 "out" "SUCCEEDED" [0,1,2] 9 9 2 3`},
		{"/jobs/0", "submissionTime", `"2030-01-31T12:00:00.002GMT"`},
		{"/jobs?status=running", "jobId", ``},
		{"/stages?status=complete", "stageId numTasks numCompleteTasks numFailedTasks executorRunTime", `2 1 1 0 1000; 1 4 4 1 1001; 0 4 4 1 1001`},
		{"/stages/0", "inputBytes tasks.1.status executorSummary.2.succeededTasks", `4000 "FAILED" 2`},
		{"/stages/0/0?details=false&withSummaries=true&quantiles=1", "tasks taskMetricsDistributions.executorRunTime", `- [400]`},
		{"/stages/0/0/taskList?sortBy=-runtime&offset=1&length=2", "index duration host taskMetrics.inputMetrics.bytesRead", `2 300 "node-a" 1000; 1 200 "node-a" 1000`},
		{"/stages/0/0/taskList?status=failed", "errorMessage executorLogs.stderr", `"exit code 3" "` + uitest.App + `/tasklogs/1"`},
		{"/stages/0/0/taskSummary?quantiles=0,0.5,1", "executorRunTime inputMetrics.bytesRead", `[100,300,400] [1000,1000,1000]`},
		{"/executors", "id", ``},
		{"/allexecutors", "id isActive totalCores completedTasks failedTasks", `"1" false 2 5 0; "2" false 2 4 2`},
		{"/storage/rdd/0", "name numCachedPartitions diskUsed kind", `"grouped" 4 2048 "shuffle"`},
		{"/environment", "sparkProperties", `[["dagjob.param.DAY","monday"],["spark.app.id","uid-1"],["spark.app.name","report"]]`},
		{"/diagnosis", "findings criticalPath.stageIds", `[] [0,1]`},
		{"/tasklogs?failed=true", "stageId partition result text", `0 3 "Failed" "no such \u003cfile\u003e\n"; 1 3 "Failed" "no such \u003cfile\u003e\n"`},
		{"/tasklogs?step=score&partition=0", "stageId text", `1 "working\n"`},
	} {
		uitest.Equal(t, test.path, strings.Join(uitest.Fields(s.Get(uitest.App+test.path), strings.Fields(test.fields)...), "; "), test.want)
	}
	for query, want := range map[string]int{"status=completed": 1, "status=running": 0, "minDate=2030-01-31": 1, "maxEndDate=2030-01-31": 0, "limit=0": 0} {
		uitest.Equal(t, query, len(uitest.Fields(s.Get("/api/v1/applications?"+query), "id")), want)
	}
}

// A script that has seen an event on the stream must find it in every other answer.
func TestAnswersCoverEveryEventPostedBefore(t *testing.T) {
	s := uitest.NewSite(t, &listenertest.Script{}, ui.Options{})
	s.Run.Post(listenertest.Sample().Events)
	uitest.Equal(t, "the critical path", strings.Join(uitest.Fields(s.Get(uitest.App+"/diagnosis"), "criticalPath.stageIds"), ""), "[0,1]")
}

func TestBadRequestsAreNamed(t *testing.T) {
	s := uitest.NewSite(t, listenertest.Sample(), ui.Options{})
	for path, want := range map[string]string{
		uitest.App + "x/jobs":                                "404 No DAGJob has the UID uid-1x",
		uitest.App + "/jobs/first":                           "404 This DAGJob has no job first",
		uitest.App + "/stages/0/7":                           "404 Stage 0 has no such attempt",
		uitest.App + "/tasklogs?step=scor":                   `404 This DAGJob has no step "scor"`,
		uitest.App + "/stages?status=done":                   "400 status must be one of ACTIVE, COMPLETE",
		uitest.App + "/stages/0/0/taskList?length=-1":        "400 length must be a whole number",
		uitest.App + "/stages/0?sortBy=size":                 "400 sortBy must be one of",
		uitest.App + "/stages/0/0/taskSummary?quantiles=NaN": "400 quantiles must be",
		uitest.App + "/events?follow=maybe":                  "400 follow must be true or false",
		uitest.Pages + "/stages/0?sortBy=size":               "400 sortBy must be one of",
		uitest.Pages + "/tasks/999":                          "404 Task 999 is not among those kept",
	} {
		w := s.Ask(http.MethodGet, path)
		if got := fmt.Sprint(w.Code, " ", w.Body); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", path, got)
		}
	}
}

func TestQuantilesAreThoseOfASortedList(t *testing.T) {
	for seed := range uint64(50) {
		random, script := rand.New(rand.NewPCG(seed, 0)), listenertest.Start()
		var sizes []int64
		spread := 1 + random.Int64N(100)
		script.Stage(listenertest.MapStage, 1+random.IntN(200), func(int) events.TaskMetrics {
			sizes = append(sizes, random.Int64N(spread))
			return events.TaskMetrics{RunTime: time.Second, InputBytes: sizes[len(sizes)-1]}
		})
		slices.Sort(sizes)
		n := len(sizes)
		got := uitest.NewSite(t, script, ui.Options{}).Get(uitest.App + "/stages/0/0/taskSummary?quantiles=0.75,0,0.25,1,0.5")
		uitest.Equal(t, fmt.Sprint("seed ", seed), uitest.Fields(got, "inputMetrics.bytesRead")[0],
			fmt.Sprintf("[%d,%d,%d,%d,%d]", sizes[3*n/4], sizes[0], sizes[n/4], sizes[n-1], sizes[n/2]))
	}
}

func TestStreamsGiveThePastAndThenFollow(t *testing.T) {
	script := listenertest.Start()
	script.Submit(listenertest.MapStage, 0, 2)
	good, bad := script.Launch(listenertest.MapStage, 0), script.Launch(listenertest.MapStage, 1)
	script.Add(events.TaskLog{Task: good, Text: "a"}, events.TaskLog{Task: bad, Text: "b"})
	s := uitest.NewSite(t, script, ui.Options{})
	server := httptest.NewServer(s)
	defer server.Close()
	open := func(path string) func() string {
		answer, err := server.Client().Get(server.URL + uitest.App + path)
		if err != nil {
			t.Fatal(err)
		}
		return func() string {
			defer func() { _ = answer.Body.Close() }()
			body, err := io.ReadAll(answer.Body)
			uitest.Equal(t, path+" ends cleanly", err, nil)
			return string(body)
		}
	}
	all, failed, stream := open("/tasklogs?follow=true"), open("/tasklogs?follow=true&failed=true"), open("/events")
	script.Add(events.TaskLog{Task: bad, Text: "c"})
	script.End(good, events.Succeeded, listenertest.Even(0))
	script.End(bad, events.Failed, listenertest.Even(0))
	script.Finish(events.Failed)
	script.PostTo(s.Run)
	s.Run.Close()

	uitest.Equal(t, "all logs", uitest.Fields(all(), "partition", "text", "result"), []string{`0 "a" -`, `1 "b" -`, `1 "c" -`, `1 "" "Failed"`})
	uitest.Equal(t, "failed logs", uitest.Fields(failed(), "partition", "text", "message"), []string{`1 "bc" "exit code 3"`})
	uitest.Equal(t, "events", strings.ReplaceAll(strings.Join(uitest.Fields(stream(), "event"), " "), `"`, ""),
		"LogStart ApplicationStart EnvironmentUpdate JobStart ExecutorAdded ExecutorAdded StageSubmitted TaskStart TaskStart "+
			"TaskEnd TaskEnd JobEnd ApplicationEnd")
}

func TestAChoreIsShownPlainlyOnlyWhenItFails(t *testing.T) {
	for result, want := range map[events.Result]bool{events.Succeeded: false, events.Failed: true} {
		script := listenertest.Start()
		script.Submit(listenertest.CommitStage, 0, 1)
		script.Complete(listenertest.CommitStage, result)
		s := uitest.NewSite(t, script, ui.Options{})
		above, _, _ := strings.Cut(s.Get(uitest.Pages+"/stages"), `id="chores"`)
		uitest.Equal(t, "in a table of its status", strings.Contains(above, `id="stage-2"`), want)
		uitest.Equal(t, "in the DAG", strings.Contains(s.Get(uitest.Pages+"/jobs"), `id="box-2"`), want)
	}
}
