package staging

import (
	"bufio"
	"context"
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// fileBufferBytes gathers a compressor's small writes. Batches of records are larger, and skip the buffer.
const fileBufferBytes = 64 << 10

// rowEncoder appends a row in the form that a format's files take.
type rowEncoder func(dst []byte, row int) []byte

// parts writes the files of one partition, one at a time.
type parts struct {
	attempt   *commit.Attempt
	name      string
	resources fileformat.Resources
	// open starts a file that takes encoded rows. hidden is that of folderRecords. The encoder sets open,
	// and keepEmpty if a partition without records still gets a file.
	open      func(dst io.Writer, hidden uint64) (io.WriteCloser, error)
	keepEmpty bool
	// sorter is nil without a partitionBy. With one, it holds all records until the end.
	sorter *folderSorter
	// file writes through buffer. It is nil while no file is open.
	file    io.WriteCloser
	buffer  *bufio.Writer
	encoded []byte
}

func newParts(attempt *commit.Attempt, step *dag.Step, partition int, resources fileformat.Resources) *parts {
	p := &parts{attempt: attempt, name: layout.PartName(partition) + layout.Extension(step.Format), resources: resources}
	if len(step.PartitionBy) > 0 {
		p.sorter = newFolderSorter(step.PartitionBy, resources.Memory, resources.TempDir)
	}
	return p
}

// add writes rows to the folders that their keys name, or else to the only file.
func (p *parts) add(rows int, keys []*table.Vector, encode rowEncoder) error {
	if p.sorter != nil {
		return p.sorter.add(rows, keys, encode)
	}
	for row := 0; row < rows; {
		for p.encoded = p.encoded[:0]; row < rows && len(p.encoded) < record.BatchBytes; row++ {
			p.encoded = encode(p.encoded, row)
		}
		if _, err := p.Write(p.encoded); err != nil {
			return err
		}
	}
	return nil
}

// Write adds encoded rows to the only file.
func (p *parts) Write(encoded []byte) (int, error) {
	if err := p.ensureFile(); err != nil {
		return 0, err
	}
	return p.file.Write(encoded)
}

func (p *parts) ensureFile() error {
	if p.file != nil {
		return nil
	}
	return p.beginFile("", 0)
}

// beginFile starts this partition's part in a folder, which is empty or ends with a slash.
func (p *parts) beginFile(folder string, hidden uint64) error {
	staged, err := p.attempt.BeginFile(folder + p.name)
	if err != nil {
		return err
	}
	if p.buffer == nil {
		p.buffer = bufio.NewWriterSize(nil, fileBufferBytes)
	}
	p.buffer.Reset(staged)
	p.file, err = p.open(p.buffer, hidden)
	return err
}

func (p *parts) endFile() error {
	for _, step := range []func() error{p.file.Close, p.buffer.Flush, p.attempt.EndFile} {
		if err := step(); err != nil {
			return err
		}
	}
	p.file = nil
	return nil
}

func (p *parts) finish(ctx context.Context) error {
	switch {
	case p.sorter != nil:
		return p.writeFolders(ctx)
	case p.file == nil && !p.keepEmpty:
		return nil
	}
	if err := p.ensureFile(); err != nil {
		return err
	}
	return p.endFile()
}

func (p *parts) writeFolders(ctx context.Context) error {
	defer p.sorter.close()
	for _, folder := range p.sorter.names() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.beginFile(folder, p.sorter.folders[folder].hidden); err != nil {
			return err
		}
		if err := p.sorter.writeFolder(folder, p.file); err != nil {
			return err
		}
		if err := p.endFile(); err != nil {
			return err
		}
	}
	return nil
}

func (p *parts) spilled() int64 {
	if p.sorter == nil {
		return 0
	}
	return p.sorter.spilled
}

func (p *parts) abort() {
	if p.sorter != nil {
		p.sorter.close()
	}
	p.attempt.Abort()
}
