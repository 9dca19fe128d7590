package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// Executors do not use the ConfigMaps that a pool names, but copies that the DAGJob owns. The kubelet updates
// a mounted ConfigMap in a running pod, and gives each new pod the latest one. Without the copies, an edit
// during a run would leave some partitions made by one version of a script, and the rest by another.

// ConfigMapUse is one place in which a pod names a ConfigMap.
type ConfigMapUse struct {
	Name string
	// Unless the use is Optional, the pod cannot start without the ConfigMap and these Keys in it.
	Keys     []string
	Optional bool
}

// ConfigMaps lists the uses of ConfigMaps in a pool's pods.
func (b *Builder) ConfigMaps(pool int) (uses []ConfigMapUse) {
	eachConfigMap(&mergedTemplate(&b.Pools[pool]).Spec, func(name *string, optional *bool, items []corev1.KeyToPath) {
		use := ConfigMapUse{Name: *name, Optional: ptr.Deref(optional, false)}
		for _, item := range items {
			use.Keys = append(use.Keys, item.Key)
		}
		uses = append(uses, use)
	})
	return uses
}

// CopyName returns the name of the DAGJob's copy of a ConfigMap.
func (b *Builder) CopyName(name string) string {
	const maxStem = 200
	return strings.TrimRight(name[:min(len(name), maxStem)], "-.") + "-dagjob-" + shortHash(string(b.Job.UID)+"/"+name)
}

// Copy builds the DAGJob's copy of a ConfigMap.
func (b *Builder) Copy(original *corev1.ConfigMap) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: b.Job.Namespace, Name: b.CopyName(original.Name), OwnerReferences: b.owner(),
			Labels: map[string]string{v1alpha1.LabelName: b.Job.Name},
		},
		Immutable: ptr.To(true), Data: original.Data, BinaryData: original.BinaryData,
	}
}

func (b *Builder) useCopies(spec *corev1.PodSpec) {
	eachConfigMap(spec, func(name *string, _ *bool, _ []corev1.KeyToPath) { *name = b.CopyName(*name) })
}

func eachConfigMap(spec *corev1.PodSpec, visit func(name *string, optional *bool, items []corev1.KeyToPath)) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				visit(&from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional, []corev1.KeyToPath{{Key: from.ConfigMapKeyRef.Key}})
			}
		}
		for _, source := range container.EnvFrom {
			if ref := source.ConfigMapRef; ref != nil {
				visit(&ref.Name, ref.Optional, nil)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if ref := volume.ConfigMap; ref != nil {
			visit(&ref.Name, ref.Optional, ref.Items)
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if ref := source.ConfigMap; ref != nil {
				visit(&ref.Name, ref.Optional, ref.Items)
			}
		}
	}
}
