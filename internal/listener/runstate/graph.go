package runstate

import "dagjob.dev/dagjob/api/events"

// Graph holds the steps. Each Stage says which of them it encloses.
type Graph struct {
	Steps []events.Step `json:"steps"`
}

// ByName indexes the steps.
func (g Graph) ByName() map[string]events.Step {
	steps := make(map[string]events.Step, len(g.Steps))
	for _, step := range g.Steps {
		steps[step.Name] = step
	}
	return steps
}

// GraphTracker keeps the steps, from which the UI draws its pictures of jobs and stages.
type GraphTracker struct{ graph Graph }

// OnEvent implements Tracker.
func (g *GraphTracker) OnEvent(e events.Event) {
	if e, ok := e.(events.ApplicationStart); ok {
		g.graph = Graph{Steps: e.Steps}
	}
}

// Fill implements Tracker.
func (g *GraphTracker) Fill(s *State) { s.Graph = g.graph }

// Restore implements Tracker.
func (g *GraphTracker) Restore(s *State) { g.graph = s.Graph }
