package fileformat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// UTF8Mark is the byte-order mark that some programs put at the start of UTF-8 text.
	UTF8Mark = "\xef\xbb\xbf"
	// headBytes covers every mark and signature.
	headBytes = 265
	// maxCountedBytes bounds what is read again just to give an error its line number.
	maxCountedBytes = 1 << 30

	repackAdvice  = "pack it with gzip or zstd, or use a list step and a command"
	convertAdvice = "save it as Parquet, or use a list step and a command"
)

// signatures names the files that would give nonsense if they were read as text. A ? is any byte.
var signatures = []struct{ start, advice string }{
	{"\x1f\x8b\x08", "is gzip: end its name in .gz"},
	{"\x28\xb5\x2f\xfd", "is zstd: end its name in .zst"},
	{"PAR1\x15", "is Parquet: set format: Parquet"},
	{"PK\x03\x04", "is a zip archive or a spreadsheet: unpack it, or export it as CSV"},
	{"\xd0\xcf\x11\xe0", "is a spreadsheet or a document: export it as CSV or text"},
	{"BZh?1AY&SY", "is bzip2: end its name in .bz2"},
	{"\xfd7zXZ\x00", "is xz: " + repackAdvice},
	{"\x04\x22\x4d\x18", "is LZ4: " + repackAdvice},
	{"\xff\x06\x00\x00sNaPpY", "is Snappy: " + repackAdvice},
	{"7z\xbc\xaf\x27\x1c", "is a 7z archive: " + repackAdvice},
	{"\x1f\x9d\x90", "is packed by compress: " + repackAdvice},
	{strings.Repeat("?", 257) + "ustar\x0000", "is a tar archive: unpack it"},
	{strings.Repeat("?", 257) + "ustar  \x00", "is a tar archive: unpack it"},
	{"Obj\x01", "is Avro: " + convertAdvice},
	{"ARROW1\x00\x00", "is Arrow or Feather: " + convertAdvice},
	{"SEQ\x06", "is a Hadoop sequence file: " + convertAdvice},
	{"\xff\xfe\x00\x00", "is UTF-32: save it as UTF-8"},
	{"\x00\x00\xfe\xff", "is UTF-32: save it as UTF-8"},
}

// unreadableEnds does the same, by the ends of their names, for the files that have no signature, or none
// in Hadoop's framing.
var unreadableEnds = []struct{ text, advice string }{
	{".snappy", "is Snappy: " + repackAdvice},
	{".lz4", "is LZ4: " + repackAdvice},
	{".lzo", "is LZO: " + repackAdvice},
	{".lzo_deflate", "is LZO: " + repackAdvice},
	{".lzma", "is LZMA: " + repackAdvice},
	{".br", "is Brotli: " + repackAdvice},
	{".orc", "is ORC: " + convertAdvice},
}

func startsLike(head, signature string) bool {
	for i := range len(signature) {
		if i == len(head) || head[i] != signature[i] && signature[i] != '?' {
			return false
		}
	}
	return true
}

// Input is an open input file. It remembers a failure of the storage, because a decoder that reads from it
// would report that failure as damage to the file.
type Input struct {
	storage.Reader
	Path string
	Size int64
	// HighLatency is the storage.Traits field of the file system that holds the file.
	HighLatency bool
	// SetAside, unless nil, takes each record that cannot be parsed. The reader then goes on without it.
	SetAside func(*record.Error) error

	ctx context.Context
	// storageErr may also be set by the goroutine that unpacks ahead.
	storageErr atomic.Pointer[error]
	// counted is where Place has counted lines up to, so that many places in order cost one pass.
	counted lineCounter
}

// WithInput opens the listed version of a file, calls use, and closes the file. If the file changed or the
// storage failed meanwhile, it returns that error in place of the one from use.
func WithInput(ctx context.Context, fsys storage.FS, file storage.File, use func(*Input) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	reader, err := fsys.Open(ctx, file)
	if err != nil {
		return explainChange(file.Path, err)
	}
	defer func() { _ = reader.Close() }()
	in := &Input{Reader: reader, ctx: ctx, Path: file.Path, Size: file.Size, HighLatency: fsys.Traits().HighLatency}
	err = use(in)
	in.counted.close()
	if changed := reader.Verify(); changed != nil {
		return explainChange(file.Path, changed)
	}
	if failure := in.storageErr.Load(); failure != nil {
		return explainChange(file.Path, *failure)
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

func (in *Input) note(n int, err error) (int, error) {
	if err != nil && !errors.Is(err, io.EOF) {
		failure := err
		in.storageErr.Store(&failure)
	}
	return n, err
}

// ReadAt reads the bytes of the file as they are stored.
func (in *Input) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("a negative offset")
	}
	return in.note(in.Reader.ReadAt(p, offset))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Text is the content of a file, unpacked and in UTF-8, from some offset on.
type Text struct {
	io.Reader
	release func()
	// Start is the offset of the first byte, which lies past a byte-order mark.
	Start int64
	// Seekable means that offsets in the text are offsets in the file.
	Seekable bool
}

// Close releases the file's stream and its decoder.
func (t *Text) Close() { t.release() }

// RawText opens the bytes from start up to end as they are stored. It suits only a file whose Text is
// Seekable.
func (in *Input) RawText(start, end int64) *Text {
	body := in.Section(start, end-start)
	read := func(p []byte) (int, error) {
		if err := in.ctx.Err(); err != nil {
			return in.note(0, err)
		}
		return in.note(body.Read(p))
	}
	return &Text{Reader: readerFunc(read), release: func() { _ = body.Close() }, Start: start, Seekable: true}
}

// Text opens the file from its beginning, and refuses a file that is known not to be text.
func (in *Input) Text() (*Text, error) {
	name := strings.ToLower(in.Path)
	for _, end := range unreadableEnds {
		if strings.HasSuffix(name, end.text) {
			return nil, fault.Finalf(fault.BadInput, "%s %s", in.Path, end.advice)
		}
	}
	t := in.RawText(0, in.Size)
	if packing := PackingOf(in.Path); packing != dag.Uncompressed {
		t = in.unpack(t, packing)
	}
	var buffer [headBytes]byte
	n, err := Fill(t, buffer[:])
	if err != nil && !errors.Is(err, io.EOF) {
		t.Close()
		return nil, err
	}
	head := string(buffer[:n])
	for _, signature := range signatures {
		if startsLike(head, signature.start) {
			t.Close()
			return nil, fault.Finalf(fault.BadInput, "%s %s", in.Path, signature.advice)
		}
	}
	if strings.HasPrefix(head, UTF8Mark) {
		t.Start = int64(len(UTF8Mark))
	}
	t.Reader = io.MultiReader(strings.NewReader(head[t.Start:]), t.Reader)
	if strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff") {
		t.Reader, t.Seekable = filled(transform.NewReader(t.Reader, unicode.BOMOverride(transform.Nop))), false
	}
	return t, nil
}

// Fill reads until p is full. Unlike io.ReadFull, it returns the reader's own errors unchanged.
func Fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

// filled turns a decoder's small reads into whole batches.
func filled(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) { return Fill(r, p) })
}

// Place returns the path and line number for an error. The line is linesAfter lines below the offset in
// the text.
func (in *Input) Place(offset, linesAfter int64, lineEnd byte) string {
	if offset <= maxCountedBytes && in.countLines(offset, lineEnd) == nil {
		return fmt.Sprintf("%s, line %d", in.Path, in.counted.count+linesAfter+1)
	}
	return fmt.Sprintf("%s, line %d counting from byte %d", in.Path, linesAfter+1, offset)
}

func (in *Input) countLines(offset int64, lineEnd byte) error {
	c := &in.counted
	if c.text == nil || offset < c.offset || lineEnd != c.end {
		c.close()
		t, err := in.Text()
		if err != nil {
			return err
		}
		*c = lineCounter{text: t, offset: t.Start, end: lineEnd}
	}
	n, err := io.CopyN(c, c.text, offset-c.offset)
	c.offset += n
	return err
}

// lineCounter counts the line ends in a text before an offset.
type lineCounter struct {
	text          *Text
	end           byte
	offset, count int64
}

func (c *lineCounter) close() {
	if c.text != nil {
		c.text.Close()
		c.text = nil
	}
}

func (c *lineCounter) Write(p []byte) (int, error) {
	c.count += int64(bytes.Count(p, []byte{c.end}))
	return len(p), nil
}
