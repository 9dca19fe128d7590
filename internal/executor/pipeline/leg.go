package pipeline

import (
	"context"
	"errors"
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// share is the part of a leg that a task runs.
type share struct {
	*dag.Leg
	layout dag.LegLayout
	// index is the partition within the leg.
	index int
}

func (t *task) runLeg() error {
	number, index := t.Inputs.Layout.Locate(t.Partition)
	leg := share{Leg: &t.stage.Legs[number], layout: t.Inputs.Layout.Legs[number], index: index}
	t.sharesMemory = bothEndsHoldMemory(leg.Leg, t.stage.Role, t.step())
	strictest := t.strictestStep(leg.Leg)
	if strictest == nil {
		return t.stream(leg)
	}
	ctx, cancel := context.WithTimeout(t.ctx, strictest.Timeout)
	defer cancel()
	t.ctx = ctx
	err := t.stream(leg)
	if err != nil && ctx.Err() != nil {
		return blame(strictest, fault.Errorf(fault.TimedOut, "the task timed out after %s (timeoutSeconds)", strictest.Timeout))
	}
	return err
}

// strictestStep is the task's step with the shortest timeout, or nil when none has one.
func (t *task) strictestStep(leg *dag.Leg) (strictest *dag.Step) {
	consider := func(i int) {
		if step := &t.plan.Steps[i]; step.Timeout > 0 && (strictest == nil || step.Timeout < strictest.Timeout) {
			strictest = step
		}
	}
	if leg.Cached == dag.NoStage {
		consider(leg.Step)
	}
	for _, run := range leg.Ops {
		consider(run.Step)
	}
	consider(t.stage.Step)
	return strictest
}

func (t *task) stream(leg share) (err error) {
	commands, err := t.commands(leg.Leg)
	if err != nil {
		return err
	}
	end, err := t.openSink()
	if err != nil {
		return blame(t.step(), err)
	}
	defer end.close()
	into := &valve{ctx: t.ctx, to: end, step: t.step()}
	if len(commands) == 0 {
		if projecting, ok := end.(projectingSink); ok && leg.Cached == dag.NoStage && t.plan.Steps[leg.Step].Format.Type == dag.Parquet {
			into.projection = projecting.project()
		}
		if err := t.feed(leg, into); err != nil {
			return err
		}
		return blame(t.step(), end.finish(""))
	}

	var records io.Writer
	if t.stage.Role != dag.RoleCommand {
		records = into
	}
	chain := t.slot.NewChain(t.ctx, commands, records, t.log)
	succeeded := false
	defer func() { t.report.Metrics.CPUTime = chain.Close(succeeded) }()
	lastRun := &t.plan.Steps[leg.Ops[len(leg.Ops)-1].Step]
	if err := t.feed(leg, &valve{ctx: t.ctx, to: chain, step: lastRun}); err != nil {
		return err
	}
	if err := chain.Finish(); err != nil {
		return blame(lastRun, err)
	}
	outputs := ""
	if t.stage.Role == dag.RoleCache && lastRun == t.step() {
		outputs = chain.Outputs()
	}
	if err := end.finish(outputs); err != nil {
		return blame(t.step(), err)
	}
	succeeded = true
	return nil
}

// feed runs the source.
func (t *task) feed(leg share, into *valve) error {
	var out io.Writer = into
	if into.projection != nil {
		out = projectingValve{into}
	}
	err := t.produce(leg, out)
	switch {
	case errors.Is(into.err, process.ErrEnough):
		return nil
	case into.err != nil && (len(leg.Ops) > 0 || !errors.Is(err, into.err)):
		// A source may add its file and line to a failure downstream, but not across a command.
		return into.err
	default:
		return blame(&t.plan.Steps[leg.Step], err)
	}
}

// valve passes a record stream on until the task is cancelled or a write fails.
type valve struct {
	ctx context.Context
	to  io.Writer
	// step takes the blame for a failed write.
	step *dag.Step
	err  error
	// projection is another way into the same reader, or nil.
	projection record.Projection
}

func (v *valve) Write(batch []byte) (int, error) {
	if v.err == nil {
		v.err = v.ctx.Err()
	}
	if v.err == nil {
		_, err := v.to.Write(batch)
		v.err = blame(v.step, err)
	}
	if v.err != nil {
		return 0, v.err
	}
	return len(batch), nil
}

// projectingValve offers the source a valve's projection.
type projectingValve struct{ *valve }

func (v projectingValve) Fields() []dag.Field { return v.projection.Fields() }

func (v projectingValve) WriteColumns(columns []record.Column, rows int) error {
	v.err = blame(v.step, v.projection.WriteColumns(columns, rows))
	return v.err
}

func (v projectingValve) Settle() error {
	v.err = blame(v.step, v.projection.Settle())
	return v.err
}
