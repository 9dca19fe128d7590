package dag

// The figures here decide which partition a record lands in, so changing one changes results.
const (
	// PartitionWeight is the Totals.Weight that a reducer of unset width aims at.
	PartitionWeight = 16 << 20
	// BroadcastWeight is the most that a join side may weigh and still be read whole by every task.
	BroadcastWeight = 4 << 20
	// AutoBuckets is how finely a map side hashes when the width is not yet known, and so the
	// largest width that is chosen unasked.
	AutoBuckets = 1024
	// A range of unset width gets a partition per integer up to rangeFanOut, so that a short range
	// is a fan-out, and beyond that enough partitions to hold rangeChunk integers each.
	rangeFanOut = 1000
	rangeChunk  = 1 << 20
)

// StaticWidth is the number of partitions of items, a range, or a run without from.
func (s *Step) StaticWidth() int {
	switch {
	case s.Partitions > 0:
		return s.Partitions
	case s.Kind == KindItems:
		return len(s.Items)
	case s.Kind == KindRange && s.End <= s.Start:
		return 0
	case s.Kind == KindRange:
		count := uint64(s.End - s.Start)
		return int(min(max(min(count, rangeFanOut), count/rangeChunk), MaxPartitions))
	default:
		return 1
	}
}

// Guided reports whether a shuffle's reducers follow a RoleBounds stage instead of a hash.
func (s *Step) Guided() bool {
	return s.Kind == KindRepartition || s.Kind == KindGroupFiles || s.Kind == KindSort && s.Limit == 0
}

// Buckets is the number of buckets that the map side of an unguided shuffle writes.
func (s *Step) Buckets() int {
	switch {
	case s.Kind == KindSort, s.Kind != KindDistinct && len(s.Key) == 0:
		return 1
	case s.Partitions > 0:
		return s.Partitions
	default:
		return AutoBuckets
	}
}

// BucketRange is the half-open range of buckets that a reducer of an unguided shuffle reads.
func (s *Step) BucketRange(partition, width int) (lo, hi int) {
	buckets := s.Buckets()
	return partition * buckets / width, (partition + 1) * buckets / width
}

func shuffleLayout(step *Step, sides []Summary) LegLayout {
	if step.Kind == KindJoin && len(step.Key) == 0 {
		return keylessLayout(step.Join.Type, sides)
	}
	if step.Partitions > 0 || step.Buckets() == 1 {
		return LegLayout{Partitions: step.Buckets(), Streamed: NoSide}
	}
	var weight int64
	for _, side := range sides {
		weight += side.Totals.Weight
	}
	width := int(min(max((weight+PartitionWeight-1)/PartitionWeight, 1), AutoBuckets))
	if step.Kind == KindJoin && width > 1 {
		for streamed, side := range sides {
			// Every task reads the small side, which must cost less than shuffling the large one.
			small := sides[1-streamed].Totals.Weight
			if small <= BroadcastWeight && small*int64(side.Partitions) <= side.Totals.Weight && step.Join.Type.canStream(streamed) {
				return LegLayout{Partitions: side.Partitions, Streamed: streamed}
			}
		}
	}
	return LegLayout{Partitions: width, Streamed: NoSide}
}

// keylessLayout pairs each partition of one side with all of the other, where the type allows that.
func keylessLayout(t JoinType, sides []Summary) LegLayout {
	streamed := 0
	if !t.canStream(0) || t.canStream(1) && sides[1].Totals.Weight > sides[0].Totals.Weight {
		streamed = 1
	}
	if !t.canStream(streamed) || sides[streamed].Partitions == 0 {
		return LegLayout{Partitions: 1, Streamed: NoSide}
	}
	return LegLayout{Partitions: sides[streamed].Partitions, Streamed: streamed}
}

// canStream reports whether the other side may be copied to every task: true when none of that
// side's records is written for lacking, or merely having, a match.
func (t JoinType) canStream(side int) bool {
	switch t {
	case JoinInner, JoinCross:
		return true
	case JoinRight:
		return side == 1
	case JoinFull:
		return false
	default:
		return side == 0
	}
}
