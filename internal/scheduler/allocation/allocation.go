// Package allocation decides how many executors a pool should have.
//
// Starting a pod takes a second or two, and slows its node meanwhile. So a pool starts with one executor,
// and grows only if its waiting tasks would take longer than that.
package allocation

import "time"

const (
	// GrowthInterval is how long a backlog must last before each growth.
	GrowthInterval = 500 * time.Millisecond
	// ColdGrowthInterval replaces GrowthInterval while no executor is up. If pods are slow to start, the
	// pool then requests more without waiting for the first.
	ColdGrowthInterval = 3 * time.Second
	growthFactor       = 4
	// minWorkPerSlot is the least backlog for each slot that justifies another executor.
	minWorkPerSlot = 500 * time.Millisecond
)

// Demand is a pool's state.
type Demand struct {
	// Tasks counts the tasks that are running or waiting for a slot.
	Tasks           int
	Slots, Min, Max int
	// Executors counts the executors that take tasks, or will once they have started. Up counts those that
	// have started.
	Executors, Up int
	// Backlog estimates the time that the waiting tasks would take in one slot.
	Backlog time.Duration
	// Waited is how long tasks have waited since the pool last grew or first had an executor up.
	Waited time.Duration
	// SingleUse pools need an executor for each task, however short.
	SingleUse bool
}

// Need is the number of executors that would run every task at once, within the bounds.
func (d Demand) Need() int { return min(max((d.Tasks+d.Slots-1)/d.Slots, d.Min), d.Max) }

// Target is the number of executors that the pool should have now. If it is below Executors, the caller
// removes none for that reason: executors are removed only after they have been idle.
func (d Demand) Target() int {
	target := max(d.Executors, d.Min, 1)
	switch {
	case d.SingleUse:
		target = d.Max
	case d.Up == 0 && d.Waited >= ColdGrowthInterval:
		target *= 2
	case d.Up > 0 && d.Waited >= GrowthInterval:
		justified := int(d.Backlog / (minWorkPerSlot * time.Duration(d.Slots)))
		target = max(target, min(target*growthFactor, justified+d.Up))
	}
	return min(target, d.Need())
}
