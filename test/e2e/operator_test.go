//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
)

const (
	operatorNamespace = v1alpha1.OperatorNamespace
	operatorSelector  = "app.kubernetes.io/name=dagjob"
	crdName           = "dagjobs.dagjob.dev"
)

func (e *env) operatorPods(selector string) []corev1.Pod {
	e.Helper()
	pods, err := clientset.CoreV1().Pods(operatorNamespace).List(e.ctx, metav1.ListOptions{LabelSelector: selector})
	e.check(err)
	return pods.Items
}

// leader waits until one pod leads and answers.
func (e *env) leader() *corev1.Pod {
	e.Helper()
	var leaders []corev1.Pod
	e.await("a leader", func() bool {
		leaders = e.operatorPods(v1alpha1.LabelLeader + "=true")
		if len(leaders) != 1 || leaders[0].DeletionTimestamp != nil {
			return false
		}
		code, _ := e.request("GET", "/healthz", "")
		return code == 200
	})
	return &leaders[0]
}

// awaitOperator returns when the operator has just the pods that it should, all ready.
func (e *env) awaitOperator() {
	e.Helper()
	var deployment appsv1.Deployment
	e.await("the operator's pods", func() bool {
		e.check(cluster.Get(e.ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "dagjob"}, &deployment))
		want, status := *deployment.Spec.Replicas, deployment.Status
		return status.ObservedGeneration == deployment.Generation && status.UpdatedReplicas == want &&
			status.ReadyReplicas == want && len(e.operatorPods(operatorSelector)) == int(want)
	})
	if *deployment.Spec.Replicas > 0 {
		e.leader()
	}
}

// install installs or upgrades the release with this checkout's chart, an image and values.
func (e *env) install(image string, values ...string) {
	e.Helper()
	e.installChart("charts/dagjob", image, values...)
}

func (e *env) installChart(chart, image string, values ...string) {
	e.Helper()
	repository, tag, _ := strings.Cut(image, ":")
	values = append(values, "image.repository="+repository, "image.tag="+tag)
	e.run("", "helm", "upgrade", "--install", "dagjob", chart, "-n", operatorNamespace, "--create-namespace",
		"--reset-values", "--set", strings.Join(values, ","))
	e.awaitOperator()
}

// changingOperator starts a test after which the release is put back as it was.
func changingOperator(t *testing.T) *env {
	e := alone(t)
	t.Cleanup(func() { e.install(image) })
	return e
}

// withoutOperator stops every replica for the length of a call.
func (e *env) withoutOperator(meanwhile func()) {
	e.Helper()
	scale := func(replicas int) {
		e.run("", "kubectl", "-n", operatorNamespace, "scale", "deployment/dagjob", "--replicas="+strconv.Itoa(replicas))
		e.awaitOperator()
	}
	defer scale(len(e.operatorPods(operatorSelector)))
	scale(0)
	meanwhile()
}

// crash ends the leader's process with no chance to save anything or to give up its lease.
func (e *env) crash(leader *corev1.Pod) {
	e.Helper()
	leader.Spec.EphemeralContainers = append(leader.Spec.EphemeralContainers, corev1.EphemeralContainer{
		EphemeralContainerCommon: corev1.EphemeralContainerCommon(shellContainer(fmt.Sprint("crash", len(leader.Spec.EphemeralContainers)), "kill -ABRT 1")),
		TargetContainerName:      leader.Spec.Containers[0].Name,
	})
	leader.ResourceVersion = ""
	e.check(cluster.SubResource("ephemeralcontainers").Update(e.ctx, leader))
}

func (e *env) deleteAtOnce(leader *corev1.Pod) {
	e.Helper()
	e.check(cluster.Delete(e.ctx, leader, client.GracePeriodSeconds(0)))
}

// outlives ends the leader, and returns when another has taken the DAGJob over.
func (j *job) outlives(end func(leader *corev1.Pod), meanwhile func()) {
	j.e.Helper()
	j.refresh()
	epoch := j.Status.Driver.Epoch
	end(j.e.leader())
	meanwhile()
	j.await("the next epoch", func() bool { return j.Status.Driver.Epoch > epoch })
}

func TestOperatorKilledRepeatedly(t *testing.T) {
	for _, replicas := range []string{"replicas=1", "replicas=2"} {
		t.Run(replicas, func(t *testing.T) {
			e := changingOperator(t)
			e.install(image, replicas)
			j, _ := e.midShuffle("map", executors(2))
			e.hold("reduce", 1)
			j.outlives(e.deleteAtOnce, func() { e.release("map") })
			j.awaitHeld("reduce", 2)
			j.outlives(e.crash, func() {})
			j.outlives(e.deleteAtOnce, func() {})
			e.release("reduce")
			j.givesShuffleResult()
			e.nothingRepeated()
			if pods, _ := places(e.logged("started", "")); pods != 2 {
				t.Errorf("the work took %d pods, not the first two", pods)
			}
		})
	}
}

func TestPodDeletedWhileOperatorIsDown(t *testing.T) {
	e := alone(t)
	j, held := e.midShuffle("map", executors(2))
	e.withoutOperator(func() {
		e.forceDelete(held[0].pod)
		e.release("map")
		output, code := e.attempt("", e.in(cli, "logs", j.Name)...)
		if code == 0 {
			t.Error("logs succeeded with no operator")
		}
		e.contains("the CLI's error", output, "operator")
	})
	j.givesShuffleResult()
	e.repeatedOnly(lostWith(held[0].pod))
}

func TestOperatorLimitedToOneNamespace(t *testing.T) {
	e, other := changingOperator(t), alone(t)
	e.install(image, "watchNamespaces={"+e.box.Namespace+"}")
	ignored := other.submit("ignored", countSpec)
	e.submit("watched", countSpec).counts(100)
	if ignored.refresh(); ignored.Status.Phase != "" {
		t.Errorf("a DAGJob of another namespace is %s", ignored.Status.Phase)
	}
	account := "system:serviceaccount:" + operatorNamespace + ":dagjob"
	answer, _ := other.attempt("", other.in("kubectl", "auth", "can-i", "create", "pods", "--as", account)...)
	if answer != "no\n" {
		t.Errorf("may the operator create pods elsewhere? %s", answer)
	}
}

func TestUninstallKeepsTheCRDAndKustomizeInstallsTheSame(t *testing.T) {
	e := changingOperator(t)
	kept := e.submit("kept", "suspend: true"+countSpec)
	kept.awaitPhase(v1alpha1.PhaseSuspended)
	e.run("", "helm", "uninstall", "dagjob", "-n", operatorNamespace)
	kept.refresh()
	e.run("", "kubectl", "delete", "crd", crdName)

	overlay := t.TempDir()
	e.check(os.CopyFS(filepath.Join(overlay, "config"), os.DirFS("config")))
	repository, tag, _ := strings.Cut(image, ":")
	e.write(filepath.Join(overlay, "kustomization.yaml"),
		fmt.Sprintf("resources: [config/default]\nimages: [{name: dagjob, newName: %s, newTag: %s}]\n", repository, tag))
	t.Cleanup(func() { e.run("", "kubectl", "delete", "--ignore-not-found", "-k", overlay) })
	// A client-side apply keeps the whole CRD in an annotation, whose size is limited.
	e.run("", "kubectl", "apply", "-k", overlay)
	e.run("", "kubectl", "wait", "--for=condition=Established", "crd/"+crdName)
	e.awaitOperator()
	e.submit("shuffle", shuffleSpec, onTwoNodes).givesShuffleResult()
}
