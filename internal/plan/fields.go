package plan

import (
	"cmp"
	"regexp"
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
		order := dag.Order{Field: f.one(at.index(i).field("field"), level.Field), Descending: level.Descending}
		if level.Numeric != nil {
			order.Numeric, order.AsText = *level.Numeric, !*level.Numeric
		}
		all = append(all, order)
	}
	return all
}

// checkOutputNames refuses two output fields of one name.
func (f *fields) checkOutputNames(key []v1alpha1.IntOrString, computes []dag.Compute) {
	members := names{}
	for i, field := range key {
		members.once(f.at.field("key").index(i), field.String())
	}
	for i, compute := range computes {
		members.once(f.at.field("compute").index(i).field("as"), compute.As)
	}
}

// wordStart finds where the second word of an op begins, so that RowNumber is named row_number.
var wordStart = regexp.MustCompile(`(Row|Dense|Count)([A-Z])`)

func (f *fields) compute(at place, op dag.Op, field *v1alpha1.IntOrString, as string, numeric *bool) dag.Compute {
	name := strings.ToLower(wordStart.ReplaceAllString(string(op), "${1}_$2"))
	if field != nil {
		name += "_" + field.String()
	}
	switch numbersRecords := op == dag.OpRowNumber || op == dag.OpRank || op == dag.OpDenseRank; {
	case op == "":
		at.field("op").refuse("is required")
	case numbersRecords && field != nil:
		at.field("field").refuse("is not for %s, which follows the window's order", op)
	case !numbersRecords && op != dag.OpCount && field == nil:
		at.field("field").refuse("is required for %s", op)
	}
	compute := dag.Compute{Op: op, Field: f.one(at.field("field"), field), As: cmp.Or(as, name), Numeric: op != dag.OpCount}
	switch {
	case numeric == nil:
	case op == dag.OpMin || op == dag.OpMax:
		compute.Numeric, compute.AsNumber = *numeric, *numeric
	case *numeric != compute.Numeric:
		at.field("numeric").refuse("is for Min and Max only")
	}
	return compute
}

func (f *fields) join(j *v1alpha1.Join) ([]dag.Field, *dag.Join) {
	key := f.list("key", j.Key)
	switch cross := dag.JoinType(j.Type) == dag.JoinCross; {
	case cross && len(key) > 0:
		f.at.field("key").refuse("is not for a Cross join, which gives every pair")
	case !cross && len(key) == 0 && j.Where == "":
		f.at.field("key").refuse("needs at least one field, unless the join has a where or is of the type Cross")
	}
	join := &dag.Join{
		Type: oneOf(f.at.field("type"), j.Type, dag.JoinInner,
			dag.JoinInner, dag.JoinLeft, dag.JoinRight, dag.JoinFull, dag.JoinSemi, dag.JoinAnti, dag.JoinCross),
		RightKey:    key,
		RightPrefix: j.RightPrefix,
		Numeric:     j.Numeric,
	}
	if len(j.RightKey) > 0 {
		join.RightKey = f.list("rightKey", j.RightKey)
	}
	if len(join.RightKey) != len(key) {
		f.at.field("rightKey").refuse("has %d fields, but key has %d", len(join.RightKey), len(key))
	}
	if j.RightPrefix != "" && len(key) > 0 && !f.named() {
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
