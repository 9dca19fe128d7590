//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func TestARetryRunsOnlyTheStepThatUsesTheEditedCode(t *testing.T) {
	e := parallel(t)
	j := e.build("first", `
params: {MEM: "96", MOST: "1"}
pools: [{name: default, max: $(MOST), resources: {limits: {memory: $(MEM)Mi}}}]
steps:
- {name: slow, run: {script: '"$DAGJOB_CODE/slow.sh"', uses: {params: [DATA], code: [slow.sh]}}}
- {name: last, after: [slow], run: {script: '"$DAGJOB_CODE/last.sh"'}}
`, func(pool *v1alpha1.Pool) {
		limit := fromPod("LIMIT", "")
		limit.ValueFrom.FieldRef, limit.ValueFrom.ResourceFieldRef = nil, &corev1.ResourceFieldSelector{Resource: "limits.memory"}
		pool.Env = append(pool.Env, limit)
	})
	code := t.TempDir()
	e.write(code+"/slow.sh", "#!/bin/sh\necho slow $(ls $DAGJOB_CODE) ${MEM:-unset} >>$DATA/runs\n")
	e.write(code+"/last.sh", "#!/bin/sh\necho last $LIMIT >>$DATA/runs\n")
	e.run(j.manifest(), e.in(cli, "submit", "-", "--code", code, "--wait")...)
	e.write(code+"/last.sh", "#!/bin/sh\necho edited $LIMIT >>$DATA/runs\n")
	e.dagjob("retry", "first", "--code", code, "-p", "MEM=128", "--wait")
	if got, want := e.read(e.path("runs")), fmt.Sprintf("slow slow.sh unset\nlast %d\nedited %d\n", 96<<20, 128<<20); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// No time of the schedule comes during the test. Moving the cursor back stands for an outage of two years.
func TestACronDAGJobCatchesUpAndBackfills(t *testing.T) {
	e := parallel(t)
	now := time.Now().UTC()
	past := time.Date(now.Year(), now.Month()-2, 1, 0, 0, 0, 0, time.UTC)
	cron := v1alpha1.CronDAGJob{ObjectMeta: e.box.Meta("yearly"), Spec: v1alpha1.CronDAGJobSpec{
		Schedule: fmt.Sprintf("0 0 1 %d *", past.Month()), ConcurrencyPolicy: v1alpha1.ForbidConcurrent, SuccessfulJobsHistoryLimit: new(int32(1)),
		TimeParams: []v1alpha1.TimeParam{{Name: "YEAR", Format: "%Y"}},
	}}
	cron.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.CronKind))
	apply := func(steps, state string) {
		cron.Spec.JobTemplate.Spec = e.build("", "steps: "+steps).Spec
		text, err := yaml.Marshal(cron)
		e.check(err)
		if state == "InvalidSpec" {
			e.run(string(text), e.in("kubectl", "apply", "-f", "-")...)
		} else {
			e.run(string(text), e.in(cli, "submit", "-")...)
		}
		e.await(state, func() bool { return strings.Contains(e.kubectl("get", "cdj"), state) })
	}
	apply(`[{name: a, from: [b], count: {}}]`, "InvalidSpec")
	apply(`[{name: a, run: {script: echo $YEAR >>$DATA/years}}]`, "Scheduled")
	e.contains("kubectl get", e.kubectl("get", "cdj"), "SCHEDULE", "ACTIVE", "NEXT", past.AddDate(1, 0, 0).Format(time.RFC3339))

	e.kubectl("patch", "cdj", "yearly", "--subresource=status", "--type=merge", "-p",
		fmt.Sprintf(`{"status": {"cursor": {"time": %q}}}`, past.AddDate(-2, 0, 0).Format(time.RFC3339)))
	latest := fmt.Sprint("yearly-", past.Unix())
	e.await("only the latest DAGJob, succeeded", func() bool {
		return e.kubectl("get", "dagjobs", "-o", "jsonpath={.items[*].metadata.name} {.items[*].status.phase}") == latest+" Succeeded"
	})
	e.await("the Events", func() bool {
		events := e.kubectl("get", "events", "--field-selector=involvedObject.kind=CronDAGJob")
		return strings.Contains(events, "Created DAGJob "+latest) && strings.Contains(events, "history limit") && strings.Contains(events, "InvalidSpec")
	})

	e.dagjob("backfill", "yearly", "--start", "2020-01-01", "--end", "2020-12-31")
	e.dagjob("submit", "--from", "yearly", "-p", "YEAR=now", "--wait")
	if got, want := e.read(e.path("years")), fmt.Sprintf("%d\n%d\n2020\nnow\n", past.Year()-1, past.Year()); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
