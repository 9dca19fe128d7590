package pages

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/diagnosis"
	"dagjob.dev/dagjob/internal/listener/runstate"
	"dagjob.dev/dagjob/internal/ui/view"
	"dagjob.dev/dagjob/internal/ui/web"
)

const (
	rowsPerPage = 50
	// shownFailures is how many failed tasks a DAGJob's first page links to.
	shownFailures = 5
)

// pager is one page of a long table, with links that keep the rest of the query.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// queryWith returns the page's query string with some parameters changed. changes alternates names and
// values, and an empty value removes the parameter.
func queryWith(r *web.Request, changes ...string) string {
	query := r.URL.Query()
	for pair := range slices.Chunk(changes, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return "?" + query.Encode()
}

func paginate[T any](p *web.Params, rows []T) ([]T, pager) {
	last := max(1, (len(rows)+rowsPerPage-1)/rowsPerPage)
	page := min(max(1, p.Number("page", 1, web.MaxNumber)), last)
	shown := view.Window(rows, (page-1)*rowsPerPage, rowsPerPage)
	pages := pager{First: (page-1)*rowsPerPage + 1, Last: (page-1)*rowsPerPage + len(shown), Total: len(rows)}
	if page > 1 {
		pages.Previous = queryWith(p.Request, "page", strconv.Itoa(page-1))
	}
	if page < last {
		pages.Next = queryWith(p.Request, "page", strconv.Itoa(page+1))
	}
	return shown, pages
}

// Home shows the list of DAGJobs. A local UI with only one DAGJob redirects to that DAGJob's jobs instead.
func Home(r *web.Request) error {
	if r.Authorizer == nil {
		if list, err := r.Visible(); err == nil && len(list) == 1 {
			web.Redirect(r.Writer, strings.TrimPrefix(JobsPath(list[0].UID), "/"))
			return nil
		}
	}
	return List(r)
}

type listRow struct {
	listener.Listing
	Progress progress
	Took     time.Duration
}

func newListRow(l listener.Listing) listRow {
	return listRow{
		Listing: l, Took: l.Duration(time.Now()),
		Progress: progress{Status: runstate.Status(l.Phase), Done: l.TasksDone, Total: l.Tasks},
	}
}

// List shows the DAGJobs that the viewer may see.
func List(r *web.Request) error {
	list, err := r.Visible()
	if err != nil {
		return err
	}
	p := web.Params{Request: r}
	page := struct {
		*frame
		Filter string
		Rows   []listRow
		Pages  pager
	}{frame: newFrame(r, "DAGJobs"), Filter: p.Text("q")}
	page.Live = true
	list = slices.DeleteFunc(list, func(l listener.Listing) bool {
		return !strings.Contains(strings.ToLower(l.Namespace+"/"+l.Name+" "+l.Phase), strings.ToLower(strings.TrimSpace(page.Filter)))
	})
	view.NewestFirst(list)
	list, page.Pages = paginate(&p, list)
	for _, l := range list {
		page.Rows = append(page.Rows, newListRow(l))
	}
	if p.Err != nil {
		return p.Err
	}
	return render(r, http.StatusOK, "list", page)
}

type jobRow struct {
	*runstate.Job
	Progress progress
	Took     time.Duration
	// StagesDone and StageCount leave out the chores.
	StagesDone, StageCount int
}

func newJobRow(s *runstate.State, job *runstate.Job) jobRow {
	row := jobRow{Job: job, Took: job.Duration(s.Now), Progress: progress{Status: job.Status}}
	for _, stage := range view.StagesOf(s, job.Stages) {
		r := newStageRow(s, stage, job)
		row.Progress.Failed += r.Progress.Failed
		if stage.Chore {
			continue
		}
		row.StageCount++
		if stage.Status == runstate.Succeeded || r.Status == runstate.Skipped && job.Status == runstate.Succeeded {
			row.StagesDone++
		}
		row.Progress.Done += r.Progress.Done
		row.Progress.Running += r.Progress.Running
		row.Progress.Total += r.Progress.Total
	}
	return row
}

// failedTask is a task with the stage that it belongs to.
type failedTask struct {
	*runstate.Task
	Of *runstate.Stage
}

// failures holds the latest failed tasks, with those of failed stages first, and the count of all failed
// tasks.
type failures struct {
	*frame
	Tasks []failedTask
	Total int
}

func findFailures(f *frame, rows []stageRow) failures {
	found := failures{frame: f}
	for _, row := range rows {
		found.Total += row.Sum.Failed
		for _, a := range row.Attempts {
			for i := range a.Tasks.Failures {
				found.Tasks = append(found.Tasks, failedTask{Task: &a.Tasks.Failures[i], Of: row.Stage})
			}
		}
	}
	fatal := func(t failedTask) int {
		return slices.Index([]runstate.Status{runstate.Running, runstate.Failed}, t.Of.Status)
	}
	slices.SortFunc(found.Tasks, func(a, b failedTask) int { return cmp.Or(fatal(b)-fatal(a), cmp.Compare(b.End, a.End)) })
	found.Tasks = view.Window(found.Tasks, 0, shownFailures)
	return found
}

// overview is what the DAGJob's first page and a job's page both show.
type overview struct {
	*frame
	Failures failures
	DAG      dagPicture
	Timeline timelinePicture
}

func newOverview(f *frame, rows []stageRow) overview {
	shown := prominent(rows)
	return overview{frame: f, Failures: findFailures(f, rows), DAG: drawDAG(f, shown, runstate.NoStage), Timeline: drawStages(f, shown)}
}

// Jobs shows a DAGJob's first page: its jobs, their graph and the diagnosis.
func Jobs(r *web.Request) error {
	f := newRunFrame(r, "Jobs")
	s := f.State
	page := struct {
		overview
		Summary   listRow
		Jobs      []jobRow
		Sum       runstate.Totals
		Executors int
		Findings  []runstate.Finding
		Path      *diagnosis.CriticalPath
	}{overview: newOverview(f, stageRows(s, nil)), Summary: newListRow(r.Listing), Findings: s.Findings, Path: diagnosis.FindCriticalPath(s)}
	if !s.Application.End.IsZero() {
		// The events' times are used because those in the DAGJob's status have whole seconds only.
		page.Summary.Took = s.Application.Duration(s.Now)
	}
	for i := range s.Jobs {
		page.Jobs = append(page.Jobs, newJobRow(s, &s.Jobs[i]))
	}
	for i := range s.Stages {
		page.Sum.Add(new(s.Stages[i].Totals()))
	}
	for i := range s.Executors {
		if s.Executors[i].Active() {
			page.Executors++
		}
	}
	return render(r, http.StatusOK, "jobs", page)
}

// stageGroup is one table of stages.
type stageGroup struct {
	*frame
	Heading string
	Rows    []stageRow
}

// stageTables has the stages by status, and the chores apart.
type stageTables struct {
	Groups []stageGroup
	Chores stageGroup
}

func groupStages(f *frame, rows []stageRow) stageTables {
	headings := map[runstate.Status]string{
		runstate.Running: "Active", runstate.Pending: "Pending", runstate.Succeeded: "Completed", runstate.Skipped: "Skipped",
		runstate.Failed: "Failed",
	}
	tables := stageTables{Chores: stageGroup{frame: f, Heading: "Housekeeping"}}
	groups := map[string][]stageRow{}
	for _, row := range rows {
		if heading := cmp.Or(headings[row.Status], "Stopped"); row.Prominent() {
			groups[heading] = append(groups[heading], row)
		} else {
			tables.Chores.Rows = append(tables.Chores.Rows, row)
		}
	}
	for _, heading := range []string{"Failed", "Active", "Pending", "Completed", "Stopped", "Skipped"} {
		if groups[heading] != nil {
			tables.Groups = append(tables.Groups, stageGroup{frame: f, Heading: heading, Rows: groups[heading]})
		}
	}
	return tables
}

// Job shows one job and its stages.
func Job(r *web.Request) error {
	f := newRunFrame(r, "Jobs")
	job, err := r.Job(f.State)
	if err != nil {
		return err
	}
	f.Title = fmt.Sprintf("Job %d", job.ID)
	rows := stageRows(f.State, job)
	return render(r, http.StatusOK, "job", struct {
		overview
		Job    jobRow
		Tables stageTables
	}{newOverview(f, rows), newJobRow(f.State, job), groupStages(f, rows)})
}

// Stages shows all stages, grouped by status.
func Stages(r *web.Request) error {
	f := newRunFrame(r, "Stages")
	return render(r, http.StatusOK, "stages", struct {
		*frame
		Tables stageTables
	}{f, groupStages(f, stageRows(f.State, nil))})
}

// Storage shows the datasets and where their blocks are.
func Storage(r *web.Request) error {
	f := newRunFrame(r, "Storage")
	return render(r, http.StatusOK, "storage", struct {
		*frame
		Datasets []view.StoredData
	}{f, view.StoredDatasets(f.State)})
}

// Environment shows the spec, the params and the versions.
func Environment(r *web.Request) error {
	return render(r, http.StatusOK, "environment", newRunFrame(r, "Environment"))
}

// Executors shows the executors, with the active ones first.
func Executors(r *web.Request) error {
	f, p := newRunFrame(r, "Executors"), web.Params{Request: r}
	page := struct {
		*frame
		Rows                         []view.ExecutorLoad
		Pages                        pager
		Timeline                     timelinePicture
		Active, Lost, Slots, Running int
		Pools                        []string
	}{frame: f, Timeline: drawExecutors(f)}
	loads, pools := view.ExecutorLoads(f.State), map[string]bool{}
	var active, gone []view.ExecutorLoad
	for _, x := range loads {
		pools[x.Pool] = true
		if x.Lost {
			page.Lost++
		}
		if x.Active() {
			active, page.Slots, page.Running = append(active, x), page.Slots+x.Slots, page.Running+x.Running
		} else {
			gone = append(gone, x)
		}
	}
	page.Active, page.Pools = len(active), slices.Sorted(maps.Keys(pools))
	page.Rows, page.Pages = paginate(&p, slices.Concat(active, gone))
	if p.Err != nil {
		return p.Err
	}
	return render(r, http.StatusOK, "executors", page)
}

// JobsPath is the path of a DAGJob's first page.
func JobsPath(uid string) string { return "/runs/" + url.PathEscape(uid) + "/jobs" }
