package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"dagjob.dev/dagjob/internal/dag"
)

var errUnpackedSize = errors.New("a page does not unpack to its stated size")

// zstdDecoder gives no more bytes than its destination has room for, whatever a frame claims.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// unpack fills dst, which is a buffer's, exactly.
func unpack(codec format.CompressionCodec, dst, src []byte) (err error) {
	if len(dst) == 0 {
		return nil // Some writers store an empty page as no bytes at all, which no codec accepts.
	}
	var size int
	var out []byte
	switch codec {
	case format.Uncompressed:
		out = src
	case format.Snappy:
		if size, err = s2.DecodedLen(src); err == nil && size == len(dst) {
			out, err = s2.Decode(dst, src)
		}
	case format.Gzip:
		out, err = parquet.Gzip.Decode(dst, src)
	case format.Brotli:
		out, err = parquet.Brotli.Decode(dst, src)
	case format.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			out, err = decoder.DecodeAll(src, dst[:0])
		}
	case format.Lz4, format.Lz4Raw:
		// Under the older name, Spark writes Hadoop's framing and others a bare block.
		if codec == format.Lz4 && unpackHadoopLZ4(dst, src) {
			return nil
		}
		size, err = lz4.UncompressBlock(src, dst)
		out = dst[:max(size, 0)]
	case format.LZO:
		return refusal("is packed with LZO, which cannot be read: save it with Snappy or zstd")
	default:
		return refusal(fmt.Sprintf("is packed with the unknown codec %d: save it with Snappy or zstd", codec))
	}
	switch {
	case err != nil:
		return err
	case len(out) != len(dst):
		return errUnpackedSize
	case &out[0] != &dst[0]:
		copy(dst, out)
	}
	return nil
}

// unpackHadoopLZ4 reads frames that each have their unpacked size, and then blocks that each have
// their packed size. It reports whether src was that.
func unpackHadoopLZ4(dst, src []byte) bool {
	for owed := 0; len(src) >= 4; {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; owed == 0 {
			owed = size
			continue
		}
		if size > len(src) || owed > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:owed])
		if err != nil {
			return false
		}
		src, dst, owed = src[size:], dst[n:], owed-n
	}
	return len(src) == 0 && len(dst) == 0
}

func codecOf(compression dag.Compression) format.CompressionCodec {
	switch compression {
	case dag.Uncompressed:
		return format.Uncompressed
	case dag.Gzip:
		return format.Gzip
	case dag.Zstd:
		return format.Zstd
	default:
		return format.Snappy
	}
}

// pack gives src as a codec stores it, usually in room.
func pack(codec format.CompressionCodec, room *buffer, src []byte) ([]byte, error) {
	switch codec {
	case format.Uncompressed:
		return src, nil
	case format.Snappy:
		// The library would choose the slower of two encoders.
		return s2.EncodeSnappy(room.resize(s2.MaxEncodedLen(len(src))), src), nil
	default:
		return parquet.LookupCompressionCodec(codec).Encode(room.resize(len(src)), src)
	}
}
