package controllers

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func TestIdentitySurvivesARestart(t *testing.T) {
	w := &world{T: t}
	secrets := fake.NewClientset().CoreV1().Secrets("home")
	first, err := LoadIdentity(t.Context(), secrets)
	w.must(err)
	second, err := LoadIdentity(t.Context(), secrets)
	w.must(err)
	w.equal("authority", second.AuthorityPEM(), first.AuthorityPEM())
}

func TestOnlyTheLeaderHasTheLabel(t *testing.T) {
	w := &world{T: t}
	pods := fake.NewClientset(
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "dead", Labels: map[string]string{v1alpha1.LabelLeader: "true"}}},
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "new"}},
	).CoreV1().Pods("home")
	selected := func() (names []string) {
		list, err := pods.List(t.Context(), metav1.ListOptions{LabelSelector: "dagjob.dev/leader=true"})
		w.must(err)
		for _, pod := range list.Items {
			names = append(names, pod.Name)
		}
		return names
	}
	label := LeaderLabel{Pods: pods, Pod: "new"}
	w.must(label.claim(t.Context()))
	w.equal("leading", selected(), []string{"new"})
	w.must(label.Drop(t.Context()))
	w.equal("restarted", len(selected()), 0)
}

func TestDeletedNamespaceIsLeftOut(t *testing.T) {
	w, clients := &world{T: t}, fake.NewClientset()
	clients.PrependReactor("list", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() == "gone", nil, forbidden("no role binding")
	})
	reachable, err := Reachable(t.Context(), clients, []string{"a", "gone", "b"})
	w.must(err)
	w.equal("reachable", reachable, []string{"a", "b"})
	_, err = Reachable(t.Context(), clients, []string{"gone"})
	w.equal("an empty list, which would mean all, is refused", err != nil, true)
}
