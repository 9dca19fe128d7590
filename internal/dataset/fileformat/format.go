// Package fileformat defines what a file format provides, and holds what the formats share: opening
// and unpacking an input, and packing an output.
//
// To add a format, implement Splitter in a package of its own and list it in dataset's readers table.
// Package staging chooses among the formats that can be saved.
package fileformat

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/storage"
)

// Splitter is a format that can be read. Each method gets the settings of the step that uses it.
type Splitter interface {
	// AlignCuts moves each of the ascending offsets at which a file is to be cut to an offset where a
	// reader can start. A cut that is moved to the end of the file leaves an empty piece, which is dropped.
	AlignCuts(in *Input, settings dag.Format, cuts []int64) error
}

// PieceReader writes the records of one piece of an open file to the task's stream.
type PieceReader func(in *Input, piece Piece) error

// Piece is the part of a file from Start up to End. A record belongs to the piece that it starts in.
type Piece struct {
	storage.File
	Start, End int64
}

// Resources is what a task may use while it writes. It never changes the bytes that are written.
type Resources struct {
	// Memory is the budget in bytes.
	Memory int64
	// TempDir returns a scratch folder, which the task's owner removes.
	TempDir func() (string, error)
}

// MoveCuts moves every cut that lies before the offset to that offset.
func MoveCuts(cuts []int64, offset int64) {
	for i := range cuts {
		cuts[i] = max(cuts[i], offset)
	}
}
