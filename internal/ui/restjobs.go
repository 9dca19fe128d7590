package ui

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/history/spark"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/diagnosis"
	"dagjob.dev/dagjob/internal/listener/runstate"
	"dagjob.dev/dagjob/internal/version"
)

const (
	sparkTimeLayout = "2006-01-02T15:04:05.000GMT"
	maxNumber       = math.MaxInt32
)

// sparkTime is empty for the zero time.
func sparkTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(sparkTimeLayout)
}

func (p *params) date(name string, unset time.Time) time.Time {
	if p.text(name) == "" {
		return unset
	}
	for _, layout := range []string{sparkTimeLayout, time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, p.text(name)); err == nil {
			return t
		}
	}
	p.reject(name, "a date such as 2030-01-31 or 2030-01-31T16:42:40.000GMT")
	return unset
}

func getVersion(r *request) error {
	return writeJSON(r.w, map[string]string{"spark": spark.Version, "dagjob": version.Version})
}

type applicationInfo struct {
	ID        string               `json:"id"`
	Name      string               `json:"name"`
	Attempts  []applicationAttempt `json:"attempts"`
	Namespace string               `json:"namespace,omitempty"`
	Phase     string               `json:"phase"`
	Reason    string               `json:"reason,omitempty"`
	Message   string               `json:"message,omitempty"`
}

type applicationAttempt struct {
	StartTime        string `json:"startTime"`
	EndTime          string `json:"endTime"`
	LastUpdated      string `json:"lastUpdated"`
	StartTimeEpoch   int64  `json:"startTimeEpoch"`
	EndTimeEpoch     int64  `json:"endTimeEpoch"`
	LastUpdatedEpoch int64  `json:"lastUpdatedEpoch"`
	Duration         int64  `json:"duration"`
	SparkUser        string `json:"sparkUser"`
	Completed        bool   `json:"completed"`
	AppSparkVersion  string `json:"appSparkVersion"`
}

func newApplicationInfo(l *listener.Listing) applicationInfo {
	now := time.Now()
	// Spark gives -1 for the end of an application that has none.
	end, updated := l.Until(time.UnixMilli(-1)), l.Until(now)
	return applicationInfo{
		ID: l.UID, Name: l.Name, Namespace: l.Namespace, Phase: l.Phase, Reason: l.Reason, Message: l.Message,
		Attempts: []applicationAttempt{{
			StartTime: sparkTime(l.Start), EndTime: sparkTime(end), LastUpdated: sparkTime(updated),
			StartTimeEpoch: l.Start.UnixMilli(), EndTimeEpoch: end.UnixMilli(), LastUpdatedEpoch: updated.UnixMilli(),
			Duration: l.Duration(now).Milliseconds(), SparkUser: spark.User(l.Identity),
			Completed: !l.End.IsZero(), AppSparkVersion: spark.Version,
		}},
	}
}

func newestFirst(list []listener.Listing) {
	slices.SortFunc(list, func(a, b listener.Listing) int {
		return cmp.Or(b.Start.Compare(a.Start), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
}

func getApplications(r *request) error {
	p := params{r: r}
	never := time.Now().AddDate(1000, 0, 0)
	status, limit := p.oneOf("status", "RUNNING", "COMPLETED"), p.number("limit", maxNumber, maxNumber)
	starts := runstate.Span{Start: p.date("minDate", time.Time{}), End: p.date("maxDate", never)}
	ends := runstate.Span{Start: p.date("minEndDate", time.Time{}), End: p.date("maxEndDate", never)}
	within := func(t time.Time, s runstate.Span) bool { return !t.Before(s.Start) && !t.After(s.End) }
	list, err := r.visible()
	if err = cmp.Or(p.err, err); err != nil {
		return err
	}
	newestFirst(list)
	infos := []applicationInfo{}
	for _, l := range list {
		wanted := l.End.IsZero() && status("RUNNING") || !l.End.IsZero() && status("COMPLETED")
		if wanted && within(l.Start, starts) && within(l.Until(never), ends) && len(infos) < limit {
			infos = append(infos, newApplicationInfo(&l))
		}
	}
	return writeJSON(r.w, infos)
}

func getApplication(r *request) error { return writeJSON(r.w, newApplicationInfo(&r.listing)) }

type jobData struct {
	JobID               int    `json:"jobId"`
	Name                string `json:"name"`
	Description         string `json:"description"`
	SubmissionTime      string `json:"submissionTime,omitempty"`
	CompletionTime      string `json:"completionTime,omitempty"`
	StageIDs            []int  `json:"stageIds"`
	Status              string `json:"status"`
	NumTasks            int    `json:"numTasks"`
	NumActiveTasks      int    `json:"numActiveTasks"`
	NumCompletedTasks   int    `json:"numCompletedTasks"`
	NumSkippedTasks     int    `json:"numSkippedTasks"`
	NumFailedTasks      int    `json:"numFailedTasks"`
	NumKilledTasks      int    `json:"numKilledTasks"`
	NumCompletedIndices int    `json:"numCompletedIndices"`
	NumActiveStages     int    `json:"numActiveStages"`
	NumCompletedStages  int    `json:"numCompletedStages"`
	NumSkippedStages    int    `json:"numSkippedStages"`
	NumFailedStages     int    `json:"numFailedStages"`

	State   runstate.Status `json:"state"`
	Reason  string          `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`
}

// statusInJob is a stage's status as one job sees it: another job may have run it.
func statusInJob(job *runstate.Job, stage *runstate.Stage) runstate.Status {
	rerun := stage.Latest().Start.After(job.Start) && !job.Start.IsZero()
	if slices.Contains(job.Skipped, stage.ID) && !rerun || !job.Status.Open() && stage.Status == runstate.Pending {
		return runstate.Skipped
	}
	return stage.Status
}

func stagesOf(s *runstate.State, ids []int) (stages []*runstate.Stage) {
	for _, id := range ids {
		if stage := s.Stage(id); stage != nil {
			stages = append(stages, stage)
		}
	}
	return stages
}

func newJobData(s *runstate.State, job *runstate.Job) jobData {
	d := jobData{
		JobID: job.ID, Name: job.Step, Description: job.Step, StageIDs: job.Stages,
		SubmissionTime: sparkTime(job.Start), CompletionTime: sparkTime(job.End),
		Status: cmp.Or(sparkJobStatus[job.Status], "FAILED"), State: job.Status, Reason: job.Reason, Message: job.Message,
	}
	for _, stage := range stagesOf(s, job.Stages) {
		latest := stage.Latest()
		d.NumTasks += latest.Partitions
		switch statusInJob(job, stage) {
		case runstate.Skipped:
			d.NumSkippedStages++
			d.NumSkippedTasks += latest.Partitions
			continue
		case runstate.Pending:
		case runstate.Running:
			d.NumActiveStages++
		case runstate.Succeeded:
			d.NumCompletedStages++
		default:
			d.NumFailedStages++
		}
		totals := stage.Totals()
		d.NumActiveTasks += len(latest.Active)
		d.NumCompletedIndices += latest.Done()
		d.NumCompletedTasks += totals.Succeeded
		d.NumFailedTasks += totals.Failed
		d.NumKilledTasks += totals.Killed
	}
	return d
}

var sparkJobStatus = map[runstate.Status]string{
	runstate.Pending: "UNKNOWN", runstate.Running: "RUNNING", runstate.Succeeded: "SUCCEEDED", runstate.Failed: "FAILED",
}

func choices(names map[runstate.Status]string) []string { return slices.Sorted(maps.Values(names)) }

func getJobs(r *request) error {
	p := params{r: r}
	status := p.oneOf("status", choices(sparkJobStatus)...)
	if p.err != nil {
		return p.err
	}
	s := r.run.State()
	jobs := []jobData{}
	for i := range slices.Backward(s.Jobs) {
		if d := newJobData(s, &s.Jobs[i]); status(d.Status) {
			jobs = append(jobs, d)
		}
	}
	return writeJSON(r.w, jobs)
}

func getJob(r *request) error {
	s := r.run.State()
	job, err := r.job(s)
	if err != nil {
		return err
	}
	return writeJSON(r.w, newJobData(s, job))
}

func killJob(r *request) error {
	job, err := r.job(r.run.State())
	if err != nil {
		return err
	}
	return r.kill("job", job.ID, job.Status, r.run.Controls().KillJob)
}

func killStage(r *request) error {
	stage, err := r.stage(r.run.State())
	if err != nil {
		return err
	}
	return r.kill("stage", stage.ID, stage.Status, r.run.Controls().KillStage)
}

func (r *request) kill(what string, id int, status runstate.Status, kill func(int)) error {
	if kill == nil || !status.Open() {
		return refusal(http.StatusConflict, "There is nothing to kill: %s %d is not running or waiting to.", what, id)
	}
	r.handler.Log.Info("Killing on request", what, id, "namespace", r.listing.Namespace, "name", r.listing.Name, "user", r.viewer.Name())
	kill(id)
	r.w.WriteHeader(http.StatusAccepted)
	return nil
}

func getDiagnosis(r *request) error {
	s := r.run.State()
	return writeJSON(r.w, struct {
		Findings      []runstate.Finding      `json:"findings"`
		CriticalPath  *diagnosis.CriticalPath `json:"criticalPath,omitempty"`
		DroppedEvents int                     `json:"droppedEvents"`
	}{append([]runstate.Finding{}, s.Findings...), diagnosis.FindCriticalPath(s), s.Application.Dropped})
}
