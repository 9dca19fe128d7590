package arrowipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// spoolMemoryBytes is how much a spool holds before it writes to its file.
const spoolMemoryBytes = 4 << 20

// An entry of a spool is one of these marks, the length of the rest as a uint32, and the rest.
const (
	markLines  = 'l'
	markRows   = 'r'
	entryStart = 5
)

// spool keeps records until the last has come, and then gives them back as rows in the types that hold them all.
type spool struct {
	dir string
	// The entries are those in file, and then those in memory. reader is set once they are being read.
	file   *os.File
	memory bytes.Buffer
	reader io.Reader
	entry  []byte

	lines lineTable
	// unread is the part of the entry that has not been made into rows yet.
	unread []byte

	encoder table.Encoder
	decoder table.Decoder
	groups  []*rowGroup
}

// rowGroup stands for the rows of one schema.
type rowGroup struct {
	schema    *table.Schema
	shape     shape
	conformer *cast.Conformer
}

func (s *spool) groupOf(schema *table.Schema) *rowGroup {
	i := slices.IndexFunc(s.groups, func(g *rowGroup) bool { return g.schema.Equal(schema) })
	if i < 0 {
		i, s.groups = len(s.groups), append(s.groups, &rowGroup{schema: schema})
	}
	return s.groups[i]
}

func (s *spool) addLines(lines []byte) error {
	if err := s.lines.observe(lines); err != nil || len(lines) == 0 {
		return err
	}
	return s.store(markLines, lines)
}

func (s *spool) addRows(batch *table.Batch) error {
	vectors, err := batch.Columns()
	if err != nil {
		return err
	}
	group := s.groupOf(batch.Schema)
	for i, v := range vectors {
		group.shape.part(i).addVector(v, 0, batch.Len)
	}
	return s.encoder.Encode(batch, func(segment []byte) error { return s.store(markRows, segment) })
}

func (s *spool) store(mark byte, data []byte) (err error) {
	s.memory.Write(binary.LittleEndian.AppendUint32([]byte{mark}, uint32(len(data))))
	s.memory.Write(data)
	if s.memory.Len() < spoolMemoryBytes {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "arrow-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.memory.WriteTo(s.file)
	return err
}

// next gives the next rows, which may be none, or nil after the last. They are valid until the next call.
func (s *spool) next() (batch *table.Batch, err error) {
	if len(s.unread) == 0 {
		mark, err := s.readEntry()
		switch {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, err
		case mark == markRows:
			return s.decodeRows()
		}
		s.unread = s.entry
	}
	batch, s.unread, err = s.lines.rows(s.unread)
	return batch, err
}

func (s *spool) readEntry() (mark byte, err error) {
	if s.reader == nil {
		if s.reader = &s.memory; s.file != nil {
			s.reader = io.MultiReader(s.file, &s.memory)
			if _, err := s.file.Seek(0, io.SeekStart); err != nil {
				return 0, err
			}
		}
	}
	var start [entryStart]byte
	if _, err := io.ReadFull(s.reader, start[:]); err != nil {
		return 0, err
	}
	s.entry = table.Sized(s.entry, int(binary.LittleEndian.Uint32(start[1:])))
	_, err = io.ReadFull(s.reader, s.entry)
	return start[0], err
}

func (s *spool) decodeRows() (*table.Batch, error) {
	batch, err := s.decoder.Decode(s.entry)
	if err != nil {
		return nil, err
	}
	group := s.groupOf(batch.Schema)
	if group.conformer == nil {
		group.conformer = cast.NewConformer(&table.Schema{Columns: group.shape.resolveParts(group.schema.Columns), Positional: group.schema.Positional})
	}
	return group.conformer.Conform(batch)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing more is read from it.
	}
}
