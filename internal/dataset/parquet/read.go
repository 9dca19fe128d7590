package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

const (
	parquetBufferBytes = 16 << 10
	// readAheadBytes is shared by the columns of a row group in a bucket, where each read is a request.
	readAheadBytes = 16 << 20
)

// guard turns a failure of the Parquet library, which panics on some damage, into a fault.
func guard(place string, use func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damagedParquet(place, fmt.Errorf("%v", cause))
		}
	}()
	return use()
}

func damagedParquet(place string, cause error) error {
	return fault.Finalf(fault.BadInput, "%s is truncated, damaged or not Parquet: %w", place, cause)
}

func openParquet(in *fileformat.Input) (file *parquet.File, err error) {
	if fileformat.PackingOf(in.Path) != dag.Uncompressed {
		return nil, fault.Finalf(fault.BadInput, "%s is packed as a whole, which a Parquet file cannot be: unpack it", in.Path)
	}
	err = guard(in.Path, func() error {
		file, err = parquet.OpenFile(in, in.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
			parquet.SkipMagicBytes(true), parquet.OptimisticRead(true), parquet.ReadBufferSize(parquetBufferBytes))
		if err != nil {
			return damagedParquet(in.Path, err)
		}
		return nil
	})
	return file, err
}

// groupPositions places each row group within the file by the sizes of those before it.
// Unlike the offsets that writers record, these are sure to ascend and to lie inside the file.
func groupPositions(file *parquet.File) []int64 {
	var positions []int64
	var position int64
	for _, group := range file.Metadata().RowGroups {
		positions = append(positions, min(position, file.Size()-1))
		for i := range group.Columns {
			position += min(max(group.Columns[i].MetaData.TotalCompressedSize, 0), file.Size())
		}
	}
	return positions
}

// alignParquet moves each cut to the nearest boundary between row groups.
func alignParquet(in *fileformat.Input, cuts []int64) error {
	file, err := openParquet(in)
	if err != nil {
		return err
	}
	boundaries := append(groupPositions(file), in.Size)
	for i, cut := range cuts {
		next, _ := slices.BinarySearch(boundaries, cut)
		if next > 0 && cut-boundaries[next-1] < boundaries[next]-cut {
			next--
		}
		cuts[i] = boundaries[next]
	}
	return nil
}

// parquetReader gives the rows of Parquet files as JSON objects.
type parquetReader struct {
	columns []dag.Column
	out     *record.Batcher
	counted *fileformat.Output
	// projection may be nil.
	projection record.Projection
}

func (r *parquetReader) read(in *fileformat.Input, p fileformat.Piece) error {
	file, err := openParquet(in)
	if err != nil {
		return err
	}
	row, err := newRowShape(file, r.columns)
	if err != nil {
		return fault.Finalf(fault.BadInput, "%s: %w", in.Path, err)
	}
	for group, position := range groupPositions(file) {
		if position < p.Start || position >= p.End {
			continue
		}
		if err := r.readGroup(in, file, group, row); err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *parquetReader) readGroup(in *fileformat.Input, file *parquet.File, index int, row *shape) error {
	place := fmt.Sprintf("%s, row group %d,", in.Path, index+1)
	return guard(place, func() error {
		leaves, pass := row.leaves, func(rows int64) error { return r.writeRows(place, row, rows) }
		if p := newProjector(row, r.projection); p != nil {
			leaves, pass = p.leaves, func(rows int64) error { return p.pass(place, rows, r.counted) }
		}
		for _, leaf := range leaves {
			leaf.open(pagesOf(in, file, index, leaf.index, len(leaves)))
			defer leaf.close()
		}
		if err := pass(file.RowGroups()[index].NumRows()); err != nil {
			return err
		}
		for _, leaf := range leaves {
			if leaf.ready() == nil {
				return damagedParquet(place, errors.New("a column has more values than there are rows"))
			}
		}
		return nil
	})
}

func (r *parquetReader) writeRows(place string, row *shape, rows int64) error {
	for range rows {
		buffer, err := row.appendObject(r.out.Begin())
		if err != nil {
			return damagedParquet(place, err)
		}
		if err := r.out.End(buffer); err != nil {
			return err
		}
	}
	return nil
}

func pagesOf(in *fileformat.Input, file *parquet.File, group, column, columns int) parquet.Pages {
	chunk := file.RowGroups()[group].ColumnChunks()[column]
	stored, ok := chunk.(*parquet.FileColumnChunk)
	if !ok || !in.HighLatency {
		return chunk.Pages()
	}
	meta := &file.Metadata().RowGroups[group].Columns[column].MetaData
	start := meta.DataPageOffset
	if meta.DictionaryPageOffset > 0 {
		start = meta.DictionaryPageOffset
	}
	return stored.PagesFrom(&readAhead{src: in, size: readAheadBytes / int64(columns), end: start + meta.TotalCompressedSize})
}
