package dag

import (
	"fmt"
	"slices"
)

// MaxRejects is the highest limit that a step may set on the inputs that it sets aside.
const MaxRejects = 1_000_000

// Tolerance lets a step set bad inputs aside.
//
// Such a step is always the last of its stage. Its rejects lie in the same block as its records, so the two
// are lost and recomputed together, and the stage's Totals count the rejects of this one step.
type Tolerance struct {
	// Enabled is what a fingerprint sees. A retry may then raise the limit and keep its work.
	Enabled bool `cbor:"Enabled,omitempty"`
	// Inputs is the most that the whole step may set aside.
	Inputs int64 `cbor:"Inputs,omitempty" fingerprint:"-"`
	// WantsJSON marks a read of text whose lines a reader takes for JSON, so that any other line is a bad one.
	WantsJSON bool `cbor:"WantsJSON,omitempty"`
}

// Exceeded says that the limit was passed.
func (t Tolerance) Exceeded() string {
	return fmt.Sprintf("more inputs failed than the %d that tolerate allows", t.Inputs)
}

// SearchesRecords reports whether the step is a persistent command that sets single records aside. Its
// timeout is then that of one answer, as a task may take many passes to find them.
func (s *Step) SearchesRecords() bool { return s.Tolerate.Enabled && s.Run != nil && s.Run.Persistent }

// Tolerant returns the step whose inputs a stage may set aside, or nil. The stage's other steps fail as usual.
func (p *Plan) Tolerant(stage *Stage) *Step {
	if stage.Role != RoleCache && stage.Role != RoleCommand || !p.Steps[stage.Step].Tolerate.Enabled {
		return nil
	}
	return &p.Steps[stage.Step]
}

// isolateTolerantCommand leaves nothing but a plain source in the tasks of a command that may set inputs
// aside. A timeout or a killed executor is then that command's doing, and its input can be read many times.
func (c *cutter) isolateTolerantCommand(i int) {
	if step := &c.Steps[i]; step.Kind != KindRun || !step.Tolerate.Enabled {
		return
	}
	worksFirst := func(leg Leg) bool {
		return len(leg.Ops) > 0 || len(leg.Maps) > 0 && c.Steps[leg.Step].Kind != KindGroupFiles
	}
	for _, from := range c.Steps[i].From {
		if slices.ContainsFunc(c.legs[from], worksFirst) {
			c.kept[from] = true
			c.cache(from)
		}
	}
}

// rejectsLeg has one partition, which reads the rejects in all the blocks of the step that made them.
func (c *cutter) rejectsLeg(i int) Leg {
	return Leg{Step: i, Cached: NoStage, Guide: c.ends[c.Steps[i].RejectsOf[0]]}
}
