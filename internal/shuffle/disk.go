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
	// A block of up to smallBlockBytes shares a pack file with other blocks, because creating and
	// removing a file would take longer than all the rest of a tiny task.
	smallBlockBytes = 64 << 10
	// A pack is closed once it holds packBytes. It can be removed only when all of its blocks are
	// dropped, so this bounds the space that one remaining block can keep in use.
	packBytes = 8 << 20
)

var errNotHeld = errors.New("the executor does not hold the block")

// diskFile holds one large block or many small ones.
type diskFile struct {
	path string
	size int64
	// references counts the blocks in the file, plus one while it is the pack being filled. The file is
	// removed when the count reaches zero.
	references int
	// packNumber is 0 unless the file is a pack.
	packNumber uint64
}

// localBlock says where a block lies on this executor's disk.
type localBlock struct {
	index
	file         *diskFile
	offset, size int64
	attached     attachments
}

// disk holds the blocks of this executor, each under the id of the task that made it.
type disk struct {
	dir string

	mu           sync.Mutex
	blocks       catalog
	filesCreated int
	bytes        int64
	pack         *diskFile
	packWriter   *os.File
}

func (d *disk) createLocked() (*os.File, error) {
	d.filesCreated++
	return os.OpenFile(fmt.Sprintf("%s/%d", d.dir, d.filesCreated), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (d *disk) create() (*os.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.createLocked()
}

// addFile registers a block that has been written to a file of its own.
func (d *disk) addFile(task protocol.TaskID, x index, attached attachments, path string, size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addLocked(task, x, attached, &diskFile{path: path}, size)
}

// addSmall appends a block to the current pack, and starts a new pack when that one is full.
func (d *disk) addSmall(task protocol.TaskID, x index, attached attachments, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pack == nil || d.pack.size >= packBytes {
		file, err := d.createLocked()
		if err != nil {
			return err
		}
		d.closePackLocked()
		d.pack, d.packWriter = &diskFile{path: file.Name(), references: 1, packNumber: uint64(d.filesCreated)}, file
	}
	if _, err := d.packWriter.WriteAt(data, d.pack.size); err != nil {
		return err
	}
	d.addLocked(task, x, attached, d.pack, int64(len(data)))
	return nil
}

func (d *disk) closePackLocked() {
	if d.pack != nil {
		_ = d.packWriter.Close() // If a write was lost, the reader finds a wrong checksum.
		d.releaseLocked(d.pack)
		d.pack = nil
	}
}

func (d *disk) addLocked(task protocol.TaskID, x index, attached attachments, file *diskFile, size int64) {
	file.references++
	d.dropLocked(task)
	d.blocks.put(task, localBlock{index: x, file: file, offset: file.size, size: size, attached: attached})
	file.size += size
	d.bytes += size + attached.bytes()
}

func (d *disk) releaseLocked(file *diskFile) {
	if file.references--; file.references > 0 {
		return
	}
	d.bytes -= file.size
	delete(d.blocks.packs, file.packNumber)
	removeLater(file.path)
}

// removeLater removes a file in the background, because removing a large one takes long enough to delay
// the launch of tasks.
func removeLater(path string) {
	go func() {
		removalMutex.Lock()
		defer removalMutex.Unlock()
		_ = os.Remove(path) // A file that stays is removed with the scratch folder.
	}()
}

// removalMutex makes removals run one at a time. Otherwise thousands of them could each block a
// thread.
var removalMutex sync.Mutex

func (d *disk) find(task protocol.TaskID) *localBlock {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.blocks.get(task)
}

func (d *disk) drop(task protocol.TaskID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dropLocked(task)
}

func (d *disk) dropLocked(task protocol.TaskID) {
	if block := d.blocks.get(task); block != nil {
		d.blocks.delete(task)
		d.releaseLocked(block.file)
		d.bytes -= block.attached.bytes()
		block.attached.remove()
	}
}

// fileOpener opens blocks for reading. It keeps the last files open, because small blocks that are read
// in turn usually lie in the same pack.
type fileOpener struct{ main, attachment lastFile }

func (o *fileOpener) open(block *localBlock) (io.ReaderAt, error) {
	if block == nil {
		return nil, errNotHeld
	}
	file, err := o.main.open(block.file.path)
	if err != nil {
		return nil, err
	}
	section := io.NewSectionReader(file, block.offset, block.size)
	if len(block.attached) == 0 {
		return section, nil
	}
	return &joinedBlock{rest: section, attached: block.attached, opener: o}, nil
}

func (o *fileOpener) close() {
	o.main.close()
	o.attachment.close()
}

// lastFile keeps one file open until another is asked for.
type lastFile struct{ file *os.File }

func (l *lastFile) open(path string) (_ io.ReaderAt, err error) {
	if l.file == nil || l.file.Name() != path {
		l.close()
		l.file, err = os.Open(path)
	}
	return l.file, err
}

func (l *lastFile) close() {
	if l.file != nil {
		_ = l.file.Close() // The file was only read.
	}
	l.file = nil
}
