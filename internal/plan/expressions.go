package plan

import (
	"maps"
	"slices"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
)

// maxExpressionBytes is the schema's bound.
const maxExpressionBytes = 64 << 10

func (b *builder) selection(at place, s *v1alpha1.Step, step *dag.Step) {
	if s.Select.Where == "" && s.Select.Fields == "" {
		at.refuse("needs where, fields or both")
	}
	where, tested := b.expressions(at.field("where"), s.Select.Where, parseCondition)
	fields, computed := b.expressions(at.field("fields"), s.Select.Fields, parseFields)
	step.Select = &dag.Select{Where: where, Fields: fields, Reads: expr.ReadsOf(slices.Concat(tested, computed))}
}

func (b *builder) condition(at place, text string) dag.Expression {
	condition, _ := b.expressions(at, text, parseCondition)
	return condition
}

// expressions checks a text. It keeps only the params that the text names, so that a change to
// any other does not make the step run again.
func (b *builder) expressions(at place, text string, parse func(dag.Expression) ([]*expr.Expr, error)) (dag.Expression, []*expr.Expr) {
	at.atMost(len(text), maxExpressionBytes, "bytes")
	if text == "" || len(text) > maxExpressionBytes {
		return dag.Expression{}, nil
	}
	parsed, err := parse(dag.Expression{Text: text, Params: b.params})
	if err != nil {
		at.refuse("%v", err)
		return dag.Expression{}, nil
	}
	used := map[string]string{}
	for _, e := range parsed {
		maps.Copy(used, e.Expression().Params)
	}
	if len(used) == 0 {
		used = nil
	}
	return dag.Expression{Text: text, Params: used}, parsed
}

func parseCondition(text dag.Expression) ([]*expr.Expr, error) {
	condition, err := expr.Parse(text)
	return []*expr.Expr{condition}, err
}

func parseFields(text dag.Expression) (parsed []*expr.Expr, err error) {
	fields, err := expr.ParseFields(text)
	for _, field := range fields {
		if !field.Star {
			parsed = append(parsed, field.Expr)
		}
	}
	return parsed, err
}
