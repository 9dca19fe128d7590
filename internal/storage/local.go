package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"dagjob.dev/dagjob/internal/fault"
)

// local is the FS of mounted volumes.
type local struct{}

// Traits assumes that volumes on macOS ignore letter case, because they are formatted so by default.
func (local) Traits() Traits { return Traits{RealFolders: true, IgnoresCase: runtime.GOOS == "darwin"} }

func fileFromInfo(path string, info fs.FileInfo) (File, error) {
	switch {
	case info.IsDir():
		return File{}, fmt.Errorf("%s: %w", path, ErrFolder)
	case !info.Mode().IsRegular():
		return File{}, fault.Finalf(fault.BadInput, "%s is a pipe, socket or device, which cannot be read twice: copy it to a file", path)
	}
	return File{Path: path, Size: info.Size(), Version: strconv.FormatInt(info.ModTime().UnixNano(), 36)}, nil
}

// translateError turns an error that the user can fix into a fault that says how.
func translateError(err error) error {
	// A mounted bucket refuses links and renames with one of these.
	if errors.Is(err, syscall.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		if mountPoint, url := mountedBucket(pathOf(err)); url != "" {
			return fault.Finalf(fault.StorageError, "%w: %s is a mounted bucket, which cannot move files into place: in the path, replace it with the bucket's URL, %s", err, mountPoint, url)
		}
	}
	switch {
	case errors.Is(err, syscall.EROFS):
		return fault.Finalf(fault.StorageError, "%w: choose a path on a writable volume, or mount this one without readOnly", err)
	case errors.Is(err, fs.ErrPermission):
		return fault.Finalf(fault.StorageError, "%w for user %d, group %d: change the folder's owner or mode, or set runAsUser or fsGroup in the securityContext of the pool's template", err, os.Getuid(), os.Getgid())
	case errors.Is(err, syscall.ENOTDIR):
		return fault.Finalf(fault.StorageError, "%w: a file stands where the path needs a folder", err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fault.Errorf(fault.DiskFull, "%w: free some space or enlarge the volume", err)
	}
	return err
}

func (local) Stat(_ context.Context, path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, translateError(err)
	}
	return fileFromInfo(path, info)
}

func (local) Open(_ context.Context, file File) (Reader, error) {
	handle, err := os.Open(file.Path)
	if err != nil {
		return nil, translateError(err)
	}
	reader := &localReader{handle: handle, file: file}
	if reader.file, err = reader.current(); err != nil {
		_ = handle.Close()
		return nil, err
	}
	return reader, nil
}

type localReader struct {
	handle *os.File
	file   File
}

// current describes the open file as it is now. It returns ErrChanged if that is not the expected version.
func (r *localReader) current() (File, error) {
	info, err := r.handle.Stat()
	if err != nil {
		return File{}, err
	}
	now, err := fileFromInfo(r.file.Path, info)
	if err == nil && r.file.Version != "" && now != r.file {
		err = fmt.Errorf("%s: %w", r.file.Path, ErrChanged)
	}
	return now, err
}

func (r *localReader) File() File   { return r.file }
func (r *localReader) Close() error { return r.handle.Close() }

func (r *localReader) ReadAt(p []byte, offset int64) (int, error) { return r.handle.ReadAt(p, offset) }

func (r *localReader) Section(offset, length int64) io.ReadCloser {
	return io.NopCloser(io.NewSectionReader(r.handle, offset, max(min(length, r.file.Size-offset), 0)))
}

func (r *localReader) Verify() error {
	_, err := r.current()
	return err
}

func (local) Walk(ctx context.Context, query Query, visit func(File) error) error {
	return walker{query, visit}.walk(ctx, "", nil)
}

// walker walks a local folder. It follows symbolic links, because the files of a mounted ConfigMap or
// Secret are links.
type walker struct {
	Query
	visit func(File) error
}

// walk visits one folder. prefix is its relative path with a final slash, or empty for the top folder.
// ancestors holds the folders that lead to it, so that a loop of links is noticed.
func (w walker) walk(ctx context.Context, prefix string, ancestors []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	folder := folderToOpen(Join(w.Folder, prefix))
	self, err := os.Stat(folder)
	if err != nil {
		return translateError(ignoreMissing(err))
	}
	if slices.ContainsFunc(ancestors, func(other fs.FileInfo) bool { return os.SameFile(self, other) }) {
		return nil // A link leads back to a folder that is already being visited.
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return translateError(ignoreMissing(err))
	}
	ancestors = append(ancestors, self)
	for _, entry := range entries {
		if err := w.enter(ctx, prefix+entry.Name(), entry, ancestors); err != nil {
			return err
		}
	}
	return nil
}

// folderToOpen takes a folder's path that is empty or ends in a slash. NFS asks the server for changes only
// when a folder is opened by its name. Opened as "dir/.", it may show a listing that is a minute old.
func folderToOpen(folder string) string {
	for strings.HasSuffix(folder, "/./") {
		folder = strings.TrimSuffix(folder, "./")
	}
	if folder == "" || folder == "./" {
		workDir, _ := os.Getwd()
		return Join(cmp.Or(workDir, "."), "")
	}
	return folder
}

func (w walker) enter(ctx context.Context, relative string, entry fs.DirEntry, ancestors []fs.FileInfo) error {
	path := Join(w.Folder, relative)
	isFolder, isLink := entry.IsDir(), entry.Type()&fs.ModeSymlink != 0
	if isLink {
		target, err := os.Stat(path)
		isFolder = err == nil && target.IsDir()
	}
	if !w.wants(relative, isFolder) {
		return nil
	}
	if isFolder {
		return w.walk(ctx, relative+"/", ancestors)
	}
	file, err := local{}.Stat(ctx, path)
	switch {
	case isLink && errors.Is(err, fs.ErrNotExist):
		return fault.Finalf(fault.InputNotFound, "%s is a link to a file that does not exist", path)
	case err != nil:
		return ignoreMissing(err)
	}
	return w.visit(file)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
