// Package csv reads and writes CSV files.
package csv

import (
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
)

// Format implements fileformat.Format.
type Format struct{}

// AlignCuts moves each cut forward to the start of a row.
func (Format) AlignCuts(in *fileformat.Input, settings dag.Format, cuts []int64) error {
	return alignCSV(in, settings, cuts, exactScanBytes)
}

// Extension is ".csv", followed by the suffix of the compression.
func (Format) Extension(settings dag.Format) string {
	return ".csv" + fileformat.PackingSuffix(settings.Compression)
}

// SavesEmptyPart is true only if the step lists its columns. Otherwise there are no names for a
// header, and other tools would refuse the file.
func (Format) SavesEmptyPart(settings dag.Format) bool { return len(settings.Columns) > 0 }

// NewEncoder writes RFC 4180 CSV with LF line ends.
func (Format) NewEncoder(dst io.Writer, settings dag.Format, rows *fileformat.RowSource, _ fileformat.Resources) (io.WriteCloser, error) {
	return newCSVEncoder(fileformat.Pack(dst, settings.Compression), settings, rows), nil
}
