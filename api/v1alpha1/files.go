package v1alpha1

// Read turns files into records.
type Read struct {
	// path is a file, a folder, a glob or a bucket's URL. Files are read in bytewise path order, .gz and
	// .zst are unpacked, and names that start with _ or . are skipped. No match is an error.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path"`
	// format is Text, which gives lines, or CSV, JSON or Parquet, which give rows. Default: Text.
	// +kubebuilder:validation:Enum=Text;CSV;JSON;Parquet
	Format string `json:"format,omitempty"`
	// delimiter is the one character between the cells of a CSV file. Default: a comma.
	Delimiter string `json:"delimiter,omitempty"`
	// quote is the one character that encloses CSV cells, or "" if there is none. Default: a double quote.
	Quote *string `json:"quote,omitempty"`
	// escape is the one character that goes before a quote within a quoted CSV cell, such as Spark's
	// backslash. Default: the quote itself.
	Escape string `json:"escape,omitempty"`
	// types gives CSV columns a type, by name, as in {price: "Decimal(12,2)"}. The others are untyped text.
	// +kubebuilder:validation:MaxProperties=10000
	Types map[string]string `json:"types,omitempty"`
	// header says that a CSV file's first row names its columns. Default: true.
	Header *bool `json:"header,omitempty"`
	// columns lists the columns to read. For a CSV file without a header it names them.
	Columns []string `json:"columns,omitempty"`
}

// List turns paths into records.
type List struct {
	// path is a file, a folder, a glob or a bucket's URL, as for read.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path"`
}

// GroupFiles is a shuffle of files. Each partition's one record is its key, as is $DAGJOB_KEY.
type GroupFiles struct {
	// key is a regular expression on a file's relative path. Its groups, joined by /, are the key, so '()'
	// gathers all files. Default: the first element of the path.
	// +kubebuilder:validation:MaxLength=4096
	Key string `json:"key,omitempty"`
	// only is a glob of the relative paths to take. Default: all.
	// +kubebuilder:validation:MaxLength=4096
	Only string `json:"only,omitempty"`
	// each names a step. Every group is repeated for each of its records, with the key KEY/RECORD.
	// +kubebuilder:validation:MaxLength=63
	Each string `json:"each,omitempty"`
}

// Save writes records to files, or commits the files of its input.
type Save struct {
	// path is a bucket's URL, or a folder on a volume that outlives the pod.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path"`
	// format is the type of the files, or Files to save the input's own files at their paths. Default: Text.
	// +kubebuilder:validation:Enum=Text;CSV;Parquet;Files
	Format string `json:"format,omitempty"`
	// delimiter is the one character between the cells of a CSV file. Default: a comma.
	Delimiter string `json:"delimiter,omitempty"`
	// header starts each CSV file with the names of its columns. Default: true.
	Header *bool `json:"header,omitempty"`
	// columns lists the columns of CSV or Parquet files. Default: all that the records have.
	Columns []Column `json:"columns,omitempty"`
	// compression is how the files are packed.
	// +kubebuilder:validation:Enum=None;Gzip;Zstd
	Compression string `json:"compression,omitempty"`
	// partitionBy lists the fields whose values make field=value folders.
	// +kubebuilder:validation:MaxItems=16
	PartitionBy []IntOrString `json:"partitionBy,omitempty"`
	// overwrite replaces an earlier result, which is otherwise refused before any work. With partitionBy
	// only the folders written are replaced.
	Overwrite bool `json:"overwrite,omitempty"`
	// overwriteForeign lets overwrite also remove data files that another tool wrote, which are otherwise refused.
	OverwriteForeign bool `json:"overwriteForeign,omitempty"`
}

// Column is a saved column.
type Column struct {
	// name is the column's name, and the JSON member that fills it.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// type is a Parquet column's type, such as Int64, Decimal(12,2) or List(Float). Default: that of the values.
	// +kubebuilder:validation:MaxLength=4096
	Type string `json:"type,omitempty"`
}
