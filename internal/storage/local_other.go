//go:build !linux

package storage

import "os"

func startWriteBack(*os.File, int64, int64) {}

// mayBeShared is false because only local runs, on one machine, happen away from Linux.
func mayBeShared(*os.File) bool { return false }

// renameNew gives a file a name that must be free. The caller removes the old name.
func renameNew(from, to string) error { return os.Link(from, to) }
