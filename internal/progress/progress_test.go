package progress_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/progress"
	"dagjob.dev/dagjob/internal/scheduler"
)

var start = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

func conditions(status *v1alpha1.DAGJobStatus) (all []string) {
	for _, c := range status.Conditions {
		all = append(all, c.Type+"="+string(c.Status)+":"+c.Reason)
	}
	return all
}

func TestConditionsFollowThePhase(t *testing.T) {
	type moment struct {
		phase  scheduler.Phase
		reason fault.Reason
	}
	for _, c := range []struct {
		life []moment
		want []string
	}{
		{[]moment{{scheduler.Pending, fault.Unschedulable}}, []string{"Reconciling=True:Pending"}},
		{[]moment{{scheduler.Running, ""}, {scheduler.Succeeded, ""}}, []string{"Complete=True:Succeeded"}},
		{[]moment{{scheduler.Running, ""}, {scheduler.Failed, fault.TimedOut}}, []string{"Failed=True:TimedOut", "Stalled=True:TimedOut"}},
		{[]moment{{scheduler.Running, ""}, {scheduler.Suspended, ""}}, []string{"Suspended=True:Suspended"}},
		{[]moment{{scheduler.Suspended, ""}, {scheduler.Running, ""}}, []string{"Suspended=False:Resumed", "Reconciling=True:Running"}},
		{[]moment{{scheduler.Cancelled, fault.Cancelled}}, []string{"Failed=True:Cancelled", "Stalled=True:Cancelled"}},
	} {
		var status v1alpha1.DAGJobStatus
		for _, m := range c.life {
			progress.Apply(&status, scheduler.Snapshot{Phase: m.phase, Reason: m.reason}, 3, start)
		}
		if diff := cmp.Diff(c.want, conditions(&status)); diff != "" {
			t.Errorf("%v: %s", c.life, diff)
		}
		if errs := metav1validation.ValidateConditions(status.Conditions, nil); len(errs) > 0 {
			t.Errorf("%v: %v", c.life, errs)
		}
	}
}

func TestResumingRestartsTheClock(t *testing.T) {
	var status v1alpha1.DAGJobStatus
	for minute, phase := range []scheduler.Phase{scheduler.Running, scheduler.Suspended, scheduler.Pending, scheduler.Running, scheduler.Failed, scheduler.Failed} {
		progress.Apply(&status, scheduler.Snapshot{Phase: phase}, 1, start.Add(time.Duration(minute)*time.Minute))
	}
	if began, ended := status.StartTime.Sub(start), status.CompletionTime.Sub(start); began != 2*time.Minute || ended != 4*time.Minute {
		t.Fatalf("started after %v and ended after %v", began, ended)
	}
}

func TestStatusEqualsItsStoredForm(t *testing.T) {
	snapshot := scheduler.Snapshot{
		Phase: scheduler.Running, Connected: 2, Message: "step \"a\": " + strings.Repeat("é\xff", 20000) + " the end",
		Stages: []scheduler.StageProgress{
			{ID: 0, Steps: []string{"a"}, Phase: scheduler.Succeeded, Partitions: 4, Succeeded: 4},
			{ID: 1, Steps: []string{"b"}, Phase: scheduler.Running, Partitions: 6, Succeeded: 1, Running: 2},
			{ID: 2, Steps: []string{"c"}, Phase: scheduler.Pending},
		},
		Results: []scheduler.Result{{Step: "t", Count: 1, Records: []string{"caf\xe9"}}},
	}
	var status, stored v1alpha1.DAGJobStatus
	progress.Apply(&status, snapshot, 1, start.Add(time.Millisecond))
	text, err := json.Marshal(status)
	if err != nil || json.Unmarshal(text, &stored) != nil {
		t.Fatal("the status does not pass through JSON", err)
	}
	progress.Apply(&status, snapshot, 1, start.Add(time.Hour))
	if !equality.Semantic.DeepEqual(status, stored) {
		t.Error(cmp.Diff(status, stored))
	}
	if want := (v1alpha1.Progress{Stages: "1/3", Tasks: "5/10", Executors: 2}); status.Progress != want {
		t.Errorf("progress %+v, want %+v", status.Progress, want)
	}
	if m := status.Message; len(m) > progress.MaxMessageBytes || !utf8.ValidString(m) || !strings.HasPrefix(m, `step "a"`) || !strings.HasSuffix(m, "the end") {
		t.Errorf("message of %d bytes: %.40q", len(m), m)
	}
}
