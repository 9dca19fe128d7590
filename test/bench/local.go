package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// timeCommand runs a command from its start to its exit, and returns its stdout.
func timeCommand(command *exec.Cmd) (float64, []byte, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	start := time.Now()
	stdout, err := command.Output()
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return time.Since(start).Seconds(), stdout, nil
}

// runLocal leaves the manifest in the data folder, where it can be run again under a profiler.
func (b *bench) runLocal(ctx context.Context, name, spec string, flags ...string) (float64, *v1alpha1.DAGJob, error) {
	file := filepath.Join(b.data, strings.ReplaceAll(name, "/", "-")+".yaml")
	if err := os.WriteFile(file, []byte(manifest(spec)), 0o644); err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	seconds, stdout, err := timeCommand(exec.CommandContext(ctx, b.cli, append([]string{"local", file, "-o", "json"}, flags...)...))
	if err != nil {
		return 0, nil, err
	}
	job := &v1alpha1.DAGJob{}
	return seconds, job, json.Unmarshal(stdout, job)
}

// countTasks times n tasks of one record each, which pass through a run step if there is one.
func (b *bench) countTasks(ctx context.Context, name string, n int, run string) (float64, error) {
	spec, last := fmt.Sprintf("\n  steps:\n  - {name: numbers, range: {end: %d}, partitions: %d}", n, n), "numbers"
	if run != "" {
		spec, last = spec+"\n  - {name: copy, from: [numbers], run: "+run+"}", "copy"
	}
	spec += "\n  - {name: total, from: [" + last + "], count: {}}"
	return best(b.runs, func() (float64, error) {
		seconds, job, err := b.runLocal(ctx, name, spec)
		if err != nil {
			return 0, err
		}
		status := job.Status
		if len(status.Results) != 1 || status.Results[0].Count != int64(n) || int(status.Stages[0].Succeeded) != n {
			return 0, fmt.Errorf("wrong answer: want %d records from as many tasks, got %+v from %+v", n, status.Results, status.Stages)
		}
		return seconds, nil
	})
}

func (b *bench) scaled(tasks int) int { return max(1, int(float64(tasks)*b.scale)) }

func processTasks(ctx context.Context, b *bench, name string) error {
	n := b.scaled(5000)
	ours, err := b.countTasks(ctx, name, n, "{command: [cat]}")
	if err != nil {
		return err
	}
	if b.alone {
		b.table.alone(name, ours)
		return nil
	}
	theirs, err := best(b.runs, func() (float64, error) {
		xargs := exec.CommandContext(ctx, "xargs", "-n1", "-P"+strconv.Itoa(runtime.NumCPU()), "cat")
		xargs.Stdin = strings.NewReader(strings.Repeat(os.DevNull+"\n", n))
		seconds, _, err := timeCommand(xargs)
		return seconds, err
	})
	if err == nil {
		b.table.add(row{name: name, ours: ours, peer: "xargs", theirs: theirs, bound: overXargs})
	}
	return err
}

func emptyTasks(persistent bool) func(context.Context, *bench, string) error {
	run := ""
	if persistent {
		run = "{command: [cat], persistent: true}"
	}
	return func(ctx context.Context, b *bench, name string) error {
		r := request{Query: "tasks", Tasks: b.scaled(20000)}
		ours, err := b.countTasks(ctx, name, r.Tasks, run)
		if err != nil {
			return err
		}
		if b.alone {
			b.table.alone(name, ours)
			return nil
		}
		if b.sparkTasks == 0 {
			if err := b.spark.warmUp(ctx, request{Query: r.Query, Tasks: b.scaled(2000)}); err != nil {
				return err
			}
			if b.sparkTasks, err = best(b.runs, func() (float64, error) { return b.spark.time(ctx, r) }); err != nil {
				return err
			}
		}
		b.table.add(row{name: name, ours: ours, peer: "Spark", theirs: b.sparkTasks, bound: taskRateLead, lead: true})
		return nil
	}
}
