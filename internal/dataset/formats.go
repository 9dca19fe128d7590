package dataset

import (
	"cmp"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/csv"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/json"
	"dagjob.dev/dagjob/internal/dataset/parquet"
	"dagjob.dev/dagjob/internal/dataset/text"
	"dagjob.dev/dagjob/internal/fault"
)

// readers is the only place where a format is chosen for reading. All but text give rows.
var readers = map[dag.FileType]fileformat.Splitter{
	dag.Text:    text.Format{},
	dag.CSV:     csv.Format{},
	dag.JSON:    json.Format{},
	dag.Parquet: parquet.Format{},
}

func readerOf(step *dag.Step) (fileformat.Splitter, error) {
	format, ok := readers[cmp.Or(step.Format.Type, dag.Text)]
	if !ok {
		return nil, fault.Finalf(fault.InternalError, "this executor does not know the format %q", step.Format.Type)
	}
	return format, nil
}

func rowReaderOf(step *dag.Step) (fileformat.RowReader, error) {
	format, ok := readers[step.Format.Type].(fileformat.RowReader)
	if !ok {
		return nil, fault.Finalf(fault.InternalError, "this executor cannot read rows in the format %q", step.Format.Type)
	}
	return format, nil
}
