package fileformat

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

// PackingSuffix returns the end of the name of a file that Pack wrote.
func PackingSuffix(packing dag.Compression) string { return packingSuffixes[packing] }

// PackingOf returns the compression that a file's name stands for.
func PackingOf(file string) dag.Compression {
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

func (in *Input) unpack(packed *Text, packing dag.Compression) *Text {
	decoder, _ := unpackers[packing].Get().(unpacker)
	failure := decoder.Reset(packed)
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
	return &Text{Reader: readerFunc(read), release: func() {
		packed.Close()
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

// Pack returns a writer that compresses into dst. Its Close ends the archive and leaves dst open.
func Pack(dst io.Writer, packing dag.Compression) io.WriteCloser {
	pool := packers[packing]
	if pool == nil {
		return unpackedWriter{dst}
	}
	encoder, _ := pool.Get().(packer)
	encoder.Reset(dst)
	return pooledPacker{encoder, pool}
}

type unpackedWriter struct{ io.Writer }

func (unpackedWriter) Close() error { return nil }

// pooledPacker returns its encoder to the pool when it is closed.
type pooledPacker struct {
	packer
	pool *sync.Pool
}

func (p pooledPacker) Close() error {
	defer p.pool.Put(p.packer)
	return p.packer.Close()
}
