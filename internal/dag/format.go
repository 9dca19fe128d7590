package dag

import "slices"

// FileType is the encoding of the files read or saved.
type FileType string

// The file types.
const (
	Text    FileType = "Text"
	CSV     FileType = "CSV"
	JSON    FileType = "JSON"
	Parquet FileType = "Parquet"
	// Files is a save of its input's own files.
	Files FileType = "Files"
)

// GivesRows reports whether a read of this type gives rows, and not lines.
func (t FileType) GivesRows() bool { return t == CSV || t == JSON || t == Parquet }

// Compression is how saved files are packed. The zero value is the file type's default.
type Compression string

// The compressions.
const (
	Uncompressed Compression = "None"
	Gzip         Compression = "Gzip"
	Zstd         Compression = "Zstd"
)

// ColumnType is a type as a manifest names it. table.ParseType reads it.
type ColumnType string

// The column types.
const (
	TypeString    ColumnType = "String"
	TypeInt64     ColumnType = "Int64"
	TypeDouble    ColumnType = "Double"
	TypeBoolean   ColumnType = "Boolean"
	TypeDate      ColumnType = "Date"
	TypeTimestamp ColumnType = "Timestamp"
	TypeBinary    ColumnType = "Binary"
)

// Column names a column to read or save. Type may be empty.
type Column struct {
	Name string     `cbor:"Name,omitempty" fingerprint:"v1"`
	Type ColumnType `cbor:"Type,omitempty" fingerprint:"v1"`
}

// Format says how records map to files.
type Format struct {
	Type FileType `cbor:"Type,omitempty" fingerprint:"v1"`
	// Delimiter is a CSV file's one character, or empty when the manifest names none.
	Delimiter   string      `cbor:"Delimiter,omitempty" fingerprint:"v1"`
	Header      bool        `cbor:"Header,omitempty" fingerprint:"v1"`
	Columns     []Column    `cbor:"Columns,omitempty" fingerprint:"v1"`
	Compression Compression `cbor:"Compression,omitempty" fingerprint:"v1"`
	// Quote is nil when the manifest names none, and empty when a CSV file has no quoting.
	Quote *string `cbor:"Quote,omitempty"`
	// Escape is empty when a quote within a quoted cell is doubled.
	Escape string `cbor:"Escape,omitempty"`
	// Types gives some of a CSV file's columns a type, in the order of their names.
	Types []Column `cbor:"Types,omitempty"`
}

// Settled reports whether a save's settings alone give its schema.
func (f *Format) Settled() bool {
	return len(f.Columns) > 0 && (f.Type != Parquet || !slices.ContainsFunc(f.Columns, func(c Column) bool { return c.Type == "" }))
}
