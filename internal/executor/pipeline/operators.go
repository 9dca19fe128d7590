package pipeline

import (
	"slices"

	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/selection"
	"dagjob.dev/dagjob/internal/table"
)

// operator runs one narrow step of a leg, or several adjacent commands. It writes to the next
// operator, or to the sink.
type operator interface {
	table.Stream
	// finish follows the last record. It writes all that the operator still holds.
	finish() error
	// close frees the operator, with or without finish.
	close(succeeded bool)
}

// openOperators connects a leg's narrow steps to its sink. It gives them in order, even after an
// error, so that they can be closed, and the stream into the first.
func (t *task) openOperators(leg share, end sink) (operators []operator, into *guardedStream, err error) {
	into = &guardedStream{ctx: t.ctx, to: end, step: t.step()}
	for ops := leg.Ops; len(ops) > 0 && err == nil; {
		var op operator
		var out table.Stream = into
		first := len(ops) - 1
		step := &t.plan.Steps[ops[first].Step]
		switch {
		case step.Run != nil:
			for first > 0 && t.plan.Steps[ops[first-1].Step].Run != nil {
				first--
			}
			if t.commandOutput == nil && (len(operators) > 0 || step.Run.Arrow) {
				t.commandOutput = xxh3.New()
				out = &digestingStream{to: into, digest: t.commandOutput}
			}
			op, err = t.openCommands(ops[first:], out)
		case step.Select != nil:
			op, err = t.openSelect(ops[first].Step, out)
		default:
			err = fault.Finalf(fault.InternalError, "this executor knows no narrow step of the kind %q", step.Kind)
		}
		if err == nil {
			op, err = t.tolerating(step, op)
		}
		if err = blame(step, err); err == nil {
			operators, into, ops = append(operators, op), &guardedStream{ctx: t.ctx, to: op, step: step}, ops[:first]
		}
	}
	slices.Reverse(operators)
	return operators, into, err
}

type selectOperator struct {
	*selection.Operator
	task *task
	step int
}

func (t *task) openSelect(step int, out table.Stream) (operator, error) {
	op, err := selection.New(&t.plan.Steps[step], out)
	return selectOperator{op, t, step}, err
}

// finish reports which fields the records had, for dag.Plan.CheckSelects.
func (o selectOperator) finish() error {
	sought, found := o.Found()
	totals := &o.task.report.Output.Totals
	for bit, selected := range o.task.plan.SelectedFields(o.task.stage) {
		if selected.Step != o.step {
			continue
		}
		if sought {
			totals.Sought |= 1 << bit
		}
		// An input of a union has its columns even if it has no rows.
		if found[slices.Index(o.task.plan.Steps[o.step].Select.Reads, selected.Field)] {
			totals.Found |= 1 << bit
		}
	}
	return nil
}

func (selectOperator) close(bool) {}

// digestingStream hashes what passes. For rows that includes where their batches end.
type digestingStream struct {
	to      table.Stream
	digest  *xxh3.Hasher
	encoder table.Encoder
}

func (s *digestingStream) Write(batch []byte) (int, error) {
	_, _ = s.digest.Write(batch) // hashing cannot fail
	return s.to.Write(batch)
}

func (s *digestingStream) WriteRows(batch *table.Batch) error {
	err := s.encoder.Encode(batch, func(segment []byte) error {
		_, err := s.digest.Write(segment)
		return err
	})
	if err != nil {
		return err
	}
	return s.to.WriteRows(batch)
}
