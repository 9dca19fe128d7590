package local

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/scheduler"
)

// settings sizes the pools for this machine, since the manifest's sizes are meant for a cluster. The default
// is one executor, because a single executor reads all blocks straight from disk.
func settings(built *dag.Plan, options Options) scheduler.Settings {
	cores := runtime.GOMAXPROCS(0)
	executors := cmp.Or(options.Executors, 1)
	slots := cmp.Or(options.Slots, (cores+executors-1)/executors)
	var s scheduler.Settings
	for i, pool := range built.Pools {
		size := scheduler.PoolSize{Slots: slots, Max: executors}
		if pool.SingleUse {
			size = scheduler.PoolSize{Slots: 1, Max: cmp.Or(options.Executors, slots)}
		} else if plan.UsesPool(built, i) {
			size.Min = executors
		}
		s.Pools = append(s.Pools, size)
	}
	return s
}

// environment is this process's environment, without the variables that an enclosing DAGJob set, followed by
// the pool's literal values.
func (h *Host) environment(pool int) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, plan.ReservedPrefix) })
	for _, v := range plan.Env(&h.pools[pool]) {
		if v.ValueFrom == nil {
			env = append(env, v.Name+"="+v.Value)
		}
	}
	return env
}

// Notes lists the parts of the manifest that have no effect on this machine.
func (h *Host) Notes() []string {
	var notes []string
	if h.job.Spec.Suspend {
		notes = append(notes, "spec.suspend is ignored in a local run")
	}
	for i := range h.pools {
		for _, v := range plan.Env(&h.pools[i]) {
			if _, set := os.LookupEnv(v.Name); v.ValueFrom != nil && !set {
				notes = append(notes, fmt.Sprintf("pool %s takes %s from the cluster; export it to set it here", h.pools[i].Name, v.Name))
			}
		}
	}
	return notes
}
