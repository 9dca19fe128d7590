package corpus

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// Digest stands for a multiset of records, whatever their order and their division into files.
type Digest struct {
	Records int64
	Sum     uint64
}

// Add counts one record.
func (d *Digest) Add(record []byte) {
	d.Records++
	d.Sum += xxh3.Hash(record)
}

// Summarize digests a folder's records, and reports whether they are in bytewise order. A flat JSON
// object counts as its values with tabs between them, which is how the peers write it.
func Summarize(folder string) (digest Digest, sorted bool, err error) {
	sorted = true
	var previous []byte
	err = Scan(folder, func(record []byte) (err error) {
		if bytes.HasPrefix(record, []byte("{")) {
			record, err = columns(record)
		}
		digest.Add(record)
		sorted = sorted && bytes.Compare(previous, record) <= 0
		previous = append(previous[:0], record...)
		return err
	})
	return digest, sorted, err
}

// Scan visits the lines of a folder's files in order of name, leaving out markers and hidden files.
func Scan(folder string, visit func(line []byte) error) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "_") || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := scanFile(filepath.Join(folder, entry.Name()), visit); err != nil {
			return err
		}
	}
	return nil
}

func scanFile(path string, visit func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 0)
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return lines.Err()
}

func columns(object []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	var values []string
	// The tokens run: brace, name, value, name, value, ..., brace.
	for i := 0; ; i++ {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return []byte(strings.Join(values, "\t")), nil
		case err != nil:
			return nil, err
		case i > 0 && i%2 == 0:
			values = append(values, fmt.Sprint(token))
		}
	}
}
