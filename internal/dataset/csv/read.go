package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
)

// workspace is the memory for reading one piece. It is reused, as making it costs more than reading a
// small file.
type workspace struct {
	parser csvParser
	marks  []uint32
	// cells holds the cells of a batch, row by row, as spans of the parser's buffer, and starts its rows' offsets there.
	cells  []table.Span
	starts []uint32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func borrowWorkspace() *workspace {
	w, _ := workspaces.Get().(*workspace)
	return w
}

func (w *workspace) release() {
	if w.parser.src = nil; cap(w.parser.buffer) <= 2*csvBufferBytes {
		workspaces.Put(w)
	}
}

// Schema gives the columns of a file, as untyped text. It leaves out those that have neither a name nor a value.
func (Format) Schema(in *fileformat.Input, settings dag.Format) (*table.Schema, error) {
	t, err := in.Text()
	if err != nil {
		return nil, err
	}
	defer t.Close()
	w := borrowWorkspace()
	defer w.release()
	f, err := openFile(in, t, settings, &w.parser)
	if err != nil {
		return nil, err
	}
	unused := func(c csvColumn) bool { return c.unnamed }
	for slices.ContainsFunc(f.columns, unused) {
		if err := f.nextFilled(); errors.Is(err, io.EOF) {
			break
		} else if f.setsAside(err) {
			// The rows after a bad one may have values in any column.
			return schemaOf(f.columns), nil
		} else if err != nil {
			return nil, f.locate(err)
		}
		for i, c := range f.cells[:min(len(f.cells), f.width)] {
			f.columns[i].unnamed = f.columns[i].unnamed && len(c.text) == 0
		}
	}
	return schemaOf(slices.DeleteFunc(f.columns, unused)), nil
}

func schemaOf(columns []csvColumn) *table.Schema {
	schema := &table.Schema{Columns: make([]table.Column, len(columns))}
	for i, column := range columns {
		schema.Columns[i] = table.Column{Name: column.name, Type: table.Type{Kind: table.Text}}
	}
	return schema
}

// CheckParts refuses two parts of one Spark job whose first rows differ, which shows that they are data.
func (Format) CheckParts(paths [2]string, schemas [2]*table.Schema, settings dag.Format) error {
	if !settings.Header || schemas[0].Equal(schemas[1]) {
		return nil
	}
	a, b := sparkPart.FindStringSubmatch(storage.BaseName(paths[0])), sparkPart.FindStringSubmatch(storage.BaseName(paths[1]))
	if a == nil || b == nil || a[1] != b[1] {
		return nil
	}
	return fault.Finalf(fault.BadInput, "%s and %s come from one Spark job and start with different rows, so they have no header: set header: false", paths[0], paths[1])
}

// NewRowReader gives batches whose cells point into the text. They also have the columns that Schema leaves out.
func (Format) NewRowReader(settings dag.Format, _ fileformat.Wanted, out table.Stream) fileformat.PieceReader {
	return (&csvReader{format: settings, out: out}).read
}

// csvReader reads pieces that start and end between rows. It is the table.Source of its batches.
type csvReader struct {
	format dag.Format
	out    table.Stream
	schema *table.Schema
	batch  table.Batch
	file   *csvFile
	// total is the offset of the latest row if that looks like a total, and else 0.
	total int64
	// cutShort means that the piece ends before its file does.
	cutShort bool
	*workspace
}

func (r *csvReader) read(in *fileformat.Input, p fileformat.Piece) error {
	t, err := in.Text()
	if err != nil {
		return err
	}
	defer func() { t.Close() }()
	r.workspace, r.total, r.cutShort = borrowWorkspace(), 0, p.End < p.Size
	defer r.release()
	if r.file, err = openFile(in, t, r.format, &r.parser); err != nil || r.file.width == 0 {
		return err
	}
	if schema := schemaOf(r.file.columns); !schema.Equal(r.schema) {
		r.schema = schema
	}
	if p.Start > 0 || p.End < p.Size {
		t.Close()
		t = in.RawText(max(p.Start, r.file.rowEnd()), p.End)
		r.file.reset(t, t.Start)
	}
	for err == nil {
		if err = r.writeBuffer(); errors.Is(err, errShortBuffer) {
			err = r.file.refill()
		}
	}
	switch {
	case errors.Is(err, io.EOF) && p.End == p.Size && r.total > 0:
		return r.file.failAt(r.total, "the last row seems to be a total: %s", extraRowAdvice)
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, errOpenQuote) && r.cutShort:
		// Each piece that ends between rows proves that the next starts at one; this one does not.
		err = syntaxError(fmt.Sprintf("%s, or the cell is too long for the file to be split inside it: then set partitions: 1", errOpenQuote))
	}
	return r.file.locate(err)
}

// writeBuffer passes on the whole rows that are in the buffer. It ends with errShortBuffer or io.EOF when all is well.
func (r *csvReader) writeBuffer() error {
	f := r.file
	var marks []uint32
	// Only addRow can set aside a single row that is not UTF-8. The buffer may end within a character.
	if f.scannable() && (f.in.SetAside == nil || utf8.Valid(f.buffer[:bytes.LastIndexByte(f.buffer, f.lineEnd)+1])) {
		r.marks = f.findMarks(r.marks, f.buffer[:min(len(f.buffer), f.to+csvBufferBytes)], f.to)
		marks = r.marks
	}
	for {
		r.cells, r.starts = r.cells[:0], r.starts[:0]
		var end error
		for len(r.starts) < table.BatchRows && end == nil {
			cells := slices.Grow(r.cells, f.width)[:len(r.cells)+f.width]
			if used := f.scanRow(cells[len(r.cells):], marks, uint32(f.to)); used > 0 {
				r.cells, r.starts = cells, append(r.starts, uint32(f.to))
				f.to, marks = int(marks[used-1])+1, marks[used:]
				continue
			}
			end = r.parseRow()
			for len(marks) > 0 && int(marks[0]) < f.to {
				marks = marks[1:]
			}
		}
		// The rows before a bad one go first, so that the first error does not depend on where batches end.
		if err := r.writeBatch(); err != nil {
			return err
		}
		if end != nil {
			return end
		}
	}
}

// addRow adds the next row to the batch, unless it is blank. It removes escapes in the buffer itself.
func (r *csvReader) addRow() error {
	f := r.file
	if err := f.nextBuffered(); err != nil || f.skips() {
		return err
	}
	if err := f.checkRow(); err != nil {
		return err
	}
	if f.in.SetAside != nil {
		if err := f.checkText(); err != nil {
			return err
		}
	}
	for _, c := range f.cells {
		// A cell and the buffer reach to the end of one array, so their capacities tell its offset.
		start, length := cap(f.buffer)-cap(c.text), len(c.text)
		if c.escaped {
			length = len(f.appendValue(c.text[:0], c))
			clear(c.text[length:])
		}
		r.cells = append(r.cells, table.Span{Start: uint32(start), End: uint32(start + length)})
	}
	r.starts = append(r.starts, uint32(f.from))
	return nil
}

func (r *csvReader) writeBatch() error {
	f := r.file
	if len(r.starts) == 0 {
		return nil
	}
	if !utf8.Valid(f.buffer[r.starts[0]:f.to]) {
		// Columns that the step leaves out may hold anything.
		for row, start := range r.starts {
			for _, column := range f.columns {
				if span := r.cells[row*f.width+column.cell]; !utf8.Valid(f.buffer[span.Start:span.End]) {
					f.from = int(start)
					return errNotUTF8
				}
			}
		}
	}
	if r.total = 0; f.looksLikeTotal(r.cells[len(r.cells)-f.width:]) {
		r.total = f.base + int64(r.starts[len(r.starts)-1])
	}
	r.batch.Set(r.schema, len(r.starts), nil, r)
	return r.out.WriteRows(&r.batch)
}

// Gather implements table.Source.
func (r *csvReader) Gather(column int, rows []int32, dst *table.Vector) error {
	fileformat.GatherSpans(dst, table.Text, r.file.buffer, r.cells[r.file.columns[column].cell:], r.file.width, fileformat.OrAll(rows, len(r.starts)))
	return nil
}

// Place implements table.Source.
func (r *csvReader) Place(row int) string { return r.file.place(r.file.base + int64(r.starts[row])) }
