package pipeline

import (
	"bytes"
	"errors"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/selection"
	"dagjob.dev/dagjob/internal/table"
)

// sieve passes on the records that a trial accepts, and rejects the others. It halves a batch that fails,
// so its output never sees any part of one.
type sieve struct {
	task *task
	// trial fails with a record.Error for a batch that holds a bad record, and has no other effect.
	trial, out table.Stream
	view       table.View
}

func (s *sieve) Write(lines []byte) (int, error) {
	if len(lines) == 0 {
		return 0, nil
	}
	_, err := s.trial.Write(lines)
	if err == nil {
		s.task.report.Output.Totals.Accepted = true
		return s.out.Write(lines)
	}
	if _, ofRecord := errors.AsType[*record.Error](err); !ofRecord {
		return 0, err
	}
	middle := bytes.LastIndexByte(lines[:len(lines)/2], '\n') + 1
	if middle == 0 {
		middle = bytes.IndexByte(lines, '\n') + 1
	}
	if middle == len(lines) {
		return len(lines), s.task.rejectBad(lines[:len(lines)-1], err)
	}
	if _, err := s.Write(lines[:middle]); err != nil {
		return 0, err
	}
	_, err = s.Write(lines[middle:])
	return len(lines), err
}

func (s *sieve) WriteRows(batch *table.Batch) error {
	return s.siftRows(batch, table.FirstRows(batch.Len))
}

func (s *sieve) siftRows(of *table.Batch, rows []int32) error {
	batch := s.view.Rows(of, rows)
	err := s.trial.WriteRows(batch)
	bad, ofRecord := errors.AsType[*record.Error](err)
	switch {
	case err == nil:
		totals := &s.task.report.Output.Totals
		totals.Accepted = totals.Accepted || len(rows) > 0
		return s.out.WriteRows(batch)
	case !ofRecord || len(rows) == 0:
		return err
	case len(rows) == 1:
		if err := s.task.rejectBad(bad.Record, err); err != nil {
			return err
		}
		return s.siftRows(of, nil) // The reader needs the schema even if it gets no row.
	}
	if err := s.siftRows(of, rows[:len(rows)/2]); err != nil {
		return err
	}
	return s.siftRows(of, rows[len(rows)/2:])
}

// allColumns takes records and drops them. It asks for every column, since rows are computed on demand.
type allColumns struct{}

func (allColumns) Write(lines []byte) (int, error) { return len(lines), nil }

func (allColumns) WriteRows(batch *table.Batch) error {
	_, err := batch.Columns()
	return err
}

// tolerantSelect is a select behind a sieve, whose trial is a second copy of the step.
type tolerantSelect struct {
	operator
	sieve *sieve
}

func (t *task) siftSelect(step *dag.Step, op operator) (operator, error) {
	trial, err := selection.New(step, allColumns{})
	return tolerantSelect{op, &sieve{task: t, trial: trial, out: op}}, err
}

func (s tolerantSelect) Write(lines []byte) (int, error) { return s.sieve.Write(lines) }

func (s tolerantSelect) WriteRows(batch *table.Batch) error {
	// A row that an earlier step cannot deliver is not this step's to set aside.
	if _, err := batch.Columns(); err != nil {
		return err
	}
	return s.sieve.WriteRows(batch)
}

// readTolerantly is the source of a read that sets inputs aside. Its format rejects what it cannot parse,
// and the sieve the records whose values do not fit their types.
func (t *task) readTolerantly(step *dag.Step, leg share, out table.Stream) error {
	var trial table.Stream = allColumns{}
	if step.Tolerate.WantsJSON {
		trial = newJSONCheck(trial)
	}
	if t.reading == nil {
		t.reading = &dataset.Tolerance{Reject: t.rejectBad}
	}
	return t.reading.Read(t.ctx, step, t.blocksOf(leg.Guide), leg.index, &sieve{task: t, trial: trial, out: out}, &t.report.Metrics)
}
