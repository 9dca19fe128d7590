package commit

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/dataset"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/storage"
)

// destination is the folder of a save. Its methods take and return paths relative to that folder.
type destination struct {
	fs   storage.FS
	root string
	// takeoverDelay is how long another process's commit may show no progress before this one carries it
	// out. It is zero where a rename is atomic, because taking over at once is safe there.
	takeoverDelay time.Duration
}

func openDestination(path string) (destination, error) {
	fsys, err := storage.For(path)
	if err != nil {
		return destination{}, err
	}
	d := destination{fs: fsys, root: path}
	if fsys.Traits().RenameCopies {
		d.takeoverDelay = bucketTakeoverDelay
	}
	return d, nil
}

func (d destination) path(relative string) string { return storage.Join(d.root, relative) }

// file returns a File without a Version, which stands for whichever version is at the path.
func (d destination) file(relative string) storage.File { return storage.File{Path: d.path(relative)} }

func (d destination) prune(folder string) { d.fs.Prune(d.path(folder), d.root) }

// isGone reports whether an error means that a file was removed or replaced.
func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}

// ignoreGone drops an error for which isGone holds. During a commit, such an error usually means that
// another process did the same step first, and the next inspection shows whether that is so.
func ignoreGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}

// stat returns the zero File, and no error, if the file is missing.
func (d destination) stat(ctx context.Context, relative string) (storage.File, error) {
	file, err := d.fs.Stat(ctx, d.path(relative))
	return file, ignoreGone(err)
}

// listing holds files by relative path.
type listing map[string]storage.File

func (d destination) list(ctx context.Context, queries ...storage.Query) (listing, error) {
	files := listing{}
	for _, query := range queries {
		err := d.fs.Walk(ctx, query, func(file storage.File) error {
			files[storage.Relative(d.root, file.Path)] = file
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (d destination) listStaged(ctx context.Context, folders []string) (listing, error) {
	queries := make([]storage.Query, len(folders))
	for i, folder := range folders {
		queries[i] = storage.Query{Folder: d.path(folder), Flat: true}
	}
	return d.list(ctx, queries...)
}

// listParts lists the files that a read of the folder would take, whoever wrote them, and their companions.
// It also lists the named files, because a save of files may write names that a read passes over.
func (d destination) listParts(ctx context.Context, named []string) (listing, error) {
	set := nameSet(named)
	// hidden holds the folders that are entered only for a named file.
	hidden := map[string]bool{}
	return d.list(ctx, storage.Query{Folder: d.root, Want: func(relative string, folder bool) bool {
		read := !hidden[storage.FolderOf(relative)] && (dataset.IsData(relative, folder) || !folder && isCompanion(relative))
		if folder {
			relative += "/"
			hidden[relative] = !read
		}
		return read || set[relative]
	}})
}

// success describes the _SUCCESS file as it was read.
type success struct {
	// file is zero if there is no _SUCCESS.
	file storage.File
	// result is nil if there is no _SUCCESS, or if another tool wrote it.
	result *result
}

// id identifies the commit that wrote _SUCCESS. It is empty if there is no _SUCCESS, and "foreign" if
// another tool wrote it.
func (s success) id() string {
	switch {
	case s.result != nil:
		return s.result.Commit
	case s.file.Path != "":
		return "foreign"
	default:
		return ""
	}
}

// readSuccess reads _SUCCESS, and starts again if the file is replaced during the read.
func (d destination) readSuccess(ctx context.Context) (success, error) {
	for {
		result, file, err := readStored[result](ctx, d.fs, d.file(layout.SuccessFile))
		switch {
		case errors.Is(err, storage.ErrChanged):
			continue
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, errUnrecognized):
			err = nil
		}
		return success{file, result}, err
	}
}

// sync makes files or folders durable. It skips those that no longer exist.
func (d destination) sync(ctx context.Context, paths ...string) error {
	return storage.ForEach(ctx, len(paths), storage.ParallelRequests, func(ctx context.Context, i int) error {
		return ignoreGone(d.fs.Sync(ctx, d.path(paths[i])))
	})
}

// foldersAbove returns each folder on the way to one of the files, once. The first is the top folder, "".
func foldersAbove(files []string) []string {
	folders, seen := []string{""}, map[string]bool{"": true}
	for _, file := range files {
		for folder := storage.FolderOf(file); !seen[folder]; folder = storage.FolderOf(strings.TrimSuffix(folder, "/")) {
			folders, seen[folder] = append(folders, folder), true
		}
	}
	return folders
}
