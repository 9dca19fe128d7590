package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/terminal"
)

// annotationOverrides lists the params that were set with -p. They keep their values when the DAGJob is
// retried with a corrected manifest.
const annotationOverrides = "dagjob.dev/params-from-flags"

type submitFlags struct {
	specFlags
	name   string
	wait   bool
	output format
}

func (f *submitFlags) bind(cmd *cobra.Command) {
	f.specFlags.bind(cmd)
	f.output.bind(cmd)
	cmd.Flags().StringVar(&f.name, "name", "", "call the new DAGJob `NAME`")
	cmd.Flags().BoolVarP(&f.wait, "wait", "w", false, "show its progress until it ends, and exit 1 unless it succeeds")
}

func (a *app) submitCommand() *cobra.Command {
	var f submitFlags
	var from string
	cmd := &cobra.Command{
		Use:     "submit (FILE | --from NAME)",
		Short:   "Run a manifest on the cluster",
		Long:    "Validate a manifest and create its DAGJob, or create or update its CronDAGJob. FILE may be - for stdin.",
		Example: "  dagjob submit examples/wordcount.yaml -p IN=/data/books -p OUT=/data/counts --wait",
		Args: func(cmd *cobra.Command, args []string) error {
			if from != "" {
				return takes()(cmd, args)
			}
			return takes("FILE")(cmd, args)
		},
		ValidArgsFunction: completeManifest,
		RunE: verb(func(ctx context.Context, args []string) error {
			if from != "" {
				return a.submitFrom(ctx, from, &f)
			}
			document, err := a.load(args[0])
			if err != nil {
				return err
			}
			if err := f.prepare(document.Job, document.Explain); err != nil {
				return err
			}
			c, err := a.connect(document.Job.Namespace)
			if err != nil {
				return err
			}
			if document.Cron != nil {
				return a.applyCron(ctx, c, document, &f)
			}
			return a.submit(ctx, c, document.Job, &f)
		}),
	}
	f.bind(cmd)
	cmd.Flags().StringVar(&from, "from", "", "run the CronDAGJob `NAME` now, in place of a FILE")
	return cmd
}

// prepare applies the flags to the DAGJob and removes the metadata that the API server sets. It refuses a
// spec that the operator would refuse.
func (f *submitFlags) prepare(job *v1alpha1.DAGJob, explain func(error) error) error {
	if err := f.apply(&job.Spec); err != nil {
		return err
	}
	if f.name != "" {
		if problems := plan.CheckName("--name", f.name); len(problems) > 0 {
			return invalid(problems)
		}
	}
	job.ObjectMeta = metav1.ObjectMeta{
		Name: cmp.Or(f.name, job.Name), GenerateName: job.GenerateName, Namespace: job.Namespace,
		Labels: job.Labels, Annotations: job.Annotations, OwnerReferences: job.OwnerReferences, Finalizers: job.Finalizers,
	}
	delete(job.Annotations, corev1.LastAppliedConfigAnnotation)
	set := append(overrides(job), f.paramNames()...)
	if slices.Sort(set); len(set) > 0 {
		metav1.SetMetaDataAnnotation(&job.ObjectMeta, annotationOverrides, strings.Join(slices.Compact(set), " "))
	}
	built, err := plan.Build(&job.Spec)
	if err == nil {
		err = plan.CheckVolumes(&job.Spec, built)
	}
	return invalid(explain(err))
}

func overrides(job *v1alpha1.DAGJob) []string {
	return strings.Fields(job.Annotations[annotationOverrides])
}

func (a *app) submit(ctx context.Context, c *connection, job *v1alpha1.DAGJob, f *submitFlags) error {
	created, err := c.Create(ctx, job)
	switch {
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return invalid(err)
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%w: delete it, or choose another name with --name or metadata.generateName", err)
	case err != nil:
		return err
	case f.wait:
		a.say("%s created", qualified(created))
		return a.watch(ctx, c, created, f.output)
	}
	defer a.warnIfIdle(ctx, c)
	if f.output != "" {
		return a.print(created, f.output)
	}
	return terminal.Write(a.Out, qualified(created)+" created\n")
}

func (a *app) retryCommand() *cobra.Command {
	var f submitFlags
	cmd := a.jobVerb(&cobra.Command{
		Use:   "retry NAME [FILE]",
		Short: "Go on from where a finished DAGJob stopped",
		Long: `Submit a copy of a finished DAGJob with resumeFrom, so that its finished work is reused.
With FILE, the copy takes its spec from that mended manifest; params that were set with -p keep their values,
and so does spec.code unless FILE or --code gives any.`,
		Example: "  dagjob retry nightly-x7k2p mended.yaml --wait",
	}, func(ctx context.Context, c *connection, old *v1alpha1.DAGJob, rest []string) error {
		if !old.Status.Phase.Terminal() {
			return fmt.Errorf("DAGJob %s has not finished; wait for it, or kill it first", old.Name)
		}
		job, explain := old.DeepCopy(), asIs
		job.Spec.Cancel, job.Spec.Suspend, job.OwnerReferences, job.Finalizers = false, false, nil, nil
		if len(rest) > 0 {
			document, err := a.load(rest[0])
			if err != nil {
				return err
			}
			job, explain = document.Job, document.Explain
			if document.Cron != nil {
				if job, err = scheduledAgain(document.Cron, old); err != nil {
					return err
				}
			}
		}
		continueFrom(old, job)
		if err := f.prepare(job, explain); err != nil {
			return err
		}
		return a.submit(ctx, c, job, &f)
	})
	f.bind(cmd)
	return cmd
}

var retrySuffix = regexp.MustCompile(`-retry-[a-z0-9]{5}$`)

// maxRetryStem leaves room for "-retry-" and the five characters that the API server adds.
const maxRetryStem = v1alpha1.MaxNameLength - len("-retry-abcde")

func continueFrom(old, job *v1alpha1.DAGJob) {
	stem := retrySuffix.ReplaceAllString(old.Name, "")
	job.Name, job.GenerateName = "", strings.TrimRight(stem[:min(len(stem), maxRetryStem)], "-.")+"-retry-"
	job.Namespace, job.Spec.ResumeFrom, job.Status = old.Namespace, old.Name, v1alpha1.DAGJobStatus{}
	if job.Spec.Code == nil {
		job.Spec.Code = old.Spec.Code
	}
	kept := map[string]string{}
	for _, name := range overrides(old) {
		if _, declared := job.Spec.Params[name]; declared {
			kept[name] = old.Spec.Params[name]
		}
	}
	if len(kept) > 0 {
		maps.Copy(job.Spec.Params, kept)
		metav1.SetMetaDataAnnotation(&job.ObjectMeta, annotationOverrides, strings.Join(slices.Collect(maps.Keys(kept)), " "))
	}
}
