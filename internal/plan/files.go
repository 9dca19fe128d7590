package plan

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/storage/bucketurl"
	"dagjob.dev/dagjob/internal/table"
)

// maxPathBytes is Linux's PATH_MAX.
const maxPathBytes = 4096

var urlScheme = regexp.MustCompile(`^[a-zA-Z][-+.a-zA-Z0-9]*://`)

func (b *builder) read(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Path, step.Format = b.path(at.field("path"), s.Read.Path), readFormat(at, s.Read)
}

func (b *builder) list(at place, s *v1alpha1.Step, step *dag.Step) {
	step.Path = b.path(at.field("path"), s.List.Path)
}

func (b *builder) save(at place, s *v1alpha1.Step, step *dag.Step) {
	f := &fields{at: at}
	step.Path, step.Format = b.folder(at.field("path"), s.Save.Path), saveFormat(at, s.Save)
	step.PartitionBy, step.Overwrite = f.partitionBy(s.Save), s.Save.Overwrite
	if step.OverwriteForeign = s.Save.OverwriteForeign; step.OverwriteForeign && !step.Overwrite {
		at.field("overwriteForeign").refuse("needs overwrite: true")
	}
}

func (b *builder) path(at place, text string) string {
	path, ok := b.params.expand(at, text)
	if !ok {
		return ""
	}
	at.text(path, maxPathBytes)
	url, inBucket := bucketurl.Parse(path)
	switch scheme := urlScheme.FindString(path); {
	case inBucket && url.Bucket == "":
		at.refuse("%.80q names no bucket", path)
	case scheme != "" && !inBucket:
		at.refuse("%.63s is not supported: give a plain path, or an s3://, gs://, az:// or abfss:// URL", scheme)
	case path == "~" || strings.HasPrefix(path, "~/"):
		at.refuse("~ is not expanded here: write out the home folder")
	}
	return path
}

// folder is a path that is written to. Servers differ over the empty names and dots that a volume
// passes over, and some list what was written there under another name.
func (b *builder) folder(at place, text string) string {
	path := b.path(at, text)
	if url, inBucket := bucketurl.Parse(path); inBucket && !at.failed() && !fs.ValidPath(strings.TrimRight(url.Bucket+"/"+url.Key, "/")) {
		at.refuse("%.200q has // or a folder called . or ..; does a param end in a slash?", path)
	}
	return path
}

// format holds the rules that read and save share.
func format(at place, fileType dag.FileType, delimiter string, header *bool, columns []dag.Column) dag.Format {
	f := dag.Format{
		Type:      fileType,
		Delimiter: delimiter,
		Columns:   columns,
	}
	f.Header = f.Type == dag.CSV && (header == nil || *header)
	if f.Type != dag.CSV && f.Type != "" {
		if delimiter != "" {
			at.field("delimiter").refuse("needs format: CSV")
		}
		if header != nil {
			at.field("header").refuse("needs format: CSV")
		}
	}
	if utf8.RuneCountInString(delimiter) > 1 || strings.ContainsAny(delimiter, "\"\r\n\x00\uFFFD") {
		at.field("delimiter").refuse(`must be one character, and no quote or line break; write a tab as "\t", in double quotes`)
	}
	if f.Type == dag.Text && len(columns) > 0 {
		at.field("columns").refuse("needs a format other than Text")
	}
	seen := names{}
	for i, column := range columns {
		if column.Name == "" {
			at.field("columns").index(i).refuse("needs a name")
		}
		seen.once(at.field("columns").index(i), column.Name)
	}
	return f
}

func readFormat(at place, r *v1alpha1.Read) dag.Format {
	var columns []dag.Column
	for _, name := range r.Columns {
		columns = append(columns, dag.Column{Name: name})
	}
	f := format(at, oneOf(at.field("format"), r.Format, dag.Text, dag.Text, dag.CSV, dag.JSON, dag.Parquet), r.Delimiter, r.Header, columns)
	f.Quote, f.Escape = r.Quote, r.Escape
	csvOnly := func(name string, set bool) {
		if set && f.Type != dag.CSV {
			at.field(name).refuse("needs format: CSV")
		}
	}
	csvOnly("quote", r.Quote != nil)
	csvOnly("escape", r.Escape != "")
	csvOnly("types", len(r.Types) > 0)
	if r.Quote != nil {
		checkMark(at.field("quote"), *r.Quote, r.Delimiter)
	}
	if checkMark(at.field("escape"), r.Escape, r.Delimiter); r.Escape != "" && r.Quote != nil && *r.Quote == "" {
		at.field("escape").refuse("is for quoted cells, and quote is empty")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		f.Types = append(f.Types, dag.Column{Name: name, Type: columnType(at.field("types").field(name), r.Types[name])})
	}
	return f
}

// checkMark checks a CSV file's quote or escape, which may be empty.
func checkMark(at place, mark, delimiter string) {
	if len(mark) > 1 || strings.ContainsAny(mark, "\r\n\x00 "+cmp.Or(delimiter, ",")) {
		at.refuse("must be one ASCII character other than the delimiter, a space or a line break")
	}
}

// columnType gives a type in its usual spelling.
func columnType(at place, name string) dag.ColumnType {
	parsed, err := table.ParseType(name)
	if err != nil {
		at.refuse("%v", err)
	}
	return dag.ColumnType(parsed.String())
}

func saveFormat(at place, s *v1alpha1.Save) dag.Format {
	fileType := oneOf(at.field("format"), s.Format, dag.Text, dag.Text, dag.CSV, dag.Parquet, dag.Files)
	if fileType == dag.Files {
		checkFilesSave(at, s)
	}
	columns := make([]dag.Column, len(s.Columns))
	for i, column := range s.Columns {
		if columns[i].Name = column.Name; column.Type == "" {
			continue
		}
		if typed := columnType(at.field("columns").index(i).field("type"), column.Type); fileType == dag.Parquet {
			columns[i].Type = typed
		}
	}
	f := format(at, fileType, s.Delimiter, s.Header, columns)
	f.Compression = oneOf(at.field("compression"), s.Compression, "", dag.Uncompressed, dag.Gzip, dag.Zstd)
	return f
}
