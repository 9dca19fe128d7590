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
	// The umask alone decides who else may use what is written.
	fileMode   = 0o666
	folderMode = 0o777
	// folderAttempts bounds how often a folder is made again after another process has pruned it.
	folderAttempts = 20
	// writeBehindBytes is how much is written before the disk is asked to start on it, so that a
	// later Sync finds little left to do.
	writeBehindBytes = 4 << 20
	// A lock is held for two system calls, so a holder that outlasts lockPatience has frozen.
	lockPatience = 30 * time.Second
	lockPoll     = time.Millisecond
)

// inFolder runs an operation that makes path, making the folders above it when they are missing.
func inFolder(path string, operation func() error) error {
	err := operation()
	for attempt := 0; attempt < folderAttempts && errors.Is(err, fs.ErrNotExist); attempt++ {
		// MkdirAll says that a folder exists when it was there and then was pruned.
		if err = os.MkdirAll(filepath.Dir(path), folderMode); err == nil || errors.Is(err, fs.ErrExist) {
			err = operation()
		}
	}
	return explain(err)
}

type localWriter struct {
	handle           *os.File
	path             string
	written, flushed int64
	committed        bool
}

func newLocalWriter(path string) (*localWriter, error) {
	w := &localWriter{path: path}
	temporary := filepath.Join(filepath.Dir(path), ".tmp-"+rand.Text())
	return w, inFolder(path, func() (err error) {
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
	return n, explain(err)
}

func (w *localWriter) Commit() error {
	// A Sync on another machine cannot reach this machine's cache.
	if mayBeShared(w.handle) {
		if err := syncHandle(w.handle); err != nil {
			return err
		}
	}
	if err := w.handle.Close(); err != nil {
		return explain(err)
	}
	err := os.Rename(w.handle.Name(), w.path)
	w.committed = err == nil
	return explain(err)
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
	// The kernel's own stamps are too coarse to tell apart files made in quick succession.
	_ = os.Chtimes(w.handle.Name(), time.Time{}, time.Now())
	if err := syncHandle(w.handle); err != nil {
		return err
	}
	if err := renameNew(w.handle.Name(), path); err != nil {
		return explain(err)
	}
	return unlessMissing(l.Sync(ctx, filepath.Dir(path)))
}

func (local) Rename(_ context.Context, from, to File) error {
	err := os.Rename(from.Path, to.Path)
	if !errors.Is(err, fs.ErrNotExist) {
		return explain(err)
	}
	if _, err := os.Lstat(from.Path); err != nil {
		return explain(err)
	}
	return inFolder(to.Path, func() error { return os.Rename(from.Path, to.Path) })
}

func (local) Sync(_ context.Context, path string) error {
	handle, err := os.Open(path)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = handle.Close() }()
	return syncHandle(handle)
}

// syncHandle passes over file systems that have no way to sync a folder.
func syncHandle(handle *os.File) error {
	if err := handle.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return explain(err)
	}
	return nil
}

func (l local) Remove(ctx context.Context, file File) error {
	if file.Version != "" {
		// The lock keeps a second remover from making room for a new file between our look and our unlink.
		handle, err := os.Open(file.Path)
		if err != nil {
			return explain(unlessMissing(err))
		}
		defer func() { _ = handle.Close() }()
		if now, err := l.Stat(ctx, file.Path); err != nil || now != file {
			return unlessMissing(err)
		}
		if err := lock(ctx, handle); err != nil {
			return err
		}
		if now, err := l.Stat(ctx, file.Path); err != nil || now != file {
			return unlessMissing(err)
		}
	}
	return explain(unlessMissing(os.Remove(file.Path)))
}

// lock takes a lock that lasts until the handle is closed, where the file system has locks.
func lock(ctx context.Context, handle *os.File) error {
	deadline := time.Now().Add(lockPatience)
	for errors.Is(unix.Flock(int(handle.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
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
	return explain(err)
}

func (local) Prune(folder, keep string) {
	for below := Join(keep, ""); len(folder) > len(below) && strings.HasPrefix(folder, below); {
		if unlessMissing(syscall.Rmdir(folder)) != nil {
			return
		}
		folder = folder[:max(strings.LastIndexByte(folder, '/'), 0)]
	}
}
