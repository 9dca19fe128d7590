package plan

import (
	"slices"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/transform"
)

func (b *builder) tolerance(at place, s *v1alpha1.Step, step *dag.Step) {
	switch {
	case s.Tolerate == nil:
	case step.Kind != dag.KindRun && step.Kind != dag.KindRead && step.Kind != dag.KindSelect:
		at.refuse("is for run, read and select steps only")
	case s.Tolerate.Inputs == nil:
		at.field("inputs").refuse("is required: the most inputs that the step may set aside")
	default:
		step.Tolerate = dag.Tolerance{Enabled: true, Inputs: b.params.integer(at.field("inputs"), s.Tolerate.Inputs, 0, dag.MaxRejects)}
	}
}

func (b *builder) rejects(at place, s *v1alpha1.Step, _ *dag.Step) {
	if s.Rejects.Step == "" {
		at.field("step").refuse("is required: the step whose rejects to give")
	}
}

// linkRejects makes a rejects step a reader of the step that it names.
func (n *node) linkRejects(byName map[string]*node, known []string) {
	if n.step.Kind != dag.KindRejects || n.spec.Rejects.Step == "" {
		return
	}
	at, name := n.at.field("rejects").field("step"), n.spec.Rejects.Step
	switch other := byName[name]; {
	case other == nil:
		at.refuseName("unknown step %.63q", name, known)
	case other.step.Finally:
		at.refuse("%q is a finally step, which runs after all others", name)
	case other.spec.Tolerate == nil:
		at.refuse("step %q has no tolerate, so it sets nothing aside", name)
	case n.spec.Partitions != nil:
		n.at.field("partitions").refuse("a rejects step has one partition; put a repartition step after it")
	default:
		n.rejectsOf, other.readers = []*node{other}, append(other.readers, n)
	}
}

// setWantsJSON marks the tolerant reads of text whose lines go straight to a step that names a field in them.
func setWantsJSON(steps []dag.Step) {
	isPath := func(f dag.Field) bool { return f.Path != "" }
	for i := range steps {
		reader := &steps[i]
		wants := transform.ReadsJSON(reader) || slices.ContainsFunc(reader.PartitionBy, isPath) ||
			reader.Select != nil && slices.ContainsFunc(reader.Select.Reads, isPath)
		for _, from := range reader.From {
			if read := &steps[from]; wants && read.Tolerate.Enabled && read.Kind == dag.KindRead && read.Format.Type == dag.Text {
				read.Tolerate.WantsJSON = true
			}
		}
	}
}
