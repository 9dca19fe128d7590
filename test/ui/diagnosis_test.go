//go:build integration

package ui_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

type finding struct{ Kind, Evidence, Field string }

// findings leaves out the wait for executors, which on a busy machine may truly be long.
func (r *run) findings() []finding {
	r.finish()
	found := get[struct{ Findings []finding }](r.T, r.api+"/diagnosis").Findings
	return slices.DeleteFunc(found, func(f finding) bool { return f.Kind == "WaitingForPods" })
}

// await waits until so many tasks of the first stage have a status, and so many seconds plus
// five times the stage's age at that moment have gone by. A slower machine thus waits longer.
func (r *run) await(status string, tasks int, least time.Duration) {
	eventually(r.T, func() error {
		if body, err := fetch(r.api + "/stages/0/0/taskList?status=" + status); err != nil || strings.Count(string(body), "taskId") != tasks {
			return errors.Join(err, errors.New("the tasks are not yet "+status))
		}
		return nil
	})
	stage := get[struct{ SubmissionTime string }](r.T, r.api+"/stages/0/0")
	submitted, err := time.Parse("2006-01-02T15:04:05.000GMT", stage.SubmissionTime)
	must(r.T, err)
	// This sleep is the tasks' planted length, not a wait for something to happen.
	time.Sleep(least + 5*time.Since(submitted))
}

func TestPlantedSkewIsDiagnosed(t *testing.T) {
	found := startRun(t, "keys.yaml", "-p", "HOT=9").findings()
	i := slices.IndexFunc(found, func(f finding) bool { return f.Kind == "Skew" })
	if i < 0 || found[i].Field != "steps[grouped].group.key" || !strings.Contains(found[i].Evidence, `"guest"`) {
		t.Errorf("found %+v", found)
	}
}

func TestAPlantedStragglerIsDiagnosed(t *testing.T) {
	r := startRun(t, "gated.yaml", "--slots", "4")
	for _, gate := range []string{"0", "1", "3"} {
		r.open(gate)
	}
	r.await("success", 3, 3*time.Second)
	r.open("2")
	found := r.findings()
	if len(found) != 1 || found[0].Kind != "Straggler" || found[0].Field != "steps[work].speculate" ||
		!strings.Contains(found[0].Evidence, "Partition 2 ") {
		t.Errorf("found %+v", found)
	}
}

// The same job, with its four tasks held alike, so that a stall of any one is small beside the rest.
func TestAHealthyJobIsNotDiagnosed(t *testing.T) {
	r := startRun(t, "gated.yaml", "--slots", "4")
	r.await("running", 4, 5*time.Second)
	r.open("all")
	if found := r.findings(); len(found) > 0 {
		t.Errorf("found %+v", found)
	}
}

// Sizes do not depend on the machine's load, as times do.
func TestEvenKeysAreNotSkew(t *testing.T) {
	found := startRun(t, "keys.yaml", "-p", "HOT=0").findings()
	if slices.ContainsFunc(found, func(f finding) bool { return f.Kind != "Straggler" }) {
		t.Errorf("found %+v", found)
	}
}
