package arrowipc

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/table"
)

type discard struct{ table.Stream }

func (discard) WriteRows(*table.Batch) error { return nil }

// BenchmarkRoundTrip sends rows of two integers and a comment, and reads them back.
func BenchmarkRoundTrip(b *testing.B) {
	rows := table.NewBuilder(&table.Schema{Columns: []table.Column{
		{Name: "order", Type: table.Int64}, {Name: "customer", Type: table.Int64}, {Name: "comment", Type: table.Type{Kind: table.String}},
	}})
	for ; rows.Len < table.BatchRows; rows.Len++ {
		rows.Vectors[0].AppendInt(int64(rows.Len))
		rows.Vectors[1].AppendInt(int64(rows.Len % 97))
		rows.Vectors[2].AppendBytes(fmt.Append(nil, "final deposits sleep furiously along the road ", rows.Len))
	}
	var pipe destination
	var decoder Decoder
	encoder := NewEncoder(&pipe, 0, b.TempDir())
	b.SetBytes(int64(Size(rows.Vectors, 0, rows.Len)))
	for b.Loop() {
		must(0, encoder.WriteRows(rows.Batch()))
		must(0, decoder.Decode(pipe.Next(pipe.Len()), receiver{discard{}}))
	}
}
