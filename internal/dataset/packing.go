package dataset

import (
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

const (
	// maxZstdWindow is what the zstd command also allows unasked.
	maxZstdWindow = 128 << 20
	// savedZstdWindow keeps a writer, and each later reader, small.
	savedZstdWindow = 2 << 20
)

var packingSuffixes = map[dag.Compression]string{dag.Gzip: ".gz", dag.Zstd: ".zst"}

func packingOf(file string) dag.Compression {
	switch strings.ToLower(path.Ext(file)) {
	case ".gz", ".gzip":
		return dag.Gzip
	case ".zst", ".zstd":
		return dag.Zstd
	default:
		return dag.Uncompressed
	}
}

// unpacker is a gzip.Reader or a zstd.Decoder.
type unpacker interface {
	io.Reader
	Reset(io.Reader) error
}

// Decoders are reused, as making one costs more than reading a small file.
var unpackers = map[dag.Compression]*sync.Pool{
	dag.Gzip: {New: func() any { return new(gzip.Reader) }},
	dag.Zstd: {New: func() any {
		// The options are valid, and with a concurrency of one there is no goroutine to close.
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return decoder
	}},
}

func (in *input) unpack(packed *text, packing dag.Compression) *text {
	decoder, _ := unpackers[packing].Get().(unpacker)
	failure := decoder.Reset(packed)
	if in.size == 0 || errors.Is(failure, io.EOF) {
		failure = io.ErrUnexpectedEOF
	}
	var unpacked int64
	read := func(p []byte) (n int, err error) {
		if failure == nil {
			n, failure = fill(decoder, p)
			unpacked += int64(n)
		}
		switch {
		case failure == nil, errors.Is(failure, io.EOF):
			return n, failure
		case errors.Is(failure, io.ErrUnexpectedEOF):
			return 0, fault.Finalf(fault.BadInput, "%s is truncated: it ends at byte %d, after %d unpacked bytes", in.path, in.size, unpacked)
		default:
			return 0, fault.Finalf(fault.BadInput, "%s is not valid %s after %d unpacked bytes: %w", in.path, strings.ToLower(string(packing)), unpacked, failure)
		}
	}
	return &text{Reader: readerFunc(read), close: func() {
		packed.close()
		unpackers[packing].Put(decoder)
	}}
}

// packer is a gzip.Writer or a zstd.Encoder.
type packer interface {
	io.WriteCloser
	Reset(io.Writer)
}

var packers = map[dag.Compression]*sync.Pool{
	dag.Gzip: {New: func() any { return gzip.NewWriter(nil) }},
	dag.Zstd: {New: func() any {
		// The options are valid. Zero frames make an empty file a valid archive.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(savedZstdWindow), zstd.WithZeroFrames(true))
		return encoder
	}},
}

// pack compresses what is written to packed into dst. finish ends the archive.
func pack(dst io.Writer, packing dag.Compression) (packed io.Writer, finish func() error) {
	pool := packers[packing]
	if pool == nil {
		return dst, func() error { return nil }
	}
	encoder, _ := pool.Get().(packer)
	encoder.Reset(dst)
	return encoder, func() error {
		defer pool.Put(encoder)
		return encoder.Close()
	}
}
