package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/controllers/podspec"
	"dagjob.dev/dagjob/controllers/stored"
	"dagjob.dev/dagjob/internal/gateway"
	"dagjob.dev/dagjob/internal/protocol"
)

// podUIDExtra is where the API server names the pod to which a token is bound.
const podUIDExtra = "authentication.kubernetes.io/pod-uid"

// Authenticate admits an executor only if its token is bound to the pod that the operator created for that
// executor.
func (r *Reconciler) Authenticate(ctx context.Context, greeting *protocol.Greeting) (gateway.Server, error) {
	run := r.runs.find(types.UID(greeting.UID))
	if run == nil {
		return nil, r.refuseUndriven(ctx, greeting.UID)
	}
	pod := run.fleet.connections.get(greeting.Executor).pod
	if pod == "" || greeting.Token == "" {
		return nil, &gateway.Refusal{Message: fmt.Sprintf("the DAGJob expects no executor %d with that token", greeting.Executor)}
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: greeting.Token, Audiences: []string{podspec.Audience}}}
	if err := r.client.Create(ctx, review); err != nil {
		return nil, fmt.Errorf("reviewing an executor's token: %w", err)
	}
	verdict := &review.Status
	if !verdict.Authenticated || !slices.Contains(verdict.Audiences, podspec.Audience) || !slices.Equal(verdict.User.Extra[podUIDExtra], []string{string(pod)}) {
		return nil, &gateway.Refusal{Message: fmt.Sprintf("the token is not that of the DAGJob's executor %d", greeting.Executor)}
	}
	return authenticatedServer{run, r.now}, nil
}

// refuseUndriven answers an executor whose DAGJob has no driver in this process. If the DAGJob has ended or
// was deleted, the executor is told to exit. Otherwise it is told to dial again.
func (r *Reconciler) refuseUndriven(ctx context.Context, uid string) error {
	var jobs stored.JobList
	if err := r.client.List(ctx, &jobs, client.MatchingFields{stored.ByUID: uid}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if len(jobs.Items) == 0 || jobs.Items[0].Status.Phase.Terminal() || jobs.Items[0].DeletionTimestamp != nil {
		return &gateway.Refusal{Message: "the DAGJob has ended", Final: true}
	}
	return &gateway.Refusal{Message: "the operator has not taken the DAGJob over yet"}
}

// authenticatedServer passes an executor's stream to the driver, and records in the connection table when
// the stream opens and closes.
type authenticatedServer struct {
	run *run
	now func() time.Time
}

func (a authenticatedServer) Serve(ctx context.Context, conn *protocol.Conn, id protocol.ExecutorID) error {
	a.run.fleet.connections.count(id, +1, a.now())
	defer func() { a.run.fleet.connections.count(id, -1, a.now()) }()
	return a.run.driver.Serve(ctx, conn, id)
}
