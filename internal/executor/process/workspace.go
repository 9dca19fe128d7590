package process

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// The variables that name a process's own folders.
const (
	EnvTemp    = "TMPDIR"
	EnvOutputs = "DAGJOB_OUTPUTS"
)

// workspace holds a process's TMPDIR and DAGJOB_OUTPUTS.
//
// Making and removing folders costs a good part of a small command's time, so a workspace is
// emptied, renamed and used again. Its folders are dated in the past, so that any change
// to one shows, however coarse the file system's clock.
type workspace struct {
	path string
	made time.Time
}

const workspaceMode = fs.ModeDir | 0o700

func newWorkspace(path string) (*workspace, error) {
	w := &workspace{path: path, made: time.Now().Add(-time.Minute).Truncate(time.Second)}
	return w, errors.Join(os.Mkdir(path, workspaceMode), w.makeFolder(w.tmp()), w.makeFolder(w.outputs()))
}

func (w *workspace) tmp() string     { return w.path + "/tmp" }
func (w *workspace) outputs() string { return w.path + "/outputs" }

func (w *workspace) makeFolder(path string) error {
	if err := os.Mkdir(path, workspaceMode); err != nil {
		return err
	}
	return os.Chtimes(path, w.made, w.made)
}

func (w *workspace) untouched(folder string) bool {
	info, err := os.Lstat(folder)
	return err == nil && isOwnFolder(info) && info.ModTime().Equal(w.made)
}

// isOwnFolder is false once a command has changed a folder's mode, or put a link in its place. On a
// volume with an fsGroup, new folders inherit the setgid bit.
func isOwnFolder(info fs.FileInfo) bool { return info.Mode()&^fs.ModeSetgid == workspaceMode }

// restore makes one of the folders as it was when new, and reports whether it could.
func (w *workspace) restore(folder string) bool {
	return w.untouched(folder) || EmptyFolder(folder) && os.Chtimes(folder, w.made, w.made) == nil
}

// MakeFolder makes a folder for a command, in place of whatever is at the path.
func MakeFolder(path string) error {
	return errors.Join(RemoveAll(path), os.Mkdir(path, workspaceMode))
}

// EmptyFolder removes all that is in a folder that was made for a command, and reports whether it is fit for the next.
func EmptyFolder(path string) bool {
	if info, err := os.Lstat(path); err != nil || !isOwnFolder(info) {
		return false
	}
	entries, err := os.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = RemoveAll(path + "/" + entries[i].Name())
	}
	return err == nil
}

// RemoveAll removes a tree, even one with folders that a command made read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(folder string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(folder, workspaceMode) // The second removal reports what is left.
		}
		return nil
	})
	return os.RemoveAll(path)
}
