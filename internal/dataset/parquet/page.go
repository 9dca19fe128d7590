package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/table"
)

var errLevel = errors.New("a page has a level that its column cannot have")

// page is one page of a chunk. An entry is a value, a null or an empty list.
type page struct {
	header pageHeader
	// offset is where the body lies in the file. The page has the chunk's entries from first up to end.
	offset, first, end int64

	// The rest is set once the page is unpacked.
	unpacked bool
	// definitions is empty if every entry is a value, and repetitions if the column is in no list.
	definitions, repetitions buffer
	body                     buffer
	// values holds stored values: as codes into the dictionary if coded, and else plain.
	values []byte
	stored int
	coded  bool
	// next is where decoding has got to, and mark where the current batch starts.
	next, mark position
	// The first ranked entries hold rank values.
	ranked, rank int
}

// position is a place among the values of a page.
type position struct {
	value int
	// offset is used for byte arrays, and codes for a coded page.
	offset int
	codes  runs
}

func (p *page) entries() int { return int(p.end - p.first) }

func (p *page) release() {
	p.definitions.release()
	p.repetitions.release()
	p.body.release()
	*p = page{}
}

// unpack takes the body as it is stored.
func (p *page) unpack(packed []byte, codec format.CompressionCodec, leaf *node, work *workspace) (err error) {
	h := &p.header
	if h.Checksum.Valid && crc32.ChecksumIEEE(packed) != uint32(h.Checksum.V) {
		return errors.New("a page does not match its checksum")
	}
	body := p.body.resize(int(h.UnpackedBytes))
	p.stored = p.entries()
	var encoding format.Encoding
	switch h.Type {
	case format.DataPageV2:
		encoding, err = h.V2.V.Encoding, p.unpackV2(body, packed, codec, leaf, work)
	case format.DataPage:
		encoding, err = h.V1.V.Encoding, p.unpackV1(body, packed, codec, leaf, work)
	default:
		p.values, err = body, unpack(codec, body, packed)
	}
	if err == nil && p.stored > 0 {
		err = p.prepareValues(encoding, leaf, work)
	}
	p.unpacked = err == nil
	return err
}

func (p *page) unpackV1(body, packed []byte, codec format.CompressionCodec, leaf *node, work *workspace) (err error) {
	if err := unpack(codec, body, packed); err != nil {
		return err
	}
	repetitions, body, err := cutLevels(body, p.header.V1.V.Repetitions, leaf.depth, p.entries())
	if err != nil {
		return err
	}
	definitions, body, err := cutLevels(body, p.header.V1.V.Definitions, leaf.defined, p.entries())
	if err != nil {
		return err
	}
	p.values = body
	return p.readLevels(repetitions, definitions, leaf, work)
}

// cutLevels takes the levels from the start of a version 1 page, as runs.
func cutLevels(body []byte, encoding format.Encoding, highest byte, entries int) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, body, nil
	case encoding == format.BitPacked:
		return cutOldLevels(body, bits.Len8(highest), entries)
	case encoding != format.RLE:
		return nil, nil, unknownEncoding(encoding)
	default:
		return cutCounted(body)
	}
}

// cutCounted takes bytes that have their length before them.
func cutCounted(data []byte) (counted, rest []byte, err error) {
	var span [1]table.Span
	end, err := findArrays(span[:], data, 0)
	if err != nil {
		return nil, nil, err
	}
	return data[lengthBytes:end], data[end:], nil
}

// cutOldLevels turns the first writers' levels, which are packed from the highest bit down, into one run.
func cutOldLevels(body []byte, width, entries int) (levels, rest []byte, err error) {
	size := (entries*width + 7) / 8
	if size > len(body) {
		return nil, nil, errPageEnded
	}
	header := binary.AppendUvarint(nil, uint64((entries+packedGroup-1)/packedGroup)<<1|1)
	packed := make([]byte, size)
	for from := range entries * width {
		to := from - from%width + width - 1 - from%width
		packed[to/8] |= body[from/8] >> (7 - from%8) & 1 << (to % 8)
	}
	return slices.Grow(append(header, packed...), padding), body[size:], nil
}

// unpackV2 reads a page whose levels are never packed.
func (p *page) unpackV2(body, packed []byte, codec format.CompressionCodec, leaf *node, work *workspace) error {
	h := &p.header.V2.V
	size := int(h.RepetitionBytes) + int(h.DefinitionBytes)
	if h.RepetitionBytes < 0 || h.DefinitionBytes < 0 || size > min(len(body), len(packed)) {
		return errPageEnded
	}
	if h.IsPacked.Valid && !h.IsPacked.V {
		codec = format.Uncompressed
	}
	p.values = body[size:]
	if err := unpack(codec, p.values, packed[size:]); err != nil {
		return err
	}
	return p.readLevels(packed[:h.RepetitionBytes], packed[h.RepetitionBytes:size], leaf, work)
}

func (p *page) readLevels(repetitions, definitions []byte, leaf *node, work *workspace) error {
	if leaf.depth > 0 {
		r := runs{rest: repetitions, width: bits.Len8(leaf.depth)}
		if err := decodeLevels(p.repetitions.resize(p.entries()), &r, leaf.depth, work); err != nil {
			return err
		}
	}
	r := runs{rest: definitions, width: bits.Len8(leaf.defined)}
	if leaf.defined == 0 || r.repeats(int32(leaf.defined), p.entries()) {
		return nil
	}
	err := decodeLevels(p.definitions.resize(p.entries()), &r, leaf.defined, work)
	if p.stored = countLevel(p.definitions.data, leaf.defined); p.stored == p.entries() {
		p.definitions.release()
	}
	return err
}

func decodeLevels(dst []byte, r *runs, highest byte, work *workspace) error {
	work.codes = table.Sized(work.codes, table.BatchRows)
	if err := r.readBytes(dst, work.codes); err != nil {
		return err
	}
	valid := 0
	for level := range highest + 1 {
		valid += countLevel(dst, level)
	}
	if valid < len(dst) {
		return errLevel
	}
	return nil
}

func countLevel(levels []byte, level byte) int { return bytes.Count(levels, []byte{level}) }

// valuesBefore counts the values before an entry, which must not be less than at the last call.
func (p *page) valuesBefore(entry int, defined byte) int {
	if p.stored == p.entries() {
		return entry
	}
	p.ranked, p.rank = entry, p.rank+countLevel(p.definitions.data[p.ranked:entry], defined)
	return p.rank
}

// seek goes to the first value of a batch, which must not be less than at the last call.
func (p *page) seek(value int, work *workspace) (err error) {
	if value < p.next.value {
		p.next = p.mark
	}
	if p.coded {
		err = p.next.codes.skip(value - p.next.value)
		p.next.value = value
	}
	for p.next.value < value && err == nil {
		work.spans = table.Sized(work.spans, min(value-p.next.value, table.BatchRows))
		err = p.nextArrays(work.spans)
	}
	p.mark = p.next
	return err
}

func (p *page) nextCodes(dst []int32) error {
	p.next.value += len(dst)
	return p.next.codes.read(dst)
}

func (p *page) nextArrays(dst []table.Span) (err error) {
	p.next.value += len(dst)
	p.next.offset, err = findArrays(dst, p.values, p.next.offset)
	return err
}

func unknownEncoding(encoding format.Encoding) error {
	return refusal(fmt.Sprintf("uses the encoding %d in a way that cannot be read: save it with default settings", encoding))
}
