package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// applySecurityDefaults sets what the restricted Pod Security level requires, wherever the template
// has no setting of its own.
func (b *Builder) applySecurityDefaults(spec *corev1.PodSpec) {
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	pod := spec.SecurityContext
	pod.SeccompProfile = cmp.Or(pod.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	if b.User != 0 && pod.FSGroup == nil {
		// A new claim belongs to root, so the executor can write to it only through fsGroup. With
		// OnRootMismatch, the kubelet changes the group of all its files only if the top folder has
		// another group.
		pod.FSGroup = ptr.To(b.User)
		pod.FSGroupChangePolicy = cmp.Or(pod.FSGroupChangePolicy, ptr.To(corev1.FSGroupChangeOnRootMismatch))
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].SecurityContext = cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{})
			b.applyContainerSecurityDefaults(containers[i].SecurityContext, pod)
		}
	}
}

// applyContainerSecurityDefaults does not change a container that asks to run as root or privileged,
// because dropping its capabilities would defeat that request.
func (b *Builder) applyContainerSecurityDefaults(own *corev1.SecurityContext, pod *corev1.PodSecurityContext) {
	user := cmp.Or(own.RunAsUser, pod.RunAsUser)
	if ptr.Equal(user, ptr.To[int64](0)) || !ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), true) || ptr.Deref(own.Privileged, false) {
		return
	}
	own.RunAsNonRoot = ptr.To(true)
	if user == nil && b.User != 0 {
		own.RunAsUser = ptr.To(b.User)
		own.RunAsGroup = cmp.Or(own.RunAsGroup, pod.RunAsGroup, ptr.To(b.User))
	}
	own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, ptr.To(false))
	own.Capabilities = cmp.Or(own.Capabilities, &corev1.Capabilities{})
	if own.Capabilities.Drop == nil {
		own.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
}
