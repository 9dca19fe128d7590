package scheduler

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// checkSelects fails a stage whose partitions have all run, if one of its select steps names a field that no
// record had. The stage then counts as neither complete nor known, so no reader or commit starts.
func (s *Scheduler) checkSelects(st *stage) {
	st.refused = false
	var totals dag.Totals
	switch {
	case !st.outputKnown():
		return
	case st.blocks != nil:
		totals = st.output.Totals
	default:
		totals = st.selected
	}
	if step, err := s.plan.CheckSelects(st.Stage, totals); err != nil {
		st.refused, st.succeeded = true, false
		why := failure(fault.BadInput, "step %q failed: %v", s.plan.Steps[step].Name, err)
		if st.endPhase != Failed || st.state == running {
			s.abortStage(st, why)
		} else {
			// A job may have come to need the stage since it was aborted.
			s.failJobAndIndependentStages(st, why)
		}
	}
}
