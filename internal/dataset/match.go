package dataset

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

const globCharacters = `*?[{\`

// matchFiles returns the files that a path names, in bytewise order. The path is tried as a file, then as
// a folder, and only then as a glob, so that a real name may hold glob characters.
func matchFiles(ctx context.Context, fsys storage.FS, path string) ([]storage.File, error) {
	folder, pattern := splitGlob(path)
	var files []storage.File
	file, err := fsys.Stat(ctx, path)
	switch {
	case err == nil:
		return []storage.File{file}, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, storage.ErrFolder):
		if files, err = listSorted(ctx, fsys, storage.Query{Folder: path, Want: layout.Visible}); err != nil {
			return nil, err
		}
	case pattern == "":
		return nil, err
	}
	if len(files) > 0 {
		folder = path
	} else if pattern != "" {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fault.Finalf(fault.InputNotFound, "%s does not exist, and is not a valid glob: a bracket or brace is unpaired", path)
		}
		if files, err = listSorted(ctx, fsys, newGlob(pattern).query(folder)); err != nil {
			return nil, err
		}
	}
	return files, checkFolder(ctx, fsys, path, folder, len(files))
}

// checkFolder fails if a commit into the folder is unfinished, because old and new parts may be mixed. It
// also fails if nothing matched, unless the path is a folder with a _SUCCESS, which is an empty result.
func checkFolder(ctx context.Context, fsys storage.FS, path, folder string, matches int) error {
	exists := func(name string) bool {
		_, err := fsys.Stat(ctx, storage.Join(folder, name))
		return err == nil
	}
	if (exists(layout.ClaimFile) || exists(layout.AbandonedFile)) && !exists(layout.SuccessFile) {
		return fault.Errorf(fault.InputChanged, "%s holds a save whose commit has not finished: wait for it, or run that DAGJob again", folder)
	}
	if matches == 0 && (folder != path || !exists(layout.SuccessFile)) {
		return fault.Finalf(fault.InputNotFound, "no file matches %s (names that start with _ or . are skipped; in a pod, the volume must be among the pool's mounts)", path)
	}
	return nil
}

func listSorted(ctx context.Context, fsys storage.FS, query storage.Query) ([]storage.File, error) {
	var files []storage.File
	err := fsys.Walk(ctx, query, func(file storage.File) error {
		files = append(files, file)
		return nil
	})
	slices.SortFunc(files, func(a, b storage.File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// splitGlob cuts a path before the first name that holds a glob character. The pattern is empty if none
// does.
func splitGlob(path string) (folder, pattern string) {
	first := strings.IndexAny(path, globCharacters)
	if first < 0 {
		return path, ""
	}
	folder = storage.FolderOf(path[:first])
	return folder, strings.TrimRight(path[len(folder):], "/")
}

// glob selects the files that match a pattern, and all files in the folders that match it.
type glob struct {
	pattern string
	// levels holds the leading parts of the pattern that each stand for exactly one name. A folder that
	// does not match its level cannot hold a match, so the walk skips it.
	levels []string
}

func newGlob(pattern string) glob {
	levels := strings.Split(pattern, "/")
	if open := slices.IndexFunc(levels, func(level string) bool {
		return strings.Contains(level, "**") || !doublestar.ValidatePattern(level)
	}); open >= 0 {
		levels = levels[:open]
	}
	return glob{pattern, levels}
}

func (g glob) query(folder string) storage.Query {
	return storage.Query{Folder: folder, Prefix: g.pattern[:strings.IndexAny(g.pattern, globCharacters)], Want: g.wants}
}

func (g glob) wants(relative string, folder bool) bool {
	if !layout.Visible(relative, folder) {
		return false
	}
	if folder {
		depth := strings.Count(relative, "/")
		return depth >= len(g.levels) || doublestar.MatchUnvalidated(g.levels[depth], storage.BaseName(relative))
	}
	for ; relative != ""; relative = strings.TrimSuffix(storage.FolderOf(relative), "/") {
		if doublestar.MatchUnvalidated(g.pattern, relative) {
			return true
		}
	}
	return false
}
