package transform

import (
	"bytes"
	"context"
	"encoding/binary"
	"strconv"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/decimal"
)

// cellKind is what one part of a key's state accumulates.
type cellKind uint8

const (
	// cellCount is a uint64.
	cellCount cellKind = iota
	// cellSum and cellNumber, the least or greatest so far, are a decimal.Number.
	cellSum
	cellNumber
	// cellText is the least or greatest text so far: its record.Kind, a uint32 length and the bytes.
	cellText
)

const (
	countBytes    = 8
	textHeadBytes = 5
)

type cell struct {
	kind cellKind
	// compute indexes Step.Compute.
	compute int
	// wins is the result of a comparison that makes a newer value replace the older.
	wins int
}

func (c *cell) size(state []byte) int {
	switch c.kind {
	case cellCount:
		return countBytes
	case cellText:
		return textHeadBytes + int(binary.LittleEndian.Uint32(state[1:]))
	default:
		return decimal.Number(state).Size()
	}
}

// aggregator makes, combines and prints the states of an aggregate's keys. The same bytes serve
// in tables, spills and blocks: for JSON, the record.Kind that each key field first had; then a
// cell for each compute, and for a Mean a sum and a count.
type aggregator struct {
	step  *dag.Step
	cells []cell
	json  bool
	// kinds is the number of bytes before the cells.
	kinds             int
	calculator        decimal.Calculator
	started, combined []byte
}

func newAggregator(step *dag.Step) *aggregator {
	a := &aggregator{step: step, json: ReadsJSON(step)}
	if a.json {
		a.kinds = len(step.Key)
	}
	for i, compute := range step.Compute {
		c := cell{compute: i, wins: 1}
		if compute.Op == dag.OpMin {
			c.wins = -1
		}
		switch {
		case compute.Op == dag.OpCount:
			c.kind = cellCount
		case compute.Op == dag.OpSum:
			c.kind = cellSum
		case compute.Op == dag.OpMean:
			a.cells = append(a.cells, cell{kind: cellSum, compute: i})
			c.kind = cellCount
		case compute.Numeric:
			c.kind = cellNumber
		default:
			c.kind = cellText
		}
		a.cells = append(a.cells, c)
	}
	return a
}

func (a *aggregator) appendKinds(state []byte, key []record.Value) []byte {
	for i := range a.kinds {
		state = append(state, byte(key[i].Kind))
	}
	return state
}

// empty gives the state of no records, which is all zeros. It is valid until the next start.
func (a *aggregator) empty() []byte {
	// Nulls are never refused.
	state, _ := a.start(nil, make([]record.Value, len(a.step.Key)+len(a.step.Compute)))
	return state
}

// start gives the state of one record. It is valid until the next call.
func (a *aggregator) start(rec []byte, values []record.Value) (state []byte, err error) {
	state, values = a.appendKinds(a.started[:0], values), values[len(a.step.Key):]
	for _, c := range a.cells {
		switch v := &values[c.compute]; {
		case c.kind == cellCount && v.IsNull():
			state = binary.LittleEndian.AppendUint64(state, 0)
		case c.kind == cellCount:
			state = binary.LittleEndian.AppendUint64(state, 1)
		case c.kind == cellText:
			state = append(binary.LittleEndian.AppendUint32(append(state, byte(v.Kind)), uint32(len(v.Text))), v.Text...)
		case v.IsNull():
			state = decimal.AppendNull(state)
		default:
			if state, err = a.calculator.AppendParsed(state, v.Text); err != nil {
				return nil, badNumber(a.step.Compute[c.compute].Field, v.Text, rec, err)
			}
		}
	}
	a.started = state
	return state, nil
}

// combine is a keyed.Combine. It works in place for as long as it can.
func (a *aggregator) combine(older, newer []byte) []byte {
	at := a.kinds
	for i := range a.cells {
		switch x, y := older[at:], newer[at:]; {
		case a.cells[i].kind == cellCount:
			binary.LittleEndian.PutUint64(x, binary.LittleEndian.Uint64(x)+binary.LittleEndian.Uint64(y))
			at += countBytes
		case a.cells[i].kind == cellSum && decimal.Number(x).AddInPlace(y):
			at += decimal.SmallBytes
		default:
			return a.rebuild(append(a.combined[:0], older[:at]...), a.cells[i:], x, y)
		}
	}
	return older
}

// rebuild appends the combination of cells that may change in size.
func (a *aggregator) rebuild(state []byte, cells []cell, older, newer []byte) []byte {
	for i := range cells {
		c := &cells[i]
		x, y := older[:c.size(older)], newer[:c.size(newer)]
		older, newer = older[len(x):], newer[len(y):]
		switch {
		case c.kind == cellCount:
			state = binary.LittleEndian.AppendUint64(state, binary.LittleEndian.Uint64(x)+binary.LittleEndian.Uint64(y))
		case c.isNull(y):
			state = append(state, x...)
		case c.isNull(x):
			state = append(state, y...)
		case c.kind == cellSum:
			state = a.calculator.AppendSum(state, x, y)
		case c.kind == cellNumber && a.calculator.Compare(y, x) == c.wins,
			c.kind == cellText && bytes.Compare(y[textHeadBytes:], x[textHeadBytes:]) == c.wins:
			state = append(state, y...)
		default:
			state = append(state, x...)
		}
	}
	a.combined = state
	return state
}

func (c *cell) isNull(state []byte) bool {
	if c.kind == cellText {
		return record.Kind(state[0]) <= record.Null
	}
	return decimal.Number(state).IsNull()
}

// labels gives what precedes each field of an output record, and what ends it.
func (a *aggregator) labels() (before [][]byte, end string) {
	var names []string
	for _, field := range a.step.Key {
		names = append(names, field.Path)
	}
	for _, compute := range a.step.Compute {
		names = append(names, compute.As)
	}
	before = make([][]byte, len(names))
	for i, name := range names {
		switch {
		case a.json && i == 0:
			before[i], end = append(record.AppendString([]byte{'{'}, []byte(name)), ':'), "}"
		case a.json:
			before[i] = append(record.AppendString([]byte{','}, []byte(name)), ':')
		case i > 0:
			before[i] = []byte{'\t'}
		}
	}
	return before, end
}

func (a *aggregator) appendRecord(dst []byte, labels, key [][]byte, state []byte) (_ []byte, err error) {
	for i, text := range key {
		kind := record.String
		if a.json {
			kind = record.Kind(state[i])
		}
		dst = a.appendValue(append(dst, labels[i]...), kind, text)
	}
	state = state[a.kinds:]
	for i := 0; i < len(a.cells); i++ {
		c := &a.cells[i]
		compute, value := &a.step.Compute[c.compute], state[:c.size(state)]
		dst, state = append(dst, labels[len(key)+c.compute]...), state[len(value):]
		var count int64
		if compute.Op == dag.OpMean {
			count, state, i = int64(binary.LittleEndian.Uint64(state)), state[countBytes:], i+1
		}
		switch {
		case c.kind == cellCount:
			dst = strconv.AppendUint(dst, binary.LittleEndian.Uint64(value), 10)
		case c.isNull(value):
			dst = a.appendValue(dst, record.Null, nil)
		case c.kind == cellText:
			dst = a.appendValue(dst, record.Kind(value[0]), value[textHeadBytes:])
		case compute.Op != dag.OpMean:
			dst = a.calculator.AppendText(dst, value)
		default:
			if dst, err = a.calculator.AppendMean(dst, value, count); err != nil {
				return nil, fault.Finalf(fault.BadInput, "the mean of %s %w", record.Describe(compute.Field), err)
			}
		}
	}
	return dst, nil
}

func (a *aggregator) appendValue(dst []byte, kind record.Kind, text []byte) []byte {
	switch {
	case a.json && kind == record.String:
		return record.AppendString(dst, text)
	case a.json && kind <= record.Null:
		return append(dst, "null"...)
	default:
		return append(dst, text...)
	}
}

func (r *reducer) aggregate(ctx context.Context) error {
	a := newAggregator(r.Step)
	sorter := r.newSorter(r.Memory, a.combine)
	defer sorter.Close()
	if len(r.Step.Key) == 0 {
		// This makes the one record even of an empty input.
		if err := sorter.Add(nil, a.empty()); err != nil {
			return err
		}
	}
	if err := r.read(ctx, 0, sorter.Add); err != nil {
		return err
	}
	labels, end := a.labels()
	var texts [][]byte
	return sorter.Each(func(key, state []byte) error {
		texts = r.codec.decodeKey(texts[:0], key)
		line, err := a.appendRecord(r.out.Begin(), labels, texts, state)
		if err != nil {
			return err
		}
		return r.out.End(append(line, end...))
	})
}
