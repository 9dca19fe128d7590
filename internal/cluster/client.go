// Package cluster is the command line's client for DAGJobs and for the operator. It uses the bare REST
// client, because the generated clients register every Kubernetes type at start-up. Each executor of a local
// run is the same program, so each would pay that cost again.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Supports kubeconfigs that use OIDC, as kubectl does.
	"k8s.io/client-go/rest"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/version"
)

// rewatchPause is the wait before a watch is opened again, so that one that keeps breaking causes no busy
// loop.
const rewatchPause = time.Second

// Client reads and writes the DAGJobs of one namespace.
type Client struct {
	Namespace string
	config    *rest.Config
	api       *rest.RESTClient
}

// NewClient returns a client for the namespace. It makes no request.
func NewClient(config *rest.Config, namespace string) (*Client, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	metav1.AddToGroupVersion(scheme, metav1.Unversioned)
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "dagjob/" + version.Version
	api, err := rest.RESTClientFor(config)
	return &Client{Namespace: namespace, config: config, api: api}, err
}

func (c *Client) request(r *rest.Request) *rest.Request {
	return r.Namespace(c.Namespace).Resource(v1alpha1.Resource)
}

func (c *Client) one(ctx context.Context, r *rest.Request) (*v1alpha1.DAGJob, error) {
	job := &v1alpha1.DAGJob{}
	if err := c.request(r).Do(ctx).Into(job); err != nil {
		return nil, explain(err, v1alpha1.Kind)
	}
	return typed(job), nil
}

// typed restores the kind, which decoding clears.
func typed(job *v1alpha1.DAGJob) *v1alpha1.DAGJob {
	job.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	return job
}

// explain rewords a NotFound error that means that the resource type is not installed, rather than
// that one object is missing.
func explain(err error, kind string) error {
	var status *apierrors.StatusError
	if errors.As(err, &status) && apierrors.IsNotFound(err) {
		if details := status.Status().Details; details == nil || details.Kind == "" || apierrors.IsUnexpectedServerError(err) {
			return fmt.Errorf("this cluster does not know %ss: install the chart first, or upgrade it", kind)
		}
	}
	return err
}

// Get reads a DAGJob.
func (c *Client) Get(ctx context.Context, name string) (*v1alpha1.DAGJob, error) {
	return c.one(ctx, c.api.Get().Name(name))
}

// Create submits a DAGJob. It asks for strict validation, so that an older installation refuses the fields
// that it does not know instead of dropping them.
func (c *Client) Create(ctx context.Context, job *v1alpha1.DAGJob) (*v1alpha1.DAGJob, error) {
	return c.one(ctx, c.api.Post().Param("fieldValidation", metav1.FieldValidationStrict).Body(job))
}

// SetSwitch sets a boolean of the spec, unless the DAGJob has been replaced since it was read.
func (c *Client) SetSwitch(ctx context.Context, job *v1alpha1.DAGJob, field string, on bool) (*v1alpha1.DAGJob, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{%q:%t}}`, job.UID, field, on)
	return c.one(ctx, c.api.Patch(types.MergePatchType).Name(job.Name).Body(patch))
}

// Names lists the namespace's DAGJobs.
func (c *Client) Names(ctx context.Context) ([]string, error) {
	var list v1alpha1.DAGJobList
	if err := c.request(c.api.Get()).Do(ctx).Into(&list); err != nil {
		return nil, explain(err, v1alpha1.Kind)
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	return names, nil
}

// Follow calls done with each state of a DAGJob, starting with the given one, and returns the first state
// for which done is true. While the API server does not answer, it passes the errors to trouble and keeps
// trying.
func (c *Client) Follow(ctx context.Context, job *v1alpha1.DAGJob, done func(*v1alpha1.DAGJob) bool, trouble func(error)) (*v1alpha1.DAGJob, error) {
	if done(job) {
		return job, nil
	}
	for {
		last, err := c.watch(ctx, job, done)
		switch {
		case last != nil:
			return last, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errDeleted) || apierrors.IsNotFound(err):
			return nil, fmt.Errorf("DAGJob %s %w", job.Name, errDeleted)
		case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return nil, err
		case err != nil:
			trouble(err)
		}
		pause(ctx)
	}
}

var errDeleted = errors.New("was deleted")

// watch follows one watch stream. If the stream ends before done is true, it returns nil and no error.
func (c *Client) watch(ctx context.Context, job *v1alpha1.DAGJob, done func(*v1alpha1.DAGJob) bool) (*v1alpha1.DAGJob, error) {
	// Without a resourceVersion the stream opens with the current state.
	stream, err := c.request(c.api.Get()).
		Param("watch", "true").
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", job.Name).String()).
		Watch(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Stop()
	// The stream would not report a DAGJob that was deleted before it opened, so that is checked here.
	if _, err := c.Get(ctx, job.Name); err != nil {
		return nil, err
	}
	for event := range stream.ResultChan() {
		next, ok := event.Object.(*v1alpha1.DAGJob)
		switch {
		case !ok:
			return nil, apierrors.FromObject(event.Object)
		case next.UID == job.UID && done(typed(next)):
			return next, nil
		case next.UID != job.UID || event.Type == watch.Deleted:
			return nil, errDeleted
		}
	}
	return nil, nil
}

func pause(ctx context.Context) {
	select {
	case <-time.After(rewatchPause):
	case <-ctx.Done():
	}
}
