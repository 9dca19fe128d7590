package dataset

import (
	"bytes"
	"fmt"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// fieldTracker extracts fields, and remembers which ones any record had.
type fieldTracker struct {
	*record.Extractor
	fields []dag.Field
	seen   []bool
}

func newFieldTracker(fields []dag.Field) *fieldTracker {
	return &fieldTracker{record.NewExtractor(fields), fields, make([]bool, len(fields))}
}

func (t *fieldTracker) extract(rec []byte) ([]record.Value, error) {
	values, err := t.Extract(rec)
	for i := range values {
		t.seen[i] = t.seen[i] || values[i].Kind != record.Absent
	}
	return values, err
}

func (t *fieldTracker) unseen() []string {
	var names []string
	for i, field := range t.fields {
		if !t.seen[i] {
			names = append(names, record.Describe(field))
		}
	}
	return names
}

// rowSource makes table rows of one partition's records. The first record decides whether they are
// JSON objects or tab-separated columns and, where the step names no columns, what the columns are.
type rowSource struct {
	names []string
	// listed means that the step names the columns.
	listed bool
	// One of tracker and positions is set once the first record has come.
	tracker *fieldTracker
	// positions gives the column of each member, for JSON with no listed columns.
	positions map[string]int
	// firstNotJSON says why the first record is no JSON object, where records are columns.
	firstNotJSON error
	// empty counts the empty lines that wait for the next record to show what they are.
	empty   int
	members []record.Member
	values  []record.Value
	scratch []byte
}

func newRowSource(columns []dag.Column) *rowSource {
	r := &rowSource{listed: len(columns) > 0}
	for _, column := range columns {
		r.names = append(r.names, column.Name)
	}
	return r
}

type rowVisitor func(rec []byte, row []record.Value) error

// each passes on a row for each record of a batch. Follow the last batch with emptyLines.
func (r *rowSource) each(batch []byte, visit rowVisitor) error {
	for len(batch) > 0 {
		var rec []byte
		if rec, batch = record.Next(batch); len(rec) == 0 || r.isJSON() && record.Blank(rec) {
			r.empty++
			continue
		}
		row, err := r.row(rec)
		if err == nil && r.empty > 0 {
			err = r.emptyLines(visit)
		}
		if err == nil {
			err = visit(rec, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// emptyLines passes on those that wait as nulls, where records are a single column. Elsewhere they are no rows.
func (r *rowSource) emptyLines(visit rowVisitor) (err error) {
	if r.isJSON() || len(r.names) != 1 {
		r.empty = 0
	}
	for ; r.empty > 0 && err == nil; r.empty-- {
		err = visit(nil, []record.Value{{Kind: record.Absent}})
	}
	return err
}

func (r *rowSource) isJSON() bool { return r.positions != nil || r.tracker != nil && r.tracker.JSON() }

func (r *rowSource) row(rec []byte) ([]record.Value, error) {
	if r.tracker == nil && r.positions == nil {
		if err := r.learn(rec); err != nil {
			return nil, err
		}
	}
	if r.positions != nil {
		return r.allMembers(rec)
	}
	if !r.tracker.JSON() {
		if err := r.checkColumns(rec); err != nil {
			return nil, err
		}
	}
	return r.tracker.extract(rec)
}

// checkColumns also refuses a JSON object: after one broken or stray first line, a partition of
// them would otherwise be saved whole into the first column.
func (r *rowSource) checkColumns(rec []byte) (err error) {
	if opensObject(rec) {
		if r.members, err = record.AppendMembers(r.members[:0], rec); err == nil {
			return fmt.Errorf("%w, and JSON objects follow it", r.firstNotJSON)
		}
	}
	if record.Columns(rec) > len(r.names) {
		return fault.Finalf(fault.BadInput, "a record has %d columns but the file has %d: name them all in columns: %s", record.Columns(rec), len(r.names), record.Excerpt(rec))
	}
	return nil
}

func opensObject(rec []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(rec, " "), []byte("{")) }

func (r *rowSource) learn(first []byte) (err error) {
	_, r.firstNotJSON = record.AppendMembers(nil, first)
	isJSON := r.firstNotJSON == nil || opensObject(first)
	if isJSON && !r.listed {
		if r.members, err = record.AppendMembers(nil, first); err != nil {
			return err
		}
		r.positions = map[string]int{}
		for _, member := range r.members {
			if _, twice := r.positions[string(member.Name)]; !twice {
				r.positions[string(member.Name)], r.names = len(r.names), append(r.names, string(member.Name))
			}
		}
		r.values = make([]record.Value, len(r.names))
		return nil
	}
	if !r.listed {
		for i := range record.Columns(first) {
			r.names = append(r.names, defaultName(i))
		}
	}
	fields := make([]dag.Field, len(r.names))
	for i, name := range r.names {
		if isJSON {
			fields[i].Path = name
		} else {
			fields[i].Column = i + 1
		}
	}
	r.tracker = newFieldTracker(fields)
	return nil
}

// allMembers sets only the Text of its values. It refuses a member that the file has no column for.
func (r *rowSource) allMembers(rec []byte) (_ []record.Value, err error) {
	if r.members, err = record.AppendMembers(r.members[:0], rec); err != nil {
		return nil, err
	}
	clear(r.values)
	r.scratch = r.scratch[:0]
	for i, member := range r.members {
		column, known := i, i < len(r.names) && r.names[i] == string(member.Name)
		if !known {
			if column, known = r.positions[string(member.Name)]; !known {
				return nil, fault.Finalf(fault.BadInput, "a record has the field %q, which the first did not: list the fields to save in columns: %s", member.Name, record.Excerpt(rec))
			}
		}
		start := len(r.scratch)
		r.scratch = record.AppendText(r.scratch, member.Raw)
		r.values[column].Text = r.scratch[start:]
	}
	return r.values, nil
}

func (r *rowSource) unseen() []string {
	if !r.listed || r.tracker == nil {
		return nil
	}
	return r.tracker.unseen()
}
