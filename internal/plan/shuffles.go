package plan

import (
	"math"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

func (b *builder) aggregate(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	if len(s.Aggregate.Key)+len(s.Aggregate.Compute) == 0 {
		at.refuse("needs a key or something to compute")
	}
	step.Key = f.list("key", s.Aggregate.Key)
	computes := at.field("compute")
	computes.atMost(len(s.Aggregate.Compute), v1alpha1.MaxComputes, "values")
	for i, c := range s.Aggregate.Compute {
		op := oneOf(computes.index(i).field("op"), c.Op, "", dag.OpCount, dag.OpSum, dag.OpMin, dag.OpMax, dag.OpMean,
			dag.OpCountDistinct, dag.OpQuantile, dag.OpStdDev, dag.OpFirst, dag.OpLast, dag.OpList)
		compute := f.compute(computes.index(i), op, c.Field, c.As, c.Numeric)
		compute.At = b.fraction(computes.index(i).field("at"), op, c.At)
		step.Compute = append(step.Compute, compute)
	}
	if f.named() {
		f.checkOutputNames(s.Aggregate.Key, step.Compute)
	}
}

func (b *builder) fraction(at place, op dag.Op, text string) float64 {
	if (op == dag.OpQuantile) != (text != "") {
		at.refuse(`is for Quantile, which needs it, as in at: "0.95"`)
		return 0
	}
	text, ok := b.params.expand(at, text)
	fraction, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if ok && op == dag.OpQuantile && (err != nil || !(fraction >= 0 && fraction <= 1)) {
		at.refuse("%.63q is not a number from 0 to 1", text)
	}
	return fraction
}

func (b *builder) window(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Key, step.Order = f.list("key", s.Window.Key), f.order(s.Window.Order)
	computes := at.field("compute")
	if computes.atMost(len(s.Window.Compute), v1alpha1.MaxComputes, "values"); len(s.Window.Compute) == 0 {
		computes.refuse("needs at least one value")
	}
	for i, c := range s.Window.Compute {
		op := oneOf(computes.index(i).field("op"), c.Op, "", dag.OpRowNumber, dag.OpRank, dag.OpDenseRank, dag.OpLag, dag.OpLead,
			dag.OpCount, dag.OpSum, dag.OpMin, dag.OpMax, dag.OpMean)
		compute, offset := f.compute(computes.index(i), op, c.Field, c.As, c.Numeric), computes.index(i).field("offset")
		if op == dag.OpLag || op == dag.OpLead {
			compute.Offset = int(optional(offset, c.Offset, 1, 1, math.MaxInt32))
		} else if c.Offset != nil {
			offset.refuse("is for Lag and Lead only")
		}
		step.Compute = append(step.Compute, compute)
	}
	if f.first == nil || f.named() {
		f.checkOutputNames(nil, step.Compute)
	}
}

func (b *builder) group(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Key, step.Order = f.requiredKey(s.Group.Key), f.order(s.Group.Order)
}

func (b *builder) sort(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Order, step.Limit = f.order(s.Sort.Order), optional(at.field("limit"), s.Sort.Limit, 0, 1, math.MaxInt64)
}

func (b *builder) distinct(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Key, step.Order = f.list("key", s.Distinct.Key), f.order(s.Distinct.Order)
	if len(step.Order) > 0 && len(step.Key) == 0 {
		at.field("order").refuse("needs a key: without one, the records that distinct chooses among are all alike")
	}
}

func (b *builder) join(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Key, step.Join = f.join(s.Join)
	step.Join.Where = b.condition(at.field("where"), s.Join.Where)
}

func (b *builder) repartition(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Records = b.params.integer(at.field("records"), s.Repartition.Records, 1, math.MaxInt64)
}
