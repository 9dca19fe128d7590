package csv_test

import (
	"io"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dataset/csv"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

func TestAGuessedCutIsChecked(t *testing.T) {
	filler := strings.Repeat("1,2\n", 3*csv.QuoteFreeBytes/4)
	prose := strings.Repeat("one\ntwo, three\n", csv.QuoteFreeBytes/5)
	for content, wrong := range map[string]bool{
		"a,b\n" + filler: false, "a,b\n0,\"" + prose + "\"\n1,2\n": false, "a,b\n0,\"" + filler + "\"\n": true,
	} {
		path := Put(t, t.TempDir()+"/f", content)
		fsys := FSOf(t, path)
		file, err := fsys.Stat(t.Context(), path)
		Must(t, err)
		err = fileformat.WithInput(t.Context(), fsys, file, func(in *fileformat.Input) error {
			cuts := []int64{file.Size / 2}
			Must(t, csv.AlignWithScanLimit(in, CSVFormat, cuts, 0))
			Same(t, content[cuts[0]-1:cuts[0]+4], "\n1,2\n")
			return csv.Format{}.NewRowReader(CSVFormat, fileformat.Wanted{}, table.AsLines(io.Discard))(in, fileformat.Piece{File: file, End: cuts[0]})
		})
		if wrong {
			WantFinal(t, err, fault.BadInput, "line 2", "partitions: 1")
		} else {
			Must(t, err)
		}
	}
}
