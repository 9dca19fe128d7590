package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/listener/runstate"
	"dagjob.dev/dagjob/internal/ui/chart"
	"dagjob.dev/dagjob/internal/ui/view"
)

const (
	// maxBoxSteps keeps a stage of a hundred commands from dwarfing the picture.
	maxBoxSteps = 6
	// A timeline shows at most maxTracks executors or stages, and at most maxLanes slots of each executor.
	maxTracks, maxLanes = 100, 32
	// These are the widths of a track's label, in pixels.
	executorLabelWidth, stageLabelWidth = 110, 260
)

// progress is a bar: Done and Running out of Total.
type progress struct {
	Status                       runstate.Status
	Done, Running, Failed, Total int
}

func (p progress) percent(n int) string {
	return fmt.Sprintf("%.1f%%", 100*min(1, float64(n)/float64(max(1, p.Total))))
}

// DoneWidth is the finished part of the bar.
func (p progress) DoneWidth() string { return p.percent(p.Done) }

// BusyWidth is the finished part and the running part.
func (p progress) BusyWidth() string { return p.percent(p.Done + p.Running) }

// stageRow is a stage as a table or a picture shows it.
type stageRow struct {
	*runstate.Stage
	// Status shadows Stage.Status. On a job's page it is the stage's status within that job.
	Status   runstate.Status
	Progress progress
	Sum      runstate.Totals
	Took     time.Duration
}

func newStageRow(s *runstate.State, stage *runstate.Stage, job *runstate.Job) stageRow {
	row := stageRow{Stage: stage, Status: stage.Status, Sum: stage.Totals(), Took: stage.Busy(s.Now)}
	if job != nil {
		row.Status = view.StatusInJob(job, stage)
	}
	latest := stage.Latest()
	row.Progress = progress{
		Status: row.Status, Done: latest.Done(), Running: len(latest.Active), Failed: row.Sum.Failed, Total: latest.Partitions,
	}
	return row
}

// stageRows has the stages of one job, or all of them if job is nil.
func stageRows(s *runstate.State, job *runstate.Job) (rows []stageRow) {
	for i := range s.Stages {
		if job == nil || slices.Contains(job.Stages, i) {
			rows = append(rows, newStageRow(s, &s.Stages[i], job))
		}
	}
	return rows
}

// Prominent reports whether the stage is shown among the main stages. A chore is shown there only if it has
// failures.
func (r stageRow) Prominent() bool {
	return !r.Chore || r.Status == runstate.Failed || r.Status == runstate.Running && r.Sum.Failed > 0
}

func prominent(rows []stageRow) []stageRow {
	return slices.DeleteFunc(slices.Clone(rows), func(r stageRow) bool { return !r.Prominent() })
}

type dagPicture struct {
	chart.DAG
	Run    string
	Stages []dagBox
}

type dagBox struct {
	stageRow
	chart.Box
	Lines  []dagLine
	Marked bool
}

type dagLine struct{ Name, Kind string }

// drawDAG draws the stages as a graph, and highlights the stage whose id is marked.
func drawDAG(f *frame, rows []stageRow, marked int) dagPicture {
	steps := f.State.Graph.ByName()
	picture := dagPicture{Run: f.Run}
	drawn := map[int]bool{}
	for _, row := range rows {
		drawn[row.ID] = true
	}
	var nodes []chart.Node
	for _, row := range rows {
		box := dagBox{stageRow: row, Marked: row.ID == marked}
		for _, name := range row.Steps {
			box.Lines = append(box.Lines, dagLine{Name: name, Kind: steps[name].Kind})
		}
		if hidden := len(box.Lines) - maxBoxSteps + 1; hidden > 1 {
			box.Lines = slices.Replace(box.Lines, maxBoxSteps-2, len(box.Lines)-1, dagLine{Name: fmt.Sprintf("%d more", hidden)})
		}
		picture.Stages = append(picture.Stages, box)
		nodes = append(nodes, chart.Node{
			ID: row.ID, Lines: len(box.Lines), Parents: pastChores(f.State, row.Parents, drawn), After: pastChores(f.State, row.After, drawn),
		})
	}
	picture.DAG = chart.LayOut(nodes)
	for i := range picture.Stages {
		picture.Stages[i].Box = picture.Boxes[i]
	}
	return picture
}

// pastChores replaces each chore that is not drawn by the stages that it reads.
func pastChores(s *runstate.State, ids []int, drawn map[int]bool) (found []int) {
	for _, stage := range view.StagesOf(s, ids) {
		if stage.Chore && !drawn[stage.ID] {
			found = append(found, stage.Parents...)
		} else {
			found = append(found, stage.ID)
		}
	}
	return found
}

type timelinePicture struct {
	chart.Timeline
	Label string
	// Hidden counts the tracks for which there was no room.
	Hidden int
}

func interval(span runstate.Span, now time.Time, status runstate.Status, ref int) chart.Interval {
	return chart.Interval{Start: span.Start.UnixMicro(), End: span.Until(now).UnixMicro(), Class: class(status), Ref: ref}
}

// plot lays out a timeline. It calls describe to fill in each bar's title and link.
func plot(label string, tracks []chart.Track, start time.Time, labelWidth int, describe func(*chart.Bar, string)) timelinePicture {
	shown := view.Window(tracks, 0, maxTracks)
	picture := timelinePicture{Timeline: chart.Plot(shown, start.UnixMicro(), labelWidth), Label: label, Hidden: len(tracks) - len(shown)}
	for i := range picture.Bars {
		bar := &picture.Bars[i]
		describe(bar, runstate.FormatDuration(time.Duration(bar.End-bar.Start)*time.Microsecond))
	}
	return picture
}

func drawStages(f *frame, rows []stageRow) timelinePicture {
	const labelLength = 38
	rows = slices.DeleteFunc(slices.Clone(rows), func(r stageRow) bool { return len(r.Attempts) == 0 })
	slices.SortStableFunc(rows, func(a, b stageRow) int { return a.Span().Start.Compare(b.Span().Start) })
	tracks := make([]chart.Track, len(rows))
	for i, row := range rows {
		tracks[i].Label = abridge(labelLength, fmt.Sprintf("%d  %s", row.ID, row.Name()))
		for _, a := range row.Attempts {
			tracks[i].Intervals = append(tracks[i].Intervals, interval(a.Span, f.State.Now, a.Status, row.ID))
		}
	}
	return plot("Timeline of stages", tracks, f.State.Application.Start, stageLabelWidth, func(bar *chart.Bar, took string) {
		bar.Title, bar.Link = fmt.Sprintf("Stage %d: %s, %s", bar.Ref, bar.Class, took), fmt.Sprintf("%s/stages/%d", f.Run, bar.Ref)
	})
}

func drawExecutors(f *frame) timelinePicture {
	var tracks []chart.Track
	for _, x := range f.State.Executors {
		track := chart.Track{Label: fmt.Sprintf("Executor %d", x.Executor)}
		if !x.Requested.IsZero() {
			track.Intervals = []chart.Interval{interval(runstate.Span{Start: x.Requested}, x.Time, runstate.Pending, x.Executor)}
		}
		track.Intervals = append(track.Intervals, interval(x.Span(), f.State.Now, executorStatus(&x), x.Executor))
		tracks = append(tracks, track)
	}
	return plot("Timeline of executors", tracks, f.State.Application.Start, executorLabelWidth, func(bar *chart.Bar, took string) {
		bar.Title = "Ready for " + took
		if bar.Class == class(runstate.Pending) {
			bar.Title = "Starting for " + took
		}
	})
}

func executorStatus(x *runstate.Executor) runstate.Status {
	switch {
	case x.Active():
		return runstate.Running
	case x.Lost:
		return runstate.Failed
	default:
		return runstate.Succeeded
	}
}

func drawTasks(f *frame, a *runstate.Attempt, totals map[int]*runstate.Totals) timelinePicture {
	rows, now := a.Rows(), f.State.Now.UnixMicro()
	// A task's bar shows its time in the slot, without the scheduler delay before it.
	start := func(t *runstate.Task) int64 { return t.Start + view.SchedulerDelay(t).Microseconds() }
	view.SortTasks(rows, start)
	classes := map[runstate.Status]string{}
	for _, status := range view.TaskStatuses {
		classes[status] = class(status)
	}
	byExecutor := map[int][]chart.Interval{}
	for i, t := range rows {
		if byExecutor[int(t.Executor)] == nil {
			byExecutor[int(t.Executor)] = make([]chart.Interval, 0, totals[int(t.Executor)].Ended()+1)
		}
		byExecutor[int(t.Executor)] = append(byExecutor[int(t.Executor)],
			chart.Interval{Start: start(t), End: cmp.Or(t.End, now), Class: classes[t.Status()], Ref: i})
	}
	slots := map[int]int{}
	for _, x := range f.State.Executors {
		slots[x.Executor] = x.Slots
	}
	var tracks []chart.Track
	for _, id := range slices.Sorted(maps.Keys(byExecutor)) {
		tracks = append(tracks, chart.Track{Label: fmt.Sprintf("Executor %d", id), Lanes: min(slots[id], maxLanes), Intervals: byExecutor[id]})
	}
	return plot("Timeline of tasks by executor", tracks, a.Start, executorLabelWidth, func(bar *chart.Bar, took string) {
		if bar.Count > 1 {
			bar.Title = fmt.Sprintf("%s tasks: %s, %s", formatCount(bar.Count), bar.Class, took)
			return
		}
		t := rows[bar.Ref]
		bar.Title, bar.Link = fmt.Sprintf("Partition %d: %s, %s", t.Partition, bar.Class, took), fmt.Sprintf("%s/tasks/%d", f.Run, t.ID)
	})
}
