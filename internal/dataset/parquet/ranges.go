package parquet

import (
	"bytes"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// rangeOf gives what a chunk's statistics say for certain about a leaf that is in no list.
func (f *footer) rangeOf(leaf *node, chunk *chunkMetadata) table.Range {
	s := &chunk.Statistics
	r := table.Range{NoNulls: leaf.defined == 0, OnlyNulls: leaf.typ.Kind == table.Null}
	if least, greatest := f.storedEnds(leaf, s); least != nil && greatest != nil {
		r.Ends = decodeEnds(leaf, least, greatest)
	}
	// Writers differ on whether a null struct counts among the nulls of its members. Some give a count
	// of zero where they have kept no statistics.
	if s.Nulls.Valid && slices.Contains(f.root.children, leaf) {
		hasEnds := s.Min != nil || s.SignedMin != nil
		r.NoNulls = r.NoNulls || s.Nulls.V == 0 && hasEnds
		r.OnlyNulls = r.OnlyNulls || s.Nulls.V == chunk.Entries && !hasEnds && !r.NoNulls
	}
	return r
}

// storedEnds gives the least and greatest value only if the writer compared values as we do.
func (f *footer) storedEnds(leaf *node, s *statistics) (least, greatest []byte) {
	orders := f.Orders.items
	byType := leaf.index < len(orders) && orders[leaf.index].ByType.Valid
	switch isArray := leaf.physical == format.ByteArray || leaf.physical == format.FixedLenByteArray; {
	case leaf.physical == format.Int96 || leaf.typ.Kind == table.Null || len(orders) > 0 && !byType:
	case !isArray && !leaf.typ.Unsigned && s.Min == nil:
		// The older pair was compared as signed, whatever the type.
		return s.SignedMin, s.SignedMax
	case !isArray && (byType || !leaf.typ.Unsigned):
		return s.Min, s.Max
	case !byType:
	case leaf.verbatim() && s.Max != nil && s.MaxIsExact.Valid && !s.MaxIsExact.V:
		// A greatest value that was cut short should have been rounded up. This covers text that was not.
		return s.Min, append(slices.Clip(s.Max), 0xff)
	case leaf.verbatim():
		return s.Min, s.Max
	case leaf.typ.Kind == table.Decimal && leaf.width > 0 && !strings.HasPrefix(f.CreatedBy, "parquet-cpp version"):
		// Before Arrow 4, which has another name, that writer compared every byte of a decimal as signed.
		return s.Min, s.Max
	}
	return nil, nil
}

// decodeEnds gives nil for ends of the wrong size, in the wrong order, or NaN.
func decodeEnds(leaf *node, least, greatest []byte) *table.Vector {
	ends := &table.Vector{Type: leaf.typ}
	for _, end := range [][]byte{least, greatest} {
		switch {
		case leaf.width > 0 && len(end) != leaf.width:
			return nil
		case leaf.appendMany != nil:
			leaf.appendMany(ends, append(make([]byte, 0, len(end)+padding), end...), nil)
		case leaf.appendOne != nil:
			leaf.appendOne(ends, end)
		default:
			ends.AppendBytes(end)
		}
	}
	var ordered bool
	switch kind := leaf.typ.Kind; {
	case kind.InBytes():
		ordered = bytes.Compare(least, greatest) <= 0
	case kind == table.Float:
		ordered = ends.Floats[0] <= ends.Floats[1]
	default:
		ordered = decimal.Compare(ends.Decimal(0), ends.Decimal(1)) <= 0
	}
	if !ordered {
		return nil
	}
	return ends
}
