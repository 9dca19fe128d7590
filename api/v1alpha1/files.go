package v1alpha1

// Read turns files into records.
type Read struct {
	// path is a file, a folder, a glob or an s3:// URL. Files are read in bytewise path order, .gz and
	// .zst are unpacked, and names that start with _ or . are skipped. No match is an error.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path"`
	// format is Text, which gives lines, or CSV or Parquet, which give a JSON object per row. Default: Text.
	// +kubebuilder:validation:Enum=Text;CSV;Parquet
	Format string `json:"format,omitempty"`
	// delimiter is the one character between the cells of a CSV file. Default: a comma.
	Delimiter string `json:"delimiter,omitempty"`
	// header says that a CSV file's first row names its columns. Default: true.
	Header *bool `json:"header,omitempty"`
	// columns lists the columns to read. For a CSV file without a header it names them.
	Columns []string `json:"columns,omitempty"`
}

// List turns paths into records.
type List struct {
	// path is a file, a folder, a glob or an s3:// URL, as for read.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path"`
}

// Save writes records to files.
type Save struct {
	// path is an s3:// URL, or a folder on a volume that outlives the pod.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path"`
	// format is the type of the files. Parquet needs columns with types. Default: Text.
	// +kubebuilder:validation:Enum=Text;CSV;Parquet
	Format string `json:"format,omitempty"`
	// delimiter is the one character between the cells of a CSV file. Default: a comma.
	Delimiter string `json:"delimiter,omitempty"`
	// header starts each CSV file with the names of its columns. Default: true.
	Header *bool `json:"header,omitempty"`
	// columns lists the columns of CSV or Parquet files.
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
}

// Column is a saved column.
type Column struct {
	// name is the column's name, and the JSON member that fills it.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// type is needed for Parquet only.
	// +kubebuilder:validation:Enum=String;Int64;Double;Boolean;Date;Timestamp;Binary
	Type string `json:"type,omitempty"`
}
