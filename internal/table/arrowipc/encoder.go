package arrowipc

import (
	"cmp"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

const (
	// DefaultRows makes the cost of a call in Python small beside that of its rows.
	DefaultRows = 16384
	// A batch ends early with the row that brings its Size to batchBytes.
	batchBytes = 16 << 20
)

// EndOfStream is the last message of a stream.
const EndOfStream = marker + "\x00\x00\x00\x00"

// Destination takes what an Encoder makes.
type Destination interface {
	// Open comes before any bytes. It reports whether they continue a stream of that schema, which must then not be sent again.
	Open(schema *table.Schema) (continued bool, err error)
	io.Writer
	// EndBatch follows the last byte of a batch.
	EndBatch(rows int)
}

// Encoder is a table.Stream that sends one partition as Arrow batches. Where they end, and what types they
// have, depends on the records alone. Write to it, call Flush until it is done, and always Close it.
//
// Typed rows go out as they come. Lines, and rows with a column whose values decide its type, wait in a
// spool until all have been seen, because a stream cannot change its schema.
type Encoder struct {
	to      Destination
	maxRows int
	dir     string
	spool   *spool

	// schema is that of the first row. input is that of the last batch, whose columns fit it.
	schema, input *table.Schema
	conformer     *cast.Conformer
	arrowSchema   *arrow.Schema
	columns       []*column
	rows, size    int
}

// NewEncoder makes an Encoder whose batches have up to maxRows rows, or DefaultRows for 0. It may keep a file in dir.
func NewEncoder(to Destination, maxRows int, dir string) *Encoder {
	return &Encoder{to: to, maxRows: cmp.Or(maxRows, DefaultRows), dir: dir}
}

// WriteEmptyStream writes the start of a stream that has no columns.
func WriteEmptyStream(to io.Writer) error { return writeSchema(to, arrow.NewSchema(nil, nil)) }

func writeSchema(to io.Writer, schema *arrow.Schema) error {
	payload := ipc.GetSchemaPayload(schema, memory.DefaultAllocator)
	defer payload.Release()
	_, err := payload.WritePayload(to)
	return err
}

func (e *Encoder) spooled() *spool {
	if e.spool == nil {
		e.spool = &spool{dir: e.dir}
	}
	return e.spool
}

func (e *Encoder) Write(lines []byte) (int, error) { return len(lines), e.spooled().addLines(lines) }

// WriteRows implements table.Stream.
func (e *Encoder) WriteRows(batch *table.Batch) error {
	switch {
	case batch.Len == 0:
		return nil
	case e.spool != nil || batch.Schema != e.input && slices.ContainsFunc(batch.Schema.Columns, isOpen):
		return e.spooled().addRows(batch)
	default:
		return e.add(batch)
	}
}

// Flush follows the last record. Each call sends a little of what was held back, so that the caller can wait for its reader.
func (e *Encoder) Flush() (done bool, err error) {
	if e.spool != nil {
		if batch, err := e.spool.next(); err != nil {
			return false, err
		} else if batch != nil {
			return false, e.add(batch)
		}
	}
	return true, e.send()
}

// spareColumns has the *gathered of closed Encoders. The next partition likely has the same schema, and
// growing new columns would cost more than filling them.
var spareColumns sync.Pool

type gathered struct {
	schema  *table.Schema
	columns []*column
}

// Close removes the spool.
func (e *Encoder) Close() {
	if e.columns != nil {
		spareColumns.Put(&gathered{e.schema, e.columns})
		e.columns = nil
	}
	if e.spool != nil {
		e.spool.close()
	}
}

func (e *Encoder) open(schema *table.Schema) error {
	e.schema, e.conformer = schema, cast.NewConformer(schema)
	schema = named(schema)
	e.arrowSchema = arrow.NewSchema(arrowFields(schema.Columns), nil)
	if spare, ok := spareColumns.Get().(*gathered); ok && spare.schema.Equal(e.schema) {
		e.columns = spare.columns
	} else {
		for _, c := range schema.Columns {
			e.columns = append(e.columns, newColumn(c.Type))
		}
	}
	e.reset()
	if continued, err := e.to.Open(schema); continued || err != nil {
		return err
	}
	return writeSchema(e.to, e.arrowSchema)
}

// checkFit lets later rows lack columns, or have them in another order. A cast might change their values.
func (e *Encoder) checkFit(later *table.Schema) error {
	const advice = "; an Arrow stream has one schema, so give the inputs the same columns and types with select"
	isText := func(t table.Type) bool { return t.Kind == table.String || t.Kind == table.Text }
	if later.Positional != e.schema.Positional {
		return fault.Finalf(fault.BadInput, "some records have named fields, and others are tab-separated"+advice)
	}
	first, columns := named(e.schema).Columns, named(later).Columns
	matches := cast.MatchColumns(first, columns, false)
	for i, column := range columns {
		match := slices.Index(matches, i)
		if match < 0 {
			return fault.Finalf(fault.BadInput, "some rows have the column %q, which the first rows lack"+advice, column.Name)
		}
		if t := first[match].Type; column.Type.Kind != table.Null && !t.Equal(column.Type) && (!isText(t) || !isText(column.Type)) {
			return fault.Finalf(fault.BadInput, "the column %q is %.80s in the first rows, and %.80s in others"+advice, column.Name, t, column.Type)
		}
	}
	return nil
}

func (e *Encoder) add(batch *table.Batch) (err error) {
	switch {
	case batch.Len == 0:
		return nil
	case e.schema == nil:
		err = e.open(batch.Schema)
	case batch.Schema != e.input:
		err = e.checkFit(batch.Schema)
	}
	if err != nil {
		return err
	}
	e.input = batch.Schema
	if batch, err = e.conformer.Conform(batch); err != nil {
		return err
	}
	vectors, err := batch.Columns()
	for from := 0; from < batch.Len && err == nil; {
		to := min(batch.Len, from+e.maxRows-e.rows)
		size := Size(vectors, from, to)
		if e.size+size >= batchBytes {
			to = from + sort.Search(to-from, func(n int) bool { return e.size+Size(vectors, from, from+n) >= batchBytes })
		}
		for i, c := range e.columns {
			if !c.append(vectors[i], from, to) {
				return e.blameText(batch, i, vectors[i], from)
			}
		}
		if e.rows, e.size, from = e.rows+to-from, e.size+size, to; e.rows == e.maxRows || e.size >= batchBytes {
			err = e.send()
		}
	}
	return err
}

// blameText finds the first row, from a given one on, whose text in a column is not UTF-8.
func (e *Encoder) blameText(batch *table.Batch, column int, v *table.Vector, row int) error {
	for e.columns[column].append(v, row, row+1) {
		row++
	}
	return batch.Blame(row, fault.Finalf(fault.BadInput, "the column %q has text that is not UTF-8, which Arrow needs", e.arrowSchema.Field(column).Name))
}

func (e *Encoder) send() error {
	if e.rows == 0 {
		return nil
	}
	arrays := make([]arrow.Array, len(e.columns))
	for i, c := range e.columns {
		arrays[i] = array.MakeFromData(c.data())
	}
	payload, err := ipc.GetRecordBatchPayload(array.NewRecordBatch(e.arrowSchema, arrays, int64(e.rows)))
	if err != nil {
		return err
	}
	defer payload.Release()
	if _, err := payload.WritePayload(e.to); err != nil {
		return err
	}
	e.to.EndBatch(e.rows)
	e.reset()
	return nil
}

func (e *Encoder) reset() {
	for _, c := range e.columns {
		c.reset()
	}
	e.rows, e.size = 0, 0
}
