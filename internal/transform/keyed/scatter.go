package keyed

import "dagjob.dev/dagjob/internal/block"

// scatterMemory is the most that a Scatter uses. More would give longer
// segments, but gather them from beyond the cache.
const scatterMemory = 32 << 20

// Scatter files entries under buckets, however many, and writes them in bucket order each time
// that its memory fills.
type Scatter struct {
	buffer buffer
	out    *Writer
}

// NewScatter makes a Scatter.
func NewScatter(out block.Writer, memory int64) *Scatter {
	return &Scatter{buffer: newBuffer(min(memory, scatterMemory)), out: NewWriter(out)}
}

// bucketPrefix sorts as a key that has ended, so that the sort never looks at the real key.
func bucketPrefix(bucket int) uint64 { return uint64(bucket) << 8 }

// Add copies an entry.
func (s *Scatter) Add(bucket int, key, value []byte) error {
	s.buffer.push(bucketPrefix(bucket), key, value)
	if s.buffer.full() {
		return s.Flush()
	}
	return nil
}

// Flush writes all that is held.
func (s *Scatter) Flush() error {
	s.buffer.sort()
	err := s.buffer.walk(func(prefix uint64, entry []byte) error { return s.out.addEncoded(int(prefix>>8), entry) })
	s.buffer.clear()
	if err != nil {
		return err
	}
	return s.out.Flush()
}

// Written counts the entries flushed so far.
func (s *Scatter) Written() int64 { return s.out.Entries }

// Close frees the memory.
func (s *Scatter) Close() { s.buffer.close() }
