package table

import (
	"io"

	"dagjob.dev/dagjob/internal/record"
)

// A producer ends a batch at about BatchRows rows, or sooner at about BatchBytes, so that the
// columns in use stay in a core's cache. Readers take any size.
const (
	BatchRows  = 4096
	BatchBytes = 1 << 20
)

// Stream takes the records of one partition, as lines or as rows. It keeps no reference to either.
// A producer of rows writes at least one batch, if need be an empty one, so that its schema is known.
type Stream interface {
	// Write takes whole lines, as package record describes.
	io.Writer
	WriteRows(*Batch) error
}

// Source makes a batch's columns when they are asked for. A filter can thus spare a file's reader
// from decoding the rows, and the columns, that nobody wants.
type Source interface {
	// Gather resets dst to the given rows of a column. They ascend without repeats, and nil means all.
	// It may be called more than once for a column, and every result stays valid while the batch is.
	Gather(column int, rows []int32, dst *Vector) error
	// Place says where a row came from, as in "a.csv, line 7", or is empty.
	Place(row int) string
}

// Batch is a run of rows. It and its vectors are valid only during the call that receives it.
type Batch struct {
	Schema *Schema
	Len    int

	source Source
	// vectors has nil for a column that the source has not been asked for yet.
	vectors []*Vector
	// gathered is the memory for the source's columns.
	gathered []*Vector
}

// Set makes b a batch of the given vectors. Any that is nil comes from source, when it is asked
// for; vectors itself may be nil. A source is not needed otherwise, but can still name places.
func (b *Batch) Set(schema *Schema, rows int, vectors []*Vector, source Source) {
	b.Schema, b.Len, b.source = schema, rows, source
	b.vectors = Sized(b.vectors, len(schema.Columns))
	clear(b.vectors[copy(b.vectors, vectors):])
}

// Column gives all the rows of a column.
func (b *Batch) Column(column int) (*Vector, error) {
	if v := b.vectors[column]; v != nil {
		return v, nil
	}
	for len(b.gathered) <= column {
		b.gathered = append(b.gathered, nil)
	}
	if b.gathered[column] == nil {
		b.gathered[column] = new(Vector)
	}
	if err := b.source.Gather(column, nil, b.gathered[column]); err != nil {
		return nil, err
	}
	b.vectors[column] = b.gathered[column]
	return b.vectors[column], nil
}

// Columns gives every column.
func (b *Batch) Columns() ([]*Vector, error) {
	for column := range b.vectors {
		if _, err := b.Column(column); err != nil {
			return nil, err
		}
	}
	return b.vectors, nil
}

// Gather makes a Batch the Source of another.
func (b *Batch) Gather(column int, rows []int32, dst *Vector) error {
	v := b.vectors[column]
	switch {
	case v == nil:
		return b.source.Gather(column, rows, dst)
	case rows == nil:
		dst.Take(v, FirstRows(b.Len))
	default:
		dst.Take(v, rows)
	}
	return nil
}

// Place says where a row came from, or is empty.
func (b *Batch) Place(row int) string {
	if b.source == nil {
		return ""
	}
	return b.source.Place(row)
}

// Blame ties an error to a row: the message gains the row's place, and the task's log gets the row.
func (b *Batch) Blame(row int, err error) error {
	vectors, columns := []*Vector{}, []Column{}
	for i, column := range b.Schema.Columns {
		// A column that cannot be read is left out, as the error at hand comes first.
		if v := new(Vector); b.Gather(i, []int32{int32(row)}, v) == nil {
			vectors, columns = append(vectors, v), append(columns, column)
		}
	}
	line := NewRenderer(&Schema{Columns: columns, Positional: b.Schema.Positional}).Append(nil, vectors, 0)
	return &record.Error{Err: err, Record: line, Place: b.Place(row)}
}

var firstRows = countTo(2 * BatchRows)

func countTo(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// FirstRows lists the rows from 0 up to n. The caller must not change the list.
func FirstRows(n int) []int32 {
	if n > len(firstRows) {
		return countTo(n)
	}
	return firstRows[:n:n]
}

// View shows some rows and columns of a batch as another batch. It copies only what is asked for.
type View struct {
	batch   Batch
	of      *Batch
	rows    []int32
	columns []int
	nested  []int32
}

// Rows shows the given rows, which ascend without repeats. The result is valid until the next call.
func (v *View) Rows(of *Batch, rows []int32) *Batch {
	if len(rows) == of.Len {
		return of
	}
	if rows == nil {
		rows = []int32{}
	}
	v.of, v.rows, v.columns = of, rows, nil
	v.batch.Set(of.Schema, len(rows), nil, v)
	return &v.batch
}

// Columns shows all the rows under another schema. Column i is computed[i] where that is given and
// not nil, and else the batch's column columns[i]. The result is valid until the next call.
func (v *View) Columns(of *Batch, schema *Schema, columns []int, computed []*Vector) *Batch {
	v.of, v.rows, v.columns = of, nil, columns
	v.batch.Set(schema, of.Len, computed, v)
	for i, vector := range v.batch.vectors {
		if vector == nil {
			v.batch.vectors[i] = of.vectors[columns[i]]
		}
	}
	return &v.batch
}

// Gather implements Source.
func (v *View) Gather(column int, rows []int32, dst *Vector) error {
	if v.columns != nil {
		column = v.columns[column]
	}
	switch {
	case rows == nil:
		rows = v.rows
	case len(rows) > 0 && v.rows != nil:
		v.nested = take(v.nested, v.rows, rows)
		rows = v.nested
	}
	return v.of.Gather(column, rows, dst)
}

// Place implements Source.
func (v *View) Place(row int) string {
	if v.rows != nil {
		row = int(v.rows[row])
	}
	return v.of.Place(row)
}

// Builder gathers rows, which the caller appends to its Vectors, into batches.
type Builder struct {
	Schema  *Schema
	Vectors []*Vector
	// Len counts the rows. The caller raises it.
	Len   int
	batch Batch
}

// NewBuilder makes an empty Builder.
func NewBuilder(schema *Schema) *Builder {
	b := &Builder{Schema: schema, Vectors: make([]*Vector, len(schema.Columns))}
	for i := range b.Vectors {
		b.Vectors[i] = new(Vector)
	}
	b.Reset()
	return b
}

// Reset drops the rows.
func (b *Builder) Reset() {
	for i, v := range b.Vectors {
		v.Reset(b.Schema.Columns[i].Type)
	}
	b.Len = 0
}

// Batch shows the rows. It is valid until the next change.
func (b *Builder) Batch() *Batch {
	b.batch.Set(b.Schema, b.Len, b.Vectors, nil)
	return &b.batch
}

// Flush writes the rows, even if there are none, and drops them.
func (b *Builder) Flush(out Stream) error {
	defer b.Reset()
	return out.WriteRows(b.Batch())
}
