package plan

import (
	"math"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

func (b *builder) aggregate(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Key, step.Compute = f.aggregate(s.Aggregate)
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
	step.Key = f.list("key", s.Distinct.Key)
}

func (b *builder) join(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Key, step.Join = f.join(s.Join)
}

func (b *builder) repartition(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Records = b.params.integer(at.field("records"), s.Repartition.Records, 1, math.MaxInt64)
}
