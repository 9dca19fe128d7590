package plan

import (
	"cmp"
	"strings"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

// maxColumn keeps the padding of a record to its highest named column cheap.
const maxColumn = 1_000_000

// fields converts the fields of one step, which must be all column numbers or all JSON names.
type fields struct {
	at    place
	first *v1alpha1.IntOrString
}

func (f *fields) named() bool { return f.first != nil && f.first.IsString }

// one gives the zero Field for an unset value.
func (f *fields) one(at place, value *v1alpha1.IntOrString) dag.Field {
	if value == nil {
		return dag.Field{}
	}
	if f.first = cmp.Or(f.first, value); value.IsString != f.first.IsString {
		at.refuse("mixes column numbers and JSON names (%.63s and %.63s); a step takes one sort or the other", f.first, value)
	}
	switch {
	case value.IsString && value.Str == "":
		at.refuse("is empty; a field is a column number or a JSON name")
	case !value.IsString && (value.Int < 1 || value.Int > maxColumn):
		at.refuse("is %d; columns count from 1, up to %d", value.Int, maxColumn)
	}
	return dag.Field{Column: int(value.Int), Path: value.Str}
}

func (f *fields) list(name string, values []v1alpha1.IntOrString) []dag.Field {
	at := f.at.field(name)
	at.atMost(len(values), v1alpha1.MaxKeyFields, "fields")
	var all []dag.Field
	for i := range values {
		all = append(all, f.one(at.index(i), &values[i]))
	}
	return all
}

func (f *fields) requiredKey(values []v1alpha1.IntOrString) []dag.Field {
	if len(values) == 0 {
		f.at.field("key").refuse("needs at least one field")
	}
	return f.list("key", values)
}

func (f *fields) order(levels []v1alpha1.Order) []dag.Order {
	at := f.at.field("order")
	at.atMost(len(levels), v1alpha1.MaxOrderFields, "fields")
	var all []dag.Order
	for i, level := range levels {
		all = append(all, dag.Order{Field: f.one(at.index(i).field("field"), level.Field), Numeric: level.Numeric, Descending: level.Descending})
	}
	return all
}

func (f *fields) aggregate(a *v1alpha1.Aggregate) (key []dag.Field, computes []dag.Compute) {
	if len(a.Key)+len(a.Compute) == 0 {
		f.at.refuse("needs a key or something to compute")
	}
	key = f.list("key", a.Key)
	at := f.at.field("compute")
	at.atMost(len(a.Compute), v1alpha1.MaxComputes, "values")
	for i := range a.Compute {
		computes = append(computes, f.compute(at.index(i), &a.Compute[i]))
	}
	if f.named() {
		members := names{}
		for i, field := range a.Key {
			members.once(f.at.field("key").index(i), field.String())
		}
		for i, compute := range computes {
			members.once(at.index(i).field("as"), compute.As)
		}
	}
	return key, computes
}

func (f *fields) compute(at place, c *v1alpha1.Compute) dag.Compute {
	op := oneOf(at.field("op"), c.Op, "", dag.OpCount, dag.OpSum, dag.OpMin, dag.OpMax, dag.OpMean)
	name, numeric := strings.ToLower(c.Op), op != dag.OpCount
	if c.Field != nil {
		name += "_" + c.Field.String()
	}
	switch op {
	case "":
		at.field("op").refuse("is required")
	case dag.OpSum, dag.OpMean, dag.OpMin, dag.OpMax:
		if c.Field == nil {
			at.field("field").refuse("is required for %s", op)
		}
	case dag.OpCount:
	}
	if c.Numeric != nil && *c.Numeric != numeric {
		if numeric = *c.Numeric; op != dag.OpMin && op != dag.OpMax {
			at.field("numeric").refuse("is for Min and Max only")
		}
	}
	return dag.Compute{Op: op, Field: f.one(at.field("field"), c.Field), As: cmp.Or(c.As, name), Numeric: numeric}
}

func (f *fields) join(j *v1alpha1.Join) ([]dag.Field, *dag.Join) {
	key := f.requiredKey(j.Key)
	join := &dag.Join{
		Type: oneOf(f.at.field("type"), j.Type, dag.JoinInner,
			dag.JoinInner, dag.JoinLeft, dag.JoinRight, dag.JoinFull, dag.JoinSemi, dag.JoinAnti),
		RightKey:    key,
		RightPrefix: j.RightPrefix,
	}
	if len(j.RightKey) > 0 {
		join.RightKey = f.list("rightKey", j.RightKey)
	}
	if len(join.RightKey) != len(key) {
		f.at.field("rightKey").refuse("has %d fields, but key has %d", len(join.RightKey), len(key))
	}
	if j.RightPrefix != "" && !f.named() {
		f.at.field("rightPrefix").refuse("is for joins by JSON names; columns have no names")
	}
	return key, join
}

func (f *fields) partitionBy(s *v1alpha1.Save) []dag.Field {
	seen := names{}
	for i, field := range s.PartitionBy {
		seen.once(f.at.field("partitionBy").index(i), field.String())
	}
	return f.list("partitionBy", s.PartitionBy)
}
