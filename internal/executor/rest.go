package executor

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/protocol"
)

// retireLocked stops a stage's idle persistent commands.
func (e *executor) retireLocked(stage int) (wait func() error) {
	var slots []*process.Slot
	for _, s := range e.slots {
		slots = append(slots, s.Slot)
	}
	return process.Retire(e.life, slots, stage)
}

// restLocked answers for the stage's earlier rests too, since a broken stream may have lost their answers.
func (e *executor) restLocked(stage int) {
	earlier, wait := e.rests[stage], e.retireLocked(stage)
	outcome := sync.OnceValue(func() error {
		if earlier == nil {
			return wait()
		}
		return cmp.Or(earlier(), wait())
	})
	e.rests[stage] = outcome
	e.working.Go(func() {
		rested := protocol.Rested{Stage: stage}
		if surplus, ok := errors.AsType[*process.Error](outcome()); ok {
			rested.Error = e.secrets.maskPieces(fmt.Sprintf("step %q failed: %v", surplus.Step, surplus))
		} else if e.life.Err() != nil {
			return
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.outbox.Rested = append(e.outbox.Rested, rested)
		e.outbox.signal()
	})
}
