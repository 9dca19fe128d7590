package dataset

import (
	"context"
	"slices"
	"strings"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

func readRows(ctx context.Context, fsys storage.FS, step *dag.Step, scan dag.Scan, splits block.Reader, pieces split, out table.Stream, tolerance *Tolerance, m *events.TaskMetrics) error {
	format, err := rowReaderOf(step)
	if err != nil {
		return err
	}
	listed, err := readColumns(ctx, splits)
	if listed == nil && err == nil {
		listed, err = schemaFinder{fsys: fsys, step: step, format: format}.ofSplit(ctx, pieces)
	}
	if err != nil {
		return err
	}
	filters, err := parseFilters(scan.Filters)
	if err != nil {
		return err
	}
	pieces = slices.DeleteFunc(pieces, func(p fileformat.Piece) bool {
		return filters.ruleOutFolder(withoutNulls(folderValues(storage.FolderOf(p.Path))), listed.decisive.Columns)
	})
	_, scanned := format.(fileformat.PieceScanner)
	rows := &rowOutput{ctx: ctx, Stream: out, columns: listed, conformer: cast.NewConformer(listed.rows), fillsNulls: scanned}
	defer func() { m.InputRecords += rows.count }()
	wanted := fileformat.Wanted{Needs: scan.Needs, Scanned: listed.stored}
	if len(filters) > 0 {
		wanted.Skip = func(schema *table.Schema, rangeOf func(column int) table.Range) bool {
			return filters.ruleOutRanges(listed.rows, func(column int) table.Range { return rows.rangeOf(column, schema, rangeOf) })
		}
	}
	read := format.NewRowReader(step.Format, wanted, rows)
	err = readPieces(ctx, fsys, pieces, func(in *fileformat.Input, p fileformat.Piece) error {
		rows.enter(storage.FolderOf(p.Path))
		return read(in, p)
	}, tolerance, m)
	if err != nil || rows.count > 0 {
		return err
	}
	return table.NewBuilder(listed.rows).Flush(out)
}

// ofSplit gives the columns for a list of version 1: those of the split's own files, and none from folders.
func (f schemaFinder) ofSplit(ctx context.Context, pieces split) (*columns, error) {
	stored, err := f.stored(ctx, []split{pieces})
	if err != nil {
		return nil, err
	}
	rows, err := rowSchema(&f.step.Format, stored, nil, true)
	return &columns{rows, stored, &table.Schema{}, &table.Schema{}}, err
}

// rowOutput takes the batches of single files, adds the values of their folders, and passes them on
// under the schema of the whole read. It is the table.Source of the batches with those values.
type rowOutput struct {
	table.Stream
	*columns
	ctx       context.Context
	conformer *cast.Conformer
	count     int64
	// fillsNulls is set where the batches of every file have all the stored columns, so that only a null
	// shows that a record lacks one.
	fillsNulls bool

	folder string
	values []folderValue
	// joined is the schema own, followed by the columns that only the folder has. fills holds, for each of
	// its columns, the folder's value or nil.
	own, joined *table.Schema
	fills       []*table.Vector
	of          *table.Batch
	batch       table.Batch
	zeros       []int32
}

// enter announces the folder of the next file.
func (o *rowOutput) enter(folder string) {
	if folder != o.folder {
		o.folder, o.values, o.own = folder, folderValues(folder), nil
	}
}

// fromFolder gives the current folder's value for a column of the rows, or nil.
func (o *rowOutput) fromFolder(column table.Column) (*table.Vector, error) {
	value, found := valueOf(o.values, column.Name)
	if !found || table.IndexOf(o.fromFolders.Columns, column.Name) < 0 {
		return nil, nil
	}
	vector, err := value.vector(column.Type)
	if err != nil {
		return nil, fault.Finalf(fault.BadInput, "the folder %s, for the column %q: %w", o.folder, column.Name, err)
	}
	return vector, nil
}

func hasName(schema *table.Schema, name string) bool {
	return slices.ContainsFunc(schema.Columns, func(c table.Column) bool { return strings.EqualFold(c.Name, name) })
}

func (o *rowOutput) bind(own *table.Schema) error {
	joined := &table.Schema{Columns: slices.Clone(own.Columns)}
	o.fills = make([]*table.Vector, len(own.Columns))
	for _, fromFolders := range o.fromFolders.Columns {
		i := table.IndexOf(o.rows.Columns, fromFolders.Name)
		if i < 0 || hasName(own, fromFolders.Name) && !o.fillsNulls {
			continue
		}
		value, err := o.fromFolder(o.rows.Columns[i])
		if err != nil {
			return err
		}
		if j := table.IndexOf(own.Columns, fromFolders.Name); j >= 0 {
			o.fills[j] = value
		} else if value != nil {
			joined.Columns, o.fills = append(joined.Columns, o.rows.Columns[i]), append(o.fills, value)
		}
	}
	if o.own = own; !joined.Equal(o.joined) {
		o.joined = joined
	}
	return nil
}

// WriteRows implements table.Stream.
func (o *rowOutput) WriteRows(b *table.Batch) error {
	if err := o.ctx.Err(); err != nil || b.Len == 0 {
		return err
	}
	if len(o.values) > 0 {
		if b.Schema != o.own {
			if err := o.bind(b.Schema); err != nil {
				return err
			}
		}
		o.batch.Set(o.joined, b.Len, nil, o)
		o.of, b = b, &o.batch
	}
	conformed, err := o.conformer.Conform(b)
	if err != nil {
		return err
	}
	o.count += int64(b.Len)
	return o.Stream.WriteRows(conformed)
}

// Gather implements table.Source.
func (o *rowOutput) Gather(column int, rows []int32, dst *table.Vector) error {
	value := o.fills[column]
	switch {
	case value == nil:
		return o.of.Gather(column, rows, dst)
	case column < len(o.own.Columns):
		var own table.Vector
		err := o.of.Gather(column, rows, &own)
		dst.Reset(value.Type)
		for row := range own.Len {
			if own.IsNull(row) {
				dst.AppendFrom(value, 0)
			} else {
				dst.AppendFrom(&own, row)
			}
		}
		return err
	}
	count := len(fileformat.OrAll(rows, o.of.Len))
	if count > len(o.zeros) {
		o.zeros = make([]int32, count)
	}
	if dst.Take(value, o.zeros[:count]); value.Type.Kind.InBytes() && !value.IsNull(0) {
		dst.Dictionary, dst.Codes = value, append(dst.Codes[:0], o.zeros[:count]...)
	}
	return nil
}

// Place implements table.Source.
func (o *rowOutput) Place(row int) string { return o.of.Place(row) }

// rangeOf says what is known of one of the read's columns in a part of the current file.
func (o *rowOutput) rangeOf(column int, own *table.Schema, ownRange func(column int) table.Range) table.Range {
	wanted := o.rows.Columns[column]
	if i := table.IndexOf(own.Columns, wanted.Name); i >= 0 && table.IndexOf(o.rows.Columns, own.Columns[i].Name) == column {
		return widenRange(ownRange(i), wanted.Type)
	}
	value, err := o.fromFolder(wanted)
	switch {
	case err != nil || hasName(own, wanted.Name):
		return table.Range{}
	case value == nil || value.IsNull(0):
		return table.Range{OnlyNulls: true}
	}
	ends := new(table.Vector)
	ends.Take(value, []int32{0, 0})
	return table.Range{Ends: ends, NoNulls: true}
}
