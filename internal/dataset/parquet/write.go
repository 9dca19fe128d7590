package parquet

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// Pages and row groups end by the weight of their rows, so that the file depends on nothing else.
// Each value, null, list and struct weighs valueBytes, and a string its length besides.
const (
	// rowGroupBytes bounds the memory of a writer, which holds a row group until it is full.
	rowGroupBytes = 32 << 20
	// All leaves end their pages at the same row. They share openPagesBytes, within the limits for one page.
	openPagesBytes, minPageBytes, maxPageBytes = 4 << 20, 8 << 10, 512 << 10
	// The leaves share maxDictionaryBytes for their dictionaries, within the limits for one.
	maxDictionaryBytes, minOneDictionaryBytes, maxOneDictionaryBytes = 12 << 20, 4 << 10, 2 << 20
	// roomyBytes is the least budget under which a row group waits in memory, not in a scratch file.
	roomyBytes = rowGroupBytes * 3 / 2
	// outputBytes is the least that goes to the destination at once.
	outputBytes = 256 << 10
)

// createdBy has the form that Spark's reader must find before it trusts the statistics of strings.
const createdBy = "dagjob version 1 (build 0)"

// encoder writes one file.
type encoder struct {
	*encoderMemory
	codec   format.CompressionCodec
	schema  *table.Schema
	columns []*shredder
	leaves  []*chunkWriter
	spool   spool
	footer  format.FileMetaData
	// offset counts the bytes written.
	offset int64

	pageBytes, dictionaryBytes int
	// The open pages weigh inPages, and the finished pages of the row group inGroup. Both have rows rows.
	inPages, inGroup int
	rows             int64
}

// encoderMemory passes from file to file.
type encoderMemory struct {
	out     *bufio.Writer
	shred   shredMemory
	weights []int
}

var freeEncoderMemory sync.Pool

func newEncoder(dst io.Writer, codec format.CompressionCodec, schema *table.Schema, resources fileformat.Resources) (*encoder, error) {
	elements, err := schemaElements(schema)
	if err != nil {
		return nil, err
	}
	// The levels are those that a reader will work out.
	root, leaves, err := parseSchema(elements)
	if err != nil {
		return nil, badInput("the schema to be saved", err)
	}
	e := &encoder{
		codec: codec, schema: schema, offset: int64(len(magic)),
		footer:          format.FileMetaData{Version: 1, Schema: elements, CreatedBy: createdBy},
		pageBytes:       len(leaves) * min(max(openPagesBytes/len(leaves), minPageBytes), maxPageBytes),
		dictionaryBytes: min(max(maxDictionaryBytes/len(leaves), minOneDictionaryBytes), maxOneDictionaryBytes),
	}
	for i, n := range root.children {
		e.columns = append(e.columns, e.newShredder(n, []string{schema.Columns[i].Name}))
	}
	for range leaves {
		e.footer.ColumnOrders = append(e.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	if resources.Memory < roomyBytes {
		e.spool.tempDir = resources.TempDir
	}
	if e.encoderMemory, _ = freeEncoderMemory.Get().(*encoderMemory); e.encoderMemory == nil {
		e.encoderMemory = &encoderMemory{out: bufio.NewWriterSize(nil, outputBytes)}
	}
	e.out.Reset(dst)
	_, err = e.out.WriteString(magic)
	return e, err
}

// WriteRows implements fileformat.RowEncoder.
func (e *encoder) WriteRows(batch *table.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	vectors, err := batch.Columns()
	if err != nil {
		return err
	}
	e.weigh(vectors, batch.Len)
	for lo, hi := 0, 0; lo < batch.Len; lo = hi {
		for ; hi < batch.Len && e.inPages < e.pageBytes; hi++ {
			e.inPages += e.weights[hi]
		}
		for i, column := range e.columns {
			if bad := column.addRows(vectors[i], lo, hi, &e.shred); bad != nil {
				return batch.Blame(lo+bad.entry, fault.Finalf(fault.BadInput, "the %s column %.80q gets %w", column.typ, e.schema.Columns[i].Name, bad))
			}
		}
		if e.rows += int64(hi - lo); e.inPages >= e.pageBytes {
			if err := e.endPages(rowGroupBytes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *encoder) weigh(vectors []*table.Vector, rows int) {
	weights := table.Sized(e.weights, rows)
	e.weights = weights
	fill(weights, valueBytes*len(vectors))
	for _, v := range vectors {
		switch kind := v.Type.Kind; {
		case kind.InBytes() && !v.MayHaveNulls():
			for row, span := range v.Spans[:rows] {
				weights[row] += int(span.End - span.Start)
			}
		case kind.InBytes() || kind.Nested():
			for row := range weights {
				weights[row] += weightOf(v, row, row+1) - valueBytes
			}
		}
	}
}

// weightOf weighs the rows of a vector from lo up to hi.
func weightOf(v *table.Vector, lo, hi int) int {
	weight := valueBytes * (hi - lo)
	if v.Type.Kind == table.Struct {
		for _, member := range v.Children {
			weight += weightOf(member, lo, hi)
		}
	}
	for row := lo; row < min(hi, len(v.Spans)); row++ {
		if v.IsNull(row) {
			continue
		}
		span := v.Spans[row]
		if v.Type.Kind.InBytes() {
			weight += int(span.End - span.Start)
			continue
		}
		for _, child := range v.Children {
			weight += weightOf(child, int(span.Start), int(span.End))
		}
	}
	return weight
}

// endPages also ends the row group, if that weighs at least full.
func (e *encoder) endPages(full int) error {
	for i := 0; i < len(e.leaves) && e.inPages > 0; i++ {
		if err := e.leaves[i].endPage(); err != nil {
			return err
		}
	}
	if e.inPages, e.inGroup = 0, e.inGroup+e.inPages; e.inGroup < full {
		return nil
	}
	group := format.RowGroup{NumRows: e.rows, FileOffset: e.offset, Ordinal: int16(len(e.footer.RowGroups))}
	for _, leaf := range e.leaves {
		chunk, err := leaf.endChunk()
		if err != nil {
			return err
		}
		group.Columns, group.TotalByteSize = append(group.Columns, chunk), group.TotalByteSize+chunk.MetaData.TotalUncompressedSize
	}
	group.TotalCompressedSize = e.offset - group.FileOffset
	e.footer.RowGroups, e.footer.NumRows = append(e.footer.RowGroups, group), e.footer.NumRows+e.rows
	e.inGroup, e.rows = 0, 0
	e.spool.rewind()
	return nil
}

// Close implements fileformat.RowEncoder.
func (e *encoder) Close() error {
	defer e.spool.close()
	if err := e.endPages(1); err != nil {
		return err
	}
	footer, err := thrift.Marshal(&compactProtocol, &e.footer)
	if err != nil {
		return err
	}
	if _, err := e.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)); err != nil {
		return err
	}
	if err := e.out.Flush(); err != nil {
		return err
	}
	e.out.Reset(nil)
	freeEncoderMemory.Put(e.encoderMemory)
	e.encoderMemory = nil
	return nil
}
