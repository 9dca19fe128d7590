package plan

import (
	"math"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

// builder holds what every step may refer to, other than steps.
type builder struct {
	params params
	// variables holds the params as NAME=value pairs.
	variables []string
	pools     []string
	hasStore  bool
}

// step fills in all of n.step that does not depend on other steps.
func (b *builder) step(n *node) {
	checkLabel(n.at.field("name"), n.spec.Name)
	if n.step.Kind = kindOf(n.at, n.spec); n.step.Kind == "" {
		return
	}
	b.policy(n.at, n.spec, &n.step)
	b.kind(n.at.field(string(n.step.Kind)), n.spec, &n.step)
	b.width(n.at.field("partitions"), n.spec, &n.step)
	checkInputs(n.at, n.spec, &n.step)
}

func kindOf(at place, s *v1alpha1.Step) dag.Kind {
	var all, given []dag.Kind
	for _, k := range []struct {
		kind dag.Kind
		set  bool
	}{
		{dag.KindRead, s.Read != nil}, {dag.KindList, s.List != nil}, {dag.KindItems, s.Items != nil},
		{dag.KindRange, s.Range != nil}, {dag.KindRun, s.Run != nil}, {dag.KindAggregate, s.Aggregate != nil},
		{dag.KindGroup, s.Group != nil}, {dag.KindSort, s.Sort != nil}, {dag.KindDistinct, s.Distinct != nil},
		{dag.KindJoin, s.Join != nil}, {dag.KindRepartition, s.Repartition != nil}, {dag.KindSave, s.Save != nil},
		{dag.KindCount, s.Count != nil}, {dag.KindTake, s.Take != nil},
	} {
		all = append(all, k.kind)
		if k.set {
			given = append(given, k.kind)
		}
	}
	switch len(given) {
	case 1:
		return given[0]
	case 0:
		at.refuse("needs exactly one of %s; write one that has no fields as in `count: {}`", list(all))
	default:
		at.refuse("has several kinds (%s); a step needs exactly one, so give each its own step", list(given))
	}
	return ""
}

func (b *builder) policy(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Retries = int(optional(at.field("retries"), s.Retries, v1alpha1.DefaultRetries, 0, math.MaxInt32))
	step.Timeout = time.Duration(optional(at.field("timeoutSeconds"), s.TimeoutSeconds, 0, 1, math.MaxInt32)) * time.Second
	step.Checkpoint = s.Checkpoint
	if s.Speculate != nil {
		step.Speculate = new(*s.Speculate)
	}
	if s.Checkpoint && !b.hasStore {
		at.field("checkpoint").refuse("needs spec.store")
	}
	step.Pool = dag.AnyPool
	if s.Pool != "" {
		if step.Pool = slices.Index(b.pools, s.Pool); step.Pool < 0 {
			at.field("pool").refuseName("unknown pool %.63q", s.Pool, b.pools)
		}
	}
}

func (b *builder) kind(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	switch step.Kind {
	case dag.KindRead:
		step.Path, step.Format = b.path(at.field("path"), s.Read.Path), readFormat(at, s.Read)
	case dag.KindList:
		step.Path = b.path(at.field("path"), s.List.Path)
	case dag.KindItems:
		step.Items = b.items(at, s.Items)
	case dag.KindRange:
		step.Start, step.End = b.bounds(at, s.Range)
	case dag.KindRun:
		step.Run = b.run(at, s.Run)
	case dag.KindAggregate:
		step.Key, step.Compute = f.aggregate(s.Aggregate)
	case dag.KindGroup:
		step.Key, step.Order = f.requiredKey(s.Group.Key), f.order(s.Group.Order)
	case dag.KindSort:
		step.Order, step.Limit = f.order(s.Sort.Order), optional(at.field("limit"), s.Sort.Limit, 0, 1, math.MaxInt64)
	case dag.KindDistinct:
		step.Key = f.list("key", s.Distinct.Key)
	case dag.KindJoin:
		step.Key, step.Join = f.join(s.Join)
	case dag.KindRepartition:
		step.Records = b.params.integer(at.field("records"), s.Repartition.Records, 1, math.MaxInt64)
	case dag.KindSave:
		step.Path, step.Format = b.folder(at.field("path"), s.Save.Path), saveFormat(at, s.Save)
		step.PartitionBy, step.Overwrite = f.partitionBy(s.Save), s.Save.Overwrite
	case dag.KindTake:
		step.Limit = optional(at.field("limit"), s.Take.Limit, v1alpha1.DefaultTakeLimit, 1, math.MaxInt64)
	case dag.KindCount:
	}
}

func isSource(kind dag.Kind) bool {
	return kind == dag.KindRead || kind == dag.KindList || kind == dag.KindItems || kind == dag.KindRange
}

func (b *builder) width(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Partitions = int(b.params.integer(at, s.Partitions, 1, dag.MaxPartitions))
	switch {
	case s.Partitions == nil:
	case !isSource(step.Kind) && !step.Kind.Shuffles() && len(s.From) > 0:
		at.refuse("a %s with from has the partitions of its input; put a repartition step before it", step.Kind)
	case step.Records > 0:
		at.refuse("cannot be set together with repartition.records, which decides their number")
	case step.Partitions > 1 && step.Kind == dag.KindAggregate && len(step.Key) == 0:
		at.refuse("an aggregate without a key has one record, in one partition")
	case step.Partitions > 1 && step.Kind == dag.KindSort && step.Limit > 0:
		at.refuse("a sort with a limit has one partition")
	}
}

func checkInputs(at place, s *v1alpha1.Step, step *dag.Step) {
	from := at.field("from")
	switch kind := step.Kind; {
	case step.Finally && kind != dag.KindRun:
		at.refuse("only run steps may be in finally")
	case step.Finally && len(s.From)+len(s.Broadcast) > 0:
		at.refuse("a finally step takes no records, through from or broadcast")
	case isSource(kind) && len(s.From) > 0:
		from.refuse("%s is a source and takes no input; use after to wait for a step", kind)
	case kind == dag.KindJoin && len(s.From) != 2:
		from.refuse("a join needs exactly two steps: [left, right]")
	case !isSource(kind) && kind != dag.KindRun && len(s.From) == 0:
		from.refuse("is required: a %s step needs an input", kind)
	case kind != dag.KindRun && len(s.Broadcast) > 0:
		at.field("broadcast").refuse("is for run steps only")
	case kind == dag.KindRun && step.Run.Persistent && len(s.From) == 0:
		from.refuse("is required: a persistent command only answers input lines")
	}
	seen := names{}
	for i, name := range s.Broadcast {
		seen.once(at.field("broadcast").index(i), name)
	}
}
