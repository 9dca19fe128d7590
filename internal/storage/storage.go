// Package storage gives local paths and s3:// URLs one interface.
//
// Paths are whole: "/data/in" or "s3://bucket/in". Folders come into being as files are put in
// them. A missing file is fs.ErrNotExist, by errors.Is. Failures that a retry cannot mend, such as a
// refused permission, are final faults that say what to change.
package storage

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"dagjob.dev/dagjob/internal/fault"
)

var (
	// ErrChanged means that a file is no longer the version that was asked for.
	ErrChanged = errors.New("the file has changed")
	// ErrFolder means that a path names a local folder where a file was expected.
	ErrFolder = errors.New("it is a folder")
)

// File is one version of a file.
type File struct {
	Path string
	Size int64
	// Version is a modification time or an ETag. Empty stands for whichever version is there.
	Version string
}

// FS is a place that holds files. It is safe for concurrent use.
type FS interface {
	// Traits says how this file system behaves where file systems differ.
	Traits() Traits

	// Stat describes a file as it is now.
	Stat(ctx context.Context, path string) (File, error)
	// Open reads a file. If file has a Version, no other is read: Open or a read gives ErrChanged.
	// The context covers the reads too.
	Open(ctx context.Context, file File) (Reader, error)
	// Walk visits the files that a query selects, in no set order. A missing folder is an empty one.
	Walk(ctx context.Context, query Query, visit func(File) error) error

	// Create starts a file that appears whole, replacing any other, at Commit.
	Create(ctx context.Context, path string) (Writer, error)
	// CreateNew writes a small file whole and durably, or gives fs.ErrExist. Of racing calls one
	// wins, though after a lost reply the winner too may see fs.ErrExist.
	CreateNew(ctx context.Context, path string, data []byte) error
	// Rename moves a file, replacing any other. It needs the Size of from. On S3 it is a copy and a
	// removal, so a crash may leave both, and the copy may land late. There it replaces only the
	// Version in to, or with none nothing, and else gives ErrChanged, if the server can tell.
	Rename(ctx context.Context, from, to File) error
	// Sync makes the contents of files, or the entries of folders, survive a power cut.
	Sync(ctx context.Context, path string) error

	// Remove deletes a file, if it is there and, where file has a Version, is that version.
	Remove(ctx context.Context, file File) error
	// RemoveAll deletes a folder and all below it, unfinished writes included.
	RemoveAll(ctx context.Context, folder string) error
	// Prune deletes a folder if it is empty, and then its empty parents, short of the folder keep.
	Prune(folder, keep string)
}

// Traits lists the ways in which file systems differ. Callers ask for the trait that they depend on,
// and never look at a path's scheme, so that a new file system needs no change outside this package.
type Traits struct {
	// HighLatency means that each read is a network request. Callers should fetch ahead, in large pieces.
	HighLatency bool
	// RenameCopies means that Rename is a copy followed by a removal. A crash may leave both files,
	// and a copy that has begun may complete after its source has been removed.
	RenameCopies bool
	// VersionsFollowContent means that two files with equal bytes may have the same Version, so an
	// unchanged Version does not prove that a file was not replaced.
	VersionsFollowContent bool
	// RealFolders means that a path is either a file or a folder. Without it, a folder is only a prefix
	// of names, and the files "a" and "a/b" can both exist.
	RealFolders bool
	// IgnoresCase means that names which differ only in letter case may be the same file.
	IgnoresCase bool
}

// Reader reads one version of a file.
type Reader interface {
	io.ReaderAt
	io.Closer
	// File describes what is being read.
	File() File
	// Section streams length bytes from offset, or fewer where the file ends.
	Section(offset, length int64) io.ReadCloser
	// Verify gives ErrChanged if what was read so far may be a mix of versions.
	Verify() error
}

// Writer fills one file. It buffers nothing for local files, so writes should be large.
type Writer interface {
	io.Writer
	// Commit makes the file visible. It is durable after FS.Sync of the file and its folder.
	Commit() error
	// Abort discards the file. After Commit it does nothing.
	Abort()
}

// Query selects files below a folder.
type Query struct {
	Folder string
	// Prefix is how their paths, relative to Folder, begin. It holds no slash.
	Prefix string
	// Flat leaves out all subfolders.
	Flat bool
	// Want, if set, is asked about each file and each folder above it, by relative path.
	Want func(relative string, folder bool) bool
}

func (q Query) wants(relative string, folder bool) bool {
	if folder && q.Flat || !strings.HasPrefix(relative, q.Prefix) {
		return false
	}
	return q.Want == nil || q.Want(relative, folder)
}

// For gives the FS that holds path. It is cheap to call again.
func For(path string) (FS, error) {
	if !strings.HasPrefix(path, s3Scheme) {
		return local{}, nil
	}
	bucket, _ := splitURL(path)
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return nil, fault.Finalf(fault.StorageError, "%s: %w", path, err)
	}
	return s3FromEnvironment()
}

// ReadFile gives the contents of a small file, and the version that held them.
func ReadFile(ctx context.Context, fsys FS, file File) ([]byte, File, error) {
	reader, err := fsys.Open(ctx, file)
	if err != nil {
		return nil, File{}, err
	}
	defer func() { _ = reader.Close() }()
	data := make([]byte, reader.File().Size)
	if _, err := reader.ReadAt(data, 0); err != nil {
		return nil, File{}, err
	}
	return data, reader.File(), nil
}

// WriteFile puts data in a file, as Create does.
func WriteFile(ctx context.Context, fsys FS, path string, data []byte) error {
	writer, err := fsys.Create(ctx, path)
	if err != nil {
		return err
	}
	defer writer.Abort()
	if _, err := writer.Write(data); err != nil {
		return err
	}
	return writer.Commit()
}
