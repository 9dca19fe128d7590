// Package text reads and writes files in which each line is a record.
package text

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
)

// Format implements fileformat.Splitter.
type Format struct{}

// AlignCuts leaves the cuts where they are, because a reader finds its own first line. Text that can
// be read only from its beginning is not cut at all.
func (Format) AlignCuts(in *fileformat.Input, _ dag.Format, cuts []int64) error {
	t, _, err := open(in)
	if err != nil {
		return err
	}
	t.Close()
	if t.Seekable {
		// The first line starts after the byte-order mark, and belongs to the first piece.
		fileformat.MoveCuts(cuts, min(t.Start+1, in.Size))
	} else {
		fileformat.MoveCuts(cuts, in.Size)
	}
	return nil
}

// NewReader gives each line as a record, without the CR of a CRLF.
func NewReader(out *fileformat.Output) fileformat.PieceReader {
	return (&textReader{out: out}).read
}
