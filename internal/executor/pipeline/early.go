package pipeline

import (
	"context"
	"io"

	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/protocol"
)

// StartCommands starts a stage's persistent commands in an idle slot, ahead of its first task. It leaves out
// those with broadcasts, which only a task can fetch.
func (r *Runner) StartCommands(ctx context.Context, job *protocol.Welcome, inputs *protocol.StageInputs, slot *process.Slot) {
	a := &Assignment{Task: protocol.Task{Stage: inputs.Stage}, Job: job, Inputs: inputs}
	t := &task{Assignment: a, runner: r, ctx: ctx, slot: slot, log: io.Discard, plan: job.Plan, stage: &job.Plan.Stages[inputs.Stage]}
	for l, layout := range inputs.Layout.Legs {
		for _, run := range t.plan.Commands(&t.stage.Legs[l]) {
			if layout.Partitions == 0 || !t.plan.Steps[run.Step].Run.Persistent || len(run.Broadcast) > 0 {
				continue
			}
			var command process.Command
			if t.filesFolder = t.filesFolderOf(run.Step); t.command(run, &command) == nil && command.Worker != nil {
				slot.StartEarly(&command)
			}
		}
		t.Partition += layout.Partitions
	}
}
