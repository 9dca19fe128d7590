package commit

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/storage"
)

// destination is the folder of a save. Its methods take and give paths relative to it.
type destination struct {
	fs   storage.FS
	root string
	// patience is how long another's commit may stand still before it is taken over.
	patience time.Duration
}

func openDestination(path string) (destination, error) {
	fsys, err := storage.For(path)
	if err != nil {
		return destination{}, err
	}
	d := destination{fs: fsys, root: path}
	if fsys.Traits().RenameCopies {
		d.patience = bucketPatience
	}
	return d, nil
}

func (d destination) path(relative string) string { return storage.Join(d.root, relative) }

// file stands for whichever version is there.
func (d destination) file(relative string) storage.File { return storage.File{Path: d.path(relative)} }

func (d destination) prune(folder string) { d.fs.Prune(d.path(folder), d.root) }

// gone reports whether an error means that a file was removed or replaced.
func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}

func unlessGone(err error) error {
	if gone(err) {
		return nil
	}
	return err
}

// stat gives the zero File for a missing one.
func (d destination) stat(ctx context.Context, relative string) (storage.File, error) {
	file, err := d.fs.Stat(ctx, d.path(relative))
	return file, unlessGone(err)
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

func (d destination) staged(ctx context.Context, folders []string) (listing, error) {
	queries := make([]storage.Query, len(folders))
	for i, folder := range folders {
		queries[i] = storage.Query{Folder: d.path(folder), Flat: true}
	}
	return d.list(ctx, queries...)
}

// parts lists the files that look like part of a result, whoever wrote them.
func (d destination) parts(ctx context.Context) (listing, error) {
	return d.list(ctx, storage.Query{Folder: d.root, Want: func(relative string, folder bool) bool {
		if folder {
			return layout.Visible(relative, true) && strings.Contains(storage.BaseName(relative), "=")
		}
		return strings.HasPrefix(storage.BaseName(relative), layout.PartPrefix)
	}})
}

// success is the state of _SUCCESS.
type success struct {
	// file is zero when there is none.
	file storage.File
	// result is nil when there is none, or when another tool wrote it.
	result *result
}

// id differs between any two _SUCCESS files that saves write, and is empty for none.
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

func (d destination) success(ctx context.Context) (success, error) {
	for {
		result, file, err := readStored[result](ctx, d.fs, d.file(layout.SuccessFile))
		switch {
		case errors.Is(err, storage.ErrChanged):
			continue
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, errNotOurs):
			err = nil
		}
		return success{file, result}, err
	}
}

// sync makes files or folders durable, passing over those that are gone.
func (d destination) sync(ctx context.Context, paths ...string) error {
	return storage.ForEach(ctx, len(paths), storage.ParallelRequests, func(ctx context.Context, i int) error {
		return unlessGone(d.fs.Sync(ctx, d.path(paths[i])))
	})
}

// foldersAbove lists once each folder that leads to one of the files, the top one ("") included.
func foldersAbove(files []string) []string {
	folders, seen := []string{""}, map[string]bool{"": true}
	for _, file := range files {
		for folder := storage.FolderOf(file); !seen[folder]; folder = storage.FolderOf(strings.TrimSuffix(folder, "/")) {
			folders, seen[folder] = append(folders, folder), true
		}
	}
	return folders
}
