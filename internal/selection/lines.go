package selection

import (
	"bytes"
	"errors"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// lineSelector serves lines. It picks the fields that the step names, and treats those as rows.
type lineSelector struct {
	*Operator
	// picked starts with the whole record.
	picked []dag.Field
	picker *table.Picker
	// schema is nil until the first lines have come.
	schema *table.Schema
	batch  table.Batch
	filter filter

	// projector is nil if lines pass unchanged.
	projector *projector
	emit      func(*table.Batch) error
	started   bool
	batcher   *record.Batcher
}

func newLineSelector(o *Operator) *lineSelector {
	var expressions []*expr.Expr
	if o.where != nil {
		expressions = append(expressions, o.where)
	}
	for _, field := range o.fields {
		if !field.Star {
			expressions = append(expressions, field.Expr)
		}
	}
	reads := slices.DeleteFunc(expr.ReadsOf(expressions), func(field dag.Field) bool { return field == dag.Field{} })
	picked := append([]dag.Field{{}}, reads...)
	return &lineSelector{Operator: o, picked: picked, picker: table.NewPicker(picked), batcher: record.NewBatcher(o.out)}
}

func (s *lineSelector) bind(e *expr.Expr) (*expr.Evaluator, error) {
	return e.BindFields(s.picked, s.schema)
}

func (s *lineSelector) start(vectors []*table.Vector) (err error) {
	s.schema = new(table.Schema)
	for _, v := range vectors {
		s.schema.Columns = append(s.schema.Columns, table.Column{Type: v.Type})
	}
	if s.where != nil {
		if s.filter.condition, err = s.bind(s.where); err != nil {
			return err
		}
	}
	if len(s.fields) == 0 {
		s.emit = s.passLines
		return nil
	}
	hasStar := slices.ContainsFunc(s.fields, func(field expr.Field) bool { return field.Star })
	named := s.namesFields()
	s.projector, s.emit = &projector{positional: !named || hasStar}, s.out.WriteRows
	for _, field := range s.fields {
		out := output{Column: s.schema.Columns[0], mayHaveTabs: true}
		if !field.Star {
			if out, err = newOutput(field, s.bind); err != nil {
				return err
			}
		}
		// Names in JSON are case-sensitive.
		if at := slices.IndexFunc(s.projector.outputs, func(o output) bool { return o.Name == out.Name }); at >= 0 && !s.projector.positional {
			s.projector.outputs[at] = out
		} else {
			s.projector.put(out, 0)
		}
	}
	s.projector.finish(s.step.Needs)
	if named && hasStar {
		s.emit = newObjectWriter(s.fields, s.batcher).write
	} else if s.projector.needsLines() {
		s.emit = table.AsLines(s.out).WriteRows
	}
	return nil
}

// write takes some lines from the start of a batch, and gives the rest.
func (s *lineSelector) write(data []byte) (rest []byte, err error) {
	lines, vectors, rest, err := s.picker.FromLines(data)
	if err == nil && s.schema == nil {
		err = s.start(vectors)
	}
	if err != nil {
		return nil, err
	}
	s.sought = s.sought || lines.Len > 0
	s.noteFound(s.picked, s.picker.Seen)
	s.batch.Set(s.schema, lines.Len, vectors, nil)
	batch, err := s.filter.apply(&s.batch)
	switch {
	case err != nil:
		return nil, withLine(&s.batch, err)
	case batch.Len == 0 && s.started:
		return rest, nil
	case s.projector == nil:
		return rest, s.emit(batch)
	}
	if err := s.projector.compute(batch); err != nil {
		return nil, withLine(batch, err)
	}
	s.started = true
	return rest, s.projector.write(batch, s.emit)
}

// withLine makes the record of a bad value the line as it came.
func withLine(batch *table.Batch, err error) error {
	row, ofValue := expr.RowOf(err)
	if blamed, ok := errors.AsType[*record.Error](err); ok && ofValue {
		lines, _ := batch.Column(0) // The lines are in memory.
		blamed.Record = bytes.Clone(lines.At(row))
	}
	return err
}

func (s *lineSelector) passLines(batch *table.Batch) error {
	lines, err := batch.Column(0)
	for row := 0; err == nil && row < batch.Len; row++ {
		err = s.batcher.Add(lines.At(row))
	}
	if err != nil {
		return err
	}
	return s.batcher.Flush()
}
