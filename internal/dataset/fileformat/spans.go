package fileformat

import "dagjob.dev/dagjob/internal/table"

// OrAll gives the rows that a table.Source is asked for, where nil means all of a batch's count.
func OrAll(rows []int32, count int) []int32 {
	if rows == nil {
		return table.FirstRows(count)
	}
	return rows
}

// GatherSpans makes dst one column of a batch whose values lie in text, without copying them. The
// span of a row is cells[row*stride], and an empty one is a null.
func GatherSpans(dst *table.Vector, kind table.Kind, text []byte, cells []table.Span, stride int, rows []int32) {
	dst.Reset(table.Type{Kind: kind})
	dst.Borrow(text, nil)
	spans := table.Sized(dst.Spans, len(rows))
	for i, row := range rows {
		span := cells[int(row)*stride]
		if spans[i] = span; span.Start == span.End {
			dst.SetNull(i)
		}
	}
	dst.Spans, dst.Len = spans, len(rows)
}
