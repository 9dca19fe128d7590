package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func (c *Client) oneCron(ctx context.Context, r *rest.Request) (*v1alpha1.CronDAGJob, error) {
	cron := &v1alpha1.CronDAGJob{}
	if err := r.Namespace(c.Namespace).Resource(v1alpha1.CronResource).Do(ctx).Into(cron); err != nil {
		return nil, explain(err, v1alpha1.CronKind)
	}
	cron.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.CronKind))
	return cron, nil
}

// GetCron reads a CronDAGJob.
func (c *Client) GetCron(ctx context.Context, name string) (*v1alpha1.CronDAGJob, error) {
	return c.oneCron(ctx, c.api.Get().Name(name))
}

// ApplyCron creates a CronDAGJob, or else replaces its whole spec and adds the labels and annotations. A patch
// would keep the params and files that another tool had put in the template.
func (c *Client) ApplyCron(ctx context.Context, cron *v1alpha1.CronDAGJob) (applied *v1alpha1.CronDAGJob, err error) {
	write := func(r *rest.Request, body *v1alpha1.CronDAGJob) (err error) {
		applied, err = c.oneCron(ctx, r.Param("fieldValidation", metav1.FieldValidationStrict).Body(body))
		return err
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := c.GetCron(ctx, cron.Name)
		if apierrors.IsNotFound(err) {
			return write(c.api.Post(), cron)
		} else if err != nil {
			return err
		}
		current.Spec = cron.Spec
		current.Labels, current.Annotations = labels.Merge(current.Labels, cron.Labels), labels.Merge(current.Annotations, cron.Annotations)
		return write(c.api.Put().Name(cron.Name), current)
	})
	return applied, err
}
