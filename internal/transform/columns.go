package transform

import (
	"cmp"
	"encoding/binary"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/decimal"
)

// These bounds are constants so that what a task writes does not depend on its memory.
const (
	// maxKeyCodes is the most combinations of dictionary entries that get a place each.
	maxKeyCodes = 1 << 18
	// maxFoldedBytes bounds the keys and states that wait for Settle.
	maxFoldedBytes = 1 << 20
	maxFoldedKey   = 1 << 10
)

// columnMapper is the map side of an aggregate as a record.Projection. Where the numbers are small,
// it folds a column at a time into states that it later hands to the sink: one for each key, found
// without hashing, if the keys come from dictionaries, else one for each row. Other rows take the
// way of records.
type columnMapper struct {
	*fieldMapper
	general *combiningSink
	fields  []dag.Field

	// places has, for each combination of dictionary entries, one more than its state's offset.
	// codes lists the places in use.
	places, codes []int32
	// keyBounds has where each state's key starts, and where the last ends.
	keyBounds []int
	// states all have stateBytes, which is 0 if the aggregate has a cell of no fixed size.
	keys, states []byte
	stateBytes   int

	// rows has the offset of each row's state, and numbers each cell's decimal.Number for each row.
	rows    []int32
	numbers [][]byte
}

func newColumnMapper(t *Task, general *combiningSink) *columnMapper {
	a, fields := general.aggregator, namedFields(t.Step, 0)
	m := &columnMapper{
		fieldMapper: newFieldMapper(t, 0, general), general: general, fields: fields,
		keyBounds: []int{0}, numbers: make([][]byte, len(a.cells)),
	}
	if !slices.ContainsFunc(a.cells, func(c cell) bool { return c.kind == cellText }) {
		m.stateBytes = len(a.empty())
	}
	return m
}

func (m *columnMapper) Fields() []dag.Field { return m.fields }

func (m *columnMapper) WriteColumns(columns []record.Column, rows int) error {
	if len(m.keys)+len(m.states) > maxFoldedBytes {
		if err := m.Settle(); err != nil {
			return err
		}
	}
	keys, computed := columns[:m.general.codec.fields], columns[m.general.codec.fields:]
	if m.stateBytes == 0 || !m.readNumbers(computed) {
		return m.writeRows(columns, rows)
	}
	coded := m.encodeRows(keys, rows)
	if !m.placeRows(keys, coded) {
		return m.writeRows(columns, rows)
	}
	m.records, m.seen = m.records+int64(rows), m.named
	if err := m.fold(computed); err != nil || coded {
		return err
	}
	return m.Settle()
}

func (m *columnMapper) writeRows(columns []record.Column, rows int) error {
	// What is folded goes first, as the first of equal values is the one that Min and Max keep.
	if err := m.Settle(); err != nil {
		return err
	}
	for row := range rows {
		if err := m.addValues(nil, m.extractor.ExtractRow(columns, row)); err != nil {
			// Only an error needs the record, to show it.
			return cmp.Or(m.add(record.Assemble(m.fields, columns, row)), err)
		}
	}
	return nil
}

// encodeRows puts in m.rows each row's combination of dictionary entries, if there are few enough.
func (m *columnMapper) encodeRows(keys []record.Column, rows int) bool {
	m.rows = append(m.rows[:0], make([]int32, rows)...)
	codes := 1
	for i := range keys {
		entries := keys[i].Dictionary + 1
		if codes *= entries; keys[i].Dictionary == 0 || codes > maxKeyCodes {
			return false
		}
		for row, pick := range keys[i].Picks {
			m.rows[row] = m.rows[row]*int32(entries) + pick - record.NullPick
		}
	}
	m.places = append(m.places, make([]int32, max(codes-len(m.places), 0))...)
	return true
}

// readNumbers fills m.numbers, if every value is null or a small number.
func (m *columnMapper) readNumbers(computed []record.Column) bool {
	a := m.general.aggregator
	for i, c := range a.cells {
		if c.kind == cellCount {
			continue
		}
		column, numbers := &computed[c.compute], m.numbers[i][:0]
		stored := column.Integers != nil && column.Scale <= decimal.SmallDigits
		for row, pick := range column.Picks {
			switch {
			case pick == record.NullPick:
				numbers = decimal.AppendNull(numbers)
			case stored:
				numbers = decimal.AppendSmall(numbers, column.Integers[pick], column.Scale)
			default:
				var err error
				numbers, err = a.calculator.AppendParsed(numbers, m.extractor.ExtractRow(computed[c.compute:][:1], row)[0].Text)
				if err != nil || len(numbers) != (row+1)*decimal.SmallBytes {
					return false
				}
			}
		}
		m.numbers[i] = numbers
	}
	return true
}

// placeRows puts in m.rows the offset of each row's state, unless a key is too long to hold.
func (m *columnMapper) placeRows(keys []record.Column, coded bool) bool {
	for row, code := range m.rows {
		if coded && m.places[code] != 0 {
			m.rows[row] = m.places[code] - 1
			continue
		}
		values := m.extractor.ExtractRow(keys, row)
		key := m.general.codec.encodeKey(values)
		if len(key) > maxFoldedKey {
			return false
		}
		if m.rows[row] = int32(len(m.states)); coded {
			m.places[code], m.codes = m.rows[row]+1, append(m.codes, code)
		}
		m.keys = append(m.keys, key...)
		m.keyBounds = append(m.keyBounds, len(m.keys))
		m.states = append(m.general.aggregator.appendKinds(m.states, values), make([]byte, m.stateBytes-len(values))...)
	}
	return true
}

func (m *columnMapper) fold(computed []record.Column) error {
	a := m.general.aggregator
	at := a.kinds
	for i, c := range a.cells {
		if c.kind == cellCount {
			m.foldCount(m.states[at:], computed[c.compute].Picks)
			at += countBytes
			continue
		}
		if err := m.foldNumbers(i, at); err != nil {
			return err
		}
		at += decimal.SmallBytes
	}
	return nil
}

func (m *columnMapper) foldCount(cells []byte, picks []int32) {
	for row, offset := range m.rows {
		if picks == nil || picks[row] != record.NullPick {
			binary.LittleEndian.PutUint64(cells[offset:], binary.LittleEndian.Uint64(cells[offset:])+1)
		}
	}
}

// foldNumbers takes a cell and where it lies in a state.
func (m *columnMapper) foldNumbers(cell, at int) error {
	a := m.general.aggregator
	cells, numbers, sums := m.states[at:], m.numbers[cell], a.cells[cell].kind == cellSum
	for row, offset := range m.rows {
		older, newer := cells[offset:][:decimal.SmallBytes], numbers[row*decimal.SmallBytes:][:decimal.SmallBytes]
		if sums && decimal.Number(older).AddInPlace(newer) {
			continue
		}
		merged := newer
		if !decimal.Number(older).IsNull() {
			merged = a.rebuild(a.combined[:0], a.cells[cell:cell+1], older, newer)
		}
		if len(merged) != decimal.SmallBytes {
			// The sum has outgrown its place, so the sink takes what there is and it starts again.
			if err := m.handOver(int(offset) / m.stateBytes); err != nil {
				return err
			}
			clear(m.states[offset:][a.kinds:m.stateBytes])
			merged = newer
		}
		copy(older, merged)
	}
	return nil
}

func (m *columnMapper) handOver(state int) error {
	return m.general.merge(m.keys[m.keyBounds[state]:m.keyBounds[state+1]], m.states[state*m.stateBytes:][:m.stateBytes])
}

func (m *columnMapper) Settle() error {
	for state := range len(m.keyBounds) - 1 {
		if err := m.handOver(state); err != nil {
			return err
		}
	}
	for _, code := range m.codes {
		m.places[code] = 0
	}
	m.codes, m.keyBounds, m.keys, m.states = m.codes[:0], m.keyBounds[:1], m.keys[:0], m.states[:0]
	return nil
}
