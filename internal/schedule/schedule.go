package schedule

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/plan"
)

// TemplatePath turns the path of a DAGJob's field into its path in a CronDAGJob, when put before it.
const TemplatePath = "spec.jobTemplate."

// The schema's bounds.
const minDeadlineSeconds = 10

var offsetForm = regexp.MustCompile(`^([-+]?[0-9]{1,5})([wdhm])$`)

// Schedule is a CronDAGJob whose own fields are valid. Its template is checked by planning a Job.
type Schedule struct {
	Times
	cron *v1alpha1.CronDAGJob
}

// New checks a CronDAGJob. Its error is a plan.Problems.
func New(cron *v1alpha1.CronDAGJob) (*Schedule, error) {
	var problems plan.Problems
	check := func(path string, err error) {
		if err != nil {
			problems = append(problems, plan.Problem{Path: path, Message: err.Error()})
		}
	}
	require := func(ok bool, path, format string, args ...any) {
		if !ok {
			check(path, fmt.Errorf(format, args...))
		}
	}
	s, spec := &Schedule{cron: cron}, &cron.Spec
	var err error
	s.spec, err = parseSpec(spec.Schedule)
	check("spec.schedule", err)
	s.zone, err = parseZone(spec.TimeZone)
	check("spec.timeZone", err)
	require(len(cron.Name) <= v1alpha1.MaxCronNameLength, "metadata.name", "may have at most %d characters", v1alpha1.MaxCronNameLength)
	policies := []v1alpha1.ConcurrencyPolicy{"", v1alpha1.AllowConcurrent, v1alpha1.ForbidConcurrent, v1alpha1.ReplaceConcurrent}
	require(slices.Contains(policies, spec.ConcurrencyPolicy), "spec.concurrencyPolicy", "must be Allow, Forbid or Replace")
	if seconds := spec.StartingDeadlineSeconds; seconds != nil {
		require(*seconds >= minDeadlineSeconds && *seconds <= math.MaxInt32, "spec.startingDeadlineSeconds", "must be from %d to %d", minDeadlineSeconds, math.MaxInt32)
	}
	require(limit(spec.SuccessfulJobsHistoryLimit, 0) >= 0, "spec.successfulJobsHistoryLimit", "may not be negative")
	require(limit(spec.FailedJobsHistoryLimit, 0) >= 0, "spec.failedJobsHistoryLimit", "may not be negative")
	seen := map[string]bool{}
	for i, param := range spec.TimeParams {
		path := fmt.Sprintf("spec.timeParams[%d].", i)
		require(!seen[param.Name], path+"name", "%.63q is there twice", param.Name)
		seen[param.Name] = true
		_, err := expr.Strftime(time.Time{}, param.Format)
		check(path+"format", err)
		require(param.Offset == "" || offsetForm.MatchString(param.Offset), path+"offset", "%.63q is not a number and a unit, as in -1w, -1d, -6h or 30m", param.Offset)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return s, nil
}

func limit(set *int32, fallback int) int {
	if set == nil {
		return fallback
	}
	return int(*set)
}

// Job gives the DAGJob for a time that Next gave, or for any time in the schedule's zone. It has no owner, and
// the API server completes its name.
func (s *Schedule) Job(at time.Time) *v1alpha1.DAGJob {
	template := s.cron.Spec.JobTemplate.DeepCopy()
	job := &v1alpha1.DAGJob{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: s.cron.Namespace, GenerateName: s.cron.Name + at.Format("-20060102-1504-"),
		Labels: template.Metadata.Labels, Annotations: template.Metadata.Annotations,
	}}
	job.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	metav1.SetMetaDataLabel(&job.ObjectMeta, v1alpha1.LabelCron, s.cron.Name)
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, v1alpha1.AnnotationScheduledTime, at.Format(time.RFC3339))
	job.Spec.Params = map[string]string{}
	maps.Copy(job.Spec.Params, template.Spec.Params)
	for _, param := range s.cron.Spec.TimeParams {
		t := s.shift(at.Truncate(time.Minute), param.Offset).Truncate(time.Minute)
		job.Spec.Params[param.Name] = t.Format(time.RFC3339)
		if param.Format != "" {
			job.Spec.Params[param.Name], _ = expr.Strftime(t, param.Format) // New has checked the format.
		}
	}
	return job
}

// shift adds an offset. Days and weeks are those of the calendar, so that -1d is yesterday even if that had 23 hours.
func (s *Schedule) shift(t time.Time, offset string) time.Time {
	match := offsetForm.FindStringSubmatch(offset)
	if match == nil {
		return t
	}
	count, _ := strconv.Atoi(match[1]) // The pattern admits only short integers.
	switch match[2] {
	case "m":
		return t.Add(time.Duration(count) * time.Minute).In(s.zone)
	case "h":
		return t.Add(time.Duration(count) * time.Hour).In(s.zone)
	case "w":
		count *= 7
	}
	t, _ = s.instant(reading(t).AddDate(0, 0, count))
	return t
}

// ScheduledTime gives the time that a DAGJob was made for, or the zero time.
func ScheduledTime(job metav1.Object) time.Time {
	at, _ := time.Parse(time.RFC3339, job.GetAnnotations()[v1alpha1.AnnotationScheduledTime])
	return at
}
