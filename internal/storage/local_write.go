package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// The modes allow everything, so that the process's umask alone decides who else may use the files.
	fileMode   = 0o666
	folderMode = 0o777
	// folderAttempts bounds how often a folder is made again after another process has pruned it.
	folderAttempts = 20
	// writeBehindBytes is how much a writer writes before it asks the kernel to start flushing, so that a
	// later Sync has little left to do.
	writeBehindBytes = 4 << 20
	// Remove holds its lock for only two system calls, so a process that holds it for lockTimeout is
	// stuck.
	lockTimeout = 30 * time.Second
	lockPoll    = time.Millisecond
)

// flock is a variable so that tests can behave as NFS does.
var flock = unix.Flock

// withParentFolders runs an operation that creates path. If a folder above path is missing, it creates the
// folders and runs the operation again.
func withParentFolders(path string, operation func() error) error {
	err := operation()
	for attempt := 0; attempt < folderAttempts && errors.Is(err, fs.ErrNotExist); attempt++ {
		// MkdirAll returns ErrExist if another process creates a folder and prunes it again during the
		// call.
		if err = os.MkdirAll(filepath.Dir(path), folderMode); err == nil || errors.Is(err, fs.ErrExist) {
			err = operation()
		}
	}
	return translateError(err)
}

// localWriter writes to a temporary file beside the target, and renames that on Commit.
type localWriter struct {
	handle           *os.File
	path             string
	written, flushed int64
	committed        bool
}

func newLocalWriter(path string) (*localWriter, error) {
	w := &localWriter{path: path}
	temporary := filepath.Join(filepath.Dir(path), ".tmp-"+rand.Text())
	return w, withParentFolders(path, func() (err error) {
		w.handle, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
}

func (local) Create(_ context.Context, path string) (Writer, error) {
	w, err := newLocalWriter(path)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.handle.Write(p)
	if w.written += int64(n); w.written-w.flushed >= writeBehindBytes {
		startWriteBack(w.handle, w.flushed, w.written-w.flushed)
		w.flushed = w.written
	}
	return n, translateError(err)
}

func (w *localWriter) Commit() error {
	// The caller's Sync may run on another machine, where it cannot flush this machine's cache. A file on
	// a shared volume is therefore synced here.
	if mayBeShared(w.handle) {
		if err := syncHandle(w.handle); err != nil {
			return err
		}
	}
	if err := w.handle.Close(); err != nil {
		return translateError(err)
	}
	err := os.Rename(w.handle.Name(), w.path)
	w.committed = err == nil
	return translateError(err)
}

func (w *localWriter) Abort() {
	if !w.committed {
		_ = w.handle.Close()
		_ = os.Remove(w.handle.Name())
	}
}

func (l local) CreateNew(ctx context.Context, path string, data []byte) error {
	w, err := newLocalWriter(path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	// The modification time is the file's Version. The kernel's own clock is too coarse to tell apart
	// files that are created in quick succession, so a precise time is set here.
	_ = os.Chtimes(w.handle.Name(), time.Time{}, time.Now())
	if err := syncHandle(w.handle); err != nil {
		return err
	}
	if err := renameNew(w.handle.Name(), path); err != nil {
		return translateError(err)
	}
	return ignoreMissing(l.Sync(ctx, filepath.Dir(path)))
}

func (local) Rename(_ context.Context, from, to File) error {
	err := os.Rename(from.Path, to.Path)
	if !errors.Is(err, fs.ErrNotExist) {
		return translateError(err)
	}
	if _, err := os.Lstat(from.Path); err != nil {
		return translateError(err)
	}
	return withParentFolders(to.Path, func() error { return os.Rename(from.Path, to.Path) })
}

func (local) Sync(_ context.Context, path string) error {
	handle, err := os.Open(path)
	if err != nil {
		return translateError(err)
	}
	defer func() { _ = handle.Close() }()
	return syncHandle(handle)
}

// syncHandle syncs a file or folder. It ignores the error of a file system that cannot sync folders.
func syncHandle(handle *os.File) error {
	if err := handle.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return translateError(err)
	}
	return nil
}

func (l local) Remove(ctx context.Context, file File) error {
	if file.Version != "" {
		// Checking the version and unlinking are two system calls. Between them, another process could
		// remove the file and create a new one, which this call would then delete. Removers therefore lock
		// the file, and check its version again while they hold the lock.
		handle, err := openToLock(file.Path)
		if err != nil {
			return translateError(ignoreMissing(err))
		}
		defer func() { _ = handle.Close() }()
		if now, err := l.Stat(ctx, file.Path); err != nil || now != file {
			return ignoreMissing(err)
		}
		if err := lock(ctx, handle); err != nil {
			return err
		}
		if now, err := l.Stat(ctx, file.Path); err != nil || now != file {
			return ignoreMissing(err)
		}
	}
	return translateError(ignoreMissing(os.Remove(file.Path)))
}

// openToLock opens a file for writing, because NFS gives an exclusive lock only to a writer. Another user's
// file may be removable but not writable. It is opened for reading, which is enough on other file systems.
func openToLock(path string) (*os.File, error) {
	if handle, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
		return handle, nil
	}
	return os.Open(path)
}

// lock takes an exclusive lock that lasts until the handle is closed. It does nothing where the file system
// gives no lock.
func lock(ctx context.Context, handle *os.File) error {
	deadline := time.Now().Add(lockTimeout)
	for errors.Is(flock(int(handle.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s is locked by another process", handle.Name())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	return nil
}

func (local) RemoveAll(_ context.Context, folder string) error {
	err := os.RemoveAll(folder)
	// A writer that is being killed may still add a file.
	for attempt := 0; attempt < folderAttempts && errors.Is(err, syscall.ENOTEMPTY); attempt++ {
		err = os.RemoveAll(folder)
	}
	return translateError(err)
}

func (local) Prune(folder, keep string) {
	for below := Join(keep, ""); len(folder) > len(below) && strings.HasPrefix(folder, below); {
		if ignoreMissing(syscall.Rmdir(folder)) != nil {
			return
		}
		folder = folder[:max(strings.LastIndexByte(folder, '/'), 0)]
	}
}
