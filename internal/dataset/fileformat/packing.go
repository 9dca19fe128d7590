package fileformat

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"dagjob.dev/dagjob/internal/dag"
)

// savedZstdWindow keeps a writer, and each later reader, small.
const savedZstdWindow = 2 << 20

var packingSuffixes = map[dag.Compression]string{dag.Gzip: ".gz", dag.Zstd: ".zst"}

// PackingSuffix returns the end of the name of a file that Pack wrote.
func PackingSuffix(packing dag.Compression) string { return packingSuffixes[packing] }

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
