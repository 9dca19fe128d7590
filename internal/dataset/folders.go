package dataset

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	// nullFolderValue is what Hive, Spark and DuckDB read as null.
	nullFolderValue = "__HIVE_DEFAULT_PARTITION__"
	// escapedCharacters are Hive's, and those that Windows shares refuse.
	escapedCharacters = "\"#%'*/:=?\\{}[]^<>|"
	// maxNameBytes is the longest name on common file systems.
	maxNameBytes = 255
	// maxFolders bounds the folders of one partition. More means a field that is nearly unique.
	maxFolders = 100_000
	// Records are held in a quarter of the budget: buffers grow past what they hold, and the file
	// being written needs room too.
	heldShare    = 4
	minHeldBytes = 64 << 10
)

// appendEscaped percent-encodes what could leave a folder, or trouble a file system.
func appendEscaped(dst, text []byte) []byte {
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		if r < ' ' || r == 0x7f || r == utf8.RuneError && n == 1 || r < utf8.RuneSelf && strings.IndexByte(escapedCharacters, text[0]) >= 0 {
			dst = fmt.Appendf(dst, "%%%02X", text[0])
		} else {
			dst = append(dst, text[:n]...)
		}
		text = text[n:]
	}
	return dst
}

// folderNames gives the part before the = of each level of folders.
func folderNames(fields []dag.Field) []string {
	var names []string
	for _, field := range fields {
		name := string(appendEscaped(nil, []byte(field.Path)))
		if field.Path == "" {
			name = strconv.Itoa(field.Column)
		} else if !visible(name, false) {
			name = fmt.Sprintf("%%%02X%s", name[0], name[1:])
		}
		names = append(names, name)
	}
	return names
}

// folderSorter groups records by folder, keeping their order, in bounded memory and one scratch file.
type folderSorter struct {
	fields  *fieldTracker
	levels  []string
	folders map[string]*folderRecords
	key     []byte

	held, limit int64
	tempDir     func() (string, error)
	scratch     *os.File
	spilled     int64
}

// folderRecords holds a folder's latest records. The earlier ones are a chain of runs in the scratch
// file, each followed by the place of the run before it, so that memory does not grow with spills.
type folderRecords struct {
	records []byte
	last    run
}

type run struct{ offset, length int64 }

const runLinkBytes = 16

func newFolderSorter(fields []dag.Field, memory int64, tempDir func() (string, error)) *folderSorter {
	return &folderSorter{
		fields: newFieldTracker(fields), levels: folderNames(fields), folders: map[string]*folderRecords{},
		limit: max(memory/heldShare, minHeldBytes), tempDir: tempDir,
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
	values, err := s.fields.extract(rec)
	if err != nil {
		return nil, err
	}
	s.key = s.key[:0]
	for i := range values {
		start := len(s.key)
		s.key = append(append(s.key, s.levels[i]...), '=')
		if text := values[i].Text; len(text) == 0 {
			s.key = append(s.key, nullFolderValue...)
		} else {
			s.key = appendEscaped(s.key, text)
		}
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

// drain writes a folder's records to a record stream, and forgets them.
func (s *folderSorter) drain(name string, out io.Writer) error {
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
