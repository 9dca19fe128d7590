// Package layout names the files and folders of a dataset. Reading and saving both depend on these
// names, and saved results keep them, so they must not change.
//
// A save keeps these files in its folder. Package commit describes their contents.
//
//	NAME=VALUE/part-00000                        a part, below one folder for each partitionBy field
//	_SUCCESS                                     the list of the parts that make up the result
//	_dagjob/claim                                the journal of a commit that is under way
//	_dagjob/remains                              the list of the parts that an abandoned commit left
//	_dagjob/UID/FINGERPRINT/PARTITION-TASK.N     a staged part
//	_dagjob/UID/FINGERPRINT/PARTITION-TASK.json  the manifest of one task's staged parts
//	_dagjob/UID/FINGERPRINT/COMMIT.success       a staged _SUCCESS
//	_dagjob/UID/FINGERPRINT/joins                the schema of the result that the parts must fit
package layout

import (
	"fmt"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

// These names are relative to the folder of a save.
const (
	SuccessFile   = "_SUCCESS"
	WorkFolder    = "_dagjob"
	ClaimFile     = WorkFolder + "/claim"
	AbandonedFile = WorkFolder + "/remains"
	PartPrefix    = "part-"
)

// PartName returns the name of a partition's part, without the extension that its format adds.
func PartName(partition int) string { return fmt.Sprintf("%s%05d", PartPrefix, partition) }

// Extension returns the end of a saved part's name, such as ".csv.gz".
func Extension(format dag.Format) string {
	switch format.Type {
	case dag.Parquet:
		// Its compression applies to the pages inside the file.
		return ".parquet"
	case dag.CSV:
		return ".csv" + fileformat.PackingSuffix(format.Compression)
	default:
		return fileformat.PackingSuffix(format.Compression)
	}
}

// TypeOfPart returns the format that a saved part's name shows.
func TypeOfPart(name string) dag.FileType {
	switch name = storage.BaseName(name); {
	case strings.Contains(name, ".parquet"):
		return dag.Parquet
	case strings.Contains(name, ".csv"):
		return dag.CSV
	default:
		return dag.Text
	}
}

// Visible reports whether a file or folder counts as data. Names that start with _ or . do not. Nor
// does lost+found, which lies at the top of a fresh volume and which only root may read.
func Visible(relative string, folder bool) bool {
	name := storage.BaseName(relative)
	return !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, ".") && (!folder || name != "lost+found")
}

// CheckVersion refuses stored data that a later release wrote in a format which this one does not know.
func CheckVersion(what string, found, known int) error {
	if found > known {
		return fault.Finalf(fault.StorageError, "%s has format version %d, but this release reads only up to %d: upgrade DAGJob", what, found, known)
	}
	return nil
}
