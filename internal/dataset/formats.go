package dataset

import (
	"cmp"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/csv"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/parquet"
	"dagjob.dev/dagjob/internal/dataset/text"
	"dagjob.dev/dagjob/internal/fault"
)

// formats is the only place where a format is chosen, for both reading and saving.
var formats = map[dag.FileType]fileformat.Format{
	dag.Text:    text.Format{},
	dag.CSV:     csv.Format{},
	dag.Parquet: parquet.Format{},
}

// FormatOf returns the format that a read or save step names. The default is text.
func FormatOf(step *dag.Step) (fileformat.Format, error) {
	format, ok := formats[cmp.Or(step.Format.Type, dag.Text)]
	if !ok {
		return nil, fault.Finalf(fault.InternalError, "this executor does not know the format %q", step.Format.Type)
	}
	return format, nil
}
