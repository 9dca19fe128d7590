package listener

import "dagjob.dev/dagjob/api/events"

// environment keeps the latest spec, params and versions.
type environment struct{ latest events.EnvironmentUpdate }

func (l *environment) OnEvent(e events.Event) {
	if e, ok := e.(events.EnvironmentUpdate); ok {
		l.latest = e
	}
}

func (l *environment) fill(s *State)    { s.Environment = l.latest }
func (l *environment) restore(s *State) { l.latest = s.Environment }
