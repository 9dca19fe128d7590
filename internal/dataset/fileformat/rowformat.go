package fileformat

import (
	"io"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// RowReader is a format whose files give rows.
type RowReader interface {
	// Schema returns the columns of one file: all of them, or those of settings.Columns that it has.
	Schema(in *Input, settings dag.Format) (*table.Schema, error)
	// NewRowReader returns the reader for all the pieces of one task. Its batches have the Schema of
	// the file that they come from, and their Source names the file and the row. It may write none.
	NewRowReader(settings dag.Format, wanted Wanted, out table.Stream) PieceReader
}

// PieceScanner is a RowReader whose files do not declare their columns, so that finding them takes a scan.
type PieceScanner interface {
	// ScanPiece returns the columns of a piece, up to the first record by which it has all of until, in
	// any letter case. A nil until means the whole piece.
	ScanPiece(in *Input, piece Piece, until []string) (*table.Schema, error)
}

// PartChecker is a RowReader that can tell from two files' schemas that the settings are wrong.
type PartChecker interface {
	// CheckParts gets two files that follow each other in a read.
	CheckParts(paths [2]string, schemas [2]*table.Schema, settings dag.Format) error
}

// Wanted lets a reader spare itself work. It may ignore it.
type Wanted struct {
	// Needs lists the only columns that will be asked for.
	Needs dag.Needs
	// Scanned holds the columns that a PieceScanner found in all the files. Its batches have this schema.
	Scanned *table.Schema
	// Skip, unless nil, reports whether a part of a file can be left out, given what is known of its columns.
	Skip func(schema *table.Schema, rangeOf func(column int) table.Range) bool
}

// RowWriter is a format whose files hold rows.
type RowWriter interface {
	// NewRowEncoder starts one file. Its bytes depend on the rows alone, not on where batches end.
	// The schema has names, and none of the kinds Null, Number, Text or JSON if the format stores types.
	NewRowEncoder(dst io.Writer, settings dag.Format, schema *table.Schema, resources Resources) (RowEncoder, error)
}

// RowEncoder takes batches that have exactly its schema.
type RowEncoder interface {
	WriteRows(*table.Batch) error
	// Close ends the file, and leaves its destination open.
	Close() error
}
