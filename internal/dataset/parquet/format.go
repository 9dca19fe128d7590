// Package parquet reads and writes Parquet files.
package parquet

import (
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/record"
)

// Format implements fileformat.Format.
type Format struct{}

// AlignCuts moves each cut to the nearest boundary between row groups.
func (Format) AlignCuts(in *fileformat.Input, _ dag.Format, cuts []int64) error {
	return alignParquet(in, cuts)
}

// NewReader gives each row as a JSON object, or gives columns where the output accepts them.
func (Format) NewReader(settings dag.Format, out *fileformat.Output) fileformat.PieceReader {
	return (&parquetReader{columns: settings.Columns, out: record.NewBatcher(out), counted: out, projection: out.Projection()}).read
}

// Extension does not depend on the compression, which applies to the pages inside the file.
func (Format) Extension(dag.Format) string { return ".parquet" }

// SavesEmptyPart is always true.
func (Format) SavesEmptyPart(dag.Format) bool { return true }

// NewEncoder writes the columns that the step lists.
func (Format) NewEncoder(dst io.Writer, settings dag.Format, rows *fileformat.RowSource, resources fileformat.Resources) (io.WriteCloser, error) {
	pages, err := pageBuffers(resources)
	if err != nil {
		return nil, err
	}
	return newParquetEncoder(dst, settings, rows, pages), nil
}
