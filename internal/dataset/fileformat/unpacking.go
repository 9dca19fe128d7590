package fileformat

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	// maxZstdWindow is what the zstd command also allows unasked.
	maxZstdWindow = 128 << 20
	// packedBufferBytes is how much of a packed file is read at a time. Decoders would take only 4 KiB.
	packedBufferBytes = 64 << 10
)

// These compressions are read but never saved. Hadoop's .deflate files are in the zlib format.
const (
	bzip2Packing dag.Compression = "Bzip2"
	zlibPacking  dag.Compression = "Zlib"
)

var packings = map[string]dag.Compression{
	".gz": dag.Gzip, ".gzip": dag.Gzip, ".bgz": dag.Gzip, ".tgz": dag.Gzip, ".zst": dag.Zstd, ".zstd": dag.Zstd,
	".bz2": bzip2Packing, ".deflate": zlibPacking,
}

// PackingOf returns the compression that a file's name stands for, if it is one that can be unpacked.
func PackingOf(file string) dag.Compression {
	if packing, packed := packings[strings.ToLower(path.Ext(file))]; packed {
		return packing
	}
	return dag.Uncompressed
}

// unpacker holds the decoders and their buffer. They are reused, as making one costs more than reading a small file.
type unpacker struct {
	packed *bufio.Reader
	gzip   gzip.Reader
	zstd   *zstd.Decoder
}

var unpackers = sync.Pool{New: func() any { return &unpacker{packed: bufio.NewReaderSize(nil, packedBufferBytes)} }}

func (u *unpacker) open(src io.Reader, packing dag.Compression) (io.Reader, error) {
	u.packed.Reset(src)
	switch packing {
	case bzip2Packing:
		return bzip2.NewReader(u.packed), nil
	case zlibPacking:
		return zlib.NewReader(u.packed)
	case dag.Zstd:
		if u.zstd == nil {
			// The options are valid, and with a concurrency of one there is no goroutine to close.
			u.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		return u.zstd, u.zstd.Reset(u.packed)
	default:
		return &u.gzip, u.gzip.Reset(u.packed)
	}
}

func (in *Input) unpack(packed *Text, packing dag.Compression) *Text {
	decoders, _ := unpackers.Get().(*unpacker)
	decoder, failure := decoders.open(packed, packing)
	if in.Size == 0 || errors.Is(failure, io.EOF) {
		failure = io.ErrUnexpectedEOF
	}
	var unpacked int64
	read := func(p []byte) (n int, err error) {
		if failure == nil {
			n, failure = Fill(decoder, p)
			unpacked += int64(n)
		}
		switch {
		case failure == nil, errors.Is(failure, io.EOF):
			return n, failure
		case errors.Is(failure, io.ErrUnexpectedEOF):
			return 0, fault.Finalf(fault.BadInput, "%s is truncated: it ends at byte %d, after %d unpacked bytes", in.Path, in.Size, unpacked)
		default:
			return 0, fault.Finalf(fault.BadInput, "%s is not valid %s after %d unpacked bytes: %w", in.Path, strings.ToLower(string(packing)), unpacked, failure)
		}
	}
	ahead := &aheadReader{src: readerFunc(read)}
	return &Text{Reader: ahead, release: func() {
		ahead.close()
		packed.Close()
		unpackers.Put(decoders)
	}}
}
