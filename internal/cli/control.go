package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/spelling"
	"dagjob.dev/dagjob/internal/terminal"
)

func (a *app) suspendCommand() *cobra.Command {
	return a.jobVerb(&cobra.Command{
		Use:   "suspend NAME",
		Short: "Release a DAGJob's pods, to go on later",
		Long:  "Release a DAGJob's pods. Finished actions stay finished; other work is kept if there is a spec.store.",
	}, func(ctx context.Context, c *connection, job *v1alpha1.DAGJob, _ []string) error {
		return a.setSwitch(ctx, c, job, "suspend", true, "suspended")
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.jobVerb(&cobra.Command{
		Use:   "resume NAME",
		Short: "Let a suspended DAGJob go on",
	}, func(ctx context.Context, c *connection, job *v1alpha1.DAGJob, _ []string) error {
		return a.setSwitch(ctx, c, job, "suspend", false, "resumed")
	})
}

// setSwitch sets a boolean field of an unfinished DAGJob's spec.
func (a *app) setSwitch(ctx context.Context, c *connection, job *v1alpha1.DAGJob, field string, on bool, done string) error {
	if phase := job.Status.Phase; phase == v1alpha1.PhaseSucceeded {
		return fmt.Errorf("DAGJob %s has already succeeded", job.Name)
	} else if phase.Terminal() {
		return fmt.Errorf("DAGJob %s has already ended as %s; `dagjob retry %[1]s` goes on from there", job.Name, phase)
	}
	if _, err := c.SetSwitch(ctx, job, field, on); err != nil {
		return err
	}
	defer a.warnIfIdle(ctx, c)
	return terminal.Write(a.Out, qualified(job)+" "+done+"\n")
}

func (a *app) killCommand() *cobra.Command {
	var action string
	var stage uint
	cmd := &cobra.Command{
		Use:   "kill NAME",
		Short: "Cancel a DAGJob, or one of its jobs or stages",
		Long: `Cancel a DAGJob for good. Its finally steps still run.
With --job or --stage, only the jobs concerned end; stages that another job needs go on.`,
	}
	cmd.Flags().StringVar(&action, "job", "", "kill only the job of this `ACTION`, given by step name or job id")
	cmd.Flags().UintVar(&stage, "stage", 0, "kill only the jobs that need stage `ID`")
	cmd.MarkFlagsMutuallyExclusive("job", "stage")
	return a.jobVerb(cmd, func(ctx context.Context, c *connection, job *v1alpha1.DAGJob, _ []string) error {
		oneJob, oneStage := cmd.Flags().Changed("job"), cmd.Flags().Changed("stage")
		if !oneJob && !oneStage {
			return a.setSwitch(ctx, c, job, "cancel", true, "cancelled")
		}
		if err := c.operator.CheckUI(ctx); err != nil {
			return err
		}
		if oneStage {
			return a.killPart(ctx, c, job, "stage", int(stage))
		}
		id, err := findJob(ctx, c, job, action)
		if err != nil {
			return err
		}
		return a.killPart(ctx, c, job, "job", id)
	})
}

func (a *app) killPart(ctx context.Context, c *connection, job *v1alpha1.DAGJob, part string, id int) error {
	body, err := c.operator.Call(ctx, http.MethodPost, job, fmt.Sprintf("%ss/%d/kill", part, id), nil)
	if err != nil {
		return err
	}
	_ = body.Close()
	return terminal.Write(a.Out, fmt.Sprintf("%s %d of %s killed\n", part, id, qualified(job)))
}

// findJob returns the id of the job that action names. It tries action as a step's name before it tries it
// as an id, because a step may be called 2.
func findJob(ctx context.Context, c *connection, job *v1alpha1.DAGJob, action string) (int, error) {
	body, err := c.operator.Call(ctx, http.MethodGet, job, "jobs", nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()
	var jobs []struct {
		ID   int    `json:"jobId"`
		Name string `json:"name"`
	}
	if err := json.NewDecoder(body).Decode(&jobs); err != nil {
		return 0, err
	}
	var actions []string
	for _, j := range jobs {
		if j.Name == action {
			return j.ID, nil
		}
		actions = append(actions, j.Name)
	}
	if id, err := strconv.Atoi(action); err == nil {
		return id, nil
	}
	return 0, invalid(fmt.Errorf("DAGJob %s has no action %q%s", job.Name, action, spelling.Hint(action, actions)))
}
