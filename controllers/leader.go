package controllers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/gateway"
)

const (
	identitySecret = "dagjob-identity"
	// seedKey is the seed's key in the Secret. Its suffix is the version of the derivation in
	// gateway.NewIdentity.
	seedKey = "seed.v1"
	// relabelInterval is how often the leader checks its label, which a failed call or somebody's edit may
	// have left wrong.
	relabelInterval = 5 * time.Second
)

// LoadIdentity reads the seed that all of an installation's operators share, creating it at first.
func LoadIdentity(ctx context.Context, secrets corev1client.SecretInterface) (*gateway.Identity, error) {
	secret, err := secrets.Get(ctx, identitySecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: identitySecret}, Immutable: new(true), Data: map[string][]byte{seedKey: gateway.NewSeed()},
		}, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		secret, err = secrets.Get(ctx, identitySecret, metav1.GetOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("secret %s: %w", identitySecret, err)
	}
	if secret.Data[seedKey] == nil {
		return nil, fmt.Errorf("secret %s has no key %s; a newer version of the operator may have made it", identitySecret, seedKey)
	}
	return gateway.NewIdentity(secret.Data[seedKey])
}

// LeaderLabel points the operator's Service at the leader, without making readiness depend on leadership.
type LeaderLabel struct {
	// Pods is a client for the operator's namespace, and Pod is the name of this process's pod.
	Pods corev1client.PodInterface
	Pod  string
}

// Drop removes the label from this pod. The label is still there if the container restarted while it was the
// leader.
func (l LeaderLabel) Drop(ctx context.Context) error { return l.set(ctx, l.Pod, "null") }

// Start keeps the label on this pod, and on no other, for as long as it leads.
func (l LeaderLabel) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := l.claim(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not label the leader's pod")
		}
	}, relabelInterval)
	return nil
}

func (l LeaderLabel) claim(ctx context.Context) error {
	labelled, err := l.Pods.List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.LabelLeader})
	if err != nil {
		return err
	}
	held := false
	for _, pod := range labelled.Items {
		if pod.Name == l.Pod {
			held = true
		} else if err := l.set(ctx, pod.Name, "null"); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	if held {
		return nil
	}
	return l.set(ctx, l.Pod, `"true"`)
}

func (l LeaderLabel) set(ctx context.Context, pod, jsonValue string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, v1alpha1.LabelLeader, jsonValue)
	_, err := l.Pods.Patch(ctx, pod, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
