// Package history keeps what outlives a run: a capped summary of its state, and its event log.
package history

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"dagjob.dev/dagjob/internal/listener/runstate"
)

const (
	// SummaryVersion is the format that Encode writes, and the newest that Decode reads.
	SummaryVersion = 1
	// MaxSummaryBytes is only half of what a ConfigMap may hold, because etcd also keeps the earlier
	// revisions for a while.
	MaxSummaryBytes = 512 << 10
	// maxPlainBytes bounds a summary after decompression. The bound is needed because the namespace's users
	// can rewrite the ConfigMap.
	maxPlainBytes = 4 << 20
	// maxItems bounds the number of JSON members and elements in a summary, since each may take hundreds of
	// bytes once decoded.
	maxItems = 200_000
)

type summary struct {
	Version int             `json:"version"`
	State   *runstate.State `json:"state"`
}

// detail says how many items of each kind a summary keeps.
type detail struct {
	tasks, executors, attempts int
	// These limits are in bytes. They apply to all logs together, to one log, to one message and to the
	// spec.
	logs, log, message, spec int
}

// details are tried in turn until one fits. The first nearly always does.
var details = []detail{
	{tasks: 4000, executors: 1000, attempts: 32, logs: 1 << 20, log: 64 << 10, message: 4 << 10, spec: 256 << 10},
	{tasks: 1000, executors: 500, attempts: 8, logs: 256 << 10, log: 16 << 10, message: 1 << 10, spec: 128 << 10},
	{tasks: 100, executors: 100, attempts: 2, logs: 64 << 10, log: 8 << 10, message: 256, spec: 32 << 10},
	{tasks: 10, executors: 10, attempts: 1, logs: 16 << 10, log: 4 << 10, message: 64, spec: 1 << 10},
}

// Encode packs a checkpoint into at most MaxSummaryBytes. Jobs and stages keep their totals. As many tasks
// and logs are kept as fit, and failed ones are preferred.
func Encode(s *runstate.State) ([]byte, error) {
	for _, d := range details {
		plain, err := json.Marshal(summary{Version: SummaryVersion, State: d.trim(*s)})
		if err != nil {
			return nil, fmt.Errorf("encode the history: %w", err)
		}
		if oversized(plain) {
			continue
		}
		if packed, err := compress(plain); err != nil || len(packed) <= MaxSummaryBytes {
			return packed, err
		}
	}
	return nil, fmt.Errorf("the stages alone take more than the history's %d KiB", MaxSummaryBytes>>10)
}

// oversized reports whether the JSON exceeds maxPlainBytes or maxItems. It estimates the items by counting
// commas. Commas within strings count too, which only makes the check stricter.
func oversized(plain []byte) bool {
	return len(plain) > maxPlainBytes || bytes.Count(plain, []byte(",")) > maxItems
}

func compress(plain []byte) ([]byte, error) {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

// Decode is the inverse of Encode.
func Decode(packed []byte) (*runstate.State, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("the history is damaged: %w", err)
	}
	plain, err := io.ReadAll(io.LimitReader(r, maxPlainBytes+1))
	if err == nil && oversized(plain) {
		err = errors.New("it unpacks to more than is ever written")
	}
	var s summary
	if err == nil {
		err = json.Unmarshal(plain, &s)
	}
	switch {
	case s.Version > SummaryVersion:
		return nil, fmt.Errorf("the history has format version %d, and this program reads up to %d: %w",
			s.Version, SummaryVersion, ErrNewer)
	case err != nil:
		return nil, fmt.Errorf("the history is damaged: %w", err)
	case s.State == nil:
		return nil, errors.New("the history is damaged: it holds no state")
	}
	return s.State, nil
}

// ErrNewer marks a summary that a later release wrote.
var ErrNewer = errors.New("upgrade it")

// trim returns the state cut down to this detail. It copies whatever it changes, since s shares memory with
// the caller's state.
func (d detail) trim(s runstate.State) *runstate.State {
	s.Environment.Spec = runstate.Clip(s.Environment.Spec, d.spec)
	if len(s.Environment.Spec) > d.spec {
		// The spec includes the params, so if it was too large they may be too.
		s.Environment.Params = clipValues(s.Environment.Params, d.message)
	}
	s.Jobs = slices.Clone(s.Jobs)
	for i := range s.Jobs {
		s.Jobs[i].Message = runstate.Clip(s.Jobs[i].Message, d.message)
	}
	s.Stages, s.Logs = d.trimStages(s.Stages), d.trimLogs(s.Logs)
	for len(s.Executors) > d.executors {
		s.Forgotten.Executors++
		s.Forgotten.Add(&s.Executors[0].Totals)
		s.Executors = s.Executors[1:]
	}
	s.Datasets, s.Holders = slices.Clone(s.Datasets), nil
	for i := range s.Datasets {
		// Holdings can number stages times executors, so only some are kept. The scheduler posts them again
		// after a restart.
		holdings := s.Datasets[i].Holdings
		s.Datasets[i].Holdings = holdings[:min(len(holdings), 1+d.executors/len(s.Datasets))]
	}
	return &s
}

func clipValues(values map[string]string, limit int) map[string]string {
	clipped := make(map[string]string, len(values))
	for name, value := range values {
		clipped[name] = runstate.Clip(value, limit)
	}
	return clipped
}

func (d detail) trimStages(stages []runstate.Stage) []runstate.Stage {
	stages = runstate.CloneStages(stages)
	for s := range stages {
		attempts := stages[s].Attempts
		stages[s].Attempts = attempts[max(0, len(attempts)-d.attempts):]
	}
	runstate.Thin(stages, d.tasks)
	for s := range stages {
		for a := range stages[s].Attempts {
			attempt := &stages[s].Attempts[a]
			attempt.Message = runstate.Clip(attempt.Message, d.message)
			failures := slices.Clone(attempt.Tasks.Failures)
			for i := range failures {
				if f := failures[i].Failure; f != nil {
					failures[i].Failure = &runstate.Failure{Result: f.Result, Reason: f.Reason, Message: runstate.Clip(f.Message, d.message)}
				}
			}
			attempt.Tasks.Failures = failures
		}
	}
	return stages
}

func (d detail) trimLogs(logs []runstate.TaskLog) (kept []runstate.TaskLog) {
	// entryBytes is about what the JSON around a log takes.
	const entryBytes = 200
	logs = slices.Clone(logs)
	slices.SortFunc(logs, func(a, b runstate.TaskLog) int { return b.ComparePriority(&a) })
	room := d.logs
	for _, log := range logs {
		log = log.Tail(d.log)
		log.Message = runstate.Clip(log.Message, d.message)
		if room -= entryBytes + len(log.Text) + len(log.Message); room < 0 {
			break
		}
		kept = append(kept, log)
	}
	return kept
}
