package local

import (
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/protocol"
)

func newHost(t *testing.T, executor ...string) *Host {
	job := &v1alpha1.DAGJob{Spec: v1alpha1.DAGJobSpec{Steps: []v1alpha1.Step{{Name: "a", Run: &v1alpha1.Run{Script: "true"}}}}}
	host, err := New(job, Options{Executor: executor})
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func TestOnlyAnExecutorsOwnTokenAdmitsIt(t *testing.T) {
	host := newHost(t)
	uid := string(host.job.UID)
	f := &fleet{host: host, processes: map[protocol.ExecutorID]*process{1: {token: "one"}, 2: {token: "two"}}}
	for greeting, admitted := range map[protocol.Greeting]bool{
		{UID: uid, Executor: 1, Token: "one"}:     true,
		{UID: uid, Executor: 1, Token: "two"}:     false,
		{UID: uid, Executor: 3}:                   false,
		{UID: "other", Executor: 1, Token: "one"}: false,
	} {
		if _, err := f.authenticate(t.Context(), &greeting); (err == nil) != admitted {
			t.Errorf("%+v: got %v", greeting, err)
		}
	}
}

func TestExecutorsThatNeverComeUpEndTheRun(t *testing.T) {
	for program, want := range map[string]string{"no-such-program": "could not start an executor", "false": "exit status 1"} {
		host := newHost(t, program)
		if err := host.Run(t.Context(), func([]events.Event) {}); err != nil {
			t.Fatal(err)
		}
		if status := host.job.Status; status.Phase != v1alpha1.PhaseFailed || !strings.Contains(status.Message, want) {
			t.Errorf("%s: ended %s: %s", program, status.Phase, status.Message)
		}
		if stage := host.job.Status.Stages[0]; stage.Phase != v1alpha1.PhaseCancelled {
			t.Errorf("%s: the stage was left %s", program, stage.Phase)
		}
	}
}
