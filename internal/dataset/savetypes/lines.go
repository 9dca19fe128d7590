package savetypes

import (
	"bytes"
	"errors"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// batchCells bounds the memory of a batch of very wide lines.
const batchCells = 64 * table.BatchRows

// lineForm tells from a partition's first line whether its lines are JSON objects or tab-separated.
type lineForm struct{ decided, objects bool }

// check reports whether a line is empty. Among tab-separated lines it refuses a JSON object: after one
// broken or stray first line, a partition of them would otherwise be saved whole into the first column.
func (f *lineForm) check(line []byte) (empty bool, err error) {
	if len(line) == 0 || f.objects {
		return record.Blank(line), nil
	}
	start := bytes.TrimLeft(line, " \t\r")
	opens := len(start) > 0 && start[0] == '{'
	if opens {
		_, err = record.AppendMembers(nil, line)
	}
	switch {
	case !f.decided:
		// A broken object is reported as one, unless a tab before it shows that it is a column.
		f.decided, f.objects = true, opens && (err == nil || bytes.IndexByte(line[:len(line)-len(start)], '\t') < 0)
	case opens && err == nil:
		return false, fault.Finalf(fault.BadInput, "a record is not a JSON object, and JSON objects follow it")
	}
	return false, nil
}

// blameLine keeps a line out of the message of the error that it caused.
func blameLine(line []byte, err error) error {
	if _, blamed := errors.AsType[*record.Error](err); blamed {
		return err
	}
	return &record.Error{Err: err, Record: line}
}

func tooWide(record, file int) error {
	return fault.Finalf(fault.BadInput, "a record has %d columns but the file has %d: name them all in columns", record, file)
}

func unknownField(name string) error {
	return fault.Finalf(fault.BadInput, "a record has the field %q, which the save has no column for: list the fields to save in columns", name)
}

// lineSplitter takes lines apart into a vector for each column of a save, and then for each partitionBy field.
type lineSplitter struct {
	schema *table.Schema
	keys   []dag.Field
	listed bool
	form   lineForm
	// fields and seen have an entry for each vector. They are set once the form is known.
	fields []dag.Field
	seen   []bool
	// extractor fills the vectors from firstExtracted on. Those before take the members that columnOf names.
	extractor      *record.Extractor
	firstExtracted int
	columnOf       map[string]int
	members        []record.Member
	cells          [][]byte

	// empty counts the empty lines that wait for the first record to show what they are.
	empty   int
	lines   [][]byte
	vectors []*table.Vector
}

func (s *lineSplitter) bind() {
	columns := s.schema.Columns
	for i, column := range columns {
		if s.form.objects {
			s.fields = append(s.fields, dag.Field{Path: column.Name})
		} else {
			s.fields = append(s.fields, dag.Field{Column: i + 1})
		}
	}
	if s.form.objects && !s.listed {
		s.firstExtracted, s.columnOf = len(columns), map[string]int{}
	}
	if s.form.objects {
		s.fields = append(s.fields, s.keys...)
	} else {
		s.fields = append(s.fields, byPosition(s.keys, columns)...)
	}
	s.extractor = record.NewExtractor(s.fields[s.firstExtracted:])
	s.seen, s.cells = make([]bool, len(s.fields)), make([][]byte, len(s.fields))
	for range s.fields {
		s.vectors = append(s.vectors, new(table.Vector))
	}
}

// byPosition lets partitionBy name a tab-separated column as the save does.
func byPosition(keys []dag.Field, columns []table.Column) []dag.Field {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if column := table.IndexOf(columns, key.Path); column >= 0 && key.Path != "" {
			keys[i] = dag.Field{Column: column + 1}
		}
	}
	return keys
}

// emptyIsNull reports whether an empty line is a row, as it is where records are a single column.
func (s *lineSplitter) emptyIsNull() bool {
	return !s.form.objects && len(s.schema.Columns) == 1 && (s.listed || s.schema.Positional)
}

// split fills the vectors with some rows from the start of a batch, and returns the rest. With last set,
// no more lines will come. The caller goes on until it gets no rows.
func (s *lineSplitter) split(batch []byte, last bool) (rest []byte, err error) {
	s.lines = s.lines[:0]
	for len(batch) > 0 && !s.form.decided {
		line, rest := record.Next(batch)
		if empty, _ := s.form.check(line); empty { // The first line is never refused.
			s.empty, batch = s.empty+1, rest
		}
	}
	if !s.form.decided && !last {
		return nil, nil
	}
	if s.extractor == nil {
		s.bind()
	}
	for i, v := range s.vectors {
		if s.fields[i].Column == 0 {
			v.Reset(table.Type{Kind: table.JSON})
		} else {
			v.Reset(table.Type{Kind: table.Text})
		}
		v.Borrow(batch, nil)
	}
	rows := min(table.BatchRows, 1+batchCells/(1+len(s.vectors)))
	for rest = batch; len(s.lines) < rows && (s.empty > 0 || len(rest) > 0); {
		var line []byte
		if s.empty > 0 {
			s.empty--
		} else {
			line, rest = record.Next(rest)
		}
		if err := s.add(line); err != nil {
			return nil, blameLine(line, err)
		}
	}
	return rest, nil
}

func (s *lineSplitter) add(line []byte) error {
	switch empty, err := s.form.check(line); {
	case err != nil || empty && !s.emptyIsNull():
		return err
	case empty:
		clear(s.cells)
	default:
		if err := s.findCells(line); err != nil {
			return err
		}
	}
	for i, v := range s.vectors {
		if cell := s.cells[i]; len(cell) == 0 {
			v.AppendNull()
		} else {
			// The cell and the batch reach to the end of one array, so their capacities tell its offset.
			start := cap(v.Bytes) - cap(cell)
			v.AppendSpan(start, start+len(cell))
		}
	}
	s.lines = append(s.lines, line)
	return nil
}

func (s *lineSplitter) findCells(line []byte) error {
	if s.columnOf != nil {
		if err := s.findMembers(line); err != nil {
			return err
		}
	} else if !s.form.objects && record.Columns(line) > len(s.schema.Columns) {
		return tooWide(record.Columns(line), len(s.schema.Columns))
	}
	values, err := s.extractor.Extract(line)
	cells, seen := s.cells[s.firstExtracted:], s.seen[s.firstExtracted:]
	for i := range values {
		value := &values[i]
		if cells[i] = value.Raw; value.IsNull() {
			cells[i] = nil
		}
		seen[i] = seen[i] || value.Kind != record.Absent
	}
	return err
}

func (s *lineSplitter) findMembers(line []byte) (err error) {
	if s.members, err = record.AppendMembers(s.members[:0], line); err != nil {
		return err
	}
	clear(s.cells)
	columns := s.schema.Columns
	for i := range s.members {
		member, column := &s.members[i], i
		if i >= len(columns) || columns[i].Name != string(member.Name) {
			var known bool
			if column, known = s.columnOf[string(member.Name)]; !known {
				if column = table.IndexOf(columns, string(member.Name)); column < 0 {
					return unknownField(string(member.Name))
				}
				s.columnOf[string(member.Name)] = column
			}
		}
		if s.cells[column] = member.Raw; member.Raw[0] == 'n' {
			s.cells[column] = nil
		}
	}
	return nil
}
