// Package runstate turns a run's events into the State that the UI shows and the history stores.
// It keeps that state within a memory budget, however many tasks the run has.
package runstate

import "dagjob.dev/dagjob/api/events"

// Tracker builds some fields of a State from a run's events. No two trackers fill the same field.
// A tracker is not safe for concurrent use.
type Tracker interface {
	// OnEvent applies the run's next event.
	OnEvent(events.Event)
	// Fill writes the tracker's fields into the State. Later events do not change what it wrote.
	Fill(*State)
	// Restore makes a new tracker continue from a State that was saved earlier.
	Restore(*State)
}
