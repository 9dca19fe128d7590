package selection

import (
	"bytes"
	"slices"

	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// objectWriter writes the JSON lines of a select list that has a star. Each line keeps its own members.
type objectWriter struct {
	fields []expr.Field
	// named has the members of the fields that are no star, without their values.
	named   []member
	batcher *record.Batcher

	read    []record.Member
	members []member
}

// member has its value in Raw, or else in a column.
type member struct {
	record.Member
	column int
}

func newObjectWriter(fields []expr.Field, batcher *record.Batcher) *objectWriter {
	w := &objectWriter{fields: fields, batcher: batcher}
	for i, field := range fields {
		name := []byte(field.Name)
		w.named = append(w.named, member{record.Member{Name: name, RawName: record.AppendString(nil, name)}, i})
	}
	return w
}

// write takes a column for each field. That of a star has the lines.
func (w *objectWriter) write(batch *table.Batch) error {
	vectors, err := batch.Columns()
	if err != nil {
		return err
	}
	for row := range batch.Len {
		if err := w.gather(vectors, row); err != nil {
			return err
		}
		if w.members == nil {
			continue
		}
		line := append(w.batcher.Begin(), '{')
		for i, m := range w.members {
			if i > 0 {
				line = append(line, ',')
			}
			if line = append(append(line, m.RawName...), ':'); m.Raw != nil {
				line = record.AppendCompact(line, m.Raw)
			} else {
				line = vectors[m.column].AppendJSON(line, row)
			}
		}
		if err := w.batcher.End(append(line, '}')); err != nil {
			return err
		}
	}
	return w.batcher.Flush()
}

// gather sets the members of a row, or nil for a blank line.
func (w *objectWriter) gather(vectors []*table.Vector, row int) (err error) {
	if w.members = w.members[:0]; w.members == nil {
		w.members = []member{}
	}
	for i := range w.fields {
		field := &w.fields[i]
		if !field.Star {
			w.put(w.named[i], len(w.members))
			continue
		}
		line := vectors[i].At(row)
		if w.read, err = record.AppendMembers(w.read[:0], line); err != nil {
			if w.members = nil; record.Blank(line) {
				return nil
			} else if !bytes.HasPrefix(bytes.TrimSpace(line), []byte{'{'}) {
				return &record.Error{Err: errStarWithoutNames, Record: bytes.Clone(line)}
			}
			return err
		}
		earlier := len(w.members)
		for _, m := range w.read {
			if !slices.ContainsFunc(field.Exclude, func(name string) bool { return name == string(m.Name) }) {
				w.put(member{Member: m}, earlier)
			}
		}
	}
	return nil
}

// put adds a member, or lets it replace the last of its name among the first few. Of a name that
// a record has twice, readers take the last.
func (w *objectWriter) put(m member, among int) {
	for i := among - 1; i >= 0; i-- {
		if bytes.Equal(w.members[i].Name, m.Name) {
			w.members[i] = m
			return
		}
	}
	w.members = append(w.members, m)
}
