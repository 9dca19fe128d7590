package parquet

import (
	"bytes"
	"encoding/base64"
	"io"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// These are measured in the records that come in, so that the file depends on nothing else.
const (
	// pendingBytes is how much goes to the library in one call.
	pendingBytes = 32 << 10
	// sampleBytes is how much of a file decides which columns get a dictionary.
	sampleBytes = 1 << 20
	// maxIntegerText bounds the exact arithmetic for an integer written like 1.0 or 1e3.
	maxIntegerText = 100
)

// columnType is how text becomes a Parquet value.
type columnType struct {
	node  func() parquet.Node
	parse func(e *parquetEncoder, text []byte) (parquet.Value, bool)
	// want completes "is not".
	want string
}

func plain(t parquet.Type) func() parquet.Node { return func() parquet.Node { return parquet.Leaf(t) } }

func plainBytes(t parquet.Type) func() parquet.Node {
	return func() parquet.Node { return parquet.Encoded(parquet.Leaf(shortBounds{t}), &parquet.Plain) }
}

// shortBounds cuts the least and greatest value of each page before the library's index takes them.
// That writes only their starts, but holds them whole until the file ends.
type shortBounds struct{ parquet.Type }

func (t shortBounds) NewColumnIndexer(sizeLimit int) parquet.ColumnIndexer {
	// The byte beyond the limit makes the library round a greatest value up.
	return shortIndexer{t.Type.NewColumnIndexer(sizeLimit), sizeLimit + 1}
}

type shortIndexer struct {
	parquet.ColumnIndexer
	bytes int
}

func (x shortIndexer) IndexPage(values, nulls int64, least, greatest parquet.Value) {
	cut := func(v parquet.Value) parquet.Value {
		return parquet.ByteArrayValue(v.ByteArray()[:min(len(v.ByteArray()), x.bytes)])
	}
	x.ColumnIndexer.IndexPage(values, nulls, cut(least), cut(greatest))
}

var columnTypes = map[dag.ColumnType]columnType{
	dag.TypeString:    {plainBytes(parquet.String().Type()), (*parquetEncoder).parseString, "UTF-8 text"},
	dag.TypeBinary:    {plainBytes(parquet.ByteArrayType), (*parquetEncoder).parseBinary, "base64"},
	dag.TypeInt64:     {plain(parquet.Int64Type), (*parquetEncoder).parseInt64, "a whole number within 64 bits"},
	dag.TypeDouble:    {plain(parquet.DoubleType), (*parquetEncoder).parseDouble, "a number"},
	dag.TypeBoolean:   {plain(parquet.BooleanType), (*parquetEncoder).parseBoolean, "true or false"},
	dag.TypeDate:      {parquet.Date, (*parquetEncoder).parseDate, "a date like 2024-01-31"},
	dag.TypeTimestamp: {func() parquet.Node { return parquet.Timestamp(parquet.Microsecond) }, (*parquetEncoder).parseTimestamp, "a time like 2024-01-31T08:00:00Z"},
}

// orderedGroup keeps columns in the step's order, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// parquetEncoder is a record stream that writes Parquet. Every column is optional.
type parquetEncoder struct {
	dst     io.Writer
	options []parquet.WriterOption
	// file is nil until the sample is complete.
	file    *parquet.GenericWriter[any]
	source  *fileformat.RowSource
	columns []dag.Column
	types   []columnType
	// values holds the pending rows one after another, and arena their bytes.
	values           []parquet.Value
	rows             []parquet.Row
	arena            []byte
	pending, inGroup int
	// indexed lists the columns that have a dictionary.
	indexed      []int
	dictionaries dictionaryGauge
	// layout indexes timestampLayouts.
	layout int
}

// pageBuffers is where pages wait for the end of their row group. The file is the same either way.
func pageBuffers(resources fileformat.Resources) (parquet.BufferPool, error) {
	if resources.Memory >= roomyBytes {
		return parquet.DefaultWriterConfig().ColumnPageBuffers, nil
	}
	dir, err := resources.TempDir()
	return &pageSpool{dir: dir}, err
}

func newParquetEncoder(dst io.Writer, format dag.Format, source *fileformat.RowSource, pages parquet.BufferPool) *parquetEncoder {
	e := &parquetEncoder{dst: dst, source: source, columns: format.Columns}
	for _, column := range format.Columns {
		e.types = append(e.types, columnTypes[column.Type])
	}
	pageBytes := min(max(openPagesBytes/len(e.columns), minPageBytes), parquet.DefaultPageBufferSize)
	// Version 1 pages are those that every reader knows. Readers take a page's bounds from the column
	// index, where they are cut short; its header would repeat them whole, twice.
	e.options = []parquet.WriterOption{
		parquet.Compression(parquetCodec(format.Compression)), parquet.ColumnPageBuffers(pages), parquet.PageBufferSize(pageBytes),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.WriteBufferSize(0), parquet.CreatedBy("dagjob", "1", "0"),
	}
	return e
}

// open starts the file, taking the pending rows as a sample.
func (e *parquetEncoder) open() {
	group := orderedGroup{Group: parquet.Group{}}
	for i, column := range e.columns {
		node := e.types[i].node()
		if column.Type == dag.TypeString && e.dictionaries.repeats(e.rows, i) {
			node, e.indexed = parquet.Encoded(parquet.String(), &parquet.RLEDictionary), append(e.indexed, i)
		}
		node = parquet.Optional(node)
		group.Group[column.Name] = node
		group.fields = append(group.fields, parquet.Group{column.Name: node}.Fields()[0])
	}
	e.dictionaries.reset()
	e.file = parquet.NewGenericWriter[any](e.dst, append(e.options, parquet.NewSchema("schema", group))...)
}

func parquetCodec(compression dag.Compression) compress.Codec {
	switch compression {
	case dag.Uncompressed:
		return &parquet.Uncompressed
	case dag.Gzip:
		return &parquet.Gzip
	case dag.Zstd:
		return &parquet.Zstd
	default:
		return &parquet.Snappy
	}
}

func (e *parquetEncoder) Write(batch []byte) (int, error) {
	return len(batch), e.source.Each(batch, e.addRow)
}

func (e *parquetEncoder) addRow(rec []byte, row []record.Value) error {
	for i := range row {
		text, kind := row[i].Text, e.columns[i].Type
		e.pending += len(text) + valueBytes
		if row[i].IsNull() || len(text) == 0 && kind != dag.TypeString && kind != dag.TypeBinary {
			e.values = append(e.values, parquet.NullValue().Level(0, 0, i))
			continue
		}
		if kind != dag.TypeString {
			text = bytes.TrimSpace(text)
		}
		value, ok := e.types[i].parse(e, text)
		if !ok {
			return fault.Finalf(fault.BadInput, "the %s column %q gets %s, which is not %s: %s", kind, e.columns[i].Name, record.Excerpt(text), e.types[i].want, record.Excerpt(rec))
		}
		e.values = append(e.values, value.Level(0, 1, i))
	}
	if e.pending < pendingBytes || e.file == nil && e.pending < sampleBytes {
		return nil
	}
	return e.writePending()
}

func (e *parquetEncoder) writePending() error {
	e.rows = e.rows[:0]
	for row := range slices.Chunk(e.values, len(e.columns)) {
		e.rows = append(e.rows, row)
	}
	if e.file == nil {
		e.open()
	}
	for _, column := range e.indexed {
		for _, row := range e.rows {
			e.dictionaries.add(row[column])
		}
	}
	if _, err := e.file.WriteRows(e.rows); err != nil {
		return err
	}
	e.values, e.arena, e.pending, e.inGroup = e.values[:0], e.arena[:0], 0, e.inGroup+e.pending
	if e.inGroup < rowGroupBytes && e.dictionaries.bytes < maxDictionaryBytes {
		return nil
	}
	e.inGroup = 0
	e.dictionaries.reset()
	return e.file.Flush()
}

func (e *parquetEncoder) Close() error {
	if err := e.source.EmptyLines(e.addRow); err != nil {
		return err
	}
	if err := e.writePending(); err != nil {
		return err
	}
	return e.file.Close()
}

func (e *parquetEncoder) parseString(text []byte) (parquet.Value, bool) {
	start := len(e.arena)
	e.arena = append(e.arena, text...)
	return parquet.ByteArrayValue(e.arena[start:]), utf8.Valid(text)
}

func (e *parquetEncoder) parseBinary(text []byte) (parquet.Value, bool) {
	start := len(e.arena)
	var err error
	e.arena, err = base64.StdEncoding.AppendDecode(e.arena, text)
	return parquet.ByteArrayValue(e.arena[start:]), err == nil
}

func (e *parquetEncoder) parseInt64(text []byte) (parquet.Value, bool) {
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return parquet.Int64Value(n), true
	}
	rough, ok := e.parseDouble(text)
	if !ok || len(text) > maxIntegerText {
		return parquet.Value{}, false
	}
	// The exponent of what rounds to zero may be too large to work out.
	if rough.Double() == 0 {
		digits, _, _ := bytes.Cut(bytes.ToLower(text), []byte("e"))
		return parquet.Int64Value(0), len(bytes.Trim(digits, "+-.0")) == 0
	}
	exact, ok := new(big.Rat).SetString(string(text))
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return parquet.Value{}, false
	}
	return parquet.Int64Value(exact.Num().Int64()), true
}

func (*parquetEncoder) parseDouble(text []byte) (parquet.Value, bool) {
	v, err := strconv.ParseFloat(string(text), 64)
	return parquet.DoubleValue(v), err == nil
}

func (*parquetEncoder) parseBoolean(text []byte) (parquet.Value, bool) {
	v, err := strconv.ParseBool(string(text))
	return parquet.BooleanValue(v), err == nil
}

func (*parquetEncoder) parseDate(text []byte) (parquet.Value, bool) {
	day, err := time.Parse(time.DateOnly, string(text))
	return parquet.Int32Value(int32(day.Unix() / 86400)), err == nil
}

// timestampLayouts each take a fraction of a second too. A time with no zone is in UTC.
var timestampLayouts = []string{
	time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z07", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly,
}

func (e *parquetEncoder) parseTimestamp(text []byte) (parquet.Value, bool) {
	// The layout that fitted last is tried first, as a failed parse allocates.
	for range timestampLayouts {
		if t, err := time.Parse(timestampLayouts[e.layout], string(text)); err == nil {
			return parquet.Int64Value(t.UnixMicro()), true
		}
		e.layout = (e.layout + 1) % len(timestampLayouts)
	}
	return parquet.Value{}, false
}
