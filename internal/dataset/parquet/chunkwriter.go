package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/table"
)

// chunkWriter writes one leaf. Its pages are of version 1, which every reader knows.
type chunkWriter struct {
	*node
	path []string
	file *encoder

	// The open page has these levels, and stored plain values.
	definitions, repetitions, plain buffer
	stored                          int

	chunkSoFar
}

// chunkSoFar is the finished pages of a leaf in the current row group.
type chunkSoFar struct {
	pages                      []spooled
	entries, values            int64
	packedBytes, unpackedBytes int64
	// arrayBytes is the length of all byte arrays.
	arrayBytes int64
	extremes   extremes
	dictionary dictionary
	// staysPlain means that the dictionary has been given up.
	staysPlain bool
}

func (c *chunkWriter) addValues(v *table.Vector, rows []int32) *valueError {
	if c.stored += len(rows); len(rows) == 0 {
		return nil
	}
	return putPlain(&c.plain, c.node, v, rows)
}

// endPage encodes and packs the open page.
func (c *chunkWriter) endPage() error {
	var body buffer
	defer body.release()
	entries := len(c.definitions.data)
	c.entries, c.values = c.entries+int64(entries), c.values+int64(c.stored)
	if c.physical == format.ByteArray {
		c.arrayBytes += int64(len(c.plain.data) - lengthBytes*c.stored)
	}
	if err := putLevels(&body, &c.repetitions, c.depth); err != nil {
		return err
	}
	if err := putLevels(&body, &c.definitions, c.defined); err != nil {
		return err
	}
	encoding, err := c.putValues(&body)
	if err != nil {
		return err
	}
	c.plain.release()
	c.stored = 0
	header := dataHeaderV1{Entries: int32(entries), Encoding: encoding, Definitions: format.RLE, Repetitions: format.RLE}
	page, err := c.pack(pageHeader{Type: format.DataPage, V1: thrift.New(header)}, body.data)
	c.pages = append(c.pages, page)
	return err
}

// putLevels releases the levels.
func putLevels(body, levels *buffer, highest byte) error {
	defer levels.release()
	if highest == 0 {
		return nil
	}
	var room buffer
	defer room.release()
	encoded, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(room.resize(len(levels.data)), levels.data)
	appendCounted(body.extend(lengthBytes + len(encoded))[:0], encoded)
	return err
}

// putValues uses the dictionary for as long as the chunk has each value twice, on average.
func (c *chunkWriter) putValues(body *buffer) (format.Encoding, error) {
	plain := c.plain.data
	if c.physical != format.Boolean && !c.staysPlain && c.stored > 0 {
		var memory buffer
		defer memory.release()
		codes := unsafecast.Slice[int32](memory.resize(4 * c.stored))
		if c.dictionary.encode(codes, plain, c.width, int(c.values/2), c.file.dictionaryBytes) {
			return format.RLEDictionary, putCodes(body, codes, c.dictionary.count)
		}
		c.staysPlain = true
	}
	if c.extremes.add(c.node, plain); c.physical == format.Boolean {
		packBooleans(body.extend((c.stored+7)/8), plain)
	} else {
		copy(body.extend(len(plain)), plain)
	}
	return format.Plain, nil
}

func putCodes(body *buffer, codes []int32, distinct int) error {
	var room buffer
	defer room.release()
	width := max(bits.Len(uint(distinct-1)), 1)
	encoded, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(room.resize(4*len(codes)), codes)
	body.extend(1)[0] = byte(width)
	copy(body.extend(len(encoded)), encoded)
	return err
}

// packBooleans takes a byte for each value, from a buffer.
func packBooleans(dst, values []byte) {
	clear(values[len(values) : 8*len(dst)])
	values = values[:8*len(dst)]
	for i := range dst {
		// The product gathers the low bit of each byte in the top byte.
		dst[i] = byte(binary.LittleEndian.Uint64(values[8*i:]) * 0x0102040810204080 >> 56)
	}
}

// pack completes a page and gives it to the spool.
func (c *chunkWriter) pack(header pageHeader, body []byte) (spooled, error) {
	var room buffer
	defer room.release()
	packed, err := pack(c.file.codec, &room, body)
	if err != nil {
		return spooled{}, err
	}
	header.UnpackedBytes, header.PackedBytes = int32(len(body)), int32(len(packed))
	header.Checksum = thrift.New(int32(crc32.ChecksumIEEE(packed)))
	encoded, err := thrift.Marshal(&compactProtocol, &header)
	if err != nil {
		return spooled{}, err
	}
	c.unpackedBytes, c.packedBytes = c.unpackedBytes+int64(len(encoded)+len(body)), c.packedBytes+int64(len(encoded)+len(packed))
	return c.file.spool.put(encoded, packed)
}

// endChunk writes the finished pages to the file, and describes them.
func (c *chunkWriter) endChunk() (format.ColumnChunk, error) {
	file, d := c.file, &c.dictionary
	m := format.ColumnMetaData{
		Type: c.physical, Encoding: []format.Encoding{format.Plain, format.RLE}, PathInSchema: c.path,
		Codec: file.codec, NumValues: c.entries, DataPageOffset: file.offset,
	}
	if d.count > 0 {
		header := format.DictionaryPageHeader{NumValues: int32(d.count), Encoding: format.Plain}
		page, err := c.pack(pageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(header)}, d.plain.data)
		if err != nil {
			return format.ColumnChunk{}, err
		}
		c.extremes.add(c.node, d.plain.data)
		c.pages, m.Encoding = append([]spooled{page}, c.pages...), append(m.Encoding, format.RLEDictionary)
		m.DictionaryPageOffset, m.DataPageOffset = file.offset, file.offset+int64(page.size)
	}
	for i := range c.pages {
		if err := file.spool.move(file.out, &c.pages[i]); err != nil {
			return format.ColumnChunk{}, err
		}
	}
	m.TotalCompressedSize, m.TotalUncompressedSize = c.packedBytes, c.unpackedBytes
	m.Statistics, m.SizeStatistics.UnencodedByteArrayDataBytes = c.extremes.statistics(c.entries-c.values), c.arrayBytes
	file.offset += c.packedBytes
	d.release()
	c.chunkSoFar = chunkSoFar{}
	return format.ColumnChunk{MetaData: m}, nil
}
