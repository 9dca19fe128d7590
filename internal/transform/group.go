package transform

import (
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// hashedSink is what the map sides of the hashed kinds share.
type hashedSink struct {
	task    *Task
	codec   *keyCodec
	buckets int
	scatter *keyed.Scatter
	totals  dag.Totals
}

func newHashedSink(t *Task, scatter *keyed.Scatter) hashedSink {
	return hashedSink{task: t, codec: newKeyCodec(t.Step), buckets: t.Step.Buckets(), scatter: scatter}
}

func (s *hashedSink) put(hash uint64, key, value []byte) error {
	s.totals.Weight += weigh(key, value)
	return s.scatter.Add(keyed.Bucket(hash, s.buckets), key, value)
}

func (s *hashedSink) finish() (dag.Totals, error) {
	err := s.scatter.Flush()
	s.task.Metrics.ShuffleWriteRecords += s.scatter.Written()
	return s.totals, err
}

func (s *hashedSink) close() { s.scatter.Close() }

// groupSink hashes by the key alone, and leaves the reducer to sort by key and order.
type groupSink struct{ hashedSink }

func newGroupSink(t *Task, out block.Writer) *groupSink {
	return &groupSink{newHashedSink(t, keyed.NewScatter(out, t.Memory, nil))}
}

func (s *groupSink) add(rec []byte, values []record.Value) error {
	key, value, grouping, err := s.codec.encode(rec, values)
	if err != nil {
		return err
	}
	return s.put(keyed.Hash(grouping), key, value)
}
