package transform

import (
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// hashedSink is what the map sides of the hashed kinds share.
type hashedSink struct {
	*Mapper
	buckets int
	scatter *keyed.Scatter
	weight  int64
	// key and value are scratch for the entry being made.
	key, value []byte
}

func newHashedSink(m *Mapper, memory int64) hashedSink {
	return hashedSink{Mapper: m, buckets: m.task.Step.Buckets(), scatter: keyed.NewScatter(m.out, memory)}
}

func (s *hashedSink) put(hash uint64, key, value []byte) error {
	return s.scatter.Add(keyed.Bucket(hash, s.buckets), key, value)
}

func (s *hashedSink) finish() (int64, error) {
	err := s.scatter.Flush()
	s.task.Metrics.ShuffleWriteRecords += s.scatter.Written()
	return s.weight, err
}

func (s *hashedSink) close() { s.scatter.Close() }

// groupSink hashes by the key alone, and leaves the reducer to sort by key and order.
type groupSink struct {
	hashedSink
	records recordPacker
}

func newGroupSink(m *Mapper) sink {
	return &groupSink{newHashedSink(m, m.task.Memory), recordPacker{mapper: m}}
}

func (s *groupSink) add(in *input) error {
	err := s.records.load(in)
	for row := 0; row < in.len && err == nil; row++ {
		err = s.putRecord(in, row, s.value[:0])
	}
	return err
}

// putRecord files a loaded record behind the given start of its value.
func (s *groupSink) putRecord(in *input, row int, value []byte) (err error) {
	if s.key, err = s.appendOrder(s.appendKey(s.key[:0], in, row), s.task.Step.Order, in, row); err != nil {
		return err
	}
	s.value = s.records.append(value, row)
	s.weight += s.records.weigh(s.key, s.value)
	return s.put(s.keys.Hash(s.key, len(s.task.Step.Key)), s.key, s.value)
}
