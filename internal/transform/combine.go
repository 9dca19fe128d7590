package transform

import (
	"cmp"
	"math"
	"slices"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// combiningSink is the map side of aggregate and distinct, which hold one entry for each key.
type combiningSink struct {
	hashedSink
	// aggregator is nil for distinct.
	aggregator *aggregator
	sketch     weightSketch
}

func keepFirst(older, _ []byte) []byte { return older }

func newCombiningSink(t *Task, memory int64, out block.Writer) *combiningSink {
	s, combine := &combiningSink{}, keepFirst
	if t.Step.Kind == dag.KindAggregate {
		s.aggregator = newAggregator(t.Step)
		combine = s.aggregator.combine
	}
	s.hashedSink = newHashedSink(t, keyed.NewScatter(out, memory, combine))
	return s
}

func (s *combiningSink) add(rec []byte, values []record.Value) (err error) {
	var key, value []byte
	if s.aggregator != nil {
		key = s.codec.encodeKey(values)
		value, err = s.aggregator.start(rec, values)
	} else {
		key, value, _, err = s.codec.encode(rec, values)
	}
	if err != nil {
		return err
	}
	return s.merge(key, value)
}

func (s *combiningSink) merge(key, value []byte) error {
	hash := keyed.Hash(key)
	merged, err := s.scatter.Merge(keyed.Bucket(hash, s.buckets), hash, key, value)
	if !merged {
		s.sketch.add(hash, weigh(key, value))
	}
	return err
}

func (s *combiningSink) finish() (dag.Totals, error) {
	s.totals.Weight = s.sketch.estimate()
	return s.hashedSink.finish()
}

// sketchKeys gives estimates within about 6%.
const sketchKeys = 256

// weightSketch estimates the weight of each key's first entry, summed over the keys, from those
// with the least hashes. Adding a key again changes nothing, so early flushes do not show in it.
type weightSketch struct {
	least []weighedKey
}

type weighedKey struct {
	hash   uint64
	weight int64
}

func (s *weightSketch) add(hash uint64, weight int64) {
	if len(s.least) == sketchKeys && hash >= s.least[sketchKeys-1].hash {
		return
	}
	i, found := slices.BinarySearchFunc(s.least, hash, func(k weighedKey, hash uint64) int { return cmp.Compare(k.hash, hash) })
	if !found {
		s.least = slices.Insert(s.least[:min(len(s.least), sketchKeys-1)], i, weighedKey{hash, weight})
	}
}

func (s *weightSketch) estimate() int64 {
	var sum int64
	for _, key := range s.least {
		sum += key.weight
	}
	if len(s.least) < sketchKeys {
		return sum
	}
	return int64(float64(sum) * (math.MaxUint64 / float64(s.least[sketchKeys-1].hash)))
}
