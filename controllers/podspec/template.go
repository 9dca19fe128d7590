package podspec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/protocol"
)

// mergedTemplate returns a copy of the pool's template, overridden by the pool's own fields. The
// executor's container is the first in the result.
func mergedTemplate(pool *v1alpha1.Pool) *corev1.PodTemplateSpec {
	pool = pool.DeepCopy()
	template := cmp.Or(pool.Template, &corev1.PodTemplateSpec{})
	spec := &template.Spec
	container := corev1.Container{Name: v1alpha1.ExecutorContainer}
	if i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name }); i >= 0 {
		container = spec.Containers[i]
		spec.Containers = slices.Delete(spec.Containers, i, i+1)
	}
	container.Image, container.Args = cmp.Or(pool.Image, container.Image), nil
	resources := pool.Resources.Requirements()
	container.Resources.Requests = overlay(container.Resources.Requests, resources.Requests)
	container.Resources.Limits = overlay(container.Resources.Limits, resources.Limits)
	container.Resources.Claims = append(container.Resources.Claims, resources.Claims...)
	for _, variable := range pool.Env {
		variable.Value = escapeExpansion(variable.Value)
		setEnv(&container, variable)
	}
	for _, mount := range pool.Mounts {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{
			Name: claimVolume(spec, pool, mount.ClaimName), MountPath: mount.MountPath, SubPath: mount.SubPath, ReadOnly: mount.ReadOnly,
		})
	}
	spec.Containers = slices.Insert(spec.Containers, 0, container)
	return template
}

// claimVolume returns the name of the claim's volume, and adds the volume if it is missing. Mounts of
// one claim must share a volume, because the kubelet hangs on a pod with two volumes of one claim.
func claimVolume(spec *corev1.PodSpec, pool *v1alpha1.Pool, claim string) string {
	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim {
			return volume.Name
		}
	}
	written := slices.ContainsFunc(pool.Mounts, func(m v1alpha1.Mount) bool { return m.ClaimName == claim && !m.ReadOnly })
	name := fmt.Sprintf("dagjob-claim-%d", len(spec.Volumes))
	addVolume(spec, name, corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: !written},
	})
	return name
}

// Needs names the service account and the claims that a pool's pods use.
func Needs(pool *v1alpha1.Pool) (account string, claims []string) {
	spec := &mergedTemplate(pool).Spec
	return accountOf(spec), Claims(spec)
}

// OwnContainers names the containers whose images a pool chose. It leaves out those that run the operator's
// image, so that an upgrade of the operator changes no pool.
func (b *Builder) OwnContainers(pool int) (names []string) {
	spec := &mergedTemplate(&b.Pools[pool]).Spec
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		if container.Image != "" && container.Image != b.Image {
			names = append(names, container.Name)
		}
	}
	return names
}

// Claims names the claims among a pod's volumes.
func Claims(spec *corev1.PodSpec) []string {
	var claims []string
	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims = append(claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return claims
}

func accountOf(spec *corev1.PodSpec) string { return cmp.Or(spec.ServiceAccountName, "default") }

// escapeExpansion escapes text so that it reaches the container unchanged. The kubelet expands $(NAME)
// and $$ in variables and arguments.
func escapeExpansion(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func setEnv(container *corev1.Container, variables ...corev1.EnvVar) {
	for _, variable := range variables {
		container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name })
		container.Env = append(container.Env, variable)
	}
}

// duplicateSecretVariables adds a second copy, under a reserved prefix, of each variable that comes
// from a Secret. The executor masks the values of those copies in logs. The operator cannot simply
// list the variables, because it may read neither the values nor the keys of a Secret.
func duplicateSecretVariables(container *corev1.Container) {
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			container.Env = append(container.Env, corev1.EnvVar{Name: protocol.EnvSecretPrefix + variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	for i, source := range container.EnvFrom {
		if source.SecretRef != nil {
			source.Prefix = fmt.Sprintf("%s%d_", protocol.EnvSecretPrefix, i)
			container.EnvFrom = append(container.EnvFrom, source)
		}
	}
}

// addVolume adds a volume, unless the template already has one of that name.
func addVolume(spec *corev1.PodSpec, name string, source corev1.VolumeSource) {
	if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

func overlay(base, over corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}
