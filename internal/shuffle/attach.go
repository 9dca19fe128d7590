package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"

	"dagjob.dev/dagjob/internal/protocol"
)

// MinAttachedBytes is the least size at which a file is worth attaching. A smaller one fits in a pack.
const MinAttachedBytes = smallBlockBytes

// attachment is a bucket whose segments lie in a file of their own, as they were found. To readers,
// peers and the store, they are bytes of the block like any others.
type attachment struct {
	path string
	// start and end are offsets in the block. outside is the size of this attachment and those before it.
	start, end, outside int64
}

// attachedPath can be worked out by any executor that knows the holder's folder.
func attachedPath(dir string, task protocol.TaskID, bucket int) string {
	return fmt.Sprintf("%s/%d.%d", dir, task, bucket)
}

// Attach moves a file into the task's block as all of a bucket, without copying it. It reads the file
// once for the checksums, in segments of the buffer's size, and shows each to visit. It reports false,
// and does nothing, if the file cannot be moved.
func (w *Writer) Attach(task protocol.TaskID, bucket int, path string, buffer []byte, visit func(segment []byte) error) (bool, error) {
	a := attachment{path: attachedPath(w.disk.dir, task, bucket), start: w.bytes, outside: w.attached.bytes()}
	if os.Rename(path, a.path) != nil {
		return false, nil
	}
	err := ReadPieces(a.path, buffer, func(segment []byte) error {
		w.add(bucket, segment)
		return visit(segment)
	})
	a.end = w.bytes
	a.outside += a.end - a.start
	w.attached = append(w.attached, a)
	return true, err
}

// ReadPieces passes on a file in pieces that fill the buffer, but for the last.
func ReadPieces(path string, buffer []byte, visit func([]byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for {
		n, err := io.ReadFull(file, buffer)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if n > 0 {
			if err := visit(buffer[:n]); err != nil {
				return err
			}
		}
		if n < len(buffer) {
			return nil
		}
	}
}

// attachments is in the order of their offsets.
type attachments []attachment

func (list attachments) bytes() int64 {
	if len(list) == 0 {
		return 0
	}
	return list[len(list)-1].outside
}

func (list attachments) remove() {
	for _, a := range list {
		removeLater(a.path)
	}
}

// joinedBlock reads a block that has attachments. rest holds all its other bytes.
type joinedBlock struct {
	rest     io.ReaderAt
	attached attachments
	opener   *fileOpener
}

func (b *joinedBlock) ReadAt(p []byte, offset int64) (total int, err error) {
	for total < len(p) && err == nil {
		i := sort.Search(len(b.attached), func(i int) bool { return b.attached[i].end > offset })
		from, at, piece := b.rest, offset-b.attached[:i].bytes(), p[total:]
		if i < len(b.attached) {
			a := &b.attached[i]
			limit := a.start
			if offset >= a.start {
				if from, err = b.opener.attachment.open(a.path); err != nil {
					break
				}
				at, limit = offset-a.start, a.end
			}
			piece = piece[:min(int64(len(piece)), limit-offset)]
		}
		var n int
		n, err = from.ReadAt(piece, at)
		total, offset = total+n, offset+int64(n)
	}
	return total, err
}

// AttachedPath says where a bucket would lie if it is attached to its block, and the holder's folder
// is visible here, as it is in a local run. Otherwise it is empty. The caller must verify what it finds.
func (r *Reader) AttachedPath(ctx context.Context, partition, bucket int) string {
	m, at := r.manager, r.blocks[partition-r.first]
	dir := m.disk.dir
	if m.disk.find(at.Task) == nil {
		holder := m.peers.find(protocol.ExecutorID(at.Holder))
		if holder == nil {
			return ""
		}
		holder.locate.Do(func() { holder.dir = m.peers.visibleFolder(ctx, holder) })
		if dir = holder.dir; dir == "" {
			return ""
		}
	}
	return attachedPath(dir, at.Task, bucket)
}

// CountAttached adds a file that was taken from AttachedPath to the task's figures.
func (r *Reader) CountAttached(bytes int64) { r.traffic.bytes.Add(bytes) }

// visibleFolder asks a peer for its folder of blocks. A failure is left for the fetch that follows to report.
func (p *peers) visibleFolder(ctx context.Context, holder *peer) string {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(holder.alive, cancel)()
	conn, err := p.dial(ctx, holder)
	if err != nil {
		return ""
	}
	context.AfterFunc(ctx, conn.closeNow)
	if _, err := conn.Write(le.AppendUint32(nil, folderRequest)); err != nil {
		return ""
	}
	dir, _ := io.ReadAll(io.LimitReader(conn, maxFolderBytes))
	if _, err := os.Stat(string(dir)); err != nil {
		return ""
	}
	return string(dir)
}
