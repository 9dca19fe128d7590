package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerBytes ends a file: the footer's length, and the magic.
	trailerBytes = 8
	// tailBytes is fetched first, and holds most footers whole.
	tailBytes = 64 << 10
	// maxKeptFooterBytes bounds the footer that stays in memory after its task.
	maxKeptFooterBytes = 8 << 20
)

const errEncrypted = refusal("is encrypted, which cannot be read: save it without encryption")

// footer is a file's metadata. It never changes, so tasks can share it.
type footer struct {
	fileMetadata
	stored []byte
	root   *node
	leaves []*node
}

// lastFooter spares all but the first task of a large file from parsing its footer. It is matched
// by its bytes, so it cannot be stale.
var lastFooter atomic.Pointer[footer]

func readFooter(in *fileformat.Input) (*footer, error) {
	var tail buffer
	defer tail.release()
	stored, err := fetchFooter(in, &tail)
	if err != nil {
		return nil, badInput(in.Path, err)
	}
	if last := lastFooter.Load(); last != nil && bytes.Equal(last.stored, stored) {
		return last, nil
	}
	f, err := parseFooter(bytes.Clone(stored))
	if err != nil {
		return nil, badInput(in.Path, err)
	}
	if len(stored) <= maxKeptFooterBytes {
		lastFooter.Store(f)
	}
	return f, nil
}

func fetchFooter(in *fileformat.Input, into *buffer) ([]byte, error) {
	if fileformat.PackingOf(in.Path) != dag.Uncompressed {
		return nil, refusal("is packed as a whole, which a Parquet file cannot be: unpack it")
	}
	if in.Size < int64(len(magic)+trailerBytes) {
		return nil, fmt.Errorf("it has only %d bytes", in.Size)
	}
	tail := into.resize(int(min(in.Size, tailBytes)))
	if err := readFull(in, tail, in.Size-int64(len(tail))); err != nil {
		return nil, err
	}
	have := len(tail) - trailerBytes
	size := int(binary.LittleEndian.Uint32(tail[have:]))
	switch end := string(tail[len(tail)-len(magic):]); {
	case end == encryptedMagic:
		return nil, errEncrypted
	case end != magic:
		return nil, errors.New("it does not end in " + magic)
	case int64(size) > in.Size-trailerBytes:
		return nil, errors.New("its footer is longer than the file")
	case size <= have:
		return tail[have-size : have], nil
	}
	whole := into.resize(size)
	copy(whole[size-have:], whole[:have])
	return whole, readFull(in, whole[:size-have], in.Size-trailerBytes-int64(size))
}

func readFull(in io.ReaderAt, p []byte, offset int64) error {
	if n, err := in.ReadAt(p, offset); n < len(p) {
		return err
	}
	return nil
}

func parseFooter(stored []byte) (*footer, error) {
	f := &footer{stored: stored}
	_, err := decodeThrift(new(thriftDecoder), stored, &f.fileMetadata)
	if err != nil {
		return nil, err
	}
	if f.root, f.leaves, err = parseSchema(f.Schema.items); err != nil {
		return nil, err
	}
	for i, group := range f.RowGroups.items {
		if group.Rows < 0 || group.Rows > 0 && len(group.Chunks.items) != len(f.leaves) {
			return nil, fmt.Errorf("row group %d does not match the schema", i+1)
		}
	}
	return f, nil
}

// positions places each row group within the file by its share of all their sizes. Unlike the offsets
// that writers record, these are sure to ascend and to lie inside the file.
func (f *footer) positions(fileBytes int64) []int64 {
	sizeOf := func(group rowGroup) float64 { return float64(max(group.Bytes, group.Rows, 1)) }
	var total, before float64
	for _, group := range f.RowGroups.items {
		total += sizeOf(group)
	}
	positions := make([]int64, len(f.RowGroups.items))
	for i, group := range f.RowGroups.items {
		positions[i] = min(int64(before/total*float64(fileBytes)), fileBytes-1)
		before += sizeOf(group)
	}
	return positions
}

// chunk decodes and checks what the footer says of one leaf in a row group. The result is valid until
// the workspace decodes another.
func (f *footer) chunk(work *workspace, group *rowGroup, leaf *node, fileBytes int64) (*chunkMetadata, error) {
	chunk := &work.chunk
	_, err := decodeThrift(&work.thrift, f.stored[group.Chunks.items[leaf.index].offset:], chunk)
	switch m := &chunk.Metadata.V; {
	case err != nil:
		return nil, err
	case chunk.Encryption.Valid:
		return nil, errEncrypted
	case chunk.OtherFile != "":
		return nil, refusal(fmt.Sprintf("is kept in another file, %.200q: read that one", chunk.OtherFile))
	case !chunk.Metadata.Valid || m.Physical != leaf.physical:
		return nil, errors.New("a column does not match the schema")
	case m.Entries < group.Rows || m.Entries > group.Rows && leaf.depth == 0:
		return nil, fmt.Errorf("a column has %d values for %d rows", m.Entries, group.Rows)
	case m.start() < 0 || m.PackedBytes < 0 || m.PackedBytes > fileBytes-m.start():
		return nil, errors.New("a column lies outside the file")
	default:
		return m, nil
	}
}
