package dataset

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

// tableKind is a format that keeps old and deleted rows in its files, and a log that says which count.
type tableKind struct {
	name string
	// log is the log's folder, and suffix the end of the name of some file that it always holds.
	log, suffix string
}

var tableKinds = []tableKind{
	{"a Delta Lake", "_delta_log", ""},
	{"an Apache Hudi", ".hoodie", ""},
	{"an Apache Iceberg", "metadata", ".metadata.json"},
}

func (k tableKind) isLogFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), k.suffix)
}

func isLogName(name string) bool {
	return slices.ContainsFunc(tableKinds, func(kind tableKind) bool { return kind.log == name })
}

// refuseTables fails if some of the files belong to a table with a log, whether its top is below the
// path or above it. The log itself may be read.
func refuseTables(ctx context.Context, fsys storage.FS, found *matches) error {
	start := found.folder
	if fsys.Traits().RealFolders {
		if absolute, err := filepath.Abs(start); err == nil {
			start = storage.Join(absolute, "")
		}
	}
	tops := foldersAbove(start)
	for _, top := range slices.Sorted(maps.Keys(found.besideLogs)) {
		if found.hasFileBelow(top) {
			tops = append(tops, top)
		}
	}
	refusals := make([]error, len(tops)*len(tableKinds))
	err := storage.ForEach(ctx, len(refusals), storage.ParallelRequests, func(ctx context.Context, i int) error {
		top, kind := tops[i/len(tableKinds)], tableKinds[i%len(tableKinds)]
		log := top + kind.log + "/"
		if strings.HasPrefix(start, log) {
			return nil
		}
		query := storage.Query{Folder: log, Flat: true, Want: func(name string, _ bool) bool { return kind.isLogFile(name) }}
		// Any other error is passed over: a user may well be allowed to read only below some folder.
		if errors.Is(fsys.Walk(ctx, query, func(storage.File) error { return errFound }), errFound) {
			refusals[i] = fault.Finalf(fault.BadInput, "%s is %s table, whose files may hold deleted and replaced rows: export it as plain Parquet, or read it in a run step with a tool that follows its log", top, kind.name)
		}
		return nil
	})
	return cmp.Or(append(refusals, err)...)
}

var errFound = errors.New("a file was found")

// foldersAbove lists a folder and those that hold it, up to the root or the bucket. All end in a slash.
func foldersAbove(folder string) (folders []string) {
	for ; folder != "" && !strings.HasSuffix(folder, "://"); folder = storage.FolderOf(folder[:len(folder)-1]) {
		folders = append(folders, folder)
	}
	return folders
}
