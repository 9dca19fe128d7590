package parquet

import (
	"errors"
	"io"
	"os"
)

// pageSpool is a parquet.BufferPool that keeps the pages of all columns in one scratch file. The
// library's own takes a file for each column, which a wide table has too many of.
type pageSpool struct {
	dir  string
	file *os.File
	size int64
	// lent counts the columns that have pages in the file.
	lent int
}

func (s *pageSpool) GetBuffer() io.ReadWriteSeeker {
	s.lent++
	return &spooledPages{spool: s}
}

func (s *pageSpool) PutBuffer(io.ReadWriteSeeker) {
	if s.lent--; s.lent == 0 && s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name()) // what stays goes with the scratch folder
		s.file, s.size = nil, 0
	}
}

// pageRange is a stretch of the scratch file that holds pages of one column.
type pageRange struct{ offset, length int64 }

// spooledPages is one column's part of a pageSpool. It is written, rewound, and read.
type spooledPages struct {
	spool *pageSpool
	runs  []pageRange
	io.Reader
}

func (p *spooledPages) Write(data []byte) (n int, err error) {
	s := p.spool
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "pages-"); err != nil {
			return 0, err
		}
	}
	if last := len(p.runs) - 1; last < 0 || p.runs[last].offset+p.runs[last].length != s.size {
		p.runs = append(p.runs, pageRange{offset: s.size})
	}
	n, err = s.file.Write(data)
	p.runs[len(p.runs)-1].length += int64(n)
	s.size += int64(n)
	return n, err
}

func (p *spooledPages) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekStart {
		return 0, errors.ErrUnsupported
	}
	sections := make([]io.Reader, len(p.runs))
	for i, r := range p.runs {
		sections[i] = io.NewSectionReader(p.spool.file, r.offset, r.length)
	}
	p.Reader = io.MultiReader(sections...)
	return 0, nil
}
