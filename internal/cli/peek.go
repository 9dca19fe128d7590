package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/local"
	"dagjob.dev/dagjob/internal/manifest"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/terminal"
)

// peekGrowth is how many times more partitions a round may run than all the rounds before it.
const peekGrowth = 4

type peekFlags struct {
	localFlags
	limit int64
	// partition is nil for all.
	partition *int
}

func (a *app) peekCommand() *cobra.Command {
	var f peekFlags
	var partition int
	cmd := &cobra.Command{
		Use:   "peek FILE STEP",
		Short: "Print a step's first records",
		Long: `Print a step's first records, one to a line. It runs on this machine: only the steps that this one reads, as few
partitions of them as it can, and no action. For a save, a count or a take it prints the records that reach it.`,
		Example:           "  dagjob peek examples/wordcount.yaml words --limit 5",
		Args:              takes("FILE", "STEP"),
		ValidArgsFunction: completeManifest,
	}
	cmd.RunE = verb(func(ctx context.Context, args []string) error {
		if cmd.Flags().Changed("partition") {
			f.partition = &partition
		}
		if f.limit < 1 || partition < 0 || partition >= dag.MaxPartitions {
			return invalid(fmt.Errorf("--limit must be at least 1, and --partition from 0 to %d", dag.MaxPartitions-1))
		}
		return a.peek(ctx, args[0], args[1], &f)
	})
	f.bind(cmd)
	cmd.Flags().Int64Var(&f.limit, "limit", v1alpha1.DefaultTakeLimit, "print at most `N` records")
	cmd.Flags().IntVar(&partition, "partition", 0, "print only records of partition `N`, from 0")
	return cmd
}

// peek runs the step's partitions in rounds, until it has printed enough.
func (a *app) peek(ctx context.Context, path, step string, f *peekFlags) error {
	options, err := a.localOptions(&f.localFlags)
	if err != nil {
		return err
	}
	job, err := a.loadForPeek(path, step, f)
	if err != nil {
		return err
	}
	first, end, printed := 0, 1, int64(0)
	for {
		job := job.DeepCopy()
		job.Spec.Steps[len(job.Spec.Steps)-1].Take.Limit = new(f.limit - printed)
		host, err := local.New(job, options)
		if err != nil {
			return invalid(err)
		}
		if first == 0 {
			a.sayNotes(host)
		}
		if f.partition != nil {
			first, end = *f.partition, *f.partition+1
		} else if !host.PeekRunsCommands() {
			end = dag.MaxPartitions
		}
		host.Peek(first, end)
		records, err := a.runPeek(ctx, host, job)
		if err != nil {
			return err
		}
		if len(records) > 0 {
			if err := terminal.Write(a.Out, strings.Join(records, "\n")+"\n"); err != nil {
				return err
			}
		}
		switch printed += int64(len(records)); {
		case f.partition != nil && first >= host.PeekedWidth():
			return fmt.Errorf("--partition %d: step %q has %d partitions, numbered from 0", first, step, host.PeekedWidth())
		case f.partition != nil || printed == f.limit || end >= host.PeekedWidth():
			return nil
		}
		first, end = end, end+nextRound(end, printed, f.limit)
	}
}

// nextRound estimates how many more partitions hold the missing records.
func nextRound(done int, printed, limit int64) int {
	most := float64(done * peekGrowth)
	if printed == 0 {
		return int(most)
	}
	return int(min(math.Ceil(float64(limit-printed)*float64(done)/float64(printed)), most))
}

func (a *app) loadForPeek(path, step string, f *peekFlags) (*v1alpha1.DAGJob, error) {
	document, err := a.loadWith(path, &f.specFlags)
	if err != nil {
		return nil, err
	}
	job := document.Job
	if _, err := plan.Build(&job.Spec); err != nil {
		return nil, invalid(document.Explain(err))
	}
	spec, notAwaited, err := plan.ForPeek(&job.Spec, step)
	if err != nil {
		return nil, invalid(err)
	}
	if len(notAwaited) > 0 {
		a.say("note: not running what is only named in after: %s", strings.Join(notAwaited, ", "))
	}
	job.Name, job.Spec = cmp.Or(job.Name, manifest.GenerateName(job.GenerateName)), *spec
	return job, nil
}

func (a *app) runPeek(ctx context.Context, host *local.Host, job *v1alpha1.DAGJob) ([]string, error) {
	started, display := time.Now(), terminal.New(a.Err)
	_, aborted, release := interruptions(ctx, func() { host.Cancel("interrupted") })
	defer release()
	run := openRun(listener.NewRegistry(), host, job)
	run.Add("Terminal", terminal.NewListener(display))
	err := host.Run(aborted, run.Post)
	run.Close()
	display.Close()
	switch {
	case err != nil:
		return nil, err
	case job.Status.Phase != v1alpha1.PhaseSucceeded:
		return nil, a.conclude(job, "", time.Since(started))
	case len(job.Status.Results) == 0:
		return nil, errors.New("the step was skipped, so it has no records")
	}
	return job.Status.Results[0].Records, nil
}
