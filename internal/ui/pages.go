package ui

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/diagnosis"
	"dagjob.dev/dagjob/internal/listener/runstate"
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

// with is the page's query with some parameters changed, as name and value in turn.
func (r *request) with(changes ...string) string {
	query := r.URL.Query()
	for pair := range slices.Chunk(changes, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return "?" + query.Encode()
}

func paginate[T any](p *params, rows []T) ([]T, pager) {
	last := max(1, (len(rows)+rowsPerPage-1)/rowsPerPage)
	page := min(max(1, p.number("page", 1, maxNumber)), last)
	shown := window(rows, (page-1)*rowsPerPage, rowsPerPage)
	pages := pager{First: (page-1)*rowsPerPage + 1, Last: (page-1)*rowsPerPage + len(shown), Total: len(rows)}
	if page > 1 {
		pages.Previous = p.r.with("page", strconv.Itoa(page-1))
	}
	if page < last {
		pages.Next = p.r.with("page", strconv.Itoa(page+1))
	}
	return shown, pages
}

// homePage leads straight to the jobs where there is only ever one DAGJob.
func homePage(r *request) error {
	if r.handler.Authorizer == nil {
		if list, err := r.visible(); err == nil && len(list) == 1 {
			redirect(r.w, strings.TrimPrefix(PagePath(list[0].UID), "/"))
			return nil
		}
	}
	return listPage(r)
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

func listPage(r *request) error {
	list, err := r.visible()
	if err != nil {
		return err
	}
	p := params{r: r}
	page := struct {
		*frame
		Filter string
		Rows   []listRow
		Pages  pager
	}{frame: r.frame("DAGJobs"), Filter: p.text("q")}
	page.Live = true
	list = slices.DeleteFunc(list, func(l listener.Listing) bool {
		return !strings.Contains(strings.ToLower(l.Namespace+"/"+l.Name+" "+l.Phase), strings.ToLower(strings.TrimSpace(page.Filter)))
	})
	newestFirst(list)
	list, page.Pages = paginate(&p, list)
	for _, l := range list {
		page.Rows = append(page.Rows, newListRow(l))
	}
	if p.err != nil {
		return p.err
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
	for _, stage := range stagesOf(s, job.Stages) {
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

// failures is the latest failed tasks, those of failed stages first, and the count of all.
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
	found.Tasks = window(found.Tasks, 0, shownFailures)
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

func jobsPage(r *request) error {
	f := r.runFrame("Jobs")
	s := f.State
	page := struct {
		overview
		Summary   listRow
		Jobs      []jobRow
		Sum       runstate.Totals
		Executors int
		Findings  []runstate.Finding
		Path      *diagnosis.CriticalPath
	}{overview: newOverview(f, stageRows(s, nil)), Summary: newListRow(r.listing), Findings: s.Findings, Path: diagnosis.FindCriticalPath(s)}
	if !s.Application.End.IsZero() {
		// The status has whole seconds only.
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

func jobPage(r *request) error {
	f := r.runFrame("Jobs")
	job, err := r.job(f.State)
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

func stagesPage(r *request) error {
	f := r.runFrame("Stages")
	return render(r, http.StatusOK, "stages", struct {
		*frame
		Tables stageTables
	}{f, groupStages(f, stageRows(f.State, nil))})
}

func storagePage(r *request) error {
	f := r.runFrame("Storage")
	return render(r, http.StatusOK, "storage", struct {
		*frame
		Datasets []storedData
	}{f, storedDatasets(f.State)})
}

func environmentPage(r *request) error {
	return render(r, http.StatusOK, "environment", r.runFrame("Environment"))
}

func executorsPage(r *request) error {
	f, p := r.runFrame("Executors"), params{r: r}
	page := struct {
		*frame
		Rows                         []executorLoad
		Pages                        pager
		Timeline                     timelinePicture
		Active, Lost, Slots, Running int
		Pools                        []string
	}{frame: f, Timeline: drawExecutors(f)}
	loads, pools := executorLoads(f.State), map[string]bool{}
	var active, gone []executorLoad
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
	if p.err != nil {
		return p.err
	}
	return render(r, http.StatusOK, "executors", page)
}
