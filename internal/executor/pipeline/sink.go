package pipeline

import (
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/staging"
	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/shuffle"
	"dagjob.dev/dagjob/internal/transform"
)

// The buckets of a RoleCache or RoleTake block. A segment of records holds whole ones.
const (
	recordsBucket = iota
	filesBucket
)

// sink is the record stream at the end of a leg.
type sink interface {
	io.Writer
	// finish completes the task's Output. outputs is a folder of files to keep too, or empty.
	finish(outputs string) error
	// close discards what was not finished.
	close()
}

// projectingSink is a sink that may need only some fields of its records.
type projectingSink interface {
	// project gives another way in, or nil.
	project() record.Projection
}

func (t *task) openSink() (sink, error) {
	switch t.stage.Role {
	case dag.RoleMap:
		s := &mapSink{task: t, writer: t.runner.config.Blocks.NewWriter()}
		s.mapper = transform.NewMapper(t.transformTask(t.step(), t.Partition, t.Inputs.Layout.Partitions()), t.stage.Side, s.writer)
		return s, nil
	case dag.RoleCache:
		return t.newCacheSink(), nil
	case dag.RoleTake:
		return &takeSink{cacheSink: t.newCacheSink(), wanted: newQuota(t.step())}, nil
	case dag.RoleSave:
		resources := fileformat.Resources{Memory: t.memory(), TempDir: t.tempDir}
		writer, err := staging.NewWriter(t.ctx, t.save(t.stage), nil, t.Partition, t.ID, resources, &t.report.Metrics)
		return &saveSink{task: t, writer: writer}, err
	default:
		return countSink{t}, nil
	}
}

type countSink struct{ task *task }

func (s countSink) Write(batch []byte) (int, error) {
	return len(batch), s.WriteColumns(nil, record.Count(batch))
}

func (s countSink) WriteColumns(_ []record.Column, rows int) error {
	s.task.report.Output.Totals.Records += int64(rows)
	s.task.report.Metrics.OutputRecords += int64(rows)
	return nil
}

func (s countSink) project() record.Projection { return s }

func (countSink) Fields() []dag.Field { return nil }
func (countSink) Settle() error       { return nil }
func (countSink) finish(string) error { return nil }
func (countSink) close()              {}

type saveSink struct {
	task     *task
	writer   *staging.Writer
	finished bool
}

func (s *saveSink) Write(batch []byte) (int, error) {
	s.task.report.Output.Totals.Records += int64(record.Count(batch))
	return s.writer.Write(batch)
}

func (s *saveSink) finish(string) error {
	err := s.writer.Finish()
	s.finished = err == nil
	return err
}

func (s *saveSink) close() {
	if !s.finished {
		s.writer.Abort()
	}
}

type mapSink struct {
	task   *task
	writer *shuffle.Writer
	mapper transform.Mapper
	// digest is of the records, as the block's bytes depend on when the mapper spilled.
	digest xxh3.Hasher
}

func (s *mapSink) Write(batch []byte) (int, error) {
	_, _ = s.digest.Write(batch) // hashing cannot fail
	return s.mapper.Write(batch)
}

// project lets rows pass the digest by, so that takes in the digest of the file list instead, which
// pins every file.
func (s *mapSink) project() record.Projection {
	projection, ok := s.mapper.(record.Projection)
	if ok {
		_, _ = s.digest.Write(binary.LittleEndian.AppendUint64(nil, s.task.Input))
	}
	return projection
}

func (s *mapSink) finish(string) (err error) {
	output := &s.task.report.Output
	if output.Totals, err = s.mapper.Finish(); err != nil {
		return err
	}
	output.Digest = s.digest.Sum64()
	return s.task.publish(s.writer)
}

func (s *mapSink) close() {
	s.mapper.Close()
	s.writer.Close()
}

type cacheSink struct {
	task   *task
	writer *shuffle.Writer
	digest xxh3.Hasher
	// gathered joins the small batches of a command, which would make as many segments.
	gathered []byte
}

// minSegmentBytes keeps a block's index a small fraction of its records.
const minSegmentBytes = 32 << 10

func (t *task) newCacheSink() *cacheSink {
	return &cacheSink{task: t, writer: t.runner.config.Blocks.NewWriter()}
}

func (s *cacheSink) Write(batch []byte) (int, error) {
	_, _ = s.digest.Write(batch) // hashing cannot fail
	s.task.report.Output.Totals.Records += int64(record.Count(batch))
	if len(batch) < minSegmentBytes {
		if s.gathered = append(s.gathered, batch...); len(s.gathered) < minSegmentBytes {
			return len(batch), nil
		}
		return len(batch), s.flush()
	}
	if err := s.flush(); err != nil {
		return 0, err
	}
	return len(batch), s.writer.Append(recordsBucket, batch)
}

func (s *cacheSink) flush() error {
	segment := s.gathered
	if s.gathered = s.gathered[:0]; len(segment) == 0 {
		return nil
	}
	return s.writer.Append(recordsBucket, segment)
}

func (s *cacheSink) finish(outputs string) error {
	if err := s.flush(); err != nil {
		return err
	}
	report := &s.task.report
	report.Output.Digest = s.digest.Sum64()
	report.Metrics.ShuffleWriteRecords = report.Output.Totals.Records
	if outputs != "" {
		files := &digestingWriter{to: s.writer}
		if err := packFiles(s.task.ctx, outputs, files); err != nil {
			return err
		}
		report.Output.Digest ^= files.sum()
	}
	return s.task.publish(s.writer)
}

func (s *cacheSink) close() { s.writer.Close() }

// quota picks the first records for a take. It stops one record past dag.MaxResultBytes, which is
// enough to tell that the result is too large.
type quota struct {
	// limit is 0 for all.
	limit, records int64
	bytes          int
}

func newQuota(step *dag.Step) quota { return quota{limit: step.Limit} }

func (q *quota) overflows() bool { return q.bytes > dag.MaxResultBytes }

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

type takeSink struct {
	*cacheSink
	wanted quota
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
