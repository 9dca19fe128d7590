package parquet

import (
	"io"
	"os"
)

// spool holds finished pages until their row group ends: in memory, or else in one scratch file.
type spool struct {
	// tempDir is nil if pages stay in memory.
	tempDir func() (string, error)
	file    *os.File
	size    int64
}

// spooled is one page, with its header.
type spooled struct {
	memory buffer
	offset int64
	size   int
}

func (s *spool) put(header, body []byte) (spooled, error) {
	page := spooled{offset: s.size, size: len(header) + len(body)}
	data := page.memory.resize(page.size)
	copy(data[copy(data, header):], body)
	if s.tempDir == nil {
		return page, nil
	}
	err := s.create()
	if err == nil {
		_, err = s.file.WriteAt(data, s.size)
	}
	s.size += int64(page.size)
	page.memory.release()
	return page, err
}

func (s *spool) create() error {
	if s.file != nil {
		return nil
	}
	dir, err := s.tempDir()
	if err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(dir, "pages-"); err != nil {
		return err
	}
	return os.Remove(s.file.Name())
}

// move writes a page to dst, and forgets it.
func (s *spool) move(dst io.Writer, page *spooled) error {
	defer page.memory.release()
	if s.tempDir != nil {
		if err := readFull(s.file, page.memory.resize(page.size), page.offset); err != nil {
			return err
		}
	}
	_, err := dst.Write(page.memory.data)
	return err
}

// rewind says that every page has been moved.
func (s *spool) rewind() { s.size = 0 }

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is needed any more.
	}
}
