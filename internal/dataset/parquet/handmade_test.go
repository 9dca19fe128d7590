package parquet_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
)

// The files here are put together byte by byte from the format's specification.

func marshal[T any](t testing.TB, value T) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	Must(t, err)
	return data
}

func endFile(pages, footer []byte) []byte {
	return slices.Concat(pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func splitFile(t testing.TB, file []byte) (pages []byte, footer *format.FileMetaData) {
	start := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	footer = new(format.FileMetaData)
	Must(t, thrift.Unmarshal(new(thrift.CompactProtocol), file[start:len(file)-8], footer))
	return file[:start], footer
}

func changeFooter(t testing.TB, file []byte, change func(*format.FileMetaData)) []byte {
	pages, footer := splitFile(t, file)
	change(footer)
	return endFile(pages, marshal(t, footer))
}

func groupOf(name string, repetition format.FieldRepetitionType, children int32, annotation ...deprecated.ConvertedType) format.SchemaElement {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	for _, converted := range annotation {
		e.ConvertedType = thrift.New(converted)
	}
	return e
}

func leafOf(name string, repetition format.FieldRepetitionType, physical format.Type, annotation ...deprecated.ConvertedType) format.SchemaElement {
	e := groupOf(name, repetition, 0, annotation...)
	e.Type, e.NumChildren = thrift.New(physical), thrift.Null[int32]{}
	return e
}

// handPage's size is that of its body unless it says otherwise.
type handPage struct {
	entries, size int32
	body          string
	levels        format.Encoding
}

// oneLeafFile has one row group, and one column whose last element is its only leaf.
func oneLeafFile(t testing.TB, column []format.SchemaElement, rows int64, codec format.CompressionCodec, pages ...handPage) []byte {
	data := []byte("PAR1")
	chunk := format.ColumnMetaData{Type: column[len(column)-1].Type.V, Codec: codec, DataPageOffset: 4}
	for _, p := range pages {
		if p.size == 0 {
			p.size = int32(len(p.body))
		}
		levels := max(p.levels, format.RLE)
		data = append(append(data, marshal(t, format.PageHeader{
			UncompressedPageSize: p.size, CompressedPageSize: int32(len(p.body)),
			DataPageHeader: thrift.New(format.DataPageHeader{NumValues: p.entries, DefinitionLevelEncoding: levels, RepetitionLevelEncoding: levels}),
		})...), p.body...)
		chunk.NumValues += int64(p.entries)
	}
	chunk.TotalCompressedSize = int64(len(data) - 4)
	return endFile(data, marshal(t, format.FileMetaData{
		Schema: append([]format.SchemaElement{groupOf("schema", format.Required, 1)}, column...), NumRows: rows,
		RowGroups: []format.RowGroup{{NumRows: rows, Columns: []format.ColumnChunk{{MetaData: chunk}}}},
	}))
}

// levelRuns stores each level as a run of one.
func levelRuns(levels ...byte) string {
	data := binary.LittleEndian.AppendUint32(nil, uint32(2*len(levels)))
	for _, level := range levels {
		data = append(data, 2, level)
	}
	return string(data)
}

func int32s(values ...int32) string {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return string(data)
}

var requiredInt = []format.SchemaElement{leafOf("a", format.Required, format.Int32)}

func sevenFile(t testing.TB) []byte {
	return oneLeafFile(t, requiredInt, 1, format.Uncompressed, handPage{entries: 1, body: int32s(7)})
}

func TestOlderLayoutsOfLists(t *testing.T) {
	list, x := groupOf("a", format.Required, 1, deprecated.List), leafOf("x", format.Required, format.Int32)
	for _, c := range []struct {
		column []format.SchemaElement
		want   string
	}{
		{[]format.SchemaElement{leafOf("a", format.Repeated, format.Int32)}, `[1,2]`},
		{[]format.SchemaElement{list, leafOf("x", format.Repeated, format.Int32)}, `[1,2]`},
		{[]format.SchemaElement{list, groupOf("bag", format.Repeated, 1), x}, `[1,2]`},
		{[]format.SchemaElement{list, groupOf("array", format.Repeated, 1), x}, `[{"x":1},{"x":2}]`},
		{[]format.SchemaElement{list, groupOf("a_tuple", format.Repeated, 1), x}, `[{"x":1},{"x":2}]`},
		{[]format.SchemaElement{groupOf("a", format.Repeated, 1), x}, `[{"x":1},{"x":2}]`},
		{[]format.SchemaElement{groupOf("a", format.Required, 1, deprecated.MapKeyValue), groupOf("map", format.Repeated, 1), x}, `[1,2]`},
	} {
		// The first row goes on in the second page.
		file := oneLeafFile(t, c.column, 2, format.Uncompressed,
			handPage{entries: 1, body: levelRuns(0) + levelRuns(1) + int32s(1)},
			handPage{entries: 2, body: levelRuns(1, 0) + levelRuns(1, 0) + int32s(2)})
		Same(t, linesIn(t, file), []string{`{"a":` + c.want + `}`, `{"a":[]}`})
	}
}

func TestRareButSoundPages(t *testing.T) {
	optional := []format.SchemaElement{groupOf("a", format.Optional, 1), leafOf("x", format.Optional, format.Int32)}
	// The levels are 2, 1 and 0, from the highest bit down.
	Same(t, linesIn(t, oneLeafFile(t, optional, 3, format.Uncompressed, handPage{entries: 3, levels: format.BitPacked, body: "\x90" + int32s(7)})),
		[]string{`{"a":{"x":7}}`, `{"a":{"x":null}}`, `{"a":null}`})

	// An LZ4 block of n literal bytes starts with n<<4. Hadoop may put several blocks in a frame.
	block := func(value int32) string { return "\x00\x00\x00\x05\x40" + int32s(value) }
	for _, body := range []string{
		"\x80" + int32s(1, 2),
		"\x00\x00\x00\x08" + block(1) + block(2),
		"\x00\x00\x00\x04" + block(1) + "\x00\x00\x00\x04" + block(2),
	} {
		file := oneLeafFile(t, requiredInt, 2, format.Lz4, handPage{}, handPage{entries: 2, size: 8, body: body}, handPage{})
		Same(t, linesIn(t, file), []string{`{"a":1}`, `{"a":2}`})
	}
}

func TestEmptyRowGroupsAndKeysWithNoValue(t *testing.T) {
	type key struct {
		Key string `thrift:"1,required"`
	}
	type metadata struct {
		Schema    []format.SchemaElement `thrift:"2,required"`
		RowGroups []format.RowGroup      `thrift:"4,required"`
		Keys      []key                  `thrift:"5,optional"`
	}
	pages, footer := splitFile(t, sevenFile(t))
	empty := format.RowGroup{Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{Type: format.Int32}}}}
	groups := []format.RowGroup{empty, footer.RowGroups[0], {}}
	Same(t, linesIn(t, endFile(pages, marshal(t, metadata{footer.Schema, groups, []key{{"flag"}}}))), []string{`{"a":7}`})
}

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	chunk := func(change func(*format.ColumnChunk)) []byte {
		return changeFooter(t, sevenFile(t), func(f *format.FileMetaData) { change(&f.RowGroups[0].Columns[0]) })
	}
	variant := groupOf("a", format.Required, 1)
	variant.LogicalType.Value = &format.VariantType{}
	for name, file := range map[string][]byte{
		"LZO":                    chunk(func(c *format.ColumnChunk) { c.MetaData.Codec = format.LZO }),
		"unknown codec 42":       chunk(func(c *format.ColumnChunk) { c.MetaData.Codec = 42 }),
		"another file":           chunk(func(c *format.ColumnChunk) { c.FilePath = "part-0" }),
		`"a", is encrypted`:      chunk(func(c *format.ColumnChunk) { c.CryptoMetadata.Value = &format.EncryptionWithFooterKey{} }),
		"f.parquet is encrypted": []byte("PARE....\x04\x00\x00\x00PARE"),
		"variant":                oneLeafFile(t, []format.SchemaElement{variant, requiredInt[0]}, 1, format.Uncompressed, handPage{entries: 1, body: int32s(7)}),
	} {
		_, err := tryLines(file)
		WantFinal(t, err, fault.BadInput, "f.parquet", name)
		Same(t, strings.Contains(err.Error(), "damaged"), false)
	}
}

func TestPagesThatContradictTheirFileAreDamage(t *testing.T) {
	list := []format.SchemaElement{leafOf("a", format.Repeated, format.Int32)}
	text := []format.SchemaElement{leafOf("a", format.Required, format.ByteArray)}
	for _, c := range []struct {
		column []format.SchemaElement
		rows   int64
		page   handPage
	}{
		{requiredInt, 2, handPage{entries: 2, body: int32s(1)}},
		{requiredInt, 1, handPage{entries: 2, body: int32s(1, 2)}},
		{requiredInt, 1, handPage{entries: 1, size: 1 << 30, body: int32s(1)}},
		{text, 1, handPage{entries: 1, body: int32s(5) + "four"}},
		{list, 1, handPage{entries: 2, body: levelRuns(0, 0) + levelRuns(1, 1) + int32s(1, 2)}},
		{list, 2, handPage{entries: 2, body: levelRuns(0, 1) + levelRuns(1, 1) + int32s(1, 2)}},
		{list, 1, handPage{entries: 2, body: levelRuns(1, 0) + levelRuns(1, 1) + int32s(1, 2)}},
		{list, 1, handPage{entries: 1, body: levelRuns(0) + levelRuns(2) + int32s(1)}},
	} {
		_, err := tryLines(oneLeafFile(t, c.column, c.rows, format.Uncompressed, c.page))
		WantFinal(t, err, fault.BadInput, "f.parquet, row group 1,", "damaged")
	}
}
