package scheduler

import (
	"math"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler/ledger"
)

// This file decides which work of an earlier DAGJob a resumed one keeps.
//
// A fingerprint shows that a stage's steps are the same, but not that the things they name are. So each stage
// starts unconfirmed: its old work is put aside, and it has no layout and runs no task. Parents first, each
// stage is then confirmed in one of three ways:
//
//   - It has changed, if its files are listed differently, its commands' pool has another version, or a stage
//     that it reads or comes after has changed. It starts afresh.
//   - Its old work cannot be used, because a saved result is gone, or because the work is unfinished and a
//     parent starts afresh. The rest of it would be computed from other partitions than the first part was.
//     It starts afresh too, but the stages after it do not count as changed.
//   - Otherwise its old work is kept.
//
// An unconfirmed list is the exception that does run, because its new output is the check.

// unconfirmed is what an earlier DAGJob left of a stage.
type unconfirmed struct {
	ledger.Unconfirmed
	// poolVersion is the version under which the stage's commands did that work, or 0 if none was recorded.
	poolVersion uint64
	// blocks holds those that the survey found.
	blocks []protocol.Output
}

// mixedVersions is the version of a pool whose executors differed. No work that they did is ever kept.
const mixedVersions = math.MaxUint64

func (p *pool) noteVersion(version uint64) {
	if p.version == 0 {
		p.version = version
	} else if version != 0 && version != p.version {
		p.version = mixedVersions
	}
}

func (ev PoolVersionSeen) apply(s *Scheduler) {
	p := s.pools[ev.Pool]
	before := p.version
	if p.noteVersion(ev.Version); p.version != before {
		s.resubmit, s.effects.Changed = true, true
		s.newRevision()
	}
}

func (st *stage) confirmed() bool { return st.unconfirmed == nil }

// awaitsConfirmation reports whether the stage may have no layout and no task yet.
func (st *stage) awaitsConfirmation() bool { return st.unconfirmed != nil && st.Role != dag.RoleList }

// predatesInput reports whether the stage's work was done before one of its parents started afresh. Such work
// is kept only whole, and no task ever adds to it.
func (st *stage) predatesInput() bool {
	return st.verdict != skipped && slices.ContainsFunc(st.parents, func(parent *stage) bool { return parent.validFrom > st.validFrom })
}

// storeSurveyed reports whether every block in the store that could be of use has been found.
func (s *Scheduler) storeSurveyed() bool { return s.survey == nil && !s.mainJobsOver() }

// confirmStages confirms each stage whose checks are done. A stage is never confirmed before its parents, so
// one that starts afresh does not predate its input.
func (s *Scheduler) confirmStages() {
	var changed []*stage
	isChanged := func(other *stage) bool { return slices.Contains(changed, other) }
	for _, st := range s.order {
		if st.unconfirmed == nil {
			continue
		}
		if s.hasChanged(st) || slices.ContainsFunc(st.parents, isChanged) || slices.ContainsFunc(st.after, isChanged) {
			st.unconfirmed.Changed, changed = true, append(changed, st)
		}
		switch {
		case st.verdict == skipped:
			// It uses no old work, and its parents may never be asked for theirs.
			if st.unconfirmed.Changed {
				s.startAfresh(st)
			}
		case !st.parentsAre((*stage).confirmed):
			continue
		case st.unconfirmed.Changed:
			s.startAfresh(st)
		case !s.checksDone(st):
			continue
		case !s.keepOldWork(st):
			s.startAfresh(st)
		}
		// The stage waits for the ledger, so that a later scheduler finds no task of an unconfirmed stage.
		st.unconfirmed, st.startRevision, s.resubmit = nil, s.newRevision(), true
	}
}

func (s *Scheduler) hasChanged(st *stage) bool {
	old, version := st.unconfirmed, s.pools[st.Pool].version
	switch {
	case old.Changed:
		return true
	case old.Listing != nil:
		return st.outputKnown() && !sameListing(*old.Listing, st.output.Totals)
	case st.mustListAgain():
		return st.outputKnown() && st.output.Digest != old.Stage.Output.Digest
	default:
		return old.poolVersion == mixedVersions || old.poolVersion != 0 && version != 0 && version != old.poolVersion
	}
}

// sameListing compares two lists by their totals. Release 0.1.0 recorded only the number of files.
func sameListing(old, current dag.Totals) bool {
	return old == current || old.Weight == 0 && old.Records == current.Records
}

func (st *stage) mustListAgain() bool {
	old := st.unconfirmed
	return st.Role == dag.RoleList && (old.Listing != nil || old.Stage != nil && old.Stage.Output != nil)
}

func (s *Scheduler) awaitsVersion(st *stage) bool {
	return !st.unconfirmed.Changed && st.unconfirmed.poolVersion != 0 && s.pools[st.Pool].version == 0
}

// succeededBefore reports whether an unconfirmed stage belongs to an action that an earlier DAGJob finished.
func (st *stage) succeededBefore() bool {
	return st.action != nil && st.action.final.unconfirmed != nil && st.action.final.unconfirmed.Job != nil
}

func (st *stage) dependenciesConfirmed() bool {
	return st.parentsAre((*stage).confirmed) && !slices.ContainsFunc(st.after, func(other *stage) bool { return !other.confirmed() })
}

func (s *Scheduler) checksDone(st *stage) bool {
	switch {
	// The old work of a job that has failed stays unconfirmed, for the next retry.
	case st.verdict == undecided, !st.dependenciesConfirmed(), s.awaitsVersion(st), st.action != nil && st.action.over():
		return false
	case st.Role == dag.RoleList:
		return !st.mustListAgain() || st.outputKnown()
	case st.Role == dag.RoleSave:
		return !st.succeededBefore() || st.action.preflight.complete()
	default:
		return !st.Role.MakesBlocks() || st.unconfirmed.Stage == nil || s.storeSurveyed()
	}
}

// requestChecks marks as wanted what an unconfirmed stage waits for. It asks for no data, because the stage
// may turn out to need none.
func (s *Scheduler) requestChecks(st *stage) {
	for _, other := range slices.Concat(st.parents, st.after) {
		other.wantAll = other.wantAll || other.unconfirmed != nil && other.job == nil
	}
	if p := s.pools[st.Pool]; s.awaitsVersion(st) {
		p.awaitingVersion = append(p.awaitingVersion, st)
	} else if st.Role == dag.RoleSave && st.dependenciesConfirmed() {
		st.action.preflight.wantAll = true
	}
}

// keepOldWork takes up the old work of an unchanged stage. It returns false if there is none that can be used.
func (s *Scheduler) keepOldWork(st *stage) bool {
	old := st.unconfirmed
	switch {
	case st.Role == dag.RoleList:
		return st.mustListAgain() && old.Listing == nil
	case st.Role == dag.RoleSave && st.succeededBefore() && st.action.preflight.resultMissing:
		st.action.final.unconfirmed.Job = nil
		return false
	case old.Stage != nil && !st.predatesInput():
		s.takeUp(st)
		// A parent may have been recomputed since the ledger was loaded, so the layout is checked again.
		st.layoutOutdated = true
	case st.succeededBefore() && !st.Role.MakesBlocks():
		// The job's outcome is all that is needed.
	case old.Stage == nil || !st.Role.MakesBlocks():
		return false
	default:
		s.takeUp(st)
		if s.verifyBlocks(st); !st.complete() {
			st.partitioning, st.succeeded = nil, false
			return false
		}
	}
	if old.Job != nil {
		st.job.state = jobEnded
		s.endJob(st.job, *old.Job)
	}
	return true
}

func (s *Scheduler) takeUp(st *stage) {
	_ = st.restore(st.unconfirmed.Stage) // restoreOrigin has checked the entry.
	for i := range st.unconfirmed.blocks {
		s.adoptStoredBlock(&st.unconfirmed.blocks[i])
	}
}

// startAfresh makes sure that nothing is used which the stage's earlier tasks left in the store or at a save
// path.
func (s *Scheduler) startAfresh(st *stage) {
	st.validFrom, st.unverified, st.inputs = s.nextTask, nil, nil
	st.startRevision = s.newRevision()
}

// discardIfNoLongerWhole discards a stage that predates its input, and all that read it, once one of its
// blocks is lost. That block alone cannot be computed again.
func (s *Scheduler) discardIfNoLongerWhole(st *stage) {
	if st.laidOut() && st.blocks != nil && st.predatesInput() && !st.done.All() && (st.action == nil || !st.action.over()) && s.storeSurveyed() {
		s.lastChanged = st
		s.undo(st, st.all())
		s.rollBack(st, st.all())
	}
}
