// Package shuffle keeps tasks' blocks on an executor's disk, and carries them between executors
// and to and from the store.
package shuffle

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/protocol"
)

// A block is the same bytes on an executor and in the store. Numbers are little-endian.
//
//	segments  in the order written
//	index     an entry per segment, by bucket: bucket u32, length u32, offset u64, xxh3 u64
//	trailer   CBOR: the Output, and the first bucket and xxh3 of each page of the index
//	footer    the trailer's xxh3 u64 and length u32, the version u32, the magic
//
// Only the list of pages is kept in memory, so memory does not grow with blocks times buckets.
const (
	formatVersion = 1
	magic         = "DAGJOBBK"
	footerBytes   = 16 + len(magic)
	entryBytes    = 24
	pageEntries   = 64
	pageBytes     = pageEntries * entryBytes
	// pagesPerRead bounds the piece of an index that is in memory at once.
	pagesPerRead = 16
	// maxSegmentBytes is several of the longest records. It bounds what a bad length can allocate.
	maxSegmentBytes = 1 << 29
)

var (
	errDamaged = errors.New("the block is damaged")
	le         = binary.LittleEndian
)

type entry struct {
	bucket, length uint32
	offset         int64
	sum            uint64
}

func (e entry) appendTo(dst []byte) []byte {
	dst = le.AppendUint32(le.AppendUint32(dst, e.bucket), e.length)
	return le.AppendUint64(le.AppendUint64(dst, uint64(e.offset)), e.sum)
}

func decodeEntry(b []byte) entry {
	return entry{bucket: le.Uint32(b), length: le.Uint32(b[4:]), offset: int64(le.Uint64(b[8:])), sum: le.Uint64(b[16:])}
}

type page struct {
	_           struct{} `cbor:",toarray"`
	FirstBucket uint32
	Sum         uint64
}

type trailer struct {
	Output   protocol.Output `cbor:"1,keyasint"`
	Segments int             `cbor:"2,keyasint,omitempty"`
	Pages    []page          `cbor:"3,keyasint,omitempty"`
}

// index is what it takes to find a block's segments.
type index struct {
	// start is where the index begins, and so the size of the segments.
	start    int64
	segments int
	pages    []page
}

func (t *trailer) index() index {
	return index{start: t.Output.Bytes, segments: t.Segments, pages: t.Pages}
}

// segmentList notes the segments of a block as they are written.
type segmentList struct {
	entries []entry
	bytes   int64
}

func (l *segmentList) add(bucket int, segment []byte) {
	l.entries = append(l.entries, entry{bucket: uint32(bucket), length: uint32(len(segment)), offset: l.bytes, sum: xxh3.Hash(segment)})
	l.bytes += int64(len(segment))
}

// appendEnding appends all that follows the segments.
func (l *segmentList) appendEnding(dst []byte, output *protocol.Output) ([]byte, index, error) {
	// This is the order written: only a segment of no bytes shares its offset with the next.
	slices.SortFunc(l.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.bucket, b.bucket), cmp.Compare(a.offset, b.offset), cmp.Compare(a.length, b.length))
	})
	t := trailer{Output: *output, Segments: len(l.entries)}
	t.Output.Bytes = l.bytes
	for chunk := range slices.Chunk(l.entries, pageEntries) {
		start := len(dst)
		for _, e := range chunk {
			dst = e.appendTo(dst)
		}
		t.Pages = append(t.Pages, page{FirstBucket: chunk[0].bucket, Sum: xxh3.Hash(dst[start:])})
	}
	encoded, err := cbor.Marshal(&t)
	dst = le.AppendUint64(append(dst, encoded...), xxh3.Hash(encoded))
	dst = le.AppendUint32(le.AppendUint32(dst, uint32(len(encoded))), formatVersion)
	return append(dst, magic...), t.index(), err
}

// tailBytes is a first read that nearly always covers the trailer too, saving a round trip.
const tailBytes = 4 << 10

func readTrailer(file io.ReaderAt, size int64) (*trailer, error) {
	tail := make([]byte, min(size, tailBytes))
	if err := readAt(file, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	if len(tail) < footerBytes || string(tail[len(tail)-len(magic):]) != magic {
		return nil, fmt.Errorf("%w: it has no footer", errDamaged)
	}
	tail, footer := tail[:len(tail)-footerBytes], tail[len(tail)-footerBytes:]
	if version := le.Uint32(footer[12:]); version > formatVersion {
		return nil, fault.Finalf(fault.StorageError, "the block has format version %d, and this release reads up to %d", version, formatVersion)
	}
	length := int64(le.Uint32(footer[8:]))
	start := size - int64(footerBytes) - length
	if start < 0 {
		return nil, fmt.Errorf("%w: its trailer is longer than the file", errDamaged)
	}
	if length > int64(len(tail)) {
		tail = make([]byte, length)
		if err := readAt(file, tail, start); err != nil {
			return nil, err
		}
	}
	encoded := tail[int64(len(tail))-length:]
	var t trailer
	if xxh3.Hash(encoded) != le.Uint64(footer) || cbor.Unmarshal(encoded, &t) != nil || !t.fits(start) {
		return nil, fmt.Errorf("%w: its trailer is wrong", errDamaged)
	}
	return &t, nil
}

// fits reports whether the segments and the index fill exactly the bytes before the trailer.
func (t *trailer) fits(size int64) bool {
	segments := int64(t.Segments)
	return segments >= 0 && segments <= size/entryBytes && t.Output.Bytes == size-segments*entryBytes &&
		len(t.Pages) == (t.Segments+pageEntries-1)/pageEntries
}

func readAt(file io.ReaderAt, into []byte, offset int64) error {
	if len(into) == 0 {
		return nil
	}
	n, err := file.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: it is cut short", errDamaged)
	default:
		return err
	}
}

// extent is a run of segments that follow each other in the index and in the file alike, and so
// take one read.
type extent []entry

func (x extent) bytes() (total int) {
	for _, e := range x {
		total += int(e.length)
	}
	return total
}

// walker finds the extents of spans, reusing its buffers.
type walker struct {
	// extentBytes bounds an extent of several segments.
	extentBytes int
	pages       []byte
	run         extent
	runBytes    int
}

// maxExtentEntries bounds an extent of tiny segments.
const maxExtentEntries = 1024

// walk visits, in reading order, the segments of the buckets from lo up to hi.
func (w *walker) walk(file io.ReaderAt, x *index, lo, hi uint32, visit func(extent) error) error {
	// The page before the first that begins at lo may end with it.
	first := max(sort.Search(len(x.pages), func(i int) bool { return x.pages[i].FirstBucket >= lo })-1, 0)
	last := sort.Search(len(x.pages), func(i int) bool { return x.pages[i].FirstBucket >= hi })
	w.run, w.runBytes = w.run[:0], 0
	for ; first < last; first += pagesPerRead {
		if err := w.readPages(file, x, first, min(first+pagesPerRead, last)); err != nil {
			return err
		}
		for raw := w.pages; len(raw) > 0; raw = raw[entryBytes:] {
			if bucket := le.Uint32(raw); bucket < lo || bucket >= hi {
				continue
			}
			if err := w.add(decodeEntry(raw), x, visit); err != nil {
				return err
			}
		}
	}
	if len(w.run) == 0 {
		return nil
	}
	return visit(w.run)
}

func (w *walker) readPages(file io.ReaderAt, x *index, first, last int) error {
	w.pages = sized(w.pages, min(last*pageBytes, x.segments*entryBytes)-first*pageBytes)
	if err := readAt(file, w.pages, x.start+int64(first)*pageBytes); err != nil {
		return err
	}
	for raw := range slices.Chunk(w.pages, pageBytes) {
		if xxh3.Hash(raw) != x.pages[first].Sum {
			return fmt.Errorf("%w: its index has a wrong checksum", errDamaged)
		}
		first++
	}
	return nil
}

func (w *walker) add(e entry, x *index, visit func(extent) error) error {
	if e.length > maxSegmentBytes || e.offset < 0 || e.offset > x.start-int64(e.length) {
		return fmt.Errorf("%w: a segment lies outside it", errDamaged)
	}
	if n := len(w.run); n > 0 && (w.run[0].offset+int64(w.runBytes) != e.offset || w.runBytes+int(e.length) > w.extentBytes || n == maxExtentEntries) {
		if err := visit(w.run); err != nil {
			return err
		}
		w.run, w.runBytes = w.run[:0], 0
	}
	w.run = append(w.run, e)
	w.runBytes += int(e.length)
	return nil
}

// sized gives a buffer of n bytes, whose content is of no account.
func sized(buffer []byte, n int) []byte { return slices.Grow(buffer[:0], n)[:n] }
