package plan

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
)

// form is what is sure of a step's records before any file is opened.
type form struct {
	dag.Form
	// stored says that each column has a type that a file can store as it is.
	stored bool
}

// setForms sets InputForm and InfersSchema. Each step comes after all that it names.
func setForms(steps []dag.Step) {
	forms := make([]form, len(steps))
	for i := range steps {
		step := &steps[i]
		input := unionOf(forms, step.From)
		step.InputForm, forms[i] = input.Form, outputForm(step, input, forms)
		if step.Kind == dag.KindSave && step.Format.Type.GivesRows() {
			step.InfersSchema = !step.Format.Settled() && (input.Form != dag.FormOneSchema || step.Format.Type == dag.Parquet && !input.stored)
		}
	}
}

func unionOf(forms []form, steps []int) (united form) {
	for n, i := range steps {
		switch next := forms[i]; {
		case n == 0:
			united = next
		case united.AllRows() && next.AllRows():
			united = form{Form: dag.FormRows}
		case united.Form != next.Form:
			united = form{Form: dag.FormMixed}
		}
	}
	return united
}

func outputForm(step *dag.Step, input form, forms []form) form {
	// A shuffle unites the schemas of its rows.
	shuffled := input
	if input.AllRows() {
		shuffled.Form = dag.FormOneSchema
	}
	switch step.Kind {
	case dag.KindRead:
		if step.Format.Type.GivesRows() {
			return form{dag.FormOneSchema, step.Format.Type != dag.JSON}
		}
	case dag.KindRun:
		if step.Run.Arrow {
			return form{Form: dag.FormRows}
		}
	case dag.KindSelect:
		return selectedForm(step.Select, input)
	case dag.KindAggregate, dag.KindWindow:
		return form{Form: dag.FormOneSchema}
	case dag.KindJoin:
		left, right := forms[step.From[0]], forms[step.From[1]]
		switch {
		case !step.Join.Type.Pairs() && !left.AllRows():
			return left
		case left.AllRows() || right.AllRows() || len(step.Key) == 0 || step.Key[0].Path != "":
			// A key that stands for both sides may have a type of neither.
			return form{dag.FormOneSchema, left.stored && right.stored && step.Join.Type != dag.JoinRight && step.Join.Type != dag.JoinFull}
		default:
			return form{Form: dag.FormMixed}
		}
	case dag.KindGroup, dag.KindSort, dag.KindDistinct, dag.KindRepartition:
		return shuffled
	case dag.KindList, dag.KindGroupFiles, dag.KindItems, dag.KindRange, dag.KindRejects, dag.KindSave, dag.KindCount, dag.KindTake:
	}
	return form{Form: dag.FormLines}
}

func selectedForm(selection *dag.Select, input form) form {
	fields, _ := expr.ParseFields(selection.Fields) // It fails only if there are none.
	switch {
	case len(fields) == 0:
		return input
	case input.AllRows():
		input.stored = input.stored && !slices.ContainsFunc(fields, computed)
		return input
	case slices.ContainsFunc(fields, func(f expr.Field) bool { return f.Star }) || slices.Contains(selection.Reads, dag.Field{}):
		return form{Form: dag.FormMixed}
	default:
		return form{Form: dag.FormRows}
	}
}

func computed(field expr.Field) bool {
	if field.Star {
		return false
	}
	_, plain := field.Expr.Field()
	return !plain
}
