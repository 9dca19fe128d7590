package podstate

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"
)

func TestPodStatusIsRead(t *testing.T) {
	const evicting = "conditions: [{type: DisruptionTarget, status: 'True', reason: EvictionByEvictionAPI}], "
	ended := func(reason string, code int) string {
		return fmt.Sprintf("containerStatuses: [{name: executor, state: {terminated: {reason: %s, exitCode: %d}}}, {name: sidecar, state: {running: {}}}]", reason, code)
	}
	waiting := func(list, reason, message string) string {
		return fmt.Sprintf("%s: [{name: executor, state: {waiting: {reason: %s, message: %q}}}]", list, reason, message)
	}
	unplaced := func(message string) string {
		return fmt.Sprintf("conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: %q}]", message)
	}
	evicted := func(message string) string {
		return fmt.Sprintf("phase: Failed, reason: Evicted, message: %q, %s", message, ended("Error", 137))
	}
	for status, want := range map[string]string{
		"phase: Running, " + ended("OOMKilled", 137): "lost OutOfMemory",
		"phase: Running, " + ended("Error", 2):       "lost ExecutorKilled",
		evicting + ended("Error", 137):               "lost ",
		ended("Completed", 0):                        "lost ",
		ended("Unknown", 255):                        "lost ",
		ended("StartError", 128):                     "lost ",
		ended("ContainerStatusUnknown", 137):         "lost ",
		"phase: Failed, reason: OutOfcpu":            "lost ",
		"phase: Failed, initContainerStatuses: [{name: i, state: {terminated: {exitCode: 1}}}]":                            "lost ",
		"containerStatuses: [{name: executor, state: {running: {}}}, {name: s, state: {terminated: {reason: OOMKilled}}}]": "",
		evicting + "containerStatuses: [{name: executor, state: {running: {}}}]":                                           "",

		evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. "):     "lost DiskFull",
		evicted(`Container executor exceeded its local ephemeral storage limit "1Mi". `):             "lost DiskFull",
		evicted(`Usage of EmptyDir volume "dagjob-scratch" exceeds the limit "1Mi". `):               "lost DiskFull",
		evicted("The node was low on resource: ephemeral-storage. Threshold quantity: 1, available"): "lost ",

		"initContainerStatuses: [{name: s, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 7}}}]": "StartFailed!",

		unplaced("0/2 nodes are available: 2 Insufficient cpu."):                                        "Unschedulable",
		unplaced(`0/2 nodes are available: persistentvolumeclaim "data" not found.`):                    "MissingReference!",
		waiting("containerStatuses", "ContainerCreating", ""):                                           "",
		waiting("containerStatuses", "ErrImagePull", "not found"):                                       "ImagePullFailed!",
		waiting("initContainerStatuses", "ImagePullBackOff", "Back-off pulling image"):                  "ImagePullFailed!",
		waiting("containerStatuses", "CreateContainerConfigError", `secret "s" not found`):              "MissingReference!",
		waiting("containerStatuses", "CreateContainerConfigError", "couldn't find key k in Secret n/s"): "MissingReference!",
		waiting("containerStatuses", "CreateContainerConfigError", "container has runAsNonRoot"):        "PodRefused!",
	} {
		pod := &corev1.Pod{}
		if err := yaml.UnmarshalStrict([]byte("{"+status+"}"), &pod.Status); err != nil {
			t.Fatal(status, err)
		}
		got := describe(ObstacleOf(pod))
		if lost := LossOf(pod); lost != nil {
			got = "lost " + string(lost.Blame)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", status, got, want)
		}
	}
}

func describe(found Obstacle) string {
	if found.NeedsUser {
		return string(found.Reason) + "!"
	}
	return string(found.Reason)
}

func TestRefusalsAreRead(t *testing.T) {
	pods := corev1.Resource("pods")
	for err, want := range map[error]string{
		apierrors.NewForbidden(pods, "pod", errors.New("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2")): "QuotaExceeded",
		apierrors.NewForbidden(pods, "pod", errors.New(`error looking up service account ns/x: serviceaccount "x" not found`)): "MissingReference!",
		apierrors.NewForbidden(pods, "pod", errors.New(`violates PodSecurity "restricted:latest": hostPath volumes`)):          "PodRefused!",
		apierrors.NewBadRequest(`admission webhook "policy" denied the request`):                                               "PodRefused!",
		apierrors.NewInternalError(errors.New(`failed calling webhook "policy"`)):                                              "PodRefused",
	} {
		if got := describe(RefusalOf(err)); got != want {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}
