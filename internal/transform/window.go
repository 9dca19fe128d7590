package transform

import (
	"bytes"
	"context"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// A window shuffles as a group does. An entry's value has a part for each compute, and then the
// record's payload. The part is the record's own state for a running value, the field's payload
// for Lag and Lead, and else empty.

func runs(c dag.Compute) bool {
	return c.Op != dag.OpRowNumber && c.Op != dag.OpRank && c.Op != dag.OpDenseRank && c.Offset == 0
}

type windowSink struct {
	groupSink
	survey lineSurvey
	// functions and neighbours are indexed by compute. Each compute uses one of them at most.
	functions  []function
	neighbours []valuePacker
	part       []byte
}

func newWindowSink(m *Mapper) sink {
	computes := m.task.Step.Compute
	s := &windowSink{
		groupSink: groupSink{newHashedSink(m, m.task.Memory), recordPacker{mapper: m}},
		survey:    lineSurvey{json: m.fields.hasPath(), tabbed: m.fields.hasColumn()},
		functions: make([]function, len(computes)), neighbours: make([]valuePacker, len(computes)),
	}
	for i, compute := range computes {
		if runs(compute) {
			s.functions[i] = newFunction(m, compute, m.fields.ofCompute[i])
		}
	}
	return s
}

func (s *windowSink) close() {
	for _, f := range s.functions {
		if f != nil {
			f.release()
		}
	}
	s.groupSink.close()
}

func (s *windowSink) add(in *input) error {
	err := s.records.load(in)
	if err == nil && in.lines != nil {
		err = s.survey.add(&s.notes, in.lines)
	}
	computes := s.task.Step.Compute
	for i := 0; i < len(computes) && err == nil; i++ {
		if f := s.functions[i]; f != nil {
			f.resize(0)
			f.resize(in.len)
			err = f.add(in, table.FirstRows(in.len))
		} else if computes[i].Offset > 0 {
			s.neighbours[i].load(&s.notes, in.fields[s.fields.ofCompute[i]])
		}
	}
	for row := 0; row < in.len && err == nil; row++ {
		value := s.value[:0]
		for i, f := range s.functions {
			if s.part = s.part[:0]; f != nil {
				s.part = f.appendState(s.part, row)
			} else if computes[i].Offset > 0 {
				s.part = s.neighbours[i].append(s.part, row)
			}
			value = appendPart(value, s.part)
		}
		err = s.putRecord(in, row, value)
	}
	return err
}

// windowColumn is one compute on the reduce side.
type windowColumn struct {
	dag.Compute
	out *table.Vector
	// function is set for a running value.
	function function
	// For Lag and Lead, neighbour is at the record that the value comes from.
	neighbour *keyed.Cursor
	values    *unpacker
}

// windowReducer walks the sorted entries with several cursors, so that it holds no key's records.
// Peers are the records of a key that the order does not tell apart. As in SQL, a running value
// takes in all the peers of its record, so without an order it covers the whole key.
type windowReducer struct {
	*reducer
	columns []windowColumn
	records *unpacker
	rows    *rowOutput
	// at is at the record being written. ahead is just past its last peer, or nil if nothing runs.
	at, ahead *keyed.Cursor
	// group is the record's key, and peers that with its order.
	group, peers                 []byte
	written, number, rank, dense int64
}

func (r *reducer) window(ctx context.Context) error {
	w := &windowReducer{reducer: r}
	if err := w.prepareOutput(); err != nil {
		return err
	}
	// Each cursor may take the sorter's memory.
	cursors := []**keyed.Cursor{&w.at}
	if slices.ContainsFunc(r.Step.Compute, runs) {
		cursors = append(cursors, &w.ahead)
	}
	for i := range w.columns {
		if w.columns[i].Offset > 0 {
			cursors = append(cursors, &w.columns[i].neighbour)
		}
	}
	r.hot.fields = len(r.Step.Key)
	sorter := r.newSorter(r.Memory / int64(len(cursors)))
	defer sorter.Close()
	err := r.read(ctx, left, sorter.Add)
	for i := 0; i < len(cursors) && err == nil; i++ {
		if *cursors[i], err = sorter.Cursor(); err == nil {
			defer (*cursors[i]).Close()
		}
	}
	if err == nil {
		err = w.start()
	}
	for err == nil && w.at.Valid {
		if err = w.writeRecord(); err == nil {
			err = w.at.Step()
		}
	}
	if err != nil {
		return err
	}
	return w.rows.flush()
}

// prepareOutput puts the computed columns after the record's. One with the name of a column replaces it.
func (w *windowReducer) prepareOutput() (err error) {
	n, fields := w.notes[left], fieldsOf(w.Step, left)
	if w.records, err = newRowUnpacker(n, inputNeeds(w.Step, left)); err != nil {
		return err
	}
	own := w.records.to.Columns
	built := &table.Schema{Positional: w.records.to.Positional, Columns: slices.Clone(own)}
	shown := &table.Schema{Positional: built.Positional, Columns: slices.Clone(own)}
	sources := make([]int, len(own))
	for i := range sources {
		sources[i] = i
	}
	for i, compute := range w.Step.Compute {
		c, column := windowColumn{Compute: compute}, table.Column{Name: compute.As, Type: table.Int64}
		if runs(compute) {
			c.function = newFunction(nil, compute, fields.ofCompute[i])
			column.Type = c.function.prepare(n)
		} else if compute.Offset > 0 {
			column.Type = n.Fields[fields.ofCompute[i]].united()
			c.values = newValueUnpacker(n, column.Type)
		}
		if built.Positional {
			column.Name = ""
		}
		if same := table.IndexOf(own, column.Name); same >= 0 && !built.Positional {
			shown.Columns[same], sources[same] = column, len(built.Columns)
		} else {
			shown.Columns, sources = append(shown.Columns, column), append(sources, len(built.Columns))
		}
		w.columns, built.Columns = append(w.columns, c), append(built.Columns, column)
	}
	var view table.View
	w.rows = w.newRowOutput(built)
	w.rows.write = func(batch *table.Batch) error { return w.writeRows(view.Columns(batch, shown, sources, nil)) }
	for i := range w.columns {
		w.columns[i].out = w.rows.Vectors[len(own)+i]
	}
	return nil
}

// start brings the cursors to the first record, and those of Lead to just before their first neighbour.
func (w *windowReducer) start() error {
	err := w.at.Step()
	if err == nil && w.ahead != nil {
		err = w.ahead.Step()
	}
	for _, c := range w.columns {
		for step := 0; err == nil && c.Op == dag.OpLead && step < c.Offset && (step == 0 || c.neighbour.Valid); step++ {
			err = c.neighbour.Step()
		}
	}
	return err
}

func (w *windowReducer) writeRecord() error {
	w.number++
	if w.written == 0 || !bytes.Equal(w.at.Key, w.peers) {
		if err := w.beginPeers(); err != nil {
			return err
		}
	}
	payload := w.at.Value
	for i := range w.columns {
		if _, payload = nextPart(payload); w.columns[i].neighbour != nil && (w.columns[i].Op == dag.OpLead || w.written >= int64(w.columns[i].Offset)) {
			if err := w.columns[i].neighbour.Step(); err != nil {
				return err
			}
		}
		if err := w.appendValue(i); err != nil {
			return err
		}
	}
	if err := w.records.read(w.rows.Vectors[:len(w.records.to.Columns)], payload); err != nil {
		return err
	}
	w.written++
	return w.rows.endRow(len(w.at.Value))
}

func (w *windowReducer) beginPeers() error {
	if w.written == 0 || !bytes.HasPrefix(w.at.Key, w.group) {
		w.group, w.number, w.dense = append(w.group[:0], key.Prefix(w.at.Key, len(w.Step.Key))...), 1, 0
		for _, c := range w.columns {
			if c.function != nil {
				c.function.resize(0)
				c.function.resize(1)
			}
		}
	}
	w.peers, w.rank, w.dense = append(w.peers[:0], w.at.Key...), w.number, w.dense+1
	for w.ahead != nil && w.ahead.Valid && bytes.Equal(w.ahead.Key, w.peers) {
		rest := w.ahead.Value
		for i := range w.columns {
			var state []byte
			if state, rest = nextPart(rest); w.columns[i].function != nil {
				w.columns[i].function.absorb(0, state)
			}
		}
		if err := w.ahead.Step(); err != nil {
			return err
		}
	}
	return nil
}

func (w *windowReducer) appendValue(number int) error {
	switch c := &w.columns[number]; {
	case c.function != nil:
		return c.function.appendResult(c.out, 0)
	case c.Op == dag.OpRowNumber:
		c.out.AppendInt(w.number)
	case c.Op == dag.OpRank:
		c.out.AppendInt(w.rank)
	case c.Op == dag.OpDenseRank:
		c.out.AppendInt(w.dense)
	case !c.neighbour.Valid || !bytes.HasPrefix(c.neighbour.Key, w.group):
		c.out.AppendNull()
	default:
		var payload []byte
		for i, rest := 0, c.neighbour.Value; i <= number; i++ {
			payload, rest = nextPart(rest)
		}
		return c.values.read([]*table.Vector{c.out}, payload)
	}
	return nil
}
