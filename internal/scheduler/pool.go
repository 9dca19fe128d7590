package scheduler

import (
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/scheduler/allocation"
)

type pool struct {
	*dag.Pool
	index int
	// running lists its stages with an open attempt, in the order that they get slots.
	running []*stage
	// hasWork means that some stage has yet to run here.
	hasWork bool
	demand  allocation.Demand
	// stuck is the executor that has longest been kept from starting, or nil.
	stuck        *executor
	backlogSince time.Time
	// servedAt is when it last had an executor up, or no need of one.
	servedAt time.Time
}

func (s *Scheduler) slots(p *pool) int {
	if p.SingleUse {
		return 1
	}
	return max(s.settings.Pools[p.index].Slots, 1)
}

// starved reports whether the pool has tasks, and no executor for want of room in the cluster.
func (p *pool) starved() bool {
	return p.demand.Tasks > 0 && p.demand.Up == 0 && p.stuck != nil &&
		(p.stuck.blocked.Reason == fault.QuotaExceeded || p.stuck.blocked.Reason == fault.Unschedulable)
}

// allocate fits the executors to the work.
func (s *Scheduler) allocate() {
	for _, p := range s.pools {
		s.callBack(p)
		s.measure(p)
	}
	squeeze := slices.ContainsFunc(s.pools, (*pool).starved)
	closing := s.suspended() || !s.ending.stowBy.IsZero()
	for _, p := range s.pools {
		if squeeze && p.demand.Tasks == 0 || closing || !p.hasWork {
			p.demand.Min = 0
		}
		s.grow(p)
		s.failIfHopeless(p)
	}
	for _, e := range slices.Backward(s.executors) {
		if reason := s.reasonToGo(e, squeeze, closing); reason != "" {
			s.sendAway(e, reason)
		}
	}
	s.handOver()
}

func (s *Scheduler) measure(p *pool) {
	size := s.settings.Pools[p.index]
	d := allocation.Demand{Slots: s.slots(p), Min: size.Min, Max: size.Max, SingleUse: p.SingleUse}
	p.stuck = nil
	var waiting int
	var longest time.Duration
	for _, e := range s.executors {
		switch {
		case e.Pool != p.index || e.Keeper || e.evicted:
			continue
		case e.leaving != "":
			d.Max--
		default:
			d.Executors++
			d.Tasks += len(e.tasks)
			if len(e.tasks) > 0 && e.tasks[0].alone {
				d.Tasks += e.slots - 1
			}
		}
		if e.added && (e.leaving == "" || len(e.tasks) > 0) {
			d.Up++
		}
		if e.stuck() && (p.stuck == nil || e.blocked.since.Before(p.stuck.blocked.since)) {
			p.stuck = e
		}
		if len(e.tasks) > 0 {
			longest = max(longest, s.now.Sub(e.tasks[0].started))
			waiting += max(len(e.tasks)-e.slots, 0)
		}
	}
	d.Backlog = time.Duration(waiting) * longest
	for _, st := range p.running {
		queued := st.queue.Len() + len(st.stragglers)
		d.Tasks, waiting = d.Tasks+queued, waiting+queued
		d.Backlog += time.Duration(queued) * min(max(st.meanRunTime, longest), time.Minute)
	}
	// More pods would only be refused as well; but unschedulable ones tell an autoscaler the need.
	refused := p.stuck != nil && p.stuck.blocked.Reason != fault.Unschedulable
	if waiting == 0 || refused || p.backlogSince.IsZero() || p.demand.Up == 0 && d.Up > 0 {
		p.backlogSince = s.now
	}
	if d.Up > 0 || p.demand.Up > 0 || p.demand.Tasks == 0 {
		p.servedAt = s.now
	}
	d.Waited = s.now.Sub(p.backlogSince)
	p.demand = d
}

func (s *Scheduler) grow(p *pool) {
	if s.now.Before(s.setbacks.replaceAt) {
		return
	}
	for target := p.demand.Target(); p.demand.Executors < target; p.demand.Executors++ {
		s.addExecutor(Executor{ID: s.nextExecutor, Pool: p.index})
		p.backlogSince = s.now
	}
}

// failIfHopeless ends a wait for executors that nothing else would end.
func (s *Scheduler) failIfHopeless(p *pool) {
	if p.stuck == nil || p.demand.Up > 0 {
		return
	}
	var grace time.Duration
	switch {
	case p.stuck.blocked.Hopeless && s.now.Sub(p.stuck.blocked.since) >= BlockedGrace:
		grace = BlockedGrace
	case s.stop != nil && s.now.Sub(p.servedAt) >= StartTimeout:
		// Only finally steps are left, and the deadline or cancel that would bound them is spent.
		grace = StartTimeout
	default:
		return
	}
	why := failure(p.stuck.blocked.Reason, "pool %q had no executor for %.0f s: %s", p.Name, grace.Seconds(), p.stuck.blocked.Message)
	for len(p.running) > 0 {
		s.abortStage(p.running[0], why)
	}
}

// reasonToGo says why an executor should now be sent away, if it should.
func (s *Scheduler) reasonToGo(e *executor, squeeze, closing bool) string {
	d := &s.pools[e.Pool].demand
	switch {
	case e.leaving != "":
		return ""
	case closing:
		return "the DAGJob is suspended or ending"
	case e.Keeper:
		if s.holdsNeeded(e) || slices.ContainsFunc(s.executors, s.seeksKeeper) || e.added && s.now.Sub(e.idleSince) < IdleTimeout {
			return ""
		}
		return "no blocks need keeping"
	case d.Executors > s.settings.Pools[e.Pool].Max:
		return "the pool's max was lowered"
	case d.Executors > d.Need() && s.spare(e, squeeze):
		return unneeded
	default:
		return ""
	}
}

// spare reports whether an executor beyond its pool's need has been so for long enough.
func (s *Scheduler) spare(e *executor, squeeze bool) bool {
	p := s.pools[e.Pool]
	finished := !p.hasWork && p.demand.Tasks == 0
	squeeze = squeeze && p.demand.Tasks == 0
	if !e.added {
		return finished || squeeze || e.stuck()
	}
	idle := s.now.Sub(e.idleSince)
	switch {
	case len(e.tasks) > 0 || e.receiving > 0 || idle < finishedIdleTimeout && !squeeze:
		return false
	case s.holdsNeeded(e):
		// One at a time, so that the others can take its blocks.
		return (squeeze || idle >= HolderIdleTimeout) && !slices.ContainsFunc(s.executors, s.seeksKeeper)
	default:
		return squeeze || finished || idle >= IdleTimeout
	}
}
