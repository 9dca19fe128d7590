//go:build integration

package ui_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// counts is what both servers must agree on. Its names are those of Spark's REST API.
type counts struct {
	Jobs []struct {
		JobID                                                 int
		Status, SubmissionTime, CompletionTime                string
		NumTasks, NumCompletedTasks, NumFailedTasks           int
		NumCompletedStages, NumFailedStages, NumSkippedStages int
	}
	Stages    []stageCounts
	Tasks     map[string][]taskRow
	Executors []executorCounts
}

type executorCounts struct {
	ID                                      string
	TotalCores, CompletedTasks, FailedTasks int
}

type stageCounts struct {
	StageID, AttemptID                                         int
	Status, Name                                               string
	NumTasks, NumCompleteTasks, NumFailedTasks, NumKilledTasks int
	InputRecords, OutputRecords                                int64
	ShuffleReadBytes, ShuffleWriteBytes                        int64
}

type taskRow struct {
	TaskID                         int64
	Index, Attempt                 int
	Status, ExecutorID, LaunchTime string
}

func fill[T any](t *testing.T, value *T, url string) { *value = get[T](t, url) }

func readCounts(t *testing.T, api string) counts {
	c := counts{Tasks: map[string][]taskRow{}}
	fill(t, &c.Jobs, api+"/jobs")
	fill(t, &c.Stages, api+"/stages")
	fill(t, &c.Executors, api+"/allexecutors")
	slices.SortFunc(c.Stages, func(a, b stageCounts) int { return a.StageID - b.StageID })
	for _, stage := range c.Stages {
		path := fmt.Sprintf("/stages/%d/%d/taskList?length=1000", stage.StageID, stage.AttemptID)
		c.Tasks[path] = get[[]taskRow](t, api+path)
	}
	return c
}

func TestSparksHistoryServerAgreesWithOurCounts(t *testing.T) {
	sparkClass, err := exec.LookPath("spark-class")
	must(t, err)
	r := startRun(t, "mixed.yaml", "--executors", "2", "--slots", "2")
	r.finish()
	ours := readCounts(t, r.api)
	if told := fmt.Sprintf("%+v", ours); len(ours.Jobs) != 3 || !strings.Contains(told, "Status:SKIPPED") || !strings.Contains(told, "Status:FAILED") {
		t.Fatalf("the run lacks the variety that the comparison needs: %s", told)
	}

	export, err := fetch(r.api + "/logs")
	must(t, err)
	archive, err := zip.NewReader(bytes.NewReader(export), int64(len(export)))
	must(t, err)
	logs := filepath.Join(t.TempDir(), "logs")
	must(t, os.CopyFS(logs, archive))

	cmd := exec.Command(sparkClass, "org.apache.spark.deploy.history.HistoryServer")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost",
		"SPARK_HISTORY_OPTS=-Dspark.history.ui.port=0 -Dspark.history.fs.logDirectory=file://"+logs)
	port := serve(t, cmd, `Bound HistoryServer to 127\.0\.0\.1, and started at http://[^:]+:(\d+)`)[1]
	spark := "http://127.0.0.1:" + port
	if version := get[struct{ Spark string }](t, spark+"/api/v1/version").Spark; !strings.HasPrefix(version, "4.") {
		t.Fatalf("spark-class is of Spark %s", version)
	}
	eventually(t, func() error {
		if listed := get[[]struct{ ID string }](t, spark+"/api/v1/applications?status=completed"); len(listed) != 1 {
			return fmt.Errorf("the History Server lists %v", listed)
		}
		return nil
	})

	unordered := cmpopts.SortSlices(func(a, b executorCounts) bool { return a.ID < b.ID })
	if diff := cmp.Diff(readCounts(t, spark+"/api/v1/applications/"+r.uid), ours, unordered); diff != "" {
		t.Errorf("-Spark +ours:\n%s", diff)
	}
	for _, page := range []string{"jobs/", "jobs/job/?id=0", "stages/stage/?id=0&attempt=0", "environment/"} {
		_, err := fetch(spark + "/history/" + r.uid + "/" + page)
		must(t, err)
	}
}
