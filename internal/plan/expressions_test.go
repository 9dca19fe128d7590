package plan_test

import (
	"reflect"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/plan"
)

func selecting(members string) string {
	return "params: {FROM: '2024-01-31', RATE: '2', OTHER: x}, " + between("from: [in], select: {"+members+"}")
}

func TestBadExpressionsAreRefusedWithTheirPlace(t *testing.T) {
	for _, c := range []struct{ spec, want string }{
		{selecting(""), `spec.steps[1].select (step "s"): needs where, fields or both`},
		{selecting("where: a > and b"), "spec.steps[1].select.where (step \"s\"): expected a value, not `and`; a field of that name needs double quotes (at character 5: a > >>> and b)"},
		{selecting(`fields: "a, uper(b)"`), `select.fields (step "s"): there is no function "uper"; did you mean "upper"? (at character 4`},
		{selecting("where: day > $(FORM)"), `did you mean "FROM"?`},
		{selecting("where: day > '$(FROM)'"), "cannot stand inside quotes"},
		{selecting("where: day > date $(OTHER)"), `"x" is not a valid Date`},
		{between("from: [in, in], join: {key: [id], where: a <}"), `spec.steps[1].join.where (step "s"): expected a value`},
	} {
		_, err := plan.Build(spec(t, c.spec))
		expect(t, c.spec, err, c.want)
	}
}

func TestSelectKeepsWhatItNames(t *testing.T) {
	got := build(t, selecting(`where: "day >= $(FROM) and u.id > 0", fields: "*, u.id, $2 * $(RATE) as n"`)).Steps[1].Select
	if want := []dag.Field{{Path: "day"}, {Path: "u.id"}, {Column: 2}}; !reflect.DeepEqual(got.Reads, want) {
		t.Errorf("reads %v", got.Reads)
	}
	if !reflect.DeepEqual(got.Where.Params, map[string]string{"FROM": "2024-01-31"}) || !reflect.DeepEqual(got.Fields.Params, map[string]string{"RATE": "2"}) {
		t.Errorf("params %v and %v", got.Where.Params, got.Fields.Params)
	}
}
