package staging

import (
	"bufio"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	// maxNameBytes is the longest name on common file systems.
	maxNameBytes = 255
	// maxFolders bounds the folders of one partition. More than that suggests a field that is nearly
	// unique.
	maxFolders = 100_000
	// The sorter holds records in only a quarter of the memory budget, because buffers grow beyond what
	// they hold, and the file that is being written needs memory too.
	heldMemoryDivisor = 4
	minHeldBytes      = 64 << 10
)

// folderSorter groups records by their partitionBy folder, and keeps their order within each folder. When
// the records in memory exceed its limit, it moves them all to one scratch file.
type folderSorter struct {
	fields  *fileformat.FieldTracker
	levels  []string
	folders map[string]*folderRecords
	key     []byte

	held, limit int64
	tempDir     func() (string, error)
	scratch     *os.File
	spilled     int64
}

// folderRecords holds the records of one folder that are still in memory. The earlier ones lie in runs in
// the scratch file. Each run is followed by the offset and length of the folder's previous run, so only
// the last run has to be remembered here, however often the sorter spills.
type folderRecords struct {
	records []byte
	last    run
}

// run is the place in the scratch file of the records that one spill wrote for one folder.
type run struct{ offset, length int64 }

const runLinkBytes = 16

func newFolderSorter(fields []dag.Field, memory int64, tempDir func() (string, error)) *folderSorter {
	return &folderSorter{
		fields: fileformat.NewFieldTracker(fields), levels: layout.FolderNames(fields), folders: map[string]*folderRecords{},
		limit: max(memory/heldMemoryDivisor, minHeldBytes), tempDir: tempDir,
	}
}

func (s *folderSorter) add(batch []byte) error {
	for len(batch) > 0 {
		var next []byte
		next, batch = record.Next(batch)
		if s.fields.JSON() && record.Blank(next) {
			continue
		}
		folder, err := s.folderOf(next)
		if err != nil {
			return err
		}
		folder.records = append(append(folder.records, next...), '\n')
		if s.held += int64(len(next)) + 1; s.held > s.limit {
			if err := s.spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *folderSorter) folderOf(rec []byte) (*folderRecords, error) {
	values, err := s.fields.Extract(rec)
	if err != nil {
		return nil, err
	}
	s.key = s.key[:0]
	for i := range values {
		start := len(s.key)
		s.key = layout.AppendFolder(s.key, s.levels[i], values[i].Text)
		if len(s.key)-start > maxNameBytes {
			return nil, fault.Finalf(fault.LimitExceeded, "partitionBy would make a folder name longer than the limit of %d bytes: %s", maxNameBytes, record.Excerpt(s.key[start:]))
		}
		s.key = append(s.key, '/')
	}
	folder := s.folders[string(s.key)]
	if folder == nil {
		if len(s.folders) == maxFolders {
			return nil, fault.Finalf(fault.LimitExceeded, "partitionBy makes more than the limit of %d folders from one partition: choose fields with fewer values", maxFolders)
		}
		folder = &folderRecords{}
		s.folders[string(s.key)] = folder
	}
	return folder, nil
}

func (s *folderSorter) spill() error {
	if s.scratch == nil {
		dir, err := s.tempDir()
		if err != nil {
			return err
		}
		if s.scratch, err = os.CreateTemp(dir, "folders-"); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(s.scratch, fileBufferBytes)
	var link [runLinkBytes]byte
	for _, folder := range s.folders {
		if len(folder.records) == 0 {
			continue
		}
		binary.LittleEndian.PutUint64(link[:], uint64(folder.last.offset))
		binary.LittleEndian.PutUint64(link[8:], uint64(folder.last.length))
		// Flush reports their errors.
		_, _ = out.Write(folder.records)
		_, _ = out.Write(link[:])
		*folder = folderRecords{last: run{s.spilled, int64(len(folder.records))}}
		s.spilled += folder.last.length + runLinkBytes
	}
	s.held = 0
	return out.Flush()
}

func (s *folderSorter) names() []string { return slices.Sorted(maps.Keys(s.folders)) }

// writeFolder writes a folder's records to a record stream, in their original order, and frees them.
func (s *folderSorter) writeFolder(name string, out io.Writer) error {
	folder := s.folders[name]
	delete(s.folders, name)
	var runs []run
	var link [runLinkBytes]byte
	for r := folder.last; r.length > 0; {
		runs = append(runs, r)
		if _, err := s.scratch.ReadAt(link[:], r.offset+r.length); err != nil {
			return err
		}
		r = run{int64(binary.LittleEndian.Uint64(link[:])), int64(binary.LittleEndian.Uint64(link[8:]))}
	}
	framer := record.NewFramer(out)
	for _, r := range slices.Backward(runs) {
		if _, err := framer.ReadFrom(io.NewSectionReader(s.scratch, r.offset, r.length)); err != nil {
			return err
		}
	}
	_, err := framer.Write(folder.records)
	return err
}

func (s *folderSorter) close() {
	if s.scratch != nil {
		_ = s.scratch.Close()
		_ = os.Remove(s.scratch.Name())
		s.scratch = nil
	}
}
