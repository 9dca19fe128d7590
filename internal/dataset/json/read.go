package json

import (
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/table"
)

// maxBatchCells keeps a batch small where records have few of very many columns.
const maxBatchCells = 256 << 10

// NewRowReader gives batches with the columns of wanted.Scanned, whose values point into the text.
func (Format) NewRowReader(_ dag.Format, wanted fileformat.Wanted, out table.Stream) fileformat.PieceReader {
	r := &reader{schema: wanted.Scanned, names: newNameIndex(wanted.Scanned.Columns), out: out, width: 1}
	for _, column := range r.schema.Columns {
		slot := 0
		if wanted.Needs.Has(column.Name) {
			slot = r.width
			r.width++
		}
		r.slots = append(r.slots, slot)
	}
	return r.read
}

// reader is the table.Source of its batches.
type reader struct {
	schema *table.Schema
	names  *nameIndex
	out    table.Stream
	batch  table.Batch
	stream *objectStream
	// cells has width spans of the stream's buffer for each row, and slots each column's place among
	// them. The columns that are not needed share slot 0, which stays empty.
	cells []table.Span
	slots []int
	width int
	// starts has the offset of each row in the buffer.
	starts []uint32
}

func (r *reader) read(in *fileformat.Input, piece fileformat.Piece) (err error) {
	if r.stream, err = openObjects(in, piece); err != nil {
		return err
	}
	defer r.stream.close()
	if piece.Start == 0 {
		err = r.addFirstRow()
	}
	for err == nil {
		for len(r.starts) < table.BatchRows && len(r.cells) < maxBatchCells && err == nil {
			if err = r.stream.nextBuffered(); err == nil {
				r.addRow()
			}
		}
		// The rows before a bad one go first, so that the first error does not depend on where batches end.
		if err := r.writeBatch(); err != nil {
			return err
		}
		if errors.Is(err, errShortBuffer) {
			err = r.stream.refill()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// addFirstRow refuses a file that is a whole table in one object.
func (r *reader) addFirstRow() error {
	s := r.stream
	if err := s.next(); err != nil {
		return err
	}
	rest := s.buffer[s.to:]
	alone := s.atEOF && s.position == outsideArray && !slices.ContainsFunc(rest, func(b byte) bool { return b > ' ' })
	if alone && holdsColumns(s.members, len(rest) > 0) {
		return s.fail(`the file is one object of columns, as pandas writes by default: write it with to_json(orient="records", lines=True), or put it in [ ] if it is one record`)
	}
	r.addRow()
	return nil
}

func (r *reader) addRow() {
	s, first := r.stream, len(r.cells)
	r.cells, r.starts = append(r.cells, make([]table.Span, r.width)...), append(r.starts, uint32(s.from))
	cells := r.cells[first:]
	for i := range s.members {
		member := &s.members[i]
		found := r.names.find(i, member.Name)
		if found.column < 0 || r.slots[found.column] == 0 {
			continue
		}
		// The last member of a name counts, but one in another letter case never replaces a value.
		cell := &cells[r.slots[found.column]]
		if !found.exact && cell.End > 0 {
			continue
		}
		// A value and the buffer reach to the end of one array, so their capacities tell its offset.
		cell.Start = uint32(cap(s.buffer) - cap(member.Raw))
		if cell.End = cell.Start; member.Raw[0] != 'n' {
			cell.End += uint32(len(member.Raw))
		}
	}
}

func (r *reader) writeBatch() error {
	s, starts := r.stream, r.starts
	if len(starts) == 0 {
		return nil
	}
	defer func() { r.cells, r.starts = r.cells[:0], r.starts[:0] }()
	// Where bad lines are set aside, each object has been checked, and those lines lie between them.
	if s.in.SetAside == nil && !utf8.Valid(s.buffer[starts[0]:s.to]) {
		for len(starts) > 1 && utf8.Valid(s.buffer[starts[0]:starts[1]]) {
			starts = starts[1:]
		}
		s.from = int(starts[0])
		return s.fail(notUTF8)
	}
	r.batch.Set(r.schema, len(starts), nil, r)
	return r.out.WriteRows(&r.batch)
}

// Gather implements table.Source.
func (r *reader) Gather(column int, rows []int32, dst *table.Vector) error {
	fileformat.GatherSpans(dst, table.JSON, r.stream.buffer, r.cells[r.slots[column]:], r.width, fileformat.OrAll(rows, len(r.starts)))
	return nil
}

// Place implements table.Source.
func (r *reader) Place(row int) string { return r.stream.place(int(r.starts[row])) }
