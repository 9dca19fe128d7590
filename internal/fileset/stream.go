package fileset

import (
	"errors"
	"os"
	"path/filepath"
)

// A checkpoint of release 0.1.0 has no list in ListBucket, but a stream of files. Each segment is a
// Kind and a path, or else markData and the next piece of the last file.
const markData = '+'

// StreamUnpacker lays out a stream of files.
type StreamUnpacker struct{ open *os.File }

// Unpack takes the stream's next segment, and writes below root.
func (u *StreamUnpacker) Unpack(root string, segment []byte) error {
	if len(segment) == 0 {
		return errors.New("a block holds a damaged stream of files")
	}
	if segment[0] == markData {
		_, err := u.open.Write(segment[1:])
		return err
	}
	kind, path := Kind(segment[0]), string(segment[1:])
	if err := CheckPath(path); err != nil {
		return err
	}
	err := errors.Join(u.Close(), os.MkdirAll(root, folderMode))
	switch {
	case err != nil:
	case kind == Folder:
		err = os.Mkdir(filepath.Join(root, path), folderMode)
	default:
		u.open, err = create(filepath.Join(root, path), kind)
	}
	return err
}

// Close ends the last file.
func (u *StreamUnpacker) Close() error {
	file := u.open
	if u.open = nil; file == nil {
		return nil
	}
	return file.Close()
}
