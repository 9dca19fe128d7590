package scheduler

import "slices"

// placeSurvey chooses the pool that runs the survey. Every pool can read the store, and all of them wait for
// the survey, so it takes the first free slot anywhere. Without one, it waits in a pool that has work and can
// get another executor, if there is such a pool.
func (s *Scheduler) placeSurvey() {
	st := s.survey
	if st == nil || st.state != running || st.active > 0 {
		return
	}
	canGrow := func(p *pool) bool { return p.hasWork && p.demand.Up < s.settings.Pools[p.index].Max }
	from, to := s.pools[st.Pool], -1
	if i := slices.IndexFunc(s.executors, func(e *executor) bool { return e.usable() && len(e.tasks) < e.slots }); i >= 0 {
		to = s.executors[i].Pool
	} else if !canGrow(from) {
		if to = slices.IndexFunc(s.pools, canGrow); to < 0 && !from.hasWork {
			to = slices.IndexFunc(s.pools, func(p *pool) bool { return p.hasWork })
		}
	}
	if to < 0 || to == st.Pool {
		return
	}
	moved := *st.Stage // The plan is shared, and never changes.
	moved.Pool, st.Stage = to, &moved
	from.running = slices.DeleteFunc(from.running, func(other *stage) bool { return other == st })
	s.pools[to].running = append(s.pools[to].running, st)
	s.reoffer, s.reallocate = true, true
}
