package transform

import (
	"errors"
	"slices"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
)

// stepFields lists the fields that a side of a step reads: its key, then its order, then those of its computes.
type stepFields struct {
	all []dag.Field
	// ofCompute has the index of each compute's field, or noField.
	ofCompute []int
}

const noField = -1

func fieldsOf(step *dag.Step, side int) stepFields {
	if side == right {
		return stepFields{all: step.Join.RightKey}
	}
	fields := stepFields{all: slices.Clone(step.Key)}
	for _, order := range orderOf(step) {
		fields.all = append(fields.all, order.Field)
	}
	for _, compute := range step.Compute {
		index := noField
		if compute.Field != (dag.Field{}) {
			index, fields.all = len(fields.all), append(fields.all, compute.Field)
		}
		fields.ofCompute = append(fields.ofCompute, index)
	}
	return fields
}

// orderOf spells out that a sort with no order compares whole records.
func orderOf(step *dag.Step) []dag.Order {
	if step.Kind == dag.KindSort && len(step.Order) == 0 {
		return []dag.Order{{}}
	}
	return step.Order
}

func (f stepFields) hasPath() bool {
	return slices.ContainsFunc(f.all, func(field dag.Field) bool { return field.Path != "" })
}

func (f stepFields) hasColumn() bool {
	return slices.ContainsFunc(f.all, func(field dag.Field) bool { return field.Column > 0 })
}

// ReadsJSON reports whether a shuffle names its fields by path, and so refuses lines that are not JSON objects.
func ReadsJSON(step *dag.Step) bool { return fieldsOf(step, left).hasPath() }

// input is a run of records with the values of the step's fields.
type input struct {
	len    int
	fields []*table.Vector
	// One of lines and rows is set.
	lines *table.Vector
	rows  *table.Batch
}

// blame ties an error to a record.
func (in *input) blame(row int, err error) error {
	if in.rows != nil {
		return in.rows.Blame(row, err)
	}
	return &record.Error{Err: err, Record: slices.Clone(in.lines.At(row))}
}

// sink is the part of a map task that differs between kinds.
type sink interface {
	add(in *input) error
	// finish writes what is still held, and gives the weight of all the entries.
	finish() (weight int64, err error)
	close()
}

// lineTaker is a sink with a quicker way for some lines. It returns the others.
type lineTaker interface {
	takeLines(batch []byte) (others []byte, err error)
}

// Mapper is a table.Stream into one map task's block.
type Mapper struct {
	task *Task
	MapInput
	out    block.Writer
	fields stepFields
	picker *table.Picker
	sink   sink
	keys   key.Encoder
	// recorder is nil unless the map lists its buckets.
	recorder *bucketRecorder

	notes   notes
	schema  *table.Schema
	records int64
}

// NewMapper starts the map side of t.Step. It must be closed.
func NewMapper(t Task, in MapInput, out block.Writer) (*Mapper, error) {
	kind, err := t.prepare(t.Canceled)
	if err != nil {
		return nil, err
	}
	m := &Mapper{task: &t, MapInput: in, out: out, fields: fieldsOf(t.Step, in.Side)}
	m.picker, m.notes.Fields = table.NewPicker(m.fields.all), make([]fieldNotes, len(m.fields.all))
	m.recordBuckets()
	m.sink = kind.newSink(m)
	return m, nil
}

// Write takes lines.
func (m *Mapper) Write(batch []byte) (_ int, err error) {
	rest := batch
	if taker, ok := m.sink.(lineTaker); ok {
		rest, err = taker.takeLines(batch)
	}
	for len(rest) > 0 && err == nil {
		var in input
		if in.lines, in.fields, rest, err = m.picker.FromLines(rest); err == nil {
			in.len = in.lines.Len
			err = m.add(&in)
		}
	}
	return len(batch), err
}

// WriteRows takes rows.
func (m *Mapper) WriteRows(batch *table.Batch) error {
	if batch.Schema != m.schema {
		m.schema = batch.Schema
		m.notes.Rows, m.notes.Positional = true, m.notes.Positional || batch.Schema.Positional
		for i, field := range m.fields.all {
			if _, found := batch.Schema.Find(field); !found && field != (dag.Field{}) {
				m.notes.Fields[i].Hint = batch.Schema.Hint(field)
			}
		}
	}
	m.notes.RowCount += int64(batch.Len)
	fields, err := m.picker.FromRows(batch)
	if err != nil {
		return err
	}
	return m.add(&input{len: batch.Len, fields: fields, rows: batch})
}

func (m *Mapper) add(in *input) error {
	m.records += int64(in.len)
	for i, v := range in.fields {
		m.notes.Fields[i].addType(v.Type)
	}
	return m.sink.add(in)
}

// Finish writes what is still held.
func (m *Mapper) Finish() (totals dag.Totals, err error) {
	if totals.Weight, err = m.sink.finish(); err != nil {
		return totals, err
	}
	totals.Records, totals.Right = m.records, m.Side == right
	for i, seen := range m.picker.Seen {
		m.notes.Fields[i].Seen = seen
	}
	// Lines with no fields need no notes, which keeps a count of many tiny tasks cheap.
	if totals.Noted = m.notes.Rows || m.records > 0 && (len(m.fields.all) > 0 || m.notes.Columns > 0); totals.Noted {
		err = m.out.Append(notesBucket, m.notes.encode())
	}
	if err == nil {
		err = m.listBuckets(totals.Noted)
	}
	return totals, err
}

// Close frees memory and files, with or without Finish.
func (m *Mapper) Close() { m.sink.close() }

// appendKey encodes the step's key fields, and notes what they held.
func (m *Mapper) appendKey(dst []byte, in *input, row int) []byte {
	for i := range m.task.Step.Key {
		var class key.Class
		dst, class = m.keys.Append(dst, in.fields[i], row, key.Apart)
		m.notes.Fields[i].Classes |= class
	}
	return dst
}

// number reads a field that is not null where the step needs a number.
func (m *Mapper) number(in *input, field, row int) (decimal.Value, error) {
	number, err := m.keys.NumberAt(in.fields[field], row)
	if err != nil {
		return number, m.badValue(in, field, row, err)
	}
	return number, nil
}

// badValue refuses the value that m.keys read last. why completes a sentence about it.
func (m *Mapper) badValue(in *input, field, row int, why error) error {
	reason := fault.BadInput
	if errors.Is(why, decimal.ErrRange) {
		reason = fault.LimitExceeded
	}
	return in.blame(row, fault.Finalf(reason, "%s holds %s, which %w", m.fields.all[field], record.ValueExcerpt(m.keys.Text), why))
}
