package parquet

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

const (
	// valueBytes is what a value takes in a vector, beside the bytes of a string.
	valueBytes = 8
	// maxBatchEntries bounds one list column in one batch. More would not fit a record as text either.
	maxBatchEntries = dag.MaxRecordBytes / 2
)

// cursor walks the pages of one leaf in a row group. It only moves forward, from batch to batch.
type cursor struct {
	*node
	work   *workspace
	chunk  chunkMetadata
	window *window
	// The next page's header is at offset, and seen entries come before that page.
	offset, seen int64
	// pages holds those pages of the current batch whose headers have been read.
	pages []*page
	// The current batch has the entries from lo up to hi. In a list, the row nextRow starts at hi.
	lo, hi, nextRow int64

	// dictionaryPage is nil until its header has been read, and dictionary until a page needs it.
	dictionaryPage *page
	dictionary     *table.Vector
	// dictionaryMemory holds the dictionary's numbers or spans.
	dictionaryMemory buffer
}

func (c *cursor) open(src io.ReaderAt, chunk *chunkMetadata) {
	c.chunk, c.offset = *chunk, chunk.start()
	c.window = &window{src: src, ahead: localAheadBytes, end: chunk.end()}
}

func (c *cursor) isOpen() bool { return c.window != nil }

func (c *cursor) close() {
	if !c.isOpen() {
		return
	}
	for _, p := range c.pages {
		c.work.putPage(p)
	}
	if c.dictionaryPage != nil {
		c.work.putPage(c.dictionaryPage)
	}
	c.dictionaryMemory.release()
	c.window.held.release()
	*c = cursor{node: c.node, work: c.work, pages: c.pages[:0]}
}

// weight estimates the bytes of the whole chunk, were each value stored in full.
func (c *cursor) weight() float64 {
	m := &c.chunk
	entries := float64(m.Entries)
	if !c.typ.Kind.InBytes() {
		return valueBytes * entries
	}
	text := float64(max(m.UnpackedBytes, m.Sizes.ValueBytes, 0))
	if distinct := m.Statistics.Distinct; distinct > 0 && m.Sizes.ValueBytes == 0 {
		// What the codes and levels cannot account for is the dictionary.
		codes := entries * float64(bits.Len64(uint64(distinct))+2) / 8
		text = max(text, (text-codes)/float64(distinct)*entries)
	}
	return valueBytes*entries + text
}

// pageAt gives the page of an entry in the current batch. It passes over earlier pages by their headers.
func (c *cursor) pageAt(entry int64) (*page, error) {
	for {
		for len(c.pages) > 0 && c.pages[0].end <= c.lo {
			c.work.putPage(c.pages[0])
			c.pages = slices.Delete(c.pages, 0, 1)
		}
		if entry < c.seen {
			i, _ := slices.BinarySearchFunc(c.pages, entry, func(p *page, entry int64) int { return int(p.end - 1 - entry) })
			return c.pages[i], nil
		}
		if err := c.nextPage(); err != nil {
			return nil, err
		}
	}
}

func (c *cursor) nextPage() error {
	p := c.work.getPage()
	if err := c.readHeader(p); err != nil {
		return err
	}
	var entries int32
	switch h := &p.header; {
	case h.Type == format.DataPage && h.V1.Valid:
		entries = h.V1.V.Entries
	case h.Type == format.DataPageV2 && h.V2.Valid:
		entries = h.V2.V.Entries
	case h.Type == format.DictionaryPage && h.Dictionary.Valid && h.Dictionary.V.NumValues >= 0 && c.dictionaryPage == nil:
		p.end, c.dictionaryPage = int64(h.Dictionary.V.NumValues), p
		if c.window.ahead > localAheadBytes {
			// To come back for it would take another request.
			return c.loadDictionary()
		}
		return nil
	case h.Type != format.IndexPage:
		return errors.New("a page is of no kind that can come there")
	}
	if entries < 0 || int64(entries) > c.chunk.Entries-c.seen {
		return errors.New("a column has more values than it states")
	}
	p.first, p.end = c.seen, c.seen+int64(entries)
	if c.seen = p.end; entries == 0 {
		c.work.putPage(p)
	} else {
		c.pages = append(c.pages, p)
	}
	return nil
}

func (c *cursor) readHeader(p *page) error {
	left := c.chunk.end() - c.offset
	if left <= 0 {
		return errChunkEnded
	}
	// A header may hold whole values as statistics, and nothing says how long it is.
	for size := int64(headerBytes); ; {
		data, err := c.window.bytes(c.offset, int(min(size, left)))
		if err != nil {
			return err
		}
		used, err := decodeThrift(&c.work.thrift, data, &p.header)
		if err == nil {
			p.offset = c.offset + int64(used)
			break
		}
		if size = int64(len(data)); size >= min(left, 2*dag.MaxRecordBytes) || !errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("the page header at byte %d is not valid", c.offset)
		}
		size *= 4
	}
	h := &p.header
	if c.offset = p.offset + int64(h.PackedBytes); h.PackedBytes < 0 || c.offset > c.chunk.end() {
		return errChunkEnded
	}
	if h.UnpackedBytes < 0 || int64(h.UnpackedBytes) > max(c.chunk.UnpackedBytes, table.BatchBytes) {
		return errUnpackedSize
	}
	return nil
}

func (c *cursor) unpack(p *page) error {
	if p.unpacked {
		return nil
	}
	size := int(p.header.PackedBytes)
	packed, err := c.window.bytes(p.offset, size)
	if err != nil {
		return err
	}
	err = p.unpack(packed[:size], c.chunk.Codec, c.node, c.work)
	c.window.dropBefore(p.offset + int64(size))
	return err
}

// moveTo makes some rows the current batch.
func (c *cursor) moveTo(firstRow int64, rows int) error {
	if c.depth == 0 {
		c.lo, c.hi = firstRow, firstRow+int64(rows)
		return nil
	}
	if err := c.passRows(firstRow-c.nextRow, false); err != nil {
		return err
	}
	c.lo = c.hi
	return c.passRows(int64(rows), true)
}

// passRows moves hi past rows of a column in a list, where only the levels tell where a row ends.
func (c *cursor) passRows(rows int64, keep bool) error {
	if rows == 0 {
		return nil
	}
	for c.nextRow += rows; c.hi < c.chunk.Entries; {
		if !keep {
			c.lo = c.hi
		}
		repetitions, err := c.repetitionsAhead()
		if err != nil {
			return err
		}
		passed := len(repetitions)
		for i, level := range repetitions {
			if level == 0 {
				if rows--; rows < 0 {
					passed = i
					break
				}
			}
		}
		if c.hi += int64(passed); keep && c.hi-c.lo > maxBatchEntries {
			return refusal(fmt.Sprintf("has a row with more than the limit of %d elements", maxBatchEntries))
		}
		if rows < 0 {
			return nil
		}
	}
	if rows > 0 {
		return errChunkEnded
	}
	return nil
}

// repetitionsAhead gives the levels from hi to the end of its page.
func (c *cursor) repetitionsAhead() ([]byte, error) {
	p, err := c.pageAt(c.hi)
	if err == nil {
		err = c.unpack(p)
	}
	if err != nil {
		return nil, err
	}
	return p.repetitions.data[c.hi-p.first:], nil
}

// rowsThatFit gives the most rows, from firstRow on, that start in one page and are about a batch's bytes.
func (c *cursor) rowsThatFit(firstRow int64) (rows int, err error) {
	defer catchPanic(&err)
	if err := c.moveTo(firstRow, 0); err != nil {
		return 0, err
	}
	p, err := c.pageAt(c.hi)
	if err != nil {
		return 0, err
	}
	entries := min(int(p.end-c.hi), 1+table.BatchBytes/max(valueBytes, int(p.header.UnpackedBytes)/p.entries()))
	if c.depth == 0 {
		return entries, nil
	}
	repetitions, err := c.repetitionsAhead()
	if err != nil {
		return 0, err
	}
	return max(countLevel(repetitions[:entries], 0), 1), nil
}
