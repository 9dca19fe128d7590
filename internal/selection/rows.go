package selection

import (
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// rowSelector serves the rows of one schema.
type rowSelector struct {
	*Operator
	schema *table.Schema
	filter filter
	// projector is nil if the rows keep their columns.
	projector *projector
	emit      func(*table.Batch) error
	// started is set once the reader knows the schema, after which it needs no empty batch.
	started bool

	// inJSON lists the paths into JSON columns. Only the values can tell whether those exist.
	inJSON []dag.Field
	picker *table.Picker
}

func newRowSelector(o *Operator, schema *table.Schema) (_ *rowSelector, err error) {
	s := &rowSelector{Operator: o, schema: schema, emit: o.out.WriteRows}
	for i, field := range o.step.Select.Reads {
		if ref, found := schema.Find(field); ref.Path != "" {
			s.inJSON = append(s.inJSON, field)
		} else if found || field == (dag.Field{}) {
			o.found[i] = true
		}
	}
	s.picker = table.NewPicker(s.inJSON)
	if o.where != nil {
		if s.filter.condition, err = s.bind(o.where); err != nil {
			return nil, err
		}
	}
	if len(o.fields) == 0 {
		return s, nil
	}
	s.projector = &projector{positional: schema.Positional && !o.namesFields()}
	for _, field := range o.fields {
		if field.Star {
			err = s.addStar(field)
		} else {
			err = s.addField(field)
		}
		if err != nil {
			return nil, err
		}
	}
	s.projector.finish(o.step.Needs)
	if s.projector.needsLines() {
		s.emit = table.AsLines(o.out).WriteRows
	}
	return s, nil
}

// mayLack reports whether a missing column is no mistake, since another input may have it. Rows
// without columns come from files without records.
func (s *rowSelector) mayLack() bool {
	return len(s.step.From) > 1 || s.step.InputForm == dag.FormRows || s.step.InputForm == dag.FormMixed || len(s.schema.Columns) == 0
}

func (s *rowSelector) bind(e *expr.Expr) (*expr.Evaluator, error) {
	// Tab-separated lines may differ in their number of columns.
	if s.mayLack() || s.schema.Positional && !slices.ContainsFunc(e.Reads(), func(f dag.Field) bool { return f.Path != "" }) {
		return e.BindOrNull(s.schema)
	}
	return e.Bind(s.schema)
}

func (s *rowSelector) addStar(field expr.Field) error {
	if s.schema.Positional && !s.projector.positional {
		return errStarWithoutNames
	}
	excluded := make([]bool, len(s.schema.Columns))
	for _, name := range field.Exclude {
		if column := table.IndexOf(s.schema.Columns, name); column >= 0 {
			excluded[column] = true
		} else if !s.mayLack() {
			return fault.Finalf(fault.BadInput, "the rows have no field %q to exclude: %s", name, s.schema.Hint(dag.Field{Path: name}))
		}
	}
	// The rows may have two spellings of a name, and neither replaces the other.
	earlier := len(s.projector.outputs)
	for i, column := range s.schema.Columns {
		if !excluded[i] {
			s.projector.put(output{Column: column, from: i}, earlier)
		}
	}
	return nil
}

var errStarWithoutNames = fault.Finalf(fault.BadInput, "* stands among named fields, but the records are not JSON objects, so their columns have no names: "+
	"name each column, as in `$1 as id`, or name none")

func (s *rowSelector) addField(field expr.Field) error {
	out, err := newOutput(field, s.bind)
	if err != nil {
		return err
	}
	if read, bare := field.Expr.Field(); bare && !field.Unnest {
		if ref, found := s.schema.Find(read); found && len(ref.Members) == 0 && ref.Path == "" {
			out.from, out.value = ref.Column, nil
			if name := s.schema.Columns[ref.Column].Name; !field.Renamed && !s.schema.Positional {
				out.Name = name
			}
		}
	}
	// Two columns that the rows keep apart by letter case stay apart.
	if !field.Renamed && out.value == nil && !slices.ContainsFunc(s.projector.outputs, func(o output) bool {
		return o.Name == out.Name || o.renamed && strings.EqualFold(o.Name, out.Name)
	}) {
		s.projector.put(out, 0)
	} else {
		s.projector.put(out, len(s.projector.outputs))
	}
	return nil
}

func (s *rowSelector) write(batch *table.Batch) (err error) {
	s.sought = s.sought || batch.Len > 0
	if slices.Contains(s.picker.Seen, false) {
		if _, err := s.picker.FromRows(batch); err != nil {
			return err
		}
		s.noteFound(s.inJSON, s.picker.Seen)
	}
	if batch, err = s.filter.apply(batch); err != nil || batch.Len == 0 && s.started {
		return err
	}
	if s.started = true; s.projector == nil {
		return s.emit(batch)
	}
	if err := s.projector.compute(batch); err != nil {
		return err
	}
	return s.projector.write(batch, s.emit)
}
