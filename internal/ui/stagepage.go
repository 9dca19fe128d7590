package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"dagjob.dev/dagjob/internal/listener/runstate"
)

// maxNeighbours bounds the parents and children drawn around a stage.
const maxNeighbours = 12

// column is a figure as the stage's tables show it.
type column struct {
	name, heading string
	format        func(int64) string
	// total is the attempt's sum, which says whether the column has anything to show.
	total func(*runstate.Totals) int64
	// perTask puts it in the table of tasks, as well as in that of quantiles.
	perTask bool
}

func formatNanos(n int64) string { return runstate.FormatDuration(time.Duration(n)) }

var columns = []column{
	{"runtime", "Duration", formatNanos, func(*runstate.Totals) int64 { return 1 }, true},
	{"cpu", "Command CPU", formatNanos, func(t *runstate.Totals) int64 { return int64(t.Metrics.CPUTime) }, true},
	{"delay", "Scheduler delay", formatNanos, func(*runstate.Totals) int64 { return 1 }, false},
	{"fetchWait", "Fetch wait", formatNanos, func(t *runstate.Totals) int64 { return int64(t.Metrics.FetchWaitTime) }, false},
	{"input", "Input", runstate.FormatBytes, func(t *runstate.Totals) int64 { return t.Metrics.InputBytes }, true},
	{"inputRecords", "Input records", humanize.Comma, func(t *runstate.Totals) int64 { return t.Metrics.InputRecords }, false},
	{"shuffleRead", "Shuffle read", runstate.FormatBytes, func(t *runstate.Totals) int64 { return t.Metrics.ShuffleReadBytes }, true},
	{"shuffleReadRecords", "Records read", humanize.Comma, func(t *runstate.Totals) int64 { return t.Metrics.ShuffleReadRecords }, true},
	{"shuffleWrite", "Shuffle write", runstate.FormatBytes, func(t *runstate.Totals) int64 { return t.Metrics.ShuffleWriteBytes }, true},
	{"shuffleWriteRecords", "Records written", humanize.Comma, func(t *runstate.Totals) int64 { return t.Metrics.ShuffleWriteRecords }, false},
	{"output", "Output", runstate.FormatBytes, func(t *runstate.Totals) int64 { return t.Metrics.OutputBytes }, true},
	{"outputRecords", "Output records", humanize.Comma, func(t *runstate.Totals) int64 { return t.Metrics.OutputRecords }, false},
	{"spill", "Spill", runstate.FormatBytes, func(t *runstate.Totals) int64 { return t.Metrics.SpilledBytes }, true},
}

func columnNames(list []column, more ...string) []string {
	for _, c := range list {
		more = append(more, c.name)
	}
	return more
}

type quantileRow struct {
	Heading string
	Values  []string
}

func quantileRows(a *runstate.Attempt, shown []column) (rows []quantileRow) {
	found := quantiles(a, columnNames(shown), []float64{0, 0.25, 0.5, 0.75, 0.95, 1})
	if found == nil {
		return nil
	}
	for _, c := range shown {
		row := quantileRow{Heading: c.heading}
		for _, value := range found[c.name] {
			row.Values = append(row.Values, c.format(value))
		}
		rows = append(rows, row)
	}
	return rows
}

// choice is a link among several, such as a table's heading or a filter.
type choice struct {
	Text, Link string
	// Current is empty but for the one chosen, and then a value for aria-sort or aria-current.
	Current string
	Numeric bool
}

type taskRow struct {
	*runstate.Task
	Cells  []string
	HasLog bool
}

type taskTable struct {
	Headings, Filters []choice
	Rows              []taskRow
	Pages             pager
}

func (r *request) taskTable(p *params, a *runstate.Attempt, shown []column, now time.Time) (table taskTable) {
	query := p.taskQuery("status", "status")
	if p.err != nil {
		return table
	}
	shown = slices.DeleteFunc(slices.Clone(shown), func(c column) bool { return !c.perTask })
	fixed := []column{
		{name: "partition", heading: "Partition"}, {name: "attempt", heading: "Attempt"}, {name: "status", heading: "Status"},
		{name: "executor", heading: "Executor"}, {name: "start", heading: "Started"},
	}
	for _, c := range slices.Concat(fixed, shown) {
		heading := choice{Text: c.heading, Numeric: c.format != nil}
		descend := heading.Numeric
		if c.name == query.sortBy {
			heading.Current, descend = map[bool]string{false: "ascending", true: "descending"}[query.descending], !query.descending
		}
		heading.Link = r.with("sortBy", map[bool]string{true: "-"}[descend]+c.name, "page", "")
		table.Headings = append(table.Headings, heading)
	}
	for _, status := range append([]runstate.Status{"All"}, taskStatuses...) {
		filter := choice{Text: string(status), Link: r.with("status", strings.ToLower(sparkTaskStatus[status]), "page", "")}
		if strings.EqualFold(p.text("status"), sparkTaskStatus[status]) {
			filter.Current = "true"
		}
		table.Filters = append(table.Filters, filter)
	}
	var tasks []*runstate.Task
	tasks, table.Pages = paginate(p, query.apply(a, now))
	for _, t := range tasks {
		row := taskRow{Task: t, HasLog: r.run.HasLog(t.ID)}
		for _, c := range shown {
			row.Cells = append(row.Cells, blankZero(c.format)(figures[c.name](t, now)))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// neighbours is a stage with those that it reads and those that read it.
func neighbours(s *runstate.State, stage *runstate.Stage) []stageRow {
	reads := func(child, parent *runstate.Stage) bool {
		return slices.Contains(pastChores(s, slices.Concat(child.Parents, child.After), map[int]bool{stage.ID: true}), parent.ID)
	}
	rows := []stageRow{newStageRow(s, stage, nil)}
	inputs := pastChores(s, slices.Concat(stage.Parents, stage.After), nil)
	for i := range s.Stages {
		if other := &s.Stages[i]; !other.Chore && (slices.Contains(inputs, i) || reads(other, stage)) {
			rows = append(rows, newStageRow(s, other, nil))
		}
	}
	return window(rows, 0, 1+maxNeighbours)
}

func stagePage(r *request) error {
	f, p := r.runFrame("Stages"), params{r: r}
	s := f.State
	stage, err := r.stage(s)
	if err != nil {
		return err
	}
	a, err := findAttempt(stage, p.number("attempt", stage.Latest().Number, maxNumber))
	if err != nil {
		return err
	}
	f.Title = fmt.Sprintf("Stage %d", stage.ID)
	shown := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.total(&a.Totals) == 0 })
	totals := executorTotals(a)
	page := struct {
		*frame
		Stage     stageRow
		Attempt   *runstate.Attempt
		Progress  progress
		Jobs      []*runstate.Job
		Findings  []runstate.Finding
		DAG       dagPicture
		Timeline  timelinePicture
		Quantiles []quantileRow
		Executors map[int]*runstate.Totals
		Tasks     taskTable
	}{
		frame: f, Stage: newStageRow(s, stage, nil), Attempt: a, DAG: drawDAG(f, neighbours(s, stage), stage.ID),
		Progress: progress{Status: a.Status, Done: a.Done(), Running: len(a.Active), Failed: a.Failed, Total: a.Partitions},
		Findings: slices.DeleteFunc(slices.Clone(s.Findings), func(f runstate.Finding) bool { return f.Stage != stage.ID }),
		Timeline: drawTasks(f, a, totals), Quantiles: quantileRows(a, shown), Executors: totals,
		Tasks: r.taskTable(&p, a, shown, s.Now),
	}
	for i := range s.Jobs {
		if slices.Contains(s.Jobs[i].Stages, stage.ID) {
			page.Jobs = append(page.Jobs, &s.Jobs[i])
		}
	}
	if p.err != nil {
		return p.err
	}
	return render(r, http.StatusOK, "stage", page)
}

// findTask leaves the task nil if its row is not kept.
func findTask(s *runstate.State, id int64) (*runstate.Task, *runstate.Stage, int) {
	for i := range s.Stages {
		for _, a := range s.Stages[i].Attempts {
			rows := a.Rows()
			if k := slices.IndexFunc(rows, func(t *runstate.Task) bool { return t.ID == id }); k >= 0 {
				return rows[k], &s.Stages[i], a.Number
			}
		}
	}
	return nil, nil, 0
}

func taskPage(r *request) error {
	f, id := r.runFrame("Stages"), int64(r.pathID("task"))
	log, logged, err := r.taskLog(id)
	if err != nil {
		return err
	}
	row, stage, attempt := findTask(f.State, id)
	if row != nil {
		log.Task, log.Result = row.Event(stage.ID, attempt), row.Result()
		if row.Failure != nil {
			log.Message = cmp.Or(log.Message, row.Failure.Message)
		}
	}
	if stage = f.State.Stage(log.Task.Stage); stage == nil || row == nil && !logged {
		return refusal(http.StatusNotFound, "Task %s is not among those kept.", r.PathValue("task"))
	}
	f.Title = fmt.Sprintf("Partition %d of stage %d", log.Task.Partition, stage.ID)
	status := runstate.StatusOf(log.Result)
	if row == nil && status == runstate.Running && stage.Status != runstate.Running {
		// Its end was never heard of.
		status = runstate.Interrupted
	}
	f.Live = f.Live && status == runstate.Running
	return render(r, http.StatusOK, "task", struct {
		*frame
		Stage  *runstate.Stage
		Row    *runstate.Task
		Status runstate.Status
		Log    runstate.TaskLog
	}{f, stage, row, status, log})
}
