package plan

import (
	"reflect"
	"strings"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

// kind says how one kind of step goes from the manifest into the plan.
type kind struct {
	// name is also the JSON key of the kind's field in v1alpha1.Step.
	name dag.Kind
	// build checks the kind's own settings, and copies them into the step.
	build func(b *builder, at place, s *v1alpha1.Step, step *dag.Step)
}

// kinds is in the order that messages list them.
var kinds = []kind{
	{dag.KindRead, (*builder).read},
	{dag.KindList, (*builder).list},
	{dag.KindItems, (*builder).items},
	{dag.KindRange, (*builder).bounds},
	{dag.KindRejects, (*builder).rejects},
	{dag.KindRun, (*builder).run},
	{dag.KindSelect, (*builder).selection},
	{dag.KindAggregate, (*builder).aggregate},
	{dag.KindWindow, (*builder).window},
	{dag.KindGroup, (*builder).group},
	{dag.KindSort, (*builder).sort},
	{dag.KindDistinct, (*builder).distinct},
	{dag.KindJoin, (*builder).join},
	{dag.KindRepartition, (*builder).repartition},
	{dag.KindGroupFiles, (*builder).groupFiles},
	{dag.KindSave, (*builder).save},
	{dag.KindCount, func(*builder, place, *v1alpha1.Step, *dag.Step) {}},
	{dag.KindTake, (*builder).take},
}

// stepFields gives the index of each field of v1alpha1.Step by its JSON key.
var stepFields = func() map[dag.Kind]int {
	indexes, step := map[dag.Kind]int{}, reflect.TypeFor[v1alpha1.Step]()
	for i := range step.NumField() {
		key, _, _ := strings.Cut(step.Field(i).Tag.Get("json"), ",")
		indexes[dag.Kind(key)] = i
	}
	return indexes
}()

// kindOf gives the one kind that a step sets, or nil.
func kindOf(at place, s *v1alpha1.Step) (found *kind) {
	var all, given []dag.Kind
	for i, k := range kinds {
		all = append(all, k.name)
		if !reflect.ValueOf(s).Elem().Field(stepFields[k.name]).IsNil() {
			given, found = append(given, k.name), &kinds[i]
		}
	}
	switch len(given) {
	case 1:
		return found
	case 0:
		at.refuse("needs exactly one of %s; write one that has no fields as in `count: {}`", list(all))
	default:
		at.refuse("has several kinds (%s); a step needs exactly one, so give each its own step", list(given))
	}
	return nil
}
