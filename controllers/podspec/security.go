package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// harden fills in, where the template is silent, what the restricted Pod Security level asks for.
func (b *Builder) harden(spec *corev1.PodSpec) {
	spec.SecurityContext = cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	pod := spec.SecurityContext
	pod.SeccompProfile = cmp.Or(pod.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	if b.User != 0 && pod.FSGroup == nil {
		// A fresh claim belongs to root. Only a mismatch at its top makes the kubelet walk all its files.
		pod.FSGroup = ptr.To(b.User)
		pod.FSGroupChangePolicy = cmp.Or(pod.FSGroupChangePolicy, ptr.To(corev1.FSGroupChangeOnRootMismatch))
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].SecurityContext = cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{})
			b.hardenContainer(containers[i].SecurityContext, pod)
		}
	}
}

// hardenContainer leaves alone a container that asks for root, which is of little use without its capabilities.
func (b *Builder) hardenContainer(own *corev1.SecurityContext, pod *corev1.PodSecurityContext) {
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
