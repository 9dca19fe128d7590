package cluster

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func (c *Client) oneCron(ctx context.Context, r *rest.Request, name string) (*v1alpha1.CronDAGJob, error) {
	cron := &v1alpha1.CronDAGJob{}
	if err := r.Namespace(c.Namespace).Resource(v1alpha1.CronResource).Name(name).Do(ctx).Into(cron); err != nil {
		return nil, explain(err, v1alpha1.CronKind)
	}
	cron.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.CronKind))
	return cron, nil
}

// GetCron reads a CronDAGJob.
func (c *Client) GetCron(ctx context.Context, name string) (*v1alpha1.CronDAGJob, error) {
	return c.oneCron(ctx, c.api.Get(), name)
}

// ApplyCron creates or updates a CronDAGJob, as `kubectl apply --server-side --force-conflicts` does.
func (c *Client) ApplyCron(ctx context.Context, cron *v1alpha1.CronDAGJob) (*v1alpha1.CronDAGJob, error) {
	body, err := json.Marshal(cron)
	if err != nil {
		return nil, err
	}
	request := c.api.Patch(types.ApplyPatchType).Param("fieldManager", "dagjob").Param("force", "true")
	return c.oneCron(ctx, request.Param("fieldValidation", metav1.FieldValidationStrict).Body(body), cron.Name)
}
