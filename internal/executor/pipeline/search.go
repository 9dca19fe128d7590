package pipeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"dagjob.dev/dagjob/internal/executor/process"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// A record that fails alone is tried again after firstPause, and then after twice as long each time.
const firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second

// recordSearch finds the records of one partition on which a persistent command fails.
//
// No answer of a process that failed is ever used, and what it owed is only a hint, since a surplus line may
// have shifted both. Trials give some of the records to a new process each, and drop its answers. The task's
// output then comes from one last pass over all the good records, in the batches that they would have had
// alone, by a process that is seen to exit. So however many records are bad, a good one is answered about twice.
type recordSearch struct {
	*task
	leg share
	// bad is in the order of the partition.
	bad []badRecord
	// trial is the part of the records that the command gets in this pass, or nil for the pass that counts.
	trial *span
	// given counts the records, other than those in bad, that the latest pass came to.
	given int64
	// worked means that the command has answered something in this task.
	worked bool
	// firstFailedAlone means that the task failed before it had more than one record.
	firstFailedAlone bool
}

type badRecord struct {
	// index counts all the records of the partition.
	index int64
	why   *protocol.Failure
}

// span is a half-open range of records. It counts only those that are not known to be bad.
type span struct{ from, to int64 }

// failedPass is a failure that some record may have caused.
type failedPass struct {
	err error
	why *protocol.Failure
	// given holds the records that the command may have seen, and owed those that it was to answer next.
	given, owed span
}

func (s *recordSearch) run() error {
	if s.SetAside != nil {
		s.bad = []badRecord{{0, s.SetAside}}
	}
	failed, err := s.pass(nil)
	if failed != nil && s.given == 1 && len(s.bad) == 0 {
		// The task's own retries try this record alone, and on other executors too.
		s.firstFailedAlone = true
		return failed.err
	}
	for failed != nil {
		var from int64
		if from, err = s.rejectCause(failed); err != nil {
			return err
		}
		if failed = nil; from > 0 {
			failed, err = s.pass(&span{from, math.MaxInt64})
		}
		if failed == nil && err == nil {
			failed, err = s.pass(nil)
		}
	}
	return err
}

// pass streams the leg once. An error is a failure that no record can have caused.
func (s *recordSearch) pass(trial *span) (*failedPass, error) {
	s.trial, s.given = trial, 0
	err := s.streamAfresh(s.leg)
	if err == nil {
		s.worked = s.worked || s.report.Output.Totals.Accepted
		return nil, nil
	}
	first := cmp.Or(trial, &span{}).from
	failed := &failedPass{err: err, why: s.blameOnInput(err), given: span{first, s.given}}
	if failed.why == nil || s.ctx.Err() != nil || s.given <= first {
		return nil, err
	}
	if failed.owed = failed.given; len(s.owed) > 0 {
		owed := &s.owed[0]
		s.worked = s.worked || owed.From > 0
		failed.owed = span{first + owed.From, first + owed.To}
		owed.From, owed.To = s.indexOf(failed.owed.from), s.indexOf(failed.owed.to-1)+1
	}
	return failed, nil
}

// rejectCause adds a record that explains a failure to s.bad, and says where the search may go on. If it
// finds none, it returns that failure, for the scheduler to retry.
func (s *recordSearch) rejectCause(failed *failedPass) (from int64, err error) {
	owed := s.owed
	at, why, err := s.findIn(failed.owed)
	if why == nil && err == nil && failed.owed != failed.given {
		// The command wrote a line as it died, or works ahead of its answers, or failed by chance.
		var again *failedPass
		if again, err = s.pass(&failed.given); again != nil {
			at, why, err = s.findIn(failed.given)
		}
	}
	if err != nil {
		return 0, err
	}
	// A command that answers nothing may be on a broken executor, so the task's retries go first.
	if why == nil || len(s.bad) > 0 && !s.worked && s.Attempt < s.step().Retries {
		s.owed = owed
		return 0, failed.err
	}
	if int64(len(s.bad)) >= s.step().Tolerate.Inputs {
		// The last trial was of this record alone, so the failure will name it.
		return 0, blame(s.step(), tooManyRejects(s.step(), why))
	}
	s.bad = append(s.bad, badRecord{s.indexOf(at), why})
	slices.SortFunc(s.bad, func(a, b badRecord) int { return cmp.Compare(a.index, b.index) })
	return min(at, failed.owed.from), nil
}

// findIn halves a span down to one record. It says why that failed, if it did so alone through all its retries.
func (s *recordSearch) findIn(suspects span) (at int64, why *protocol.Failure, err error) {
	for suspects.to-suspects.from > 1 {
		half := span{suspects.from, suspects.from + (suspects.to-suspects.from)/2}
		switch failed, err := s.pass(&half); {
		case err != nil:
			return 0, nil, err
		case failed != nil:
			suspects = half
		default:
			suspects.from = half.to
		}
	}
	for retries, pause := s.step().Retries, firstPause; ; retries, pause = retries-1, min(2*pause, longestPause) {
		failed, err := s.pass(&suspects)
		if failed == nil {
			return 0, nil, err
		}
		if retries == 0 || failed.why.Final {
			return suspects.from, failed.why, nil
		}
		select {
		case <-time.After(pause):
		case <-s.ctx.Done():
			return 0, nil, s.ctx.Err()
		}
	}
}

// indexOf turns a position in a span into one among all the records.
func (s *recordSearch) indexOf(position int64) int64 {
	for _, bad := range s.bad {
		if bad.index <= position {
			position++
		}
	}
	return position
}

// inTrial reports whether the current pass's output is to be dropped. The search may be nil.
func (s *recordSearch) inTrial() bool { return s != nil && s.trial != nil }

// configure times each answer in place of the task. A task with rejects ends its process, or else a later
// crash would make it run again, and crash more processes.
func (s *recordSearch) configure(command *process.Command) {
	if command.AnswerTimeout, command.Check = s.step().Timeout, process.CheckWhenDue; s.inTrial() || len(s.bad) > 0 {
		command.Check = process.CheckNow
	}
}

// recordFilter gives a command the records of one pass.
type recordFilter struct {
	operator
	search *recordSearch
	wanted span
	// seen counts the records so far, and ahead holds the bad ones after them.
	seen  int64
	ahead []badRecord
	view  table.View
}

func (s *recordSearch) filter(command operator) operator {
	return &recordFilter{operator: command, search: s, wanted: *cmp.Or(s.trial, &span{0, math.MaxInt64}), ahead: s.bad}
}

// divide cuts the next count records into runs. It passes on those that are wanted, and calls text for a bad one.
func (f *recordFilter) divide(count int, pass func(from, to int) error, text func(at int) ([]byte, error)) (err error) {
	s := f.search
	for at := 0; at < count && err == nil; {
		run := int64(count - at)
		if len(f.ahead) > 0 {
			run = min(run, f.ahead[0].index-f.seen)
		}
		switch {
		case s.given >= f.wanted.to:
			return process.ErrEnough
		case run == 0:
			err = f.reject(at, text)
			f.seen, f.ahead, at = f.seen+1, f.ahead[1:], at+1
			continue
		case s.given < f.wanted.from:
			run = min(run, f.wanted.from-s.given)
		default:
			run = min(run, f.wanted.to-s.given)
			err = pass(at, at+int(run))
		}
		f.seen, s.given, at = f.seen+run, s.given+run, at+int(run)
	}
	return err
}

func (f *recordFilter) reject(at int, text func(at int) ([]byte, error)) error {
	if f.search.inTrial() {
		return nil
	}
	input, err := text(at)
	if err != nil {
		return err
	}
	return f.search.reject(input, f.ahead[0].why)
}

func (f *recordFilter) Write(lines []byte) (int, error) {
	count, rest, next := record.Count(lines), lines, 0
	// cut gives some of the lines. Its calls go forward.
	cut := func(from, to int) []byte {
		for ; next < from; next++ {
			_, rest = record.Next(rest)
		}
		start := rest
		if to == count {
			return start
		}
		for ; next < to; next++ {
			_, rest = record.Next(rest)
		}
		return start[:len(start)-len(rest)]
	}
	return len(lines), f.divide(count, func(from, to int) error {
		_, err := f.operator.Write(cut(from, to))
		return err
	}, func(at int) ([]byte, error) {
		line, _ := record.Next(cut(at, at+1))
		return line, nil
	})
}

func (f *recordFilter) WriteRows(batch *table.Batch) error {
	rows := table.FirstRows(batch.Len)
	return f.divide(batch.Len, func(from, to int) error {
		return f.operator.WriteRows(f.view.Rows(batch, rows[from:to]))
	}, func(at int) ([]byte, error) {
		vectors, err := f.view.Rows(batch, rows[at:at+1]).Columns()
		if err != nil {
			return nil, err
		}
		return table.NewRenderer(batch.Schema).Append(nil, vectors, 0), nil
	})
}
