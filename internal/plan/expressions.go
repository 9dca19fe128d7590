package plan

import (
	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

func (b *builder) selection(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Select = &dag.Select{Where: b.condition(at.field("where"), s.Select.Where), Fields: b.condition(at.field("fields"), s.Select.Fields)}
}

func (b *builder) condition(_ place, text string) dag.Expression {
	if text == "" {
		return dag.Expression{}
	}
	return dag.Expression{Text: text, Params: b.params}
}
