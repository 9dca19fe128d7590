package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	utf8Mark = "\xef\xbb\xbf"
	// headBytes covers every mark and signature.
	headBytes = 10
	// maxCountedBytes bounds what is read again just to give an error its line number.
	maxCountedBytes = 1 << 30
)

// signatures names the files that would give nonsense if they were read as text. A ? is any byte.
var signatures = []struct{ start, advice string }{
	{"\x1f\x8b\x08", "is gzip: end its name in .gz"},
	{"\x28\xb5\x2f\xfd", "is zstd: end its name in .zst"},
	{"PAR1\x15", "is Parquet: set format: Parquet"},
	{"PK\x03\x04", "is a zip archive or a spreadsheet: unpack it, or export it as CSV"},
	{"\xd0\xcf\x11\xe0", "is a spreadsheet or a document: export it as CSV or text"},
	{"BZh?1AY&SY", "is bzip2: pack it with gzip or zstd, or use a list step and a command"},
	{"\xfd7zXZ\x00", "is xz: pack it with gzip or zstd, or use a list step and a command"},
	{"\xff\xfe\x00\x00", "is UTF-32: save it as UTF-8"},
	{"\x00\x00\xfe\xff", "is UTF-32: save it as UTF-8"},
}

func startsLike(head, signature string) bool {
	for i := range len(signature) {
		if i == len(head) || head[i] != signature[i] && signature[i] != '?' {
			return false
		}
	}
	return true
}

type opener func(context.Context, storage.File) (storage.Reader, error)

// input is an open input file. It notes a failure of the storage, which the decoders above it would
// pass off as damage to the file.
type input struct {
	storage.Reader
	ctx        context.Context
	path       string
	size       int64
	storageErr error
}

// withInput opens the pinned version of a file for use.
func withInput(ctx context.Context, open opener, file storage.File, use func(*input) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	reader, err := open(ctx, file)
	if err != nil {
		return explainChange(file.Path, err)
	}
	defer func() { _ = reader.Close() }()
	in := &input{Reader: reader, ctx: ctx, path: file.Path, size: file.Size}
	err = use(in)
	if changed := reader.Verify(); changed != nil {
		return explainChange(file.Path, changed)
	}
	if in.storageErr != nil {
		return explainChange(file.Path, in.storageErr)
	}
	return err
}

func explainChange(path string, err error) error {
	switch {
	case errors.Is(err, storage.ErrChanged):
		return fault.Finalf(fault.InputChanged, "%s has changed since it was listed: input must stay as it is while a DAGJob runs", path)
	case errors.Is(err, fs.ErrNotExist):
		return fault.Finalf(fault.InputChanged, "%s was listed but is gone: input must stay as it is while a DAGJob runs, on a volume that all executors share", path)
	}
	return err
}

func (in *input) note(n int, err error) (int, error) {
	if err != nil && !errors.Is(err, io.EOF) {
		in.storageErr = err
	}
	return n, err
}

func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("a negative offset")
	}
	return in.note(in.Reader.ReadAt(p, offset))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// text is the content of a file, unpacked and in UTF-8, from some offset on.
type text struct {
	io.Reader
	close func()
	// start is the offset of the first byte, which lies past a byte-order mark.
	start int64
	// seekable means that offsets in the text are offsets in the file.
	seekable bool
}

// section opens the bytes of a file as they are stored.
func (in *input) section(start, end int64) *text {
	body := in.Section(start, end-start)
	read := func(p []byte) (int, error) {
		if err := in.ctx.Err(); err != nil {
			return in.note(0, err)
		}
		return in.note(body.Read(p))
	}
	return &text{Reader: readerFunc(read), close: func() { _ = body.Close() }, start: start, seekable: true}
}

// text opens the file from its beginning.
func (in *input) text() (*text, error) {
	t := in.section(0, in.size)
	if packing := packingOf(in.path); packing != dag.Uncompressed {
		t = in.unpack(t, packing)
	}
	var buffer [headBytes]byte
	n, err := fill(t, buffer[:])
	if err != nil && !errors.Is(err, io.EOF) {
		t.close()
		return nil, err
	}
	head := string(buffer[:n])
	for _, signature := range signatures {
		if startsLike(head, signature.start) {
			t.close()
			return nil, fault.Finalf(fault.BadInput, "%s %s", in.path, signature.advice)
		}
	}
	if strings.HasPrefix(head, utf8Mark) {
		t.start = int64(len(utf8Mark))
	}
	t.Reader = io.MultiReader(strings.NewReader(head[t.start:]), t.Reader)
	if strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff") {
		t.Reader, t.seekable = filled(transform.NewReader(t.Reader, unicode.BOMOverride(transform.Nop))), false
	}
	return t, nil
}

// fill reads until p is full. Unlike io.ReadFull it leaves the reader's own errors as they are.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

// filled turns a decoder's small reads into whole batches.
func filled(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) { return fill(r, p) })
}

// place names, for an error, the line that lies some lines after an offset in the text.
func (in *input) place(offset, linesAfter int64, lineEnd byte) string {
	if offset <= maxCountedBytes {
		if t, err := in.text(); err == nil {
			defer t.close()
			lines := lineCounter{end: lineEnd}
			if _, err := io.CopyN(&lines, t, offset-t.start); err == nil {
				return fmt.Sprintf("%s, line %d", in.path, lines.count+linesAfter+1)
			}
		}
	}
	return fmt.Sprintf("%s, line %d counting from byte %d", in.path, linesAfter+1, offset)
}

type lineCounter struct {
	end   byte
	count int64
}

func (c *lineCounter) Write(p []byte) (int, error) {
	c.count += int64(bytes.Count(p, []byte{c.end}))
	return len(p), nil
}
