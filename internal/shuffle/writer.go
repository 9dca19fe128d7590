package shuffle

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"dagjob.dev/dagjob/internal/protocol"
)

// writeBufferBytes gathers small segments into writes of a size that the kernel handles well.
const writeBufferBytes = 256 << 10

var writeBuffers = sync.Pool{New: func() any { return new([writeBufferBytes]byte) }}

// Writer writes one block. The caller must Close it, also after Finish.
type Writer struct {
	disk *disk
	segmentList
	pooled *[writeBufferBytes]byte
	buffer []byte
	// file is nil until the first write to disk. A block that stays small goes into a pack and never
	// gets one.
	file     *os.File
	attached attachments
}

// NewWriter starts a block on this executor.
func (m *Manager) NewWriter() *Writer { return &Writer{disk: &m.disk} }

// Append implements block.Writer.
func (w *Writer) Append(bucket int, segment []byte) error {
	if bucket < 0 || bucket >= AllBuckets || len(segment) > maxSegmentBytes {
		return fmt.Errorf("a block cannot hold %d bytes in bucket %d", len(segment), bucket)
	}
	if w.pooled == nil {
		w.pooled, _ = writeBuffers.Get().(*[writeBufferBytes]byte)
		w.buffer = w.pooled[:0]
	}
	w.add(bucket, segment)
	large := len(segment) >= writeBufferBytes/2
	if large || len(w.buffer)+len(segment) > writeBufferBytes {
		if err := w.write(w.buffer); err != nil {
			return err
		}
		w.buffer = w.buffer[:0]
	}
	if large {
		return w.write(segment)
	}
	w.buffer = append(w.buffer, segment...)
	return nil
}

func (w *Writer) write(data []byte) (err error) {
	if w.file == nil {
		w.file, err = w.disk.create()
	}
	if err == nil && len(data) > 0 {
		_, err = w.file.Write(data)
	}
	return err
}

// Finish sets output.Bytes and makes the block readable under output.Task. A block of no bytes is not
// kept, because no task ever fetches it.
func (w *Writer) Finish(output *protocol.Output) error {
	if output.Bytes = w.bytes; w.bytes == 0 {
		return nil
	}
	rest, x, err := w.appendIndexAndTrailer(w.buffer, output)
	if err != nil {
		return err
	}
	if w.file == nil && len(rest) <= smallBlockBytes {
		if err = w.disk.addSmall(output.Task, x, w.attached, rest); err == nil {
			w.attached = nil
		}
		return err
	}
	if err := errors.Join(w.write(rest), w.closeFile()); err != nil {
		return err
	}
	w.disk.addFile(output.Task, x, w.attached, w.file.Name(), w.bytes-w.attached.bytes()+int64(len(rest)-len(w.buffer)))
	w.file, w.attached = nil, nil
	return nil
}

func (w *Writer) closeFile() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}

// Close discards the block, unless it was finished.
func (w *Writer) Close() {
	if w.file != nil {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name()) // A file that stays is removed with the scratch folder.
	}
	w.attached.remove()
	if w.pooled != nil {
		writeBuffers.Put(w.pooled)
	}
	*w = Writer{}
}
