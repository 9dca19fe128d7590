package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// Each time runs exactly once because of three rules:
//
//   - The cursor passes a time only once its DAGJob exists, so a crash loses no time.
//   - That DAGJob's name follows from the time, so after a crash it cannot be created again.
//   - It is not deleted for its age until the stored cursor has passed it, so the name stays taken as long as it must.

// CatchUpPace is the least time between two starts, so that a long outage does not end in a flood of DAGJobs.
const CatchUpPace = 5 * time.Second

// Decision is what to do at one moment. Replace comes first, then Start, then the storing of Cursor, then Expire.
type Decision struct {
	// Replace and Expire hold DAGJobs to delete: running ones, and those beyond the history limits.
	Replace, Expire []*v1alpha1.DAGJob
	// Start is a DAGJob to create, or nil. It may exist already.
	Start  *v1alpha1.DAGJob
	Cursor v1alpha1.Cursor
	// Skipped describes the times that the cursor passes without a DAGJob.
	Skipped []string
	// WaitsFor names the DAGJob that holds back a time that is due.
	WaitsFor string
	// Next is the first time after the cursor. Wake is when to decide again, unless a DAGJob ends before.
	Next, Wake time.Time
}

// Decide takes all the DAGJobs with the CronDAGJob's label.
func (s *Schedule) Decide(now time.Time, jobs []*v1alpha1.DAGJob) Decision {
	spec := &s.cron.Spec
	d := Decision{Cursor: s.cursor(now)}
	// A DAGJob ahead of the cursor was created just before a crash.
	for _, job := range s.owned(jobs) {
		if at := ScheduledTime(job); at.Equal(s.Next(d.Cursor.Time.Time)) {
			d.Cursor.Time = metav1.NewTime(at)
		}
	}
	if seconds := spec.StartingDeadlineSeconds; seconds != nil {
		s.skip(&d, now.Add(-time.Duration(*seconds)*time.Second), "startingDeadlineSeconds has passed")
	}
	if spec.Suspend || spec.ConcurrencyPolicy == v1alpha1.ReplaceConcurrent {
		why := "a later time replaces it"
		if spec.Suspend {
			why = "the CronDAGJob is suspended"
		}
		if latest, due := s.lastUpTo(d.Cursor.Time.Time, now); due > 1 {
			s.skip(&d, latest.Add(-time.Second), why)
		}
	}
	d.Wake = s.Next(now)
	if due := s.Next(d.Cursor.Time.Time); !spec.Suspend && !due.IsZero() && !due.After(now) {
		s.start(&d, due, now, jobs)
	}
	d.Next, d.Expire = s.Next(d.Cursor.Time.Time), s.expired(jobs, d.Cursor.Time.Time)
	return d
}

// cursor gives the stored position. A changed schedule starts from now, since its earlier times were never due.
func (s *Schedule) cursor(now time.Time) v1alpha1.Cursor {
	cursor := v1alpha1.Cursor{Format: v1alpha1.CursorFormat, Schedule: s.cron.Spec.Schedule + " " + s.zone.String(), Time: s.cron.CreationTimestamp}
	if stored := s.cron.Status.Cursor; stored != nil {
		if cursor.Time = stored.Time; stored.Schedule != cursor.Schedule && now.After(stored.Time.Time) {
			cursor.Time = metav1.NewTime(now.Truncate(time.Second))
		}
	}
	return cursor
}

// skip moves the cursor past the scheduled times up to end.
func (s *Schedule) skip(d *Decision, end time.Time, why string) {
	last, count := s.lastUpTo(d.Cursor.Time.Time, end)
	if count == 0 {
		return
	}
	times := last.Format(time.RFC3339)
	if count > 1 {
		times = fmt.Sprintf("%d times from %s to %s", count, s.Next(d.Cursor.Time.Time).Format(time.RFC3339), times)
	}
	d.Cursor.Time, d.Skipped = metav1.NewTime(last), append(d.Skipped, "Skipped "+times+": "+why)
}

func (s *Schedule) start(d *Decision, due, now time.Time, jobs []*v1alpha1.DAGJob) {
	policy, owned := s.cron.Spec.ConcurrencyPolicy, s.owned(jobs)
	if i := slices.IndexFunc(jobs, Active); i >= 0 && policy == v1alpha1.ForbidConcurrent {
		d.WaitsFor = jobs[i].Name
		return
	}
	for _, job := range owned {
		if earliest := job.CreationTimestamp.Add(CatchUpPace); now.Before(earliest) {
			d.Wake = earliest
			return
		}
	}
	if policy == v1alpha1.ReplaceConcurrent {
		d.Replace = slices.DeleteFunc(owned, func(job *v1alpha1.DAGJob) bool { return !Active(job) })
	}
	d.Start, d.Cursor.Time, d.Wake = s.Job(due), metav1.NewTime(due), now.Add(CatchUpPace)
	d.Start.GenerateName, d.Start.Name = "", fmt.Sprintf("%s-%d", s.cron.Name, due.Unix())
	d.Start.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.CronKind, Name: s.cron.Name, UID: s.cron.UID, Controller: new(true),
	}}
}

// Active reports whether a DAGJob has yet to end.
func Active(job *v1alpha1.DAGJob) bool {
	return !job.Status.Phase.Terminal() && job.DeletionTimestamp == nil
}

// owned picks the DAGJobs that the schedule started, oldest first. The others were submitted by hand.
func (s *Schedule) owned(jobs []*v1alpha1.DAGJob) []*v1alpha1.DAGJob {
	owned := slices.DeleteFunc(slices.Clone(jobs), func(job *v1alpha1.DAGJob) bool { return !metav1.IsControlledBy(job, s.cron) })
	slices.SortFunc(owned, func(a, b *v1alpha1.DAGJob) int {
		return cmp.Or(ScheduledTime(a).Compare(ScheduledTime(b)), cmp.Compare(a.Name, b.Name))
	})
	return owned
}

func (s *Schedule) expired(jobs []*v1alpha1.DAGJob, cursor time.Time) (expired []*v1alpha1.DAGJob) {
	succeeded := limit(s.cron.Spec.SuccessfulJobsHistoryLimit, v1alpha1.DefaultSuccessfulHistoryLimit)
	failed := limit(s.cron.Spec.FailedJobsHistoryLimit, v1alpha1.DefaultFailedHistoryLimit)
	for _, job := range slices.Backward(s.owned(jobs)) {
		if !job.Status.Phase.Terminal() || ScheduledTime(job).After(cursor) {
			continue
		}
		room := &failed
		if job.Status.Phase == v1alpha1.PhaseSucceeded {
			room = &succeeded
		}
		if *room--; *room < 0 {
			expired = append(expired, job)
		}
	}
	return expired
}
