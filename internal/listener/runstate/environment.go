package runstate

import "dagjob.dev/dagjob/api/events"

// EnvironmentTracker keeps the latest spec, params and versions.
type EnvironmentTracker struct{ latest events.EnvironmentUpdate }

// OnEvent implements Tracker.
func (l *EnvironmentTracker) OnEvent(e events.Event) {
	if e, ok := e.(events.EnvironmentUpdate); ok {
		l.latest = e
	}
}

// Fill implements Tracker.
func (l *EnvironmentTracker) Fill(s *State) { s.Environment = l.latest }

// Restore implements Tracker.
func (l *EnvironmentTracker) Restore(s *State) { l.latest = s.Environment }
