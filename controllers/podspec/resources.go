package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

var (
	// The fallbacks are used only where a quota insists on figures that the pool does not give.
	fallbackRequests = cpuAndMemory("100m", "256Mi")
	fallbackLimits   = cpuAndMemory("1", "1Gi")
	// smallPodLimits caps the resources of block holders and sweepers. It is enough to serve blocks or
	// delete files, and leaves the quota to the executors that run tasks.
	smallPodLimits = cpuAndMemory("250m", "128Mi")
)

func (b *Builder) limitsMemory(spec *corev1.PodSpec) bool {
	_, limited := spec.Containers[0].Resources.Limits[corev1.ResourceMemory]
	return limited || b.DefaultsMemory || b.NeedsLimits || spec.Resources != nil && !spec.Resources.Limits.Memory().IsZero()
}

// fillResources gives the executor's container a request and a limit for CPU and for memory, where it
// has no limit. A limit that is set needs no request, because Kubernetes then uses the limit as the
// request.
func fillResources(spec *corev1.PodSpec) {
	resources := &spec.Containers[0].Resources
	for name, limit := range fallbackLimits {
		if _, limited := resources.Limits[name]; limited {
			continue
		}
		request, requested := resources.Requests[name]
		if !requested {
			resources.Requests[name] = fallbackRequests[name]
		} else if request.Cmp(limit) > 0 {
			limit = request
		}
		resources.Limits[name] = limit
	}
}

// basicResources returns only the CPU, memory and ephemeral storage, without devices and huge pages.
func basicResources(all corev1.ResourceRequirements) corev1.ResourceRequirements {
	basic := func(list corev1.ResourceList) corev1.ResourceList {
		kept := corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			if amount, ok := list[name]; ok {
				kept[name] = amount
			}
		}
		return kept
	}
	return corev1.ResourceRequirements{Requests: basic(all.Requests), Limits: basic(all.Limits)}
}

// reduceToSmallPod turns a pool's pod into one that runs no commands. It has no other containers,
// probes or devices, and little CPU and memory.
func reduceToSmallPod(spec *corev1.PodSpec) {
	spec.Containers, spec.InitContainers, spec.ResourceClaims, spec.Resources = spec.Containers[:1], nil, nil, nil
	container := &spec.Containers[0]
	container.StartupProbe, container.LivenessProbe, container.ReadinessProbe, container.Lifecycle = nil, nil, nil, nil
	container.Resources = basicResources(container.Resources)
	for _, list := range []corev1.ResourceList{container.Resources.Requests, container.Resources.Limits} {
		for name, ceiling := range smallPodLimits {
			if amount := list[name]; amount.Cmp(ceiling) > 0 {
				list[name] = ceiling
			}
		}
	}
}
