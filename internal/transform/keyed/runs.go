package keyed

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

const (
	// frameHeader is the length that precedes each segment in a run.
	frameHeader = 4
	// maxFanIn keeps the heads of the runs in the cache.
	maxFanIn = 512
)

// run is a sorted stretch of a runFile.
type run struct{ start, end int64 }

// runFile holds all of a Sorter's runs, oldest first. It has no name, so that nothing is left of
// it however the process ends.
type runFile struct {
	options *Options
	file    *os.File
	size    int64
	runs    []run
	// longest is the size of the longest segment, which a merge may hold for every run.
	longest int
}

func newRunFile(options *Options) (*runFile, error) {
	dir, err := options.TempDir()
	if err != nil {
		return nil, fmt.Errorf("spilling to disk: %w", err)
	}
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, fmt.Errorf("spilling to disk: %w", err)
	}
	f := &runFile{options: options, file: file}
	if err := os.Remove(file.Name()); err != nil {
		f.close()
		return nil, fmt.Errorf("spilling to disk: %w", err)
	}
	return f, nil
}

func (f *runFile) writeRun(fill func(*Writer) error) error {
	start, w := f.size, NewWriter(f)
	if err := fill(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	if f.size > start {
		f.runs = append(f.runs, run{start, f.size})
	}
	return nil
}

// Append makes the file a block.Writer that has no buckets.
func (f *runFile) Append(_ int, segment []byte) error {
	var header [frameHeader]byte
	binary.LittleEndian.PutUint32(header[:], uint32(len(segment)))
	for _, part := range [][]byte{header[:], segment} {
		if _, err := f.file.Write(part); err != nil {
			return fmt.Errorf("spilling to disk: %w", err)
		}
		f.size += int64(len(part))
		*f.options.Spilled += int64(len(part))
	}
	f.longest = max(f.longest, len(segment))
	return f.options.Canceled()
}

// fanIn is the number of runs that fit in memory side by side.
func (f *runFile) fanIn() int {
	return int(min(max(f.options.Memory/int64(2*max(f.longest, 1)), 2), maxFanIn))
}

// mergePass merges neighbouring runs into a new file, which keeps equal keys in order.
func (f *runFile) mergePass() (*runFile, error) {
	merged, err := newRunFile(f.options)
	if err != nil {
		return nil, err
	}
	for runs := range slices.Chunk(f.runs, f.fanIn()) {
		err := merged.writeRun(func(w *Writer) error {
			return f.merge(runs, func(key, value []byte) error { return w.Add(0, key, value) })
		})
		if err != nil {
			merged.close()
			return nil, err
		}
	}
	return merged, nil
}

func (f *runFile) close() {
	if f != nil {
		_ = f.file.Close() // Nothing in it is needed again.
	}
}

// runReader reads one run.
type runReader struct {
	file *runFile
	// unread starts after the header of the next segment, whose length is ahead.
	unread        run
	ahead         int
	segment, rest []byte
	key, value    []byte
	prefix        uint64
	order         int
}

// next moves to the following entry, and reports whether there is one.
func (c *runReader) next() (bool, error) {
	for len(c.rest) == 0 {
		if c.unread.start == c.unread.end {
			return false, nil
		}
		if err := c.load(); err != nil {
			return false, err
		}
	}
	var size int
	if c.key, c.value, size = splitEntry(c.rest); size == 0 {
		return false, Damaged()
	}
	c.rest, c.prefix = c.rest[size:], keyPrefix(c.key)
	return true, nil
}

// load reads a segment together with the header of the next. The first call reads only a header.
func (c *runReader) load() error {
	length := c.ahead
	size := int(min(int64(length+frameHeader), c.unread.end-c.unread.start))
	if size < length {
		return Damaged()
	}
	if size > len(c.segment) {
		bytePool.Put(c.segment)
		c.segment = bytePool.Get(size)
	}
	if _, err := c.file.file.ReadAt(c.segment[:size], c.unread.start); err != nil {
		return fmt.Errorf("reading back a spill: %w", err)
	}
	c.unread.start += int64(size)
	c.rest = c.segment[min(1, length):length]
	if size == length+frameHeader {
		c.ahead = int(binary.LittleEndian.Uint32(c.segment[length:]))
	}
	return c.file.options.Canceled()
}
