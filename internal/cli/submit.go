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
	"dagjob.dev/dagjob/internal/manifest"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/terminal"
)

// annotationOverrides lists the params that were set with -p. They keep their values when the DAGJob is
// retried with a corrected manifest.
const annotationOverrides = "dagjob.dev/params-from-flags"

type submitFlags struct {
	params []string
	name   string
	wait   bool
	output format
}

func (f *submitFlags) bind(cmd *cobra.Command) {
	paramFlag(cmd, &f.params)
	f.output.bind(cmd)
	cmd.Flags().StringVar(&f.name, "name", "", "call the new DAGJob `NAME`")
	cmd.Flags().BoolVarP(&f.wait, "wait", "w", false, "show its progress until it ends, and exit 1 unless it succeeds")
}

func (a *app) submitCommand() *cobra.Command {
	var f submitFlags
	cmd := &cobra.Command{
		Use:               "submit FILE",
		Short:             "Run a manifest on the cluster",
		Long:              "Validate a manifest and create its DAGJob. FILE may be - for stdin.",
		Example:           "  dagjob submit examples/wordcount.yaml -p IN=/data/books -p OUT=/data/counts --wait",
		Args:              takes("FILE"),
		ValidArgsFunction: completeManifest,
		RunE: verb(func(ctx context.Context, args []string) error {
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
			return a.submit(ctx, c, document.Job, &f)
		}),
	}
	f.bind(cmd)
	return cmd
}

// prepare applies the flags to the DAGJob and removes the metadata that the API server sets. It refuses a
// spec that the operator would refuse.
func (f *submitFlags) prepare(job *v1alpha1.DAGJob, explain func(error) error) error {
	if err := manifest.SetParams(&job.Spec, f.params); err != nil {
		return invalid(err)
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
	set := overrides(job)
	for _, pair := range f.params {
		name, _, _ := strings.Cut(pair, "=")
		set = append(set, name)
	}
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
With FILE, the copy takes its spec from that mended manifest; params that were set with -p keep their values.`,
		Example: "  dagjob retry nightly-x7k2p mended.yaml --wait",
	}, func(ctx context.Context, c *connection, old *v1alpha1.DAGJob, rest []string) error {
		if !old.Status.Phase.Terminal() {
			return fmt.Errorf("DAGJob %s has not finished; wait for it, or kill it first", old.Name)
		}
		job, explain := old.DeepCopy(), func(err error) error { return err }
		job.Spec.Cancel, job.Spec.Suspend, job.OwnerReferences, job.Finalizers = false, false, nil, nil
		if len(rest) > 0 {
			document, err := a.load(rest[0])
			if err != nil {
				return err
			}
			job, explain = document.Job, document.Explain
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
