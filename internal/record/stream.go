// Package record frames bytes into records and takes fields and numbers out of them.
//
// A record stream is an io.Writer where every Write holds whole records, each ending in '\n',
// and the callee keeps no reference to the bytes.
package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// BatchBytes is the usual size of a Write in a record stream: large enough to hide the cost of a
// call, small enough to stay in a core's cache.
const BatchBytes = 256 << 10

// excerptBytes is how much of a record an error shows.
const excerptBytes = 200

// valueExcerptBytes is enough to know a value by, and little enough to give away no record.
const valueExcerptBytes = 40

var batches = sync.Pool{New: func() any { return new([2 * BatchBytes]byte) }}

// batch is a buffer that is borrowed on first use, so that a tiny task allocates none.
type batch struct {
	data     []byte
	borrowed *[2 * BatchBytes]byte
}

func (b *batch) borrow() {
	if b.borrowed == nil {
		b.borrowed, _ = batches.Get().(*[2 * BatchBytes]byte)
		b.data = b.borrowed[:0]
	}
}

func (b *batch) release() {
	if b.borrowed != nil {
		batches.Put(b.borrowed)
	}
	*b = batch{}
}

// Batcher gathers single records into the Writes of a record stream.
type Batcher struct {
	dst io.Writer
	batch
}

// NewBatcher makes a Batcher that writes to dst.
func NewBatcher(dst io.Writer) *Batcher { return &Batcher{dst: dst} }

// Add copies one record, given without its line end.
func (b *Batcher) Add(record []byte) error {
	return b.End(append(b.Begin(), record...))
}

// Begin returns a buffer to append one record to, in place. Pass the result to End, or drop it.
func (b *Batcher) Begin() []byte {
	if b.borrowed == nil {
		b.borrow()
	}
	return b.data
}

// End takes the buffer from Begin with one record appended, without its line end.
func (b *Batcher) End(buffer []byte) error {
	if len(buffer)-len(b.data) > dag.MaxRecordBytes {
		return TooLong(buffer[len(b.data):])
	}
	b.data = append(buffer, '\n')
	return b.flushIfFull()
}

// AddBatch copies whole records, each with its line end.
func (b *Batcher) AddBatch(records []byte) error {
	b.data = append(b.Begin(), records...)
	return b.flushIfFull()
}

func (b *Batcher) flushIfFull() error {
	if len(b.data) < BatchBytes {
		return nil
	}
	return b.Flush()
}

// Flush writes what has been added. The Batcher stays usable.
func (b *Batcher) Flush() error {
	defer b.release()
	if len(b.data) == 0 {
		return nil
	}
	_, err := b.dst.Write(b.data)
	return err
}

// Framer turns arbitrary chunks of bytes into a record stream. It holds back only an unfinished line.
type Framer struct {
	dst  io.Writer
	rest []byte
}

// NewFramer makes a Framer that writes to dst.
func NewFramer(dst io.Writer) *Framer { return &Framer{dst: dst} }

// Write passes on the records that chunk completes.
func (f *Framer) Write(chunk []byte) (int, error) {
	for done := 0; done < len(chunk); done += BatchBytes {
		if err := f.frame(chunk[done:min(done+BatchBytes, len(chunk))]); err != nil {
			return done, err
		}
	}
	return len(chunk), nil
}

func (f *Framer) frame(chunk []byte) error {
	if len(f.rest) > 0 {
		line, after, ended := bytes.Cut(chunk, []byte{'\n'})
		if len(f.rest)+len(line) > dag.MaxRecordBytes {
			return TooLong(f.rest)
		}
		f.rest, chunk = append(f.rest, line...), after
		if !ended {
			return nil
		}
		if err := f.endLine(); err != nil {
			return err
		}
	}
	whole := bytes.LastIndexByte(chunk, '\n') + 1
	f.rest = append(f.rest, chunk[whole:]...)
	if whole == 0 {
		return nil
	}
	_, err := f.dst.Write(chunk[:whole])
	return err
}

func (f *Framer) endLine() error {
	line := append(f.rest, '\n')
	f.rest = line[:0]
	if cap(line) > BatchBytes {
		f.rest = nil
	}
	_, err := f.dst.Write(line)
	return err
}

// ReadFrom frames all of src. It does not end an unterminated last line: Close does.
func (f *Framer) ReadFrom(src io.Reader) (int64, error) {
	var buffer batch
	buffer.borrow()
	defer buffer.release()
	var total int64
	for {
		// A short unfinished line goes in front of the next read, which saves it a Write of its own.
		carried := 0
		if len(f.rest) < BatchBytes/2 {
			carried = copy(buffer.borrowed[:], f.rest)
			f.rest = f.rest[:0]
		}
		n, readErr := src.Read(buffer.borrowed[carried:BatchBytes])
		total += int64(n)
		if err := f.frame(buffer.borrowed[:carried+n]); err != nil {
			return total, err
		}
		if errors.Is(readErr, io.EOF) {
			return total, nil
		}
		if readErr != nil {
			return total, readErr
		}
	}
}

// Close ends an unterminated last line. It leaves dst open, and the Framer ready for more input.
func (f *Framer) Close() error {
	if len(f.rest) == 0 {
		return nil
	}
	return f.endLine()
}

// Next splits the first record, without its line end, from a batch of a record stream.
func Next(batch []byte) (record, rest []byte) {
	end := bytes.IndexByte(batch, '\n')
	if end < 0 {
		return batch, nil
	}
	return batch[:end], batch[end+1:]
}

// Count is the number of records in a batch of a record stream.
func Count(batch []byte) int { return bytes.Count(batch, []byte{'\n'}) }

// TooLong is the failure for a record, of which start is the beginning, that is over the limit.
func TooLong(start []byte) error {
	return fault.Finalf(fault.LimitExceeded, "a record is longer than the limit of %d MiB: %s", dag.MaxRecordBytes>>20, Excerpt(start))
}

// ValueExcerpt quotes the start of one value for an error message.
func ValueExcerpt(value []byte) string {
	if len(value) > valueExcerptBytes {
		return fmt.Sprintf("%#q...", value[:valueExcerptBytes])
	}
	return fmt.Sprintf("%#q", value)
}

// Excerpt quotes the start of a record for an error message.
func Excerpt(record []byte) string {
	if len(record) > excerptBytes {
		return fmt.Sprintf("%#q...", record[:excerptBytes])
	}
	return fmt.Sprintf("%#q", record)
}
