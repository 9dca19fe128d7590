package shuffle

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"dagjob.dev/dagjob/internal/protocol"
)

const (
	// A block of up to smallBlockBytes shares a pack file with others: creating and removing a
	// file would cost more than all the rest of a tiny task.
	smallBlockBytes = 64 << 10
	// packBytes bounds the space that one needed block keeps from being freed.
	packBytes = 8 << 20
)

var errNotHeld = errors.New("the executor does not hold the block")

// diskFile holds one large block or many small ones.
type diskFile struct {
	path string
	size int64
	// users counts its blocks, and one more for a pack that is still being filled.
	users int
}

// placed is a block on this executor.
type placed struct {
	index
	file         *diskFile
	offset, size int64
}

// disk is the blocks on this executor.
type disk struct {
	dir string

	mu       sync.Mutex
	blocks   map[protocol.TaskID]*placed
	named    int
	bytes    int64
	pack     *diskFile
	packOpen *os.File
}

func (d *disk) createLocked() (*os.File, error) {
	d.named++
	return os.OpenFile(fmt.Sprintf("%s/%d", d.dir, d.named), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (d *disk) create() (*os.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.createLocked()
}

func (d *disk) addFile(task protocol.TaskID, x index, path string, size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addLocked(task, x, &diskFile{path: path}, size)
}

func (d *disk) addSmall(task protocol.TaskID, x index, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pack == nil || d.pack.size >= packBytes {
		file, err := d.createLocked()
		if err != nil {
			return err
		}
		d.closePackLocked()
		d.pack, d.packOpen = &diskFile{path: file.Name(), users: 1}, file
	}
	if _, err := d.packOpen.WriteAt(data, d.pack.size); err != nil {
		return err
	}
	d.addLocked(task, x, d.pack, int64(len(data)))
	return nil
}

func (d *disk) closePackLocked() {
	if d.pack != nil {
		_ = d.packOpen.Close() // a write that was lost shows as a wrong checksum
		d.releaseLocked(d.pack)
		d.pack = nil
	}
}

func (d *disk) addLocked(task protocol.TaskID, x index, file *diskFile, size int64) {
	file.users++
	if old := d.blocks[task]; old != nil {
		d.releaseLocked(old.file)
	}
	d.blocks[task] = &placed{index: x, file: file, offset: file.size, size: size}
	file.size += size
	d.bytes += size
}

func (d *disk) releaseLocked(file *diskFile) {
	if file.users--; file.users > 0 {
		return
	}
	d.bytes -= file.size
	// Removing a large file takes long enough to hold up the launch of tasks.
	go func() {
		removing.Lock()
		defer removing.Unlock()
		_ = os.Remove(file.path) // what stays goes with the scratch folder
	}()
}

// removing keeps thousands of removals from taking a thread each.
var removing sync.Mutex

func (d *disk) find(task protocol.TaskID) *placed {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.blocks[task]
}

func (d *disk) drop(task protocol.TaskID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if block := d.blocks[task]; block != nil {
		delete(d.blocks, task)
		d.releaseLocked(block.file)
	}
}

// opener keeps one file open at a time, as neighbouring small blocks share theirs.
type opener struct {
	of   *diskFile
	file *os.File
}

func (o *opener) open(block *placed) (*io.SectionReader, error) {
	if block == nil {
		return nil, errNotHeld
	}
	if o.of != block.file {
		o.close()
		file, err := os.Open(block.file.path)
		if err != nil {
			return nil, err
		}
		o.of, o.file = block.file, file
	}
	return io.NewSectionReader(o.file, block.offset, block.size), nil
}

func (o *opener) close() {
	if o.file != nil {
		_ = o.file.Close() // it was only read
	}
	*o = opener{}
}
