package plan

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/scheduler"
)

// The schema's bounds.
const (
	maxImageBytes = 1024
	maxMounts     = 32
	maxClaimBytes = 253
)

// Pools gives copies of the pools in the plan's order: the default one if the spec has none, with
// params substituted in images, and with Slots and Max set.
func Pools(spec *v1alpha1.DAGJobSpec) ([]v1alpha1.Pool, error) {
	at := specPlace()
	pools := checkedPools(at, spec)
	return pools, at.problems.orNil()
}

// Settings gives the part of a valid spec that may change during a run.
func Settings(spec *v1alpha1.DAGJobSpec) scheduler.Settings {
	settings := scheduler.Settings{Suspend: spec.Suspend}
	for _, pool := range checkedPools(specPlace(), spec) {
		settings.Pools = append(settings.Pools, scheduler.PoolSize{Slots: int(*pool.Slots), Min: int(pool.Min), Max: int(*pool.Max)})
	}
	return settings
}

// UsesPool reports whether any stage runs in a pool.
func UsesPool(built *dag.Plan, pool int) bool {
	return slices.ContainsFunc(built.Stages, func(s dag.Stage) bool { return s.Pool == pool })
}

// Env lists the variables that a pool gives its executors. Later ones win.
func Env(pool *v1alpha1.Pool) []corev1.EnvVar {
	return slices.Concat(templateExecutor(pool).Env, pool.Env)
}

func checkedPools(at place, spec *v1alpha1.DAGJobSpec) []v1alpha1.Pool {
	given := spec.Pools
	if len(given) == 0 {
		given = []v1alpha1.Pool{{Name: v1alpha1.DefaultPoolName}}
	}
	pools, seen := make([]v1alpha1.Pool, len(given)), names{}
	for i := range pools {
		pool, at := &pools[i], at.field("pools").index(i)
		given[i].DeepCopyInto(pool)
		checkLabel(at.field("name"), pool.Name)
		seen.once(at.field("name"), pool.Name)
		pool.Image, _ = params(spec.Params).expand(at.field("image"), pool.Image)
		at.field("image").atMost(len(pool.Image), maxImageBytes, "bytes")
		sizePool(at, pool)
		checkPoolEnv(at.field("env"), pool.Env)
		checkMounts(at.field("mounts"), pool.Mounts)
	}
	return pools
}

func sizePool(at place, pool *v1alpha1.Pool) {
	pool.Slots = new(int32(optional(at.field("slots"), pool.Slots, defaultSlots(pool), 1, v1alpha1.MaxSlots)))
	pool.Max = new(int32(optional(at.field("max"), pool.Max, v1alpha1.DefaultPoolMax, 1, v1alpha1.MaxExecutors)))
	at.field("min").within(int64(pool.Min), 0, v1alpha1.MaxExecutors)
	if pool.Min > max(*pool.Max, 0) {
		at.field("min").refuse("may not exceed max, which is %d", *pool.Max)
	}
	if pool.TasksPerPod != nil && *pool.TasksPerPod != 1 {
		at.field("tasksPerPod").refuse("can only be 1")
	}
}

// defaultSlots is the CPU request in whole cores. As in Kubernetes, a limit alone is also the request.
func defaultSlots(pool *v1alpha1.Pool) int64 {
	own, template := pool.Resources, templateExecutor(pool).Resources
	for _, resources := range []corev1.ResourceList{own.Requests, template.Requests, own.Limits, template.Limits} {
		if cpu, ok := resources[corev1.ResourceCPU]; ok {
			return min(max(cpu.MilliValue()/1000, 1), v1alpha1.MaxSlots)
		}
	}
	return 1
}

func checkPoolEnv(at place, env []corev1.EnvVar) {
	at.atMost(len(env), maxVariables, "variables")
	for i, v := range env {
		variable(at.index(i), v.Name, v.Value)
		if v.Value != "" && v.ValueFrom != nil {
			at.index(i).refuse("takes value or valueFrom, not both")
		}
	}
}

func checkMounts(at place, mounts []v1alpha1.Mount) {
	at.atMost(len(mounts), maxMounts, "mounts")
	seen := names{}
	for i, mount := range mounts {
		at := at.index(i)
		at.field("claimName").text(mount.ClaimName, maxClaimBytes)
		at.field("mountPath").atMost(len(mount.MountPath), maxPathBytes, "bytes")
		at.field("subPath").atMost(len(mount.SubPath), maxPathBytes, "bytes")
		if !path.IsAbs(mount.MountPath) {
			at.field("mountPath").refuse("must be an absolute path")
		}
		seen.once(at.field("mountPath"), path.Clean(mount.MountPath))
	}
}

// templateExecutor gives what the pool's template adds to the executor's container.
func templateExecutor(pool *v1alpha1.Pool) corev1.Container {
	if pool.Template != nil {
		containers := pool.Template.Spec.Containers
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == v1alpha1.ExecutorContainer }); i >= 0 {
			return containers[i]
		}
	}
	return corev1.Container{}
}

func templateVolumes(pool *v1alpha1.Pool) []corev1.Volume {
	if pool.Template == nil {
		return nil
	}
	return pool.Template.Spec.Volumes
}
