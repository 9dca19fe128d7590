package parquet

import (
	"reflect"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of parquet.thrift that a reader needs. The library's own types would decode
// every column of every row group, demand a value for each metadata key, and take a missing count
// of nulls for zero.

type fileMetadata struct {
	Schema    list[format.SchemaElement] `thrift:"2,required"`
	RowGroups list[rowGroup]             `thrift:"4,required"`
	CreatedBy string                     `thrift:"6,optional"`
	Orders    list[columnOrder]          `thrift:"7,optional"`
}

type rowGroup struct {
	Chunks list[undecoded] `thrift:"1,required"`
	Bytes  int64           `thrift:"2,required"`
	Rows   int64           `thrift:"3,required"`
}

type columnOrder struct {
	ByType thrift.Null[struct{}] `thrift:"1,optional"`
}

type columnChunk struct {
	OtherFile  string                     `thrift:"1,optional"`
	Metadata   thrift.Null[chunkMetadata] `thrift:"3,optional"`
	Encryption thrift.Null[struct{}]      `thrift:"8,optional"`
}

type chunkMetadata struct {
	Physical         format.Type             `thrift:"1,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Entries          int64                   `thrift:"5,required"`
	UnpackedBytes    int64                   `thrift:"6,required"`
	PackedBytes      int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       statistics              `thrift:"12,optional"`
	Sizes            sizeStatistics          `thrift:"16,optional"`
}

// start is the offset of the first page. Writers give zero for a kind of page that a chunk lacks.
func (m *chunkMetadata) start() int64 {
	if m.DictionaryOffset > 0 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

func (m *chunkMetadata) end() int64 { return m.start() + m.PackedBytes }

type statistics struct {
	SignedMax  []byte             `thrift:"1,optional"`
	SignedMin  []byte             `thrift:"2,optional"`
	Nulls      thrift.Null[int64] `thrift:"3,optional"`
	Distinct   int64              `thrift:"4,optional"`
	Max        []byte             `thrift:"5,optional"`
	Min        []byte             `thrift:"6,optional"`
	MaxIsExact thrift.Null[bool]  `thrift:"7,optional"`
}

type sizeStatistics struct {
	// ValueBytes is the length of all byte arrays, however they are encoded.
	ValueBytes int64 `thrift:"1,optional"`
}

// pageHeader serves the writer too, as the library's would claim that every page has no nulls.
type pageHeader struct {
	Type          format.PageType                          `thrift:"1,required"`
	UnpackedBytes int32                                    `thrift:"2,required"`
	PackedBytes   int32                                    `thrift:"3,required"`
	Checksum      thrift.Null[int32]                       `thrift:"4,optional"`
	V1            thrift.Null[dataHeaderV1]                `thrift:"5,optional"`
	Dictionary    thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	V2            thrift.Null[dataHeaderV2]                `thrift:"8,optional"`
}

type dataHeaderV1 struct {
	Entries     int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	Definitions format.Encoding `thrift:"3,required"`
	Repetitions format.Encoding `thrift:"4,required"`
}

type dataHeaderV2 struct {
	Entries         int32             `thrift:"1,required"`
	Encoding        format.Encoding   `thrift:"4,required"`
	DefinitionBytes int32             `thrift:"5,required"`
	RepetitionBytes int32             `thrift:"6,required"`
	IsPacked        thrift.Null[bool] `thrift:"7,optional"`
}

// readOnly completes thrift.Value for a type that is never written.
type readOnly struct{}

func (readOnly) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc { return nil }
func (readOnly) NullFunc() thrift.NullFunc                           { return nil }

// list grows as its items are decoded, so that a damaged length cannot ask for gigabytes.
type list[T any] struct {
	readOnly
	items []T
}

func (list[T]) Type() thrift.Type { return thrift.LIST }

func (list[T]) DecodeFunc(cache thrift.DecodeFuncCache) thrift.DecodeFunc {
	decodeItem := thrift.DecodeFuncFor[T](cache)
	return func(r thrift.Reader, v reflect.Value, flags thrift.Flags) error {
		l, _ := reflect.TypeAssert[*list[T]](v.Addr())
		header, err := r.ReadList()
		for i := 0; i < int(header.Size) && err == nil; i++ {
			var item T
			l.items = append(l.items, item)
			err = decodeItem(r, reflect.ValueOf(&l.items[i]).Elem(), flags)
		}
		return err
	}
}

// undecoded is where a struct starts in the footer.
type undecoded struct {
	readOnly
	offset int
}

func (undecoded) Type() thrift.Type { return thrift.STRUCT }

func (undecoded) DecodeFunc(cache thrift.DecodeFuncCache) thrift.DecodeFunc {
	skip, nothing := thrift.DecodeFuncFor[struct{}](cache), reflect.ValueOf(&struct{}{}).Elem()
	return func(r thrift.Reader, v reflect.Value, flags thrift.Flags) error {
		u, _ := reflect.TypeAssert[*undecoded](v.Addr())
		u.offset = r.BytesRead()
		return skip(r, nothing, flags)
	}
}

var compactProtocol thrift.CompactProtocol

// thriftDecoder decodes one struct after another without allocating. Results point into their input.
type thriftDecoder struct {
	input   thrift.BytesReader
	decoder *thrift.Decoder
}

// decodeThrift returns the number of bytes that the struct took.
func decodeThrift[T any](d *thriftDecoder, data []byte, into *T) (size int, err error) {
	defer catchPanic(&err)
	if d.input == nil {
		d.input = compactProtocol.NewReaderFromBytes(nil)
		d.decoder = thrift.NewDecoder(d.input)
	}
	var zero T
	*into = zero
	d.input.ResetBytes(data)
	err = d.decoder.Decode(into)
	return d.input.BytesRead(), err
}
