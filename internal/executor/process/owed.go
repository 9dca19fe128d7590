package process

import (
	"bytes"

	"dagjob.dev/dagjob/internal/record"
)

// maxKeptBytes bounds the copy of unanswered input, for a command that reads far ahead of its answers.
const maxKeptBytes = 16 << 20

// Owed is the first line or batch that a persistent command had not answered.
type Owed struct {
	Step string
	// From and To bound its records, which are counted from 0 among those that the task gave the command.
	From, To int64
	// Line is what the command was sent. It is nil for Arrow, and beyond maxKeptBytes.
	Line []byte
}

// Owed lists what the chain's persistent commands have yet to answer. It may be called after Close.
func (c *Chain) Owed() (owed []Owed) {
	for _, inv := range c.invocations {
		if inv.answers != nil && len(inv.answers.sent.runs) > 0 {
			first := inv.answers.sent.first()
			first.Step = inv.Step
			owed = append(owed, first)
		}
	}
	return owed
}

// Started reports whether the first command had any input to start a process for.
func (c *Chain) Started() bool { return c.invocations[0].child != nil }

// sentInput remembers what a persistent command has been sent, until it has answered.
type sentInput struct {
	runs []sentRun
	// text holds the lines of the runs.
	text bytes.Buffer
	// before counts the records before the first run, and answered the answers to that run.
	before   int64
	answered int
}

// sentRun is one batch of records, or several lines of one record each.
type sentRun struct{ answers, records, bytes int }

// expect notes input that calls for some answers.
func (a *answerCounter) expect(answers, records int, lines []byte) {
	s := &a.sent
	if s.text.Len() > maxKeptBytes {
		lines = nil
	}
	a.unanswered += answers
	s.runs = append(s.runs, sentRun{answers, records, len(lines)})
	s.text.Write(lines)
}

func (s *sentInput) settle(answers int) {
	for s.answered += answers; len(s.runs) > 0 && s.answered >= s.runs[0].answers; s.runs = s.runs[1:] {
		run := s.runs[0]
		s.answered, s.before = s.answered-run.answers, s.before+int64(run.records)
		s.text.Next(run.bytes)
	}
}

func (s *sentInput) first() Owed {
	run := s.runs[0]
	owed := Owed{From: s.before + int64(s.answered)}
	owed.To = owed.From + int64(run.records/run.answers)
	for i, rest := 0, s.text.Bytes()[:run.bytes]; i <= s.answered && len(rest) > 0; i++ {
		owed.Line, rest = record.Next(rest)
	}
	return owed
}
