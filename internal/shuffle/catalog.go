package shuffle

import (
	"encoding/binary"

	"dagjob.dev/dagjob/internal/packed"
	"dagjob.dev/dagjob/internal/protocol"
)

// catalog says where each of an executor's blocks lies. It encodes the entries of blocks in packs, of which
// there can be millions, so that each takes about 20 bytes.
type catalog struct {
	large map[protocol.TaskID]*localBlock
	small packed.Map[protocol.TaskID]
	// packs holds, by number, the files of the small blocks.
	packs   map[uint64]*diskFile
	scratch []byte
}

func newCatalog() catalog {
	return catalog{large: map[protocol.TaskID]*localBlock{}, packs: map[uint64]*diskFile{}}
}

func (c *catalog) put(task protocol.TaskID, b localBlock) {
	if b.file.packNumber == 0 || len(b.attached) > 0 {
		c.large[task] = new(b)
		return
	}
	c.packs[b.file.packNumber] = b.file
	record := c.scratch[:0]
	for _, n := range [...]uint64{b.file.packNumber, uint64(b.offset), uint64(b.size), uint64(b.start), uint64(b.segments)} {
		record = binary.AppendUvarint(record, n)
	}
	for _, p := range b.pages {
		record = le.AppendUint64(binary.AppendUvarint(record, uint64(p.FirstBucket)), p.Sum)
	}
	c.small.Put(task, record)
	c.scratch = record
}

// get returns nil if the block is not here.
func (c *catalog) get(task protocol.TaskID) *localBlock {
	record, found := c.small.Get(task)
	if !found {
		return c.large[task]
	}
	next := func() uint64 {
		n, length := binary.Uvarint(record)
		record = record[length:]
		return n
	}
	b := &localBlock{file: c.packs[next()], offset: int64(next()), size: int64(next())}
	b.start, b.segments = int64(next()), int(next())
	for len(record) > 0 {
		bucket := uint32(next())
		b.pages, record = append(b.pages, page{FirstBucket: bucket, Sum: le.Uint64(record)}), record[8:]
	}
	return b
}

func (c *catalog) delete(task protocol.TaskID) {
	delete(c.large, task)
	c.small.Delete(task)
}

// Count is the number of blocks on this executor.
func (m *Manager) Count() int {
	m.disk.mu.Lock()
	defer m.disk.mu.Unlock()
	return len(m.disk.blocks.large) + m.disk.blocks.small.Len()
}

// Empty reports whether a block is known, without a fetch, to have no segments.
func (r *Reader) Empty(partition int) bool {
	return r.blocks[partition-r.first].Holder == protocol.Nowhere
}
