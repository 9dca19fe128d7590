package controllers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/progress"
)

// maxCauseBytes keeps a pod's last words short enough to be quoted in a longer message.
const maxCauseBytes = 1024

// loss says why a pod's executor is gone.
type loss struct {
	// blame is set when its tasks may be the cause.
	blame   fault.Reason
	message string
}

// obstacle says why an executor is not up. The zero value means that nothing is known to be wrong.
type obstacle struct {
	reason  fault.Reason
	message string
	// hopeless means that only a person can mend it.
	hopeless bool
}

// Kubernetes tells these cases apart only in the text of its messages.
var (
	ownDiskUse = regexp.MustCompile(`ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit|Usage of EmptyDir volume`)
	absence    = regexp.MustCompile(`(?i)(secret|configmap|persistentvolumeclaim|serviceaccount)s? "[^"]*" (not found|is being deleted)|couldn't find key|non-existent (secret|config) key`)
)

func executorState(pod *corev1.Pod) corev1.ContainerState {
	for i := range pod.Status.ContainerStatuses {
		if status := &pod.Status.ContainerStatuses[i]; status.Name == v1alpha1.ExecutorContainer {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType, state corev1.ConditionStatus) *corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == state })
	if i < 0 {
		return nil
	}
	return &pod.Status.Conditions[i]
}

// disruption says why the cluster is taking a pod away, or gives "".
func disruption(pod *corev1.Pod) string {
	if target := condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue); target != nil {
		return cmp.Or(target.Message, target.Reason)
	}
	if pod.DeletionTimestamp != nil {
		return "it was deleted"
	}
	return ""
}

// lossOf gives nil while the executor runs or may yet start. It goes by the executor's container
// and not by the pod's phase, which a sidecar can hold at Running for ever.
func lossOf(pod *corev1.Pod) *loss {
	lost := func(blame fault.Reason, format string, args ...any) *loss {
		return &loss{blame, progress.Shorten(strings.TrimSpace("pod "+pod.Name+" "+fmt.Sprintf(format, args...)), maxCauseBytes)}
	}
	ended, disrupted := executorState(pod).Terminated, disruption(pod)
	switch {
	case pod.Status.Reason == "Evicted" && ownDiskUse.MatchString(pod.Status.Message):
		return lost(fault.DiskFull, "was evicted: %s", pod.Status.Message)
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return lost("", "was ended by its node: %s: %s", pod.Status.Reason, pod.Status.Message)
	case disrupted != "" && (ended != nil || pod.Status.Phase == corev1.PodFailed || pod.DeletionTimestamp != nil && pod.Spec.NodeName == ""):
		return lost("", "was taken away: %s", disrupted)
	case ended == nil && pod.Status.Phase == corev1.PodFailed:
		return lost("", "could not start%s", initFailure(pod))
	case ended == nil:
		return nil
	case ended.Reason == "OOMKilled":
		return lost(fault.OutOfMemory, "ran out of memory and was killed")
	case ended.Reason == "Error":
		return lost(fault.ExecutorKilled, "ended with exit code %d\n%s", ended.ExitCode, ended.Message)
	default:
		// It could not be started, it exited of its own accord, or its node restarted.
		return lost("", "ended with exit code %d (%s)\n%s", ended.ExitCode, ended.Reason, ended.Message)
	}
}

func initFailure(pod *corev1.Pod) string {
	for _, status := range pod.Status.InitContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf(": init container %s ended with exit code %d (%s)\n%s", status.Name, ended.ExitCode, ended.Reason, ended.Message)
		}
	}
	return ""
}

// obstacleOf reads from a pod's status what keeps its executor from starting.
func obstacleOf(pod *corev1.Pod) obstacle {
	if unplaced := condition(pod, corev1.PodScheduled, corev1.ConditionFalse); unplaced != nil {
		if absence.MatchString(unplaced.Message) {
			return obstacle{fault.MissingReference, unplaced.Message, true}
		}
		// An autoscaler, or other pods' end, may make room.
		return obstacle{fault.Unschedulable, unplaced.Message, false}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed":
			return obstacle{fault.ImagePullFailed, fmt.Sprintf("image %q: %s", status.Image, waiting.Message), true}
		case "CreateContainerConfigError", "CreateContainerError", "CrashLoopBackOff":
			if absence.MatchString(waiting.Message) {
				return obstacle{fault.MissingReference, waiting.Message, true}
			}
			return obstacle{fault.PodRefused, fmt.Sprintf("container %s: %s", status.Name, waiting.Message), true}
		}
	}
	return obstacle{}
}

// obstacleInEvents finds what only a pod's Events tell, such as a volume that cannot be mounted.
func obstacleInEvents(events []corev1.Event) obstacle {
	var latest *corev1.Event
	for i, event := range events {
		switch event.Reason {
		case "Pulling", "Pulled":
			// Images come after volumes and the network, so any trouble with those is over.
			return obstacle{}
		case "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "NetworkNotReady":
			if latest == nil || latest.LastTimestamp.Before(&event.LastTimestamp) {
				latest = &events[i]
			}
		}
	}
	switch {
	case latest == nil:
		return obstacle{}
	case absence.MatchString(latest.Message):
		return obstacle{fault.MissingReference, latest.Message, true}
	default:
		return obstacle{fault.StartingExecutors, latest.Message, false}
	}
}

// refusalOf reads why the API server would not create a pod.
func refusalOf(err error) obstacle {
	message := err.Error()
	switch {
	case strings.Contains(message, "exceeded quota") || strings.Contains(message, "status unknown for quota"):
		return obstacle{fault.QuotaExceeded, message, false}
	case absence.MatchString(message):
		return obstacle{fault.MissingReference, message, true}
	default:
		return obstacle{fault.PodRefused, message, apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)}
	}
}

// wantsLimits recognises a quota that refuses containers without requests or limits.
func wantsLimits(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "failed quota") && strings.Contains(err.Error(), "must specify")
}
