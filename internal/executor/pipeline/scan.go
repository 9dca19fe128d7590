package pipeline

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/table"
)

// readFiles is the source of a read or a list.
func (t *task) readFiles(step *dag.Step, leg share, out table.Stream) error {
	if step.Tolerate.Enabled {
		return t.readTolerantly(step, leg, out)
	}
	var scan dag.Scan
	if len(step.Scans) > 0 {
		scan = step.Scans[leg.Scan]
	}
	filters := scan.Filters
	scan.Filters = nil
	for _, filter := range filters {
		where, err := expr.Parse(filter.Where)
		if err != nil {
			return err
		}
		holds, err := t.filterHolds(leg, where, filter.Unless)
		if err != nil {
			return err
		}
		if holds {
			scan.Filters = append(scan.Filters, filter)
		}
		if holds && filter.Early {
			out = &earlyFilter{Stream: out, where: where}
		}
	}
	return dataset.Read(t.ctx, step, scan, t.blocksOf(leg.Guide), leg.index, t.checkedForLaterStages(leg, out), &t.report.Metrics)
}

// filterHolds reports whether some other reads are known to lack all the fields that a condition names.
func (t *task) filterHolds(leg share, where *expr.Expr, unless []int) (bool, error) {
	for _, read := range unless {
		list := slices.IndexFunc(leg.Schemas, func(stage int) bool { return t.plan.Stages[stage].Step == read })
		if list < 0 {
			return false, nil
		}
		schema, err := dataset.Schema(t.ctx, t.blocksOf(leg.Schemas[list]))
		if err != nil || slices.ContainsFunc(where.Reads(), schema.MayHave) {
			return false, err
		}
	}
	return true, nil
}

// earlyFilter drops rows that a later select would drop. It never fails for its condition: it sees
// rows that would not reach the select, so it passes on what it cannot judge.
type earlyFilter struct {
	table.Stream
	where     *expr.Expr
	schema    *table.Schema
	evaluator *expr.Evaluator
	view      table.View
}

func (f *earlyFilter) WriteRows(batch *table.Batch) error {
	if batch.Schema != f.schema {
		f.schema, f.evaluator = batch.Schema, nil
		if evaluator, err := f.where.Bind(batch.Schema); err == nil {
			f.evaluator = evaluator
		}
	}
	if f.evaluator != nil {
		rows, err := f.evaluator.Select(batch)
		if _, badValue := expr.RowOf(err); err != nil && !badValue {
			return err // The file could not be read.
		}
		if err == nil {
			batch = f.view.Rows(batch, rows)
		}
	}
	return f.Stream.WriteRows(batch)
}
