package pipeline

import (
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/protocol"
)

// The variables that a command may rely on, beside protocol.EnvUID and protocol.EnvExecutor.
const (
	envName       = "DAGJOB_NAME"
	envStep       = "DAGJOB_STEP"
	envPartition  = "DAGJOB_PARTITION"
	envPartitions = "DAGJOB_PARTITIONS"
	envAttempt    = "DAGJOB_ATTEMPT"
	envSlot       = "DAGJOB_SLOT"
	envInputs     = "DAGJOB_INPUTS"
)

// setPerProcess may be neither inherited nor given by the manifest.
var setPerProcess = []string{
	envPartition, envPartitions, envAttempt, envSlot, envInputs, process.EnvTemp, process.EnvOutputs,
	"DAGJOB_PHASE", "DAGJOB_REASON", "DAGJOB_MESSAGE",
}

// Without removes the named variables from NAME=value pairs, in place.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}

func (t *task) commands(leg *dag.Leg) ([]process.Command, error) {
	commands := make([]process.Command, len(leg.Ops))
	for i, run := range leg.Ops {
		if err := t.command(run, &commands[i]); err != nil {
			return nil, blame(&t.plan.Steps[run.Step], err)
		}
	}
	return commands, nil
}

func (t *task) command(run dag.LegOp, command *process.Command) error {
	step := &t.plan.Steps[run.Step]
	program, err := t.program(run.Step)
	if err != nil {
		return err
	}
	partition, width := t.Inputs.Layout.RunPartition(t.stage, run.Step, t.Partition)
	*command = process.Command{Step: step.Name, Program: program, StartEmpty: len(step.From) == 0}
	command.Env = append([]string{envPartitions + "=" + strconv.Itoa(width), envSlot + "=" + strconv.Itoa(t.slot.Index)}, t.Inputs.Env...)
	inputs := ""
	if len(run.Broadcast) > 0 {
		if inputs, err = t.broadcastInputs(run); err != nil {
			return err
		}
		command.Env = append(command.Env, envInputs+"="+inputs)
	}
	if step.Run.Persistent && !command.StartEmpty {
		command.Worker, command.Batch = &process.WorkerKey{Stage: t.Stage, Step: run.Step, Inputs: inputs}, step.Run.Batch
	} else {
		command.Env = append(command.Env, envPartition+"="+strconv.Itoa(partition), envAttempt+"="+strconv.Itoa(t.Attempt))
	}
	return nil
}

func (t *task) program(index int) (*process.Program, error) {
	r := t.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if program := r.programs[index]; program != nil {
		return program, nil
	}
	step := &t.plan.Steps[index]
	env := append(Without(slices.Concat(r.config.Env, step.Run.Env), setPerProcess...),
		envName+"="+t.Job.Name, protocol.EnvUID+"="+t.Job.UID, envStep+"="+step.Name,
		protocol.EnvExecutor+"="+strconv.Itoa(int(r.config.Executor)))
	program, err := process.Prepare(step.Run, env, r.config.Dir)
	if err == nil {
		r.programs[index] = program
	}
	return program, err
}
