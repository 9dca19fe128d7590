package dataset

import (
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

// pruner decides, while a read's folders are walked, which of them no reader wants.
//
// What a filter says of a folder depends on the column's type, and on whether the files have the column
// themselves. Neither is known until the walk has ended. The pruner therefore goes by what it has seen so
// far, and settle says afterwards whether that held. If not, the walk is repeated.
type pruner struct {
	step *dag.Step
	// scans has the conditions of each reader.
	scans []conditions
	// seen holds the columns of all the folders that were met, also of those left out.
	seen folderColumns
	// own holds the columns that the files were found to have themselves. Their type is Null where the
	// folders say nothing certain of them.
	own []table.Column
	// assumed holds each list of columns by which a folder was left out in this walk.
	assumed  [][]table.Column
	verdicts map[string]bool
	// metNull says that a folder was left out that stands for a null, and keepsNulls that none may be.
	metNull, keepsNulls bool
	// saved holds the columns that saves recorded, unless some walk has met a file that is not theirs.
	saved      []table.Column
	metForeign bool
}

func newPruner(step *dag.Step) (*pruner, error) {
	p := &pruner{step: step, verdicts: map[string]bool{}}
	for _, scan := range step.Scans {
		// The scan for all readers joins their filters into one, which folders alone can seldom decide.
		if scan.Reader == dag.AllReaders && len(step.Scans) > 1 {
			continue
		}
		certain, err := parseFilters(slices.DeleteFunc(slices.Clone(scan.Filters), func(f dag.Filter) bool { return len(f.Unless) > 0 }))
		if err != nil {
			return nil, err
		}
		p.scans = append(p.scans, certain)
	}
	return p, nil
}

// rulesOut takes a folder's whole path, with its final slash.
func (p *pruner) rulesOut(folder string) bool {
	out, known := p.verdicts[folder]
	if known {
		return out
	}
	values := folderValues(folder)
	if p.seen.observe(values); p.keepsNulls {
		values = withoutNulls(values)
	}
	if len(values) > 0 && len(p.scans) > 0 {
		columns := p.decisive()
		out = !slices.ContainsFunc(p.scans, func(c conditions) bool { return !c.ruleOutFolder(values, columns) })
		if out && (len(p.assumed) == 0 || !sameColumns(p.assumed[len(p.assumed)-1], columns)) {
			p.assumed = append(p.assumed, columns)
		}
		p.metNull = p.metNull || out && len(withoutNulls(values)) < len(values)
	}
	p.verdicts[folder] = out
	return out
}

// decisive gives the columns of the rows whose values the folders' names settle, with their types.
func (p *pruner) decisive() (columns []table.Column) {
	format := &p.step.Format
	for _, column := range asSaved(p.seen, p.saved) {
		named := func(c dag.Column) bool { return strings.EqualFold(c.Name, column.Name) }
		if picksColumns(format) && !slices.ContainsFunc(format.Columns, named) {
			continue
		}
		column.Type = orText(column.Type)
		if i := table.IndexOf(p.own, column.Name); i >= 0 {
			column.Type = p.own[i].Type
		}
		if i := slices.IndexFunc(format.Types, named); i >= 0 && column.Type.Kind != table.Null {
			// The plan has checked the type.
			column.Type, _ = table.ParseType(string(format.Types[i].Type))
		}
		if column.Type.Kind != table.Null {
			columns = append(columns, column)
		}
	}
	return columns
}

// settle takes the columns of the files that the walk kept, and reports whether it left out only the
// right folders. Where a save wrote the files, a column of their own has the value of its folder.
func (p *pruner) settle(stored *table.Schema, files []storage.File, saved saves) bool {
	bySave := saved.wroteAll(files)
	if p.metForeign = p.metForeign || !bySave; p.metForeign {
		p.saved = nil
	} else if p.saved == nil && p.step.Format.Type == dag.Parquet {
		p.saved = saved.columns()
	}
	for _, column := range stored.Columns {
		if table.IndexOf(p.seen, column.Name) < 0 {
			continue
		}
		exact := slices.Contains([]table.Kind{table.Text, table.String, table.Int, table.Date, table.Boolean}, column.Type.Kind)
		i := table.IndexOf(p.own, column.Name)
		// A column only ever moves from the folders' type to the files', and then to none, so walks end.
		if !bySave || !exact || i >= 0 && !p.own[i].Type.Equal(column.Type) {
			column.Type = table.Type{}
		}
		if i < 0 {
			p.own = append(p.own, column)
		} else {
			p.own[i].Type = column.Type
		}
	}
	final := p.decisive()
	held := !slices.ContainsFunc(slices.Concat(p.assumed...), func(assumed table.Column) bool {
		i := table.IndexOf(final, assumed.Name)
		return i < 0 || !final[i].Type.Equal(assumed.Type)
	})
	if (len(saved) > 0 || len(p.own) > 0) && p.metNull && !p.keepsNulls {
		p.keepsNulls, held = true, false
	}
	p.assumed = nil
	clear(p.verdicts)
	return held
}

func sameColumns(a, b []table.Column) bool {
	return (&table.Schema{Columns: a}).Equal(&table.Schema{Columns: b})
}

// orText gives a type to a column whose folders all stand for null.
func orText(t table.Type) table.Type {
	if t.Kind == table.Null {
		return table.Type{Kind: table.Text}
	}
	return t
}

// picksColumns reports whether the step's columns choose among those of the files. For a CSV file
// without a header they only name its cells.
func picksColumns(format *dag.Format) bool {
	return len(format.Columns) > 0 && (format.Type != dag.CSV || format.Header)
}
