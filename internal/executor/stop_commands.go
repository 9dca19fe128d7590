package executor

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/protocol"
)

// stopIdleCommandsLocked stops a stage's idle persistent commands.
func (e *executor) stopIdleCommandsLocked(stage int) (wait func() error) {
	var slots []*process.Slot
	for _, s := range e.slots {
		slots = append(slots, s.Slot)
	}
	return process.StopIdle(e.ctx, slots, stage)
}

// stopCommandsLocked stops a stage's idle persistent commands and tells the driver how they ended. The
// answer also covers the stage's earlier stops, because a broken stream may have lost the answers to
// those.
func (e *executor) stopCommandsLocked(stage int) {
	earlier, wait := e.commandStops[stage], e.stopIdleCommandsLocked(stage)
	outcome := sync.OnceValue(func() error {
		if earlier == nil {
			return wait()
		}
		return cmp.Or(earlier(), wait())
	})
	e.commandStops[stage] = outcome
	e.goroutines.Go(func() {
		stopped := protocol.Rested{Stage: stage}
		if surplus, ok := errors.AsType[*process.Error](outcome()); ok {
			stopped.Error = e.secrets.maskPieces(fmt.Sprintf("step %q failed: %v", surplus.Step, surplus))
		} else if e.ctx.Err() != nil {
			return
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.outbox.Rested = append(e.outbox.Rested, stopped)
		e.outbox.signal()
	})
}
