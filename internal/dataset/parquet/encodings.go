package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const maxCodeBits = 32

var errValueCount = errors.New("a page has another number of values than it states")

// prepareValues leaves the values of a page either coded or plain.
func (p *page) prepareValues(encoding format.Encoding, leaf *node, work *workspace) (err error) {
	switch {
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // Spark and DuckDB still write the older name.
		if len(p.values) == 0 || p.values[0] > maxCodeBits {
			return errPageEnded
		}
		p.coded, p.next.codes = true, runs{rest: p.values[1:], width: int(p.values[0])}
		p.mark = p.next
		return nil
	case encoding != format.Plain || leaf.physical == format.Boolean:
		var plain buffer
		err = p.decode(&plain, encoding, leaf, work)
		p.body.release()
		p.body, p.values = plain, plain.data
	}
	least := leaf.width
	if least == 0 {
		least = lengthBytes
	}
	if err == nil && len(p.values) < p.stored*least {
		return errPageEnded
	}
	return err
}

func (p *page) decode(plain *buffer, encoding format.Encoding, leaf *node, work *workspace) error {
	isArray := leaf.physical == format.ByteArray || leaf.physical == format.FixedLenByteArray
	switch {
	case leaf.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		return p.decodeBooleans(plain, encoding, work)
	case encoding == format.ByteStreamSplit && leaf.width > 0:
		return p.joinStreams(plain, leaf.width)
	case encoding == format.DeltaBinaryPacked && (leaf.physical == format.Int32 || leaf.physical == format.Int64):
		return p.decodeDeltas(plain, leaf.width)
	case isArray && (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray):
		return p.decodeDeltaArrays(plain, encoding, leaf.width, work)
	default:
		return unknownEncoding(encoding)
	}
}

func (p *page) decodeBooleans(plain *buffer, encoding format.Encoding, work *workspace) (err error) {
	r := runs{width: 1}
	if encoding == format.Plain {
		r.packed, r.length = p.values, packedGroup*len(p.values)
	} else if r.rest, _, err = cutCounted(p.values); err != nil {
		return err
	}
	return decodeLevels(plain.resize(p.stored), &r, 1, work)
}

// joinStreams takes the first bytes of all values, then their second bytes, and so on.
func (p *page) joinStreams(plain *buffer, width int) (err error) {
	if len(p.values) != p.stored*width {
		return errValueCount
	}
	dst := plain.resize(len(p.values))
	switch width {
	case 4:
		_, err = parquet.ByteStreamSplit.DecodeFloat(unsafecast.Slice[float32](dst), p.values)
	case 8:
		_, err = parquet.ByteStreamSplit.DecodeDouble(unsafecast.Slice[float64](dst), p.values)
	default:
		_, err = parquet.ByteStreamSplit.DecodeFixedLenByteArray(dst, p.values, width)
	}
	return err
}

// checkDeltaCount looks at the third number of the header, by which the library would size its result.
func (p *page) checkDeltaCount() error {
	var count uint64
	for i, rest := 0, p.values; i < 3; i++ {
		var size int
		if count, size = binary.Uvarint(rest); size <= 0 {
			return errPageEnded
		}
		rest = rest[size:]
	}
	if count != uint64(p.stored) {
		return errValueCount
	}
	return nil
}

// decodeDeltas works in 64 bits for both widths. DuckDB writes unsigned 32-bit values as they are,
// which the library's decoder for that width refuses.
func (p *page) decodeDeltas(plain *buffer, width int) error {
	if err := p.checkDeltaCount(); err != nil {
		return err
	}
	values, err := parquet.DeltaBinaryPacked.DecodeInt64(unsafecast.Slice[int64](plain.resize(8*p.stored)), p.values)
	if err == nil && width == 4 {
		appendConverted(unsafecast.Slice[int32](plain.resize(4 * p.stored))[:0], values, nil)
	}
	return err
}

func (p *page) decodeDeltaArrays(plain *buffer, encoding format.Encoding, width int, work *workspace) error {
	if err := p.checkDeltaCount(); err != nil {
		return err
	}
	var joined buffer
	defer joined.release()
	data, offsets, err := parquet.LookupEncoding(encoding).DecodeByteArray(joined.resize(len(p.values)), p.values, work.offsets)
	if work.offsets = offsets; err != nil {
		return err
	}
	if len(offsets) != p.stored+1 || width > 0 && len(data) != p.stored*width {
		return errValueCount
	}
	if width > 0 {
		copy(plain.resize(len(data)), data)
		return nil
	}
	dst := plain.resize(len(data) + lengthBytes*p.stored)[:0]
	for i := range p.stored {
		dst = appendCounted(dst, data[offsets[i]:offsets[i+1]])
	}
	return nil
}

func appendCounted(dst, value []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}
