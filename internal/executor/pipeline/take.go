package pipeline

import (
	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// quota picks the first records for a take. It stops one record past maxBytes, which is
// enough to tell that the result is too large.
type quota struct {
	// limit is 0 for all.
	limit, records  int64
	bytes, maxBytes int
}

func (t *task) newQuota() quota { return quota{limit: t.step().Limit, maxBytes: t.plan.ResultBytes()} }

func (q *quota) overflows() bool { return q.bytes > q.maxBytes }

func (q *quota) met() bool { return q.overflows() || q.limit > 0 && q.records == q.limit }

// take gives the start of a batch that is still wanted.
func (q *quota) take(batch []byte) []byte {
	rest := batch
	for len(rest) > 0 && !q.met() {
		var line []byte
		line, rest = record.Next(rest)
		q.records++
		q.bytes += len(line) + 1
	}
	return batch[:len(batch)-len(rest)]
}

// takeSink keeps the first records as lines.
type takeSink struct {
	*cacheSink
	wanted quota
	rows   table.Stream
}

func (t *task) newTakeSink() *takeSink {
	s := &takeSink{cacheSink: t.newCacheSink(), wanted: t.newQuota()}
	s.rows = table.AsLines(s)
	return s
}

func (s *takeSink) WriteRows(batch *table.Batch) error {
	if left := s.wanted.limit - s.wanted.records; left < int64(batch.Len) {
		batch = new(table.View).Rows(batch, table.FirstRows(int(left)))
	}
	return s.rows.WriteRows(batch)
}

func (s *takeSink) Write(batch []byte) (int, error) {
	if _, err := s.cacheSink.Write(s.wanted.take(batch)); err != nil {
		return 0, err
	}
	if s.wanted.met() {
		return len(batch), process.ErrEnough
	}
	return len(batch), nil
}

func (s *takeSink) finish() error {
	err := s.cacheSink.finish()
	if err == nil {
		s.task.noteTaken(s.leg)
	}
	return err
}
