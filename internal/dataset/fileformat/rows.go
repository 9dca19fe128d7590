package fileformat

import (
	"bytes"
	"fmt"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// FieldTracker extracts fields, and remembers which ones any record had.
type FieldTracker struct {
	*record.Extractor
	fields []dag.Field
	seen   []bool
}

// NewFieldTracker returns a tracker that has seen none of the fields.
func NewFieldTracker(fields []dag.Field) *FieldTracker {
	return &FieldTracker{record.NewExtractor(fields), fields, make([]bool, len(fields))}
}

// Extract returns the values of the fields in a record, and notes which are present.
func (t *FieldTracker) Extract(rec []byte) ([]record.Value, error) {
	values, err := t.Extractor.Extract(rec)
	for i := range values {
		t.seen[i] = t.seen[i] || values[i].Kind != record.Absent
	}
	return values, err
}

// Unseen describes the fields that no record has had.
func (t *FieldTracker) Unseen() []string {
	var names []string
	for i, field := range t.fields {
		if !t.seen[i] {
			names = append(names, record.Describe(field))
		}
	}
	return names
}

// RowSource makes table rows of one partition's records. The first record decides whether they are
// JSON objects or tab-separated columns and, where the step names no columns, what the columns are.
type RowSource struct {
	names []string
	// listed means that the step names the columns.
	listed bool
	// One of tracker and positions is set once the first record has come.
	tracker *FieldTracker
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

// NewRowSource returns a source of rows with the columns that a step lists, if it lists any.
func NewRowSource(columns []dag.Column) *RowSource {
	r := &RowSource{listed: len(columns) > 0}
	for _, column := range columns {
		r.names = append(r.names, column.Name)
	}
	return r
}

// RowVisitor receives a record and the row that was made of it.
type RowVisitor func(rec []byte, row []record.Value) error

// Each passes on a row for each record of a batch. Follow the last batch with EmptyLines.
func (r *RowSource) Each(batch []byte, visit RowVisitor) error {
	for len(batch) > 0 {
		var rec []byte
		if rec, batch = record.Next(batch); len(rec) == 0 || r.isJSON() && record.Blank(rec) {
			r.empty++
			continue
		}
		row, err := r.row(rec)
		if err == nil && r.empty > 0 {
			err = r.EmptyLines(visit)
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

// EmptyLines passes on those that wait as nulls, where records are a single column. Elsewhere they are no rows.
func (r *RowSource) EmptyLines(visit RowVisitor) (err error) {
	if r.isJSON() || len(r.names) != 1 {
		r.empty = 0
	}
	for ; r.empty > 0 && err == nil; r.empty-- {
		err = visit(nil, []record.Value{{Kind: record.Absent}})
	}
	return err
}

func (r *RowSource) isJSON() bool { return r.positions != nil || r.tracker != nil && r.tracker.JSON() }

func (r *RowSource) row(rec []byte) ([]record.Value, error) {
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
	return r.tracker.Extract(rec)
}

// checkColumns also refuses a JSON object: after one broken or stray first line, a partition of
// them would otherwise be saved whole into the first column.
func (r *RowSource) checkColumns(rec []byte) (err error) {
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

func (r *RowSource) learn(first []byte) (err error) {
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
			r.names = append(r.names, DefaultName(i))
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
	r.tracker = NewFieldTracker(fields)
	return nil
}

// allMembers sets only the Text of its values. It refuses a member that the file has no column for.
func (r *RowSource) allMembers(rec []byte) (_ []record.Value, err error) {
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

// Unseen describes the listed columns that no record has had.
func (r *RowSource) Unseen() []string {
	if !r.listed || r.tracker == nil {
		return nil
	}
	return r.tracker.Unseen()
}

// Names returns the names of the columns. If the step lists none, it is empty until the first record.
func (r *RowSource) Names() []string { return r.names }

// Members returns the names of the columns if they were taken from the first JSON object, and else nil.
func (r *RowSource) Members() []string {
	if r.positions == nil {
		return nil
	}
	return r.names
}
