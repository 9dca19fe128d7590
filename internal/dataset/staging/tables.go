package staging

import (
	"io"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/commit"
	"dagjob.dev/dagjob/internal/dataset/csv"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/parquet"
	"dagjob.dev/dagjob/internal/dataset/savetypes"
	"dagjob.dev/dagjob/internal/table"
)

// tableEncoder saves records as the rows of one schema.
type tableEncoder struct {
	*savetypes.Fitter
	schema *table.Schema
}

func (e tableEncoder) finish() (commit.Contents, error) {
	err := e.Finish()
	return commit.Contents{Records: e.Rows, Unseen: e.Unseen(), Schema: e.schema.Encode()}, err
}

func newCSVEncoder(step *dag.Step, schema *table.Schema, partition int, p *parts) encoder {
	cells := csv.NewEncoder(step.Format)
	// The first part shows the columns even if the whole result is empty.
	p.keepEmpty = len(step.Format.Columns) > 0 || partition == 0 && len(schema.Columns) > 0 && step.Format.Header
	p.open = func(dst io.Writer, _ uint64) (file io.WriteCloser, err error) {
		if file = fileformat.Pack(dst, step.Format.Compression); step.Format.Header {
			_, err = file.Write(cells.AppendHeader(nil, schema))
		}
		return file, err
	}
	return tableEncoder{schema: schema, Fitter: savetypes.NewFitter(step, schema, func(rows *table.Batch, keys []*table.Vector) error {
		vectors, err := rows.Columns()
		if err != nil {
			return err
		}
		return p.add(rows.Len, keys, func(dst []byte, row int) []byte { return cells.AppendRow(dst, vectors, row) })
	})}
}

func newParquetEncoder(step *dag.Step, schema *table.Schema, p *parts) encoder {
	var file *parquetFile
	rows := table.NewBuilder(schema)
	p.keepEmpty = len(schema.Columns) > 0
	p.open = func(dst io.Writer, hidden uint64) (_ io.WriteCloser, err error) {
		file = &parquetFile{rows: rows}
		file.schema, file.columns = fileColumns(schema, step.PartitionBy, hidden)
		file.RowEncoder, err = parquet.Format{}.NewRowEncoder(dst, step.Format, file.schema, p.resources)
		return file, err
	}
	return tableEncoder{schema: schema, Fitter: savetypes.NewFitter(step, schema, func(rows *table.Batch, keys []*table.Vector) error {
		if p.sorter == nil {
			if err := p.ensureFile(); err != nil {
				return err
			}
			return file.writeRows(rows)
		}
		vectors, err := rows.Columns()
		if err != nil {
			return err
		}
		return p.add(rows.Len, keys, func(dst []byte, row int) []byte {
			for _, v := range vectors {
				dst = v.AppendCell(dst, row)
			}
			return dst
		})
	})}
}

// fileColumns leaves out the columns that folders are named after, since pandas refuses a file that has them.
// One stays where the folder's name hides a value, as it does an empty string. All stay if no other is left.
func fileColumns(schema *table.Schema, by []dag.Field, hidden uint64) (file *table.Schema, columns []int) {
	var inFolders []int
	for i, field := range by {
		column := table.IndexOf(schema.Columns, field.Path)
		if field.Path != "" && column >= 0 && (hidden&(1<<i) == 0 || !schema.Columns[column].Type.Kind.InBytes()) {
			inFolders = append(inFolders, column)
		}
	}
	file = new(table.Schema)
	for i, column := range schema.Columns {
		if !slices.Contains(inFolders, i) || len(inFolders) >= len(schema.Columns) {
			file.Columns, columns = append(file.Columns, column), append(columns, i)
		}
	}
	return file, columns
}

// parquetFile writes some columns of a save's rows, which come as batches or as cells.
type parquetFile struct {
	fileformat.RowEncoder
	schema  *table.Schema
	columns []int
	view    table.View
	rows    *table.Builder
}

func (f *parquetFile) writeRows(rows *table.Batch) error {
	return f.WriteRows(f.view.Columns(rows, f.schema, f.columns, nil))
}

// Write takes the cells of whole rows.
func (f *parquetFile) Write(cells []byte) (int, error) {
	for rest := cells; len(rest) > 0; {
		f.rows.Reset()
		for end := max(len(rest)-table.BatchBytes, 0); len(rest) > end && f.rows.Len < table.BatchRows; f.rows.Len++ {
			for _, v := range f.rows.Vectors {
				rest = v.ReadCell(rest)
			}
		}
		if err := f.writeRows(f.rows.Batch()); err != nil {
			return 0, err
		}
	}
	return len(cells), nil
}
