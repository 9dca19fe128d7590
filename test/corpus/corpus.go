// Package corpus makes the seeded inputs of the benchmark and the scale tests, and sums up outputs
// so that they can be compared.
package corpus

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

// Row appends the i-th of n lines, without its line end.
type Row func(line []byte, r *rand.Rand, i, n int) []byte

// Table describes a folder of generated files.
type Table struct {
	// Name must change when anything else does, as it names the cached folder.
	Name string
	// Rows is the number of lines at scale 1, which is about 0.5 GB.
	Rows int
	// Files defaults to 8.
	Files  int
	Header string
	Gzip   bool
	Row    Row
}

// Ensure returns the table's folder under root, and generates it unless it is there.
func (t Table) Ensure(root string, scale float64) (string, error) {
	files := t.Files
	if files == 0 {
		files = 8
	}
	return Cached(filepath.Join(root, fmt.Sprintf("%s-%g", t.Name, scale)), func(folder string) error {
		rows := max(files, int(float64(t.Rows)*scale))
		for f := range files {
			if err := t.writeFile(filepath.Join(folder, fmt.Sprintf("in-%05d.txt", f)), f*rows/files, (f+1)*rows/files, rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// Cached fills a folder unless it exists. An interrupted fill leaves no folder of that name.
func Cached(folder string, fill func(folder string) error) (string, error) {
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	partial := folder + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o755)); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return folder, os.Rename(partial, folder)
}

func (t Table) writeFile(path string, from, to, rows int) (err error) {
	if t.Gzip {
		path += ".gz"
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var out io.Writer = file
	if t.Gzip {
		packed := gzip.NewWriter(file)
		defer func() { err = errors.Join(err, packed.Close()) }()
		out = packed
	}
	// A bufio.Writer keeps its first error for Flush.
	w := bufio.NewWriterSize(out, 256<<10)
	if t.Header != "" {
		_, _ = w.WriteString(t.Header + "\n")
	}
	r := rand.New(rand.NewPCG(7, uint64(from)))
	for i := from; i < to; i++ {
		_, _ = w.Write(append(t.Row(w.AvailableBuffer(), r, i, rows), '\n'))
	}
	return w.Flush()
}
