package parquet

import (
	"errors"
	"math/big"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"dagjob.dev/dagjob/internal/table"
)

// maxVectorBytes keeps every Span within its 32 bits, as no page has more than this either.
const maxVectorBytes = 1<<31 - 1

var errNotInDictionary = errors.New("a value points outside its dictionary")

// part is what a gather takes from one page.
type part struct {
	*page
	// The batch has the page's entries from lo up to hi, and before entries in earlier pages.
	lo, hi, before int
	// rows lists the wanted entries by their place in the batch, or is nil for all.
	rows []int32
}

// gathering is one vector in the making.
type gathering struct {
	*cursor
	dst *table.Vector
	// copies means that the bytes come from several places, so that the vector cannot borrow them.
	copies bool
	// dictionaryAt is where the vector has its copy of the dictionary's bytes, or -1.
	dictionaryAt int
}

// gather resets dst to some entries of the current batch, or all. It leaves out those of null and
// empty lists around the leaf. Afterwards the workspace lists the parts that it read.
func (c *cursor) gather(rows []int32, dst *table.Vector) error {
	dst.Reset(c.typ)
	if err := c.findParts(rows); err != nil {
		return err
	}
	g, parts := gathering{cursor: c, dst: dst, dictionaryAt: -1}, c.work.parts
	switch isPlain := func(p part) bool { return !p.coded && p.stored > 0 }; {
	case !c.typ.Kind.InBytes():
	case c.dictionary != nil && c.dictionary.Len > 0 && !slices.ContainsFunc(parts, isPlain):
		dst.Borrow(c.dictionary.Bytes, nil)
		dst.Dictionary = c.dictionary
	case len(parts) == 1 && c.verbatim():
		dst.Borrow(parts[0].values, nil)
	default:
		g.copies = true
	}
	for i := range parts {
		if err := g.appendPart(&parts[i]); err != nil {
			return err
		}
	}
	return nil
}

// findParts unpacks the pages that hold a wanted entry.
func (c *cursor) findParts(rows []int32) error {
	c.work.parts = c.work.parts[:0]
	for entry := c.lo; entry < c.hi && (rows == nil || len(rows) > 0); {
		if rows != nil {
			entry = c.lo + int64(rows[0])
		}
		p, err := c.pageAt(entry)
		if err == nil {
			err = c.unpack(p)
		}
		if err == nil && p.coded {
			err = c.loadDictionary()
		}
		if err != nil {
			return err
		}
		start, end := max(c.lo, p.first), min(c.hi, p.end)
		taken, _ := slices.BinarySearch(rows, int32(end-c.lo))
		c.work.parts = append(c.work.parts, part{p, int(start - p.first), int(end - p.first), int(start - c.lo), rows[:taken]})
		entry, rows = end, rows[taken:]
	}
	return nil
}

func (c *cursor) loadDictionary() error {
	p := c.dictionaryPage
	switch {
	case c.dictionary != nil:
		return nil
	case p == nil:
		return errors.New("a column lacks its dictionary")
	}
	if err := c.unpack(p); err != nil {
		return err
	}
	d := &table.Vector{Type: c.typ}
	switch memory := c.dictionaryMemory.resize(p.stored * valueBytes)[:0]; {
	case c.typ.Kind.InBytes():
		d.Spans = unsafecast.Slice[table.Span](memory)
	case c.typ.Kind == table.Float:
		d.Floats = unsafecast.Slice[float64](memory)
	default:
		d.Ints = unsafecast.Slice[int64](memory)
	}
	if c.verbatim() {
		d.Bytes = p.values
	}
	g := gathering{cursor: c, dst: d}
	if err := g.appendPlain(p, 0, p.stored, nil); err != nil {
		return err
	}
	c.dictionary = d
	return nil
}

func (g *gathering) appendPart(p *part) error {
	first := p.valuesBefore(p.lo, g.defined)
	var count int
	picks := p.rows
	switch {
	case p.stored < p.entries() && countLevel(p.definitions.data[p.lo:p.hi], g.defined) < p.hi-p.lo:
		count, picks = g.pickAmongNulls(p)
	case picks == nil:
		count = p.hi - p.lo
	default:
		if p.before > 0 {
			picks = table.Sized(g.work.picks, len(picks))
			for i, row := range p.rows {
				picks[i] = row - int32(p.before)
			}
			g.work.picks = picks
		}
		count = int(picks[len(picks)-1]) + 1
	}
	switch {
	case count == 0:
		g.appendNulls(len(picks))
		return nil
	case g.typ.Kind == table.Null:
		return errors.New("a column of nulls has a value")
	case p.coded:
		return g.appendCoded(p.page, first, count, picks)
	default:
		return g.appendPlain(p.page, first, count, picks)
	}
}

// pickAmongNulls marks the wanted entries that are null, and picks a value for each entry. A null gets
// the first value. It also counts the values that the part has.
func (g *gathering) pickAmongNulls(p *part) (count int, picks []int32) {
	definitions, dst := p.definitions.data[p.lo:p.hi], g.dst
	ranks := table.Sized(g.work.ranks, len(definitions))
	g.work.ranks = ranks
	kept, present, defined := 0, g.present, g.defined
	for _, level := range definitions {
		// These compile to no branches, which nulls would make hard to predict.
		isValue, isKept := 0, 0
		if level == defined {
			isValue = 1
		}
		if level >= present {
			isKept = 1
		}
		ranks[kept] = int32(count | (isValue - 1))
		count, kept = count+isValue, kept+isKept
	}
	picks = ranks[:kept]
	if p.rows != nil {
		// The rows ascend, so this overwrites nothing that is still needed.
		for i, row := range p.rows {
			picks[i] = ranks[int(row)-p.before]
		}
		picks = picks[:len(p.rows)]
	}
	if slices.Contains(picks, -1) {
		var nulls []bool
		dst.Nulls, nulls = extended(append(dst.Nulls, make([]bool, dst.Len-len(dst.Nulls))...), len(picks))
		for i, pick := range picks {
			nulls[i], picks[i] = pick < 0, max(pick, 0)
		}
	}
	return count, picks
}

func (g *gathering) appendNulls(count int) {
	for range count {
		g.dst.AppendNull()
	}
	if g.dst.Dictionary != nil {
		g.dst.Codes = append(g.dst.Codes, make([]int32, count)...)
	}
}

// appendCoded picks from the count values of a page that start at first.
func (g *gathering) appendCoded(p *page, first, count int, picks []int32) error {
	if err := p.seek(first, g.work); err != nil {
		return err
	}
	dst, dictionary := g.dst, g.dictionary
	codes := table.Sized(g.work.codes, count)
	g.work.codes = codes
	if err := p.nextCodes(codes); err != nil {
		return err
	}
	if picks != nil {
		g.work.pickedCodes, _ = appendPicked(g.work.pickedCodes[:0], codes, picks)
		codes = g.work.pickedCodes
	}
	var ok bool
	switch kind := g.typ.Kind; {
	case kind.InBytes():
		dst.Spans, ok = appendPicked(dst.Spans, dictionary.Spans, codes)
	case kind == table.Float:
		dst.Floats, ok = appendPicked(dst.Floats, dictionary.Floats, codes)
	default:
		dst.Ints, ok = appendPicked(dst.Ints, dictionary.Ints, codes)
	}
	if !ok {
		return errNotInDictionary
	}
	if len(dictionary.Bigs) > 0 {
		dictionary.Bigs = append(dictionary.Bigs, make([]*big.Int, dictionary.Len-len(dictionary.Bigs))...)
		dst.Bigs, _ = appendPicked(append(dst.Bigs, make([]*big.Int, dst.Len-len(dst.Bigs))...), dictionary.Bigs, codes)
	}
	dst.Len += len(codes)
	if dst.Dictionary != nil {
		dst.Codes = append(dst.Codes, codes...)
	} else if g.copies {
		if g.dictionaryAt < 0 {
			g.dictionaryAt, dst.Bytes = len(dst.Bytes), append(dst.Bytes, dictionary.Bytes...)
		}
		return g.shiftSpans(len(codes), g.dictionaryAt)
	}
	return nil
}

// appendPlain picks from the count values of a page that start at first.
func (g *gathering) appendPlain(p *page, first, count int, picks []int32) error {
	dst := g.dst
	if g.appendMany != nil {
		g.appendMany(dst, p.values[first*g.width:(first+count)*g.width], picks)
		return nil
	}
	if g.width == 0 {
		if err := p.seek(first, g.work); err != nil {
			return err
		}
	}
	var spans []table.Span
	direct := g.verbatim() && picks == nil
	if direct {
		dst.Spans, spans = extended(dst.Spans, count)
	} else {
		spans = table.Sized(g.work.spans, count)
		g.work.spans = spans
	}
	if g.width > 0 {
		spaceEvenly(spans, first, g.width)
	} else if err := p.nextArrays(spans); err != nil {
		return err
	}
	if !g.verbatim() {
		if picks == nil {
			picks = table.FirstRows(count)
		}
		for _, pick := range picks {
			g.appendOne(dst, p.values[spans[pick].Start:spans[pick].End])
		}
		return nil
	}
	if !direct {
		dst.Spans, _ = appendPicked(dst.Spans, spans, picks)
	}
	added := len(dst.Spans) - dst.Len
	if dst.Len += added; !g.copies {
		return nil
	}
	shift := len(dst.Bytes) - int(spans[0].Start)
	dst.Bytes = append(dst.Bytes, p.values[spans[0].Start:spans[count-1].End]...)
	return g.shiftSpans(added, shift)
}

// shiftSpans points the last spans at the copy of their bytes.
func (g *gathering) shiftSpans(count, by int) error {
	if len(g.dst.Bytes) > maxVectorBytes {
		return refusal("has a row of more than the limit of 2 GiB")
	}
	spans := g.dst.Spans[g.dst.Len-count:]
	for i, span := range spans {
		spans[i] = table.Span{Start: span.Start + uint32(by), End: span.End + uint32(by)}
	}
	return nil
}
