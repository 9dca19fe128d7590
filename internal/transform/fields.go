package transform

import (
	"errors"
	"math"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/decimal"
)

// maxFields is the number of bits in dag.Totals.Fields.
const maxFields = 64

// namedFields lists the fields that a side of a step reads: its key, order and computes.
// A field's place here is its bit in dag.Totals.Fields.
func namedFields(step *dag.Step, side int) []dag.Field {
	if side == 1 {
		return step.Join.RightKey
	}
	fields := slices.Clone(step.Key)
	for _, order := range step.Order {
		fields = append(fields, order.Field)
	}
	for _, compute := range step.Compute {
		fields = append(fields, compute.Field)
	}
	return fields
}

// ReadsJSON reports whether a shuffle names its fields by path, and so refuses all but JSON objects.
func ReadsJSON(step *dag.Step) bool {
	return slices.ContainsFunc(namedFields(step, 0), func(f dag.Field) bool { return f.Path != "" })
}

func readsColumns(step *dag.Step) bool {
	return slices.ContainsFunc(namedFields(step, 0), func(f dag.Field) bool { return f.Column > 0 })
}

// checkFields refuses a field that no record had, which is nearly always a mistake in the manifest.
func checkFields(step *dag.Step, side int, totals dag.Totals) error {
	if totals.Records == 0 {
		return nil
	}
	input := "input"
	if step.Kind == dag.KindJoin {
		input = [...]string{"left input", "right input"}[side]
	}
	for i, field := range namedFields(step, side) {
		if i >= maxFields || totals.Fields&(1<<i) != 0 {
			continue
		}
		hint := "columns are separated by tabs"
		if field.Path != "" {
			hint = "names are case-sensitive"
		}
		return fault.Finalf(fault.BadInput, "no record of the %s has %s (%s)", input, record.Describe(field), hint)
	}
	return nil
}

func badNumber(field dag.Field, text, rec []byte, err error) error {
	reason := fault.BadInput
	if errors.Is(err, decimal.ErrRange) {
		reason = fault.LimitExceeded
	}
	return fault.Finalf(reason, "%s holds %s, which %w, in the record %s", record.Describe(field), record.Excerpt(text), err, record.Excerpt(rec))
}

// sink is the part of a map task that differs between kinds.
type sink interface {
	// add takes a record and the values of its namedFields.
	add(rec []byte, values []record.Value) error
	// finish gives Weight and Columns.
	finish() (dag.Totals, error)
	close()
}

// fieldMapper extracts the fields of each record for a sink, and notes which of them occur.
type fieldMapper struct {
	extractor *record.Extractor
	sink      sink
	records   int64
	// named and seen have a bit for each field.
	named, seen uint64
}

func newFieldMapper(t *Task, side int, s sink) *fieldMapper {
	fields := namedFields(t.Step, side)
	return &fieldMapper{extractor: record.NewExtractor(fields), sink: s, named: math.MaxUint64 >> (maxFields - min(len(fields), maxFields))}
}

func (m *fieldMapper) Write(batch []byte) (int, error) {
	for rest := batch; len(rest) > 0; {
		var rec []byte
		rec, rest = record.Next(rest)
		if err := m.add(rec); err != nil {
			return 0, err
		}
	}
	return len(batch), nil
}

func (m *fieldMapper) add(rec []byte) error {
	values, err := m.extractor.Extract(rec)
	if err != nil {
		if record.Blank(rec) {
			return nil
		}
		return err
	}
	return m.addValues(rec, values)
}

func (m *fieldMapper) addValues(rec []byte, values []record.Value) error {
	m.records++
	if m.seen != m.named {
		for i := range values {
			if values[i].Kind != record.Absent {
				m.seen |= 1 << i
			}
		}
	}
	return m.sink.add(rec, values)
}

func (m *fieldMapper) Finish() (dag.Totals, error) {
	totals, err := m.sink.finish()
	totals.Records, totals.Fields = m.records, m.seen
	return totals, err
}

func (m *fieldMapper) Close() { m.sink.close() }
