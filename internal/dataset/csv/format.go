// Package csv reads and writes CSV files.
package csv

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
)

// Format implements fileformat.Splitter and fileformat.RowReader.
type Format struct{}

// AlignCuts moves each cut forward to the start of a row.
func (Format) AlignCuts(in *fileformat.Input, settings dag.Format, cuts []int64) error {
	return alignCSV(in, settings, cuts, exactScanBytes)
}
