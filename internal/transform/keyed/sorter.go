package keyed

import (
	"bytes"
	"errors"
)

// pruneItems is how many entries beyond Options.Limit gather before a sort drops them.
const pruneItems = 4096

// Options configures a Sorter.
type Options struct {
	// Memory is the budget in bytes. One entry may pass it.
	Memory int64
	// Limit, if positive, keeps only that many first entries.
	Limit int64
	// TempDir gives the folder to spill to.
	TempDir func() (string, error)
	// Canceled is asked between segments, and its error ends the work.
	Canceled func() error
	// Spilled is increased by the bytes written to disk.
	Spilled *int64
}

// Sorter is a stable external sort. It has at most two files open, whatever the size of the data.
type Sorter struct {
	options Options
	buffer  buffer
	sorted  bool
	file    *runFile
	// cutoff is the key, once pruned, that Limit earlier entries do not exceed.
	cutoff []byte
	pruned bool
}

// NewSorter makes a Sorter, which must be closed.
func NewSorter(options Options) *Sorter {
	return &Sorter{options: options, buffer: newBuffer(options.Memory)}
}

// Add copies an entry. After Each, it needs a Reset first.
func (s *Sorter) Add(key, value []byte) error {
	if s.pruned && bytes.Compare(key, s.cutoff) >= 0 {
		return nil
	}
	s.buffer.push(keyPrefix(key), key, value)
	if limit := s.options.Limit; limit > 0 && int64(len(s.buffer.items)-pruneItems)/2 >= limit {
		s.prune()
	}
	if s.buffer.full() {
		return s.spill()
	}
	return nil
}

// prune drops the items past the limit. Their bytes stay in the arena until the next spill.
func (s *Sorter) prune() {
	b := &s.buffer
	b.sort()
	b.items = b.items[:s.options.Limit]
	var key []byte
	for i := range b.items {
		key, _ = b.entry(b.items[i].at)
		b.items[i].prefix = keyPrefix(key)
	}
	s.cutoff, s.pruned = append(s.cutoff[:0], key...), true
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = newRunFile(&s.options); err != nil {
			return err
		}
	}
	if limit := s.options.Limit; limit > 0 && int64(len(s.buffer.items)) >= limit {
		s.prune()
	} else {
		s.buffer.sort()
	}
	defer s.buffer.clear()
	return s.file.writeRun(func(w *Writer) error {
		return s.buffer.walk(func(_ uint64, entry []byte) error { return w.addEncoded(0, entry) })
	})
}

var errLimitReached = errors.New("limit reached")

// Each visits the entries in order. It may be called more than once.
func (s *Sorter) Each(visit Visit) error {
	left := s.options.Limit
	if left <= 0 {
		return s.each(visit)
	}
	err := s.each(func(key, value []byte) error {
		if left--; left < 0 {
			return errLimitReached
		}
		return visit(key, value)
	})
	if errors.Is(err, errLimitReached) {
		return nil
	}
	return err
}

func (s *Sorter) each(visit Visit) error {
	if err := s.sort(); err != nil {
		return err
	}
	if s.file != nil {
		return s.file.merge(s.file.runs, visit)
	}
	return s.buffer.walk(func(_ uint64, entry []byte) error {
		key, value, _ := splitEntry(entry)
		return visit(key, value)
	})
}

// sort leaves the entries either sorted in memory, or in few enough runs for one merge.
func (s *Sorter) sort() error {
	if s.sorted {
		return nil
	}
	if s.sorted = true; s.file == nil {
		s.buffer.sort()
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.buffer.close()
	for len(s.file.runs) > s.file.fanIn() {
		merged, err := s.file.mergePass()
		if err != nil {
			return err
		}
		s.file.close()
		s.file = merged
	}
	return nil
}

// Reset empties the Sorter for another use.
func (s *Sorter) Reset() {
	s.buffer.clear()
	s.file.close()
	s.file, s.sorted, s.pruned = nil, false, false
}

// Close frees the memory and the file.
func (s *Sorter) Close() {
	s.Reset()
	s.buffer.close()
}
