package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/schedule"
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

func parse(t *testing.T, spec string) *v1alpha1.CronDAGJob {
	t.Helper()
	cron := &v1alpha1.CronDAGJob{ObjectMeta: metav1.ObjectMeta{Name: "c", UID: "uid", CreationTimestamp: metav1.NewTime(at("2026-01-01 00:30"))}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &cron.Spec); err != nil {
		t.Fatal(err)
	}
	return cron
}

func checked(t *testing.T, cron *v1alpha1.CronDAGJob) *schedule.Schedule {
	t.Helper()
	s, err := schedule.New(cron)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Oslo's clocks change at 01:00 UTC on 29 March and 25 October 2026.
func TestTimesAroundClockChanges(t *testing.T) {
	for _, c := range []struct{ schedule, after, want string }{
		{"30 2 * * *", "2026-03-28 00:00", "28 01:30:00, 29 01:30:01, 30 00:30:00"},
		{"30 2 * * *", "2026-10-24 00:00", "24 00:30:00, 25 00:30:00, 26 01:30:00"},
		{"0,30 2,3 * * *", "2026-03-29 00:00", "29 01:00:00, 29 01:00:01, 29 01:30:00, 29 01:30:01, 30 00:00:00"},
		{"0,30 2,3 * * *", "2026-10-24 12:00", "25 00:00:00, 25 00:30:00, 25 02:00:00, 25 02:30:00"},
		{"45 2 * * *", "2026-10-25 01:15", "26 01:45:00"},
		{"30 * * * *", "2026-03-29 00:00", "29 00:30:00, 29 01:30:00, 29 02:30:00"},
		{"30 * * * *", "2026-10-25 00:00", "25 00:30:00, 25 01:30:00, 25 02:30:00"},
	} {
		s := checked(t, parse(t, fmt.Sprintf("schedule: %q, timeZone: Europe/Oslo", c.schedule)))
		var got []string
		for next := at(c.after); len(got) <= strings.Count(c.want, ","); {
			next = s.Next(next)
			got = append(got, next.UTC().Format("02 15:04:05"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s after %s: got %q, want %s", c.schedule, c.after, got, c.want)
		}
	}
}

// These zones change their clocks at midnight, just before it, by half an hour and by two hours.
func TestADailyScheduleNamesEveryDayOnce(t *testing.T) {
	for _, zone := range []string{"America/New_York", "America/Santiago", "America/Nuuk", "Australia/Lord_Howe", "Antarctica/Troll"} {
		for _, hour := range []int{0, 1, 2, 23} {
			s := checked(t, parse(t, fmt.Sprintf(`schedule: "15 %d * * *", timeZone: %s, timeParams: [{name: T, format: "%%F %%T", offset: -1d}]`, hour, zone)))
			next := time.Date(2028, 1, 1, 0, 0, 0, 0, s.Zone())
			for day := range 370 {
				next = s.Next(next.UTC())
				if got, want := s.Job(next).Spec.Params["T"], time.Date(2028, 1, day, hour, 15, 0, 0, time.UTC).Format(time.DateTime); got != want {
					t.Fatalf("%s: got %s, want %s", zone, got, want)
				}
			}
		}
	}
}

func TestTimeParams(t *testing.T) {
	s := checked(t, parse(t, `schedule: "@daily", timeZone: Europe/Oslo, jobTemplate: {spec: {params: {A: old, KEPT: kept}}}, timeParams: [
		{name: A}, {name: B, offset: -24h}, {name: C, offset: -1w, format: "%d %H %z %Z %%z"}, {name: D, offset: 90m, format: "%H:%M"}]`))
	want := map[string]string{"A": "2026-03-30T00:00:00+02:00", "B": "2026-03-28T23:00:00+01:00", "C": "23 00 +0100 CET %z", "D": "01:30", "KEPT": "kept"}
	if diff := cmp.Diff(want, s.Job(s.Next(at("2026-03-29 12:00"))).Spec.Params); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		`schedule: "* * * *"`:                   "spec.schedule: needs minute",
		`schedule: "TZ=UTC"`:                    "set timeZone",
		`schedule: "@every 1h"`:                 "no fixed times",
		`schedule: "0 0 30 2 *"`:                "never comes",
		`timeZone: Local`:                       "spec.timeZone",
		`timeZone: Oslo`:                        "not a time zone",
		`concurrencyPolicy: skip`:               "must be Allow",
		`timeParams: [{name: A, offset: 1y}]`:   "spec.timeParams[0].offset",
		`timeParams: [{name: A, format: "%Q"}]`: `cannot have "%Q"`,
	} {
		if _, err := schedule.New(parse(t, spec)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

// An hourly schedule started 01:00, and the operator then comes back at 04:10.
func TestDecisionsAfterAnOutage(t *testing.T) {
	for _, c := range []struct {
		spec  string
		phase v1alpha1.Phase
		want  string
	}{
		{"", v1alpha1.PhaseRunning, "start 02:00, next 03:00"},
		{"concurrencyPolicy: Forbid", v1alpha1.PhaseRunning, "wait, next 02:00"},
		{"concurrencyPolicy: Forbid", v1alpha1.PhaseFailed, "start 02:00, next 03:00"},
		{"concurrencyPolicy: Replace", v1alpha1.PhaseRunning, "skip, replace, start 04:00, next 05:00"},
		{"startingDeadlineSeconds: 5400", v1alpha1.PhaseRunning, "skip, start 03:00, next 04:00"},
		{"startingDeadlineSeconds: 60", v1alpha1.PhaseRunning, "skip, next 05:00"},
		{"suspend: true", v1alpha1.PhaseRunning, "skip, next 04:00"},
		{"timeZone: Europe/London", v1alpha1.PhaseRunning, "next 05:00"},
		{"failedJobsHistoryLimit: 0", v1alpha1.PhaseCancelled, "start 02:00, expire, next 03:00"},
		{"failedJobsHistoryLimit: 0", v1alpha1.PhaseSucceeded, "start 02:00, next 03:00"},
	} {
		first := checked(t, parse(t, `schedule: "@hourly"`)).Decide(at("2026-01-01 01:00"), nil)
		cron := parse(t, `schedule: "@hourly", `+c.spec)
		cron.Status.Cursor, first.Start.Status.Phase = &first.Cursor, c.phase
		d := checked(t, cron).Decide(at("2026-01-01 04:10"), []*v1alpha1.DAGJob{first.Start})
		got := strings.Repeat("skip, ", len(d.Skipped)) + strings.Repeat("replace, ", len(d.Replace))
		if d.WaitsFor == first.Start.Name {
			got += "wait, "
		}
		if d.Start != nil {
			got += schedule.ScheduledTime(d.Start).Format("start 15:04, ")
		}
		if got += strings.Repeat("expire, ", len(d.Expire)) + d.Next.Format("next 15:04"); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.spec, c.phase, got, c.want)
		}
	}
}
