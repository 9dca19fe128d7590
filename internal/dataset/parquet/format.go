// Package parquet reads and writes Parquet files, a column at a time.
//
// The library decodes Thrift, unpacks bits, and handles the codecs and the rarer encodings. The walk
// over pages is ours, because the library's reader decodes every value of every page that it passes.
package parquet

import (
	"io"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/table"
)

// Format implements fileformat.Splitter, fileformat.RowReader and fileformat.RowWriter.
type Format struct{}

// AlignCuts moves each cut to the nearest boundary between row groups.
func (Format) AlignCuts(in *fileformat.Input, _ dag.Format, cuts []int64) error {
	file, err := readFooter(in)
	if err != nil {
		return err
	}
	boundaries := append(file.positions(in.Size), in.Size)
	for i, cut := range cuts {
		next, _ := slices.BinarySearch(boundaries, cut)
		if next > 0 && cut-boundaries[next-1] < boundaries[next]-cut {
			next--
		}
		cuts[i] = boundaries[next]
	}
	return nil
}

// Schema reads only the footer.
func (Format) Schema(in *fileformat.Input, settings dag.Format) (*table.Schema, error) {
	file, err := readFooter(in)
	if err != nil {
		return nil, err
	}
	schema, _ := file.root.choose(settings.Columns)
	return schema, nil
}

// NewRowReader gives batches that fetch and decode a column only when it is asked for.
func (Format) NewRowReader(settings dag.Format, wanted fileformat.Wanted, out table.Stream) fileformat.PieceReader {
	return (&reader{chosen: settings.Columns, wanted: wanted, out: out}).read
}

// NewRowEncoder writes one file, in which every column is optional.
func (Format) NewRowEncoder(dst io.Writer, settings dag.Format, schema *table.Schema, resources fileformat.Resources) (fileformat.RowEncoder, error) {
	e, err := newEncoder(dst, codecOf(settings.Compression), schema, resources)
	if err != nil {
		return nil, err
	}
	return e, nil
}
