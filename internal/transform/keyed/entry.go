// Package keyed buckets, looks up and sorts key-value entries in bounded memory.
//
// Every shuffle is built from it. Keys compare as bytes, and entries of equal keys always stay in
// the order in which they were added, so that no result depends on when memory ran out.
package keyed

import (
	"encoding/binary"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	// formatVersion begins every segment. It covers the layout of keys and values too. Raise
	// dag.ShuffleFormat with it, so that blocks of another version are computed again and never read.
	formatVersion = 2
	// segmentBytes is where a segment is cut: enough to hide the cost of a read, and little
	// enough for a merge to hold one of every run.
	segmentBytes = 64 << 10
	// shortLength is the first length that takes more than one byte.
	shortLength = 0x80
)

// Visit receives an entry, whose bytes are valid only during the call.
type Visit func(key, value []byte) error

// An entry is the lengths of its key and value as uvarints, then the key and the value.
func appendEntry(dst, key, value []byte) []byte {
	if len(key)|len(value) < shortLength {
		dst = append(dst, byte(len(key)), byte(len(value)))
	} else {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
	}
	return append(append(dst, key...), value...)
}

// splitEntry reads the entry at the start of data. Its size is 0 if it is cut short.
func splitEntry(data []byte) (key, value []byte, size int) {
	if len(data) >= 2 && data[0]|data[1] < shortLength {
		middle := 2 + int(data[0])
		if end := middle + int(data[1]); end <= len(data) {
			return data[2:middle], data[middle:end], end
		}
	}
	var lengths [2]int
	for i := range lengths {
		length, n := binary.Uvarint(data[size:])
		if n <= 0 || length > uint64(len(data)) {
			return nil, nil, 0
		}
		lengths[i], size = int(length), size+n
	}
	middle := size + lengths[0]
	end := middle + lengths[1]
	if end > len(data) {
		return nil, nil, 0
	}
	return data[size:middle], data[middle:end], end
}

// Damaged is the failure for shuffle data that makes no sense.
func Damaged() error { return fault.Errorf(fault.StorageError, "shuffle data is damaged") }

// ReadSegment visits the entries of a segment that a Writer made. They point into the segment.
func ReadSegment(segment []byte, visit Visit) error {
	if len(segment) == 0 {
		return Damaged()
	}
	if segment[0] != formatVersion {
		return fault.Finalf(fault.StorageError, "shuffle data has format version %d, but this release reads only version %d", segment[0], formatVersion)
	}
	for data := segment[1:]; len(data) > 0; {
		key, value, size := splitEntry(data)
		if size == 0 {
			return Damaged()
		}
		if err := visit(key, value); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

// Writer packs entries into segments. A segment ends when it is full or the bucket changes.
type Writer struct {
	out               block.Writer
	bucket            int
	segment, borrowed []byte
	// Entries counts what has been added.
	Entries int64
}

// NewWriter makes a Writer that appends to out.
func NewWriter(out block.Writer) *Writer { return &Writer{out: out} }

// Add files an entry under a bucket.
func (w *Writer) Add(bucket int, key, value []byte) error {
	if err := w.prepare(bucket); err != nil {
		return err
	}
	w.segment = appendEntry(w.segment, key, value)
	return nil
}

func (w *Writer) addEncoded(bucket int, entry []byte) error {
	if err := w.prepare(bucket); err != nil {
		return err
	}
	w.segment = append(w.segment, entry...)
	return nil
}

func (w *Writer) prepare(bucket int) error {
	w.Entries++
	if bucket == w.bucket && w.borrowed != nil && len(w.segment) < segmentBytes {
		return nil
	}
	return w.begin(bucket)
}

func (w *Writer) begin(bucket int) error {
	if w.borrowed == nil {
		w.borrowed = bytePool.Get(2 * segmentBytes)
	} else if err := w.out.Append(w.bucket, w.segment); err != nil {
		return err
	}
	w.bucket, w.segment = bucket, append(w.borrowed[:0], formatVersion)
	return nil
}

// Flush ends the current segment. The Writer stays usable.
func (w *Writer) Flush() error {
	if w.borrowed == nil {
		return nil
	}
	err := w.out.Append(w.bucket, w.segment)
	bytePool.Put(w.borrowed)
	w.segment, w.borrowed = nil, nil
	return err
}
